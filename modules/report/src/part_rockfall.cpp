#include <fmt/format.h>

#include "parts.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/deliverables/rockfall.hpp"
#include "stillpoint/drawing/chart.hpp"

namespace stillpoint {
namespace {

constexpr std::size_t kMostFallsListed = 20;

/// The inventory's rows of one kind, largest first, without those that a review has struck out.
class Events {
 public:
  Events(const PartSource& source, const char* kind)
      : source_(source), rows_(indices_where(source.table.rows(), [&](Index row) {
          return source.table.text("event", row) == kind && !source.result.review.is_struck(region(row));
        })) {}

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// In cubic metres.
  [[nodiscard]] std::vector<double> volumes(bool on_face_only) const {
    std::vector<double> found;
    for (const Index row : rows_) {
      if (!on_face_only || source_.table.number("on_face", row) == 1) found.push_back(cubic("volume", row));
    }
    return found;
  }
  [[nodiscard]] std::string total() const {
    double sum = 0;
    for (const double volume : volumes(false)) sum += volume;
    return readable_number(sum) + " m³";
  }
  [[nodiscard]] std::string largest() const {
    const Index row = rows_.front();
    const double height = source_.table.number("height_on_face", row);
    return fmt::format(
        "{} is the largest: {} m³ and {} m in size{}.", source_.result.review.name_of(region(row)),
        readable_number(cubic("volume", row)), dimensions(row),
        height > 0 ? fmt::format(", {:.1f} m above the foot of the face", height * source_.metres()) : "");
  }

  void list(const char* noun, ReportPart& part) const {
    if (rows_.empty()) return;
    ReportPart::Table listed{
        {noun, "Centre (x, y, z)", "Volume (m³)", "Length × width × thickness (m)", "Height on the face (m)"}};
    for (const Index row : std::span(rows_).first(std::min(size(), kMostFallsListed))) {
      const double height = source_.table.number("height_on_face", row) * source_.metres();
      const double margin = cubic("volume_uncertainty", row) / cubic("volume", row);
      listed.rows.push_back(
          {source_.result.review.name_of(region(row)), source_.place(row),
           fmt::format("{} ± {:.0f} %", readable_number(cubic("volume", row)), 100 * margin), dimensions(row),
           source_.table.number("on_face", row) == 1 && !std::isnan(height) ? fmt::format("{:.1f}", height)
                                                                            : "Off the face"});
    }
    part.blocks.emplace_back(std::move(listed));
    if (size() > kMostFallsListed)
      part.blocks.emplace_back(fmt::format("The {} smaller ones are in {}.", size() - kMostFallsListed,
                                           source_.stage["inventory_file"].get<std::string>()));
  }

 private:
  [[nodiscard]] Index region(Index row) const {
    return static_cast<Index>(std::fmax(0, source_.table.number("region", row)));
  }
  [[nodiscard]] double cubic(const char* column, Index row) const {
    return source_.table.number(column, row) * std::pow(source_.metres(), 3);
  }
  [[nodiscard]] std::string dimensions(Index row) const {
    const auto side = [&](const char* column) { return source_.table.number(column, row) * source_.metres(); };
    return fmt::format("{:.2f} × {:.2f} × {:.2f}", side("length"), side("width"), side("thickness"));
  }

  const PartSource& source_;
  std::vector<Index> rows_;
};

/// For values that are logarithms.
Chart::Axis decades(const char* label, double low, double high) {
  Chart::Axis axis{label, {std::floor(low), std::floor(high) + 1}};
  for (auto power = static_cast<int>(axis.including[0]); power <= axis.including[1]; ++power)
    axis.ticks.push_back(
        {static_cast<double>(power), fmt::format("{:.{}f}", std::pow(10, power), std::max(0, -power))});
  return axis;
}

/// The volumes are falling.
ReportPart::Figure frequency_plot(const std::vector<double>& volumes) {
  constexpr std::size_t kMostMarks = 100;
  Chart::Series falls{.name = "Falls",
                      .mark = volumes.size() > kMostMarks ? Chart::Mark::kDots : Chart::Mark::kMarkedLine,
                      .colour = kBlue};
  for (std::size_t k = 0; k < volumes.size(); ++k) {
    falls.x.push_back(std::log10(volumes[k]));
    falls.y.push_back(std::log10(k + 1));
  }
  Chart chart{.title = "Magnitude and frequency",
              .x = decades("Volume (m³)", falls.x.back(), falls.x.front()),
              .y = decades("Number of falls of that volume or more", 0, falls.y.back()),
              .series = {falls}};
  const std::optional<PowerLaw> law = PowerLaw::fit(volumes);
  if (!law) {
    return {charts_for_page({&chart, 1}),
            fmt::format("No law is fitted, since that takes {} falls or more.", PowerLaw::kFewestEvents)};
  }
  const double from = std::log10(law->complete_from);
  const double count = std::log10(law->count);
  const double to = std::min(falls.x.front(), from + count / law->exponent);
  chart.series.push_back({fmt::format("Power law with the exponent {:.2f}", law->exponent),
                          Chart::Mark::kLine,
                          {from, to},
                          {count, count - law->exponent * (to - from)},
                          {},
                          kVermilion});
  chart.series.push_back({fmt::format("Complete from {} m³", readable_number(law->complete_from)),
                          Chart::Mark::kLine,
                          {from, from},
                          chart.y.including,
                          {},
                          from_hex(0x909090)});
  return {charts_for_page({&chart, 1}),
          fmt::format(
              "The {} falls of {} m³ or more follow a power law with the exponent {:.2f} ± {:.2f}, so the inventory is "
              "taken to be complete from that size. For each fall above any volume, there are {:.1f} above a tenth of "
              "it. Falls of any size may have been missed where the face was not measured, and falls that overlap "
              "between two scans count as one.",
              law->count, readable_number(law->complete_from), law->exponent, law->exponent_uncertainty,
              std::pow(10, law->exponent))};
}

}  // namespace

ReportPart rockfall_part(const PartSource& source) {
  const Events losses(source, "loss");
  const Events deposits(source, "deposit");
  ReportPart part{"rockfall", "Rockfall inventory"};
  const std::string lost =
      losses.size() == 0 ? "No scar was found."
                         : fmt::format("The rock lost {} from {}.", losses.total(), counted(losses.size(), "scar"));
  const std::string gained = deposits.size() == 0 ? "No deposit was found."
                                                  : fmt::format("{} came to rest in {}.", deposits.total(),
                                                                counted(deposits.size(), "deposit"));
  part.findings = {fmt::format("{} {}{}", lost, losses.size() > 1 ? losses.largest() + " " : "", gained)};
  if (const std::string doubt = source.stage.value("doubt", ""); !doubt.empty()) {
    part.findings.insert(part.findings.begin(), doubt);
    part.blocks.emplace_back(doubt);
  }
  part.blocks.emplace_back(
      fmt::format("{} {} Length and width are those of the smallest rectangle around a scar or a deposit, and the "
                  "thickness is at right angles to that, so it differs from the depth in the table of regions. The "
                  "height is that of its centre above the foot of the face.",
                  lost, gained));
  losses.list("Scar", part);
  deposits.list("Deposit", part);
  if (std::vector<double> falls = losses.volumes(true); std::erase(falls, 0.0), falls.size() > 2)
    part.blocks.emplace_back(frequency_plot(falls));
  return part;
}

}  // namespace stillpoint
