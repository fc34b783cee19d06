#include <fmt/format.h>

#include "parts.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/drawing/chart.hpp"
#include "stillpoint/maps/layer.hpp"

namespace stillpoint {
namespace {

/// About a page.
constexpr double kMostIntervalsListed = 30;
constexpr std::array kGauges{"crown", "left", "right"};

/// The largest displacement of a row that has changed, or 0.
double change_in(const ResultTable& table, std::size_t row) {
  double largest = 0;
  for (const char* gauge : kGauges) largest = std::fmax(largest, std::abs(table.number(gauge, row)));
  return table.text("status", row) == "changed" ? largest : 0;
}

bool has_gap(const ResultTable& table, std::size_t row) {
  return std::ranges::any_of(kGauges, [&](const char* gauge) { return std::isnan(table.number(gauge, row)); });
}

std::string stretch_in_words(const PartSource& source, std::size_t first, std::size_t last) {
  const ResultTable& table = source.table;
  std::string sentence = fmt::format("From chainage {:.7g} to {:.7g}, the lining moved.", table.number("from", first),
                                     table.number("to", last));
  const auto tell = [&](const std::string& column, const char* inwards, const char* outwards) {
    std::optional<std::size_t> most;
    for (std::size_t row = first; row <= last; ++row) {
      const double size = std::abs(table.number(column, row));
      if (size > table.number(column + "_lod95", row) && (!most || size > std::abs(table.number(column, *most))))
        most = row;
    }
    if (!most) return;
    const double value = table.number(column, *most);
    sentence += fmt::format(" {} by up to {}, at {}.", value > 0 ? inwards : outwards, source.length(std::abs(value)),
                            table.text("chainage", *most));
  };
  tell("crown", "The crown sank", "The crown rose");
  tell("convergence", "The walls closed in", "The walls moved apart");
  return sentence;
}

/// The stretches that moved most.
std::vector<std::string> findings_in_tunnel(const PartSource& source) {
  constexpr std::size_t kMostStretches = 3;
  struct Stretch {
    std::size_t first;
    std::size_t last;
    double change = 0;
  };
  std::vector<Stretch> stretches;
  for (std::size_t row = 0; row < source.table.rows(); ++row) {
    const double change = change_in(source.table, row);
    if (change == 0) continue;
    if (stretches.empty() || stretches.back().last + 1 < row) stretches.push_back({row, row});
    stretches.back().last = row;
    stretches.back().change = std::max(stretches.back().change, change);
  }
  std::ranges::stable_sort(stretches, std::greater(), &Stretch::change);
  std::vector<std::string> sentences;
  if (stretches.empty()) sentences.emplace_back("At the tunnel's crown and springlines, no movement was found.");
  for (const Stretch& stretch : std::span(stretches).first(std::min(stretches.size(), kMostStretches)))
    sentences.push_back(stretch_in_words(source, stretch.first, stretch.last));
  if (stretches.size() > kMostStretches)
    sentences.back() += fmt::format(" It moved less in {} more.", stretches.size() - kMostStretches);
  const std::size_t gaps =
      indices_where(source.table.rows(), [&](Index row) { return has_gap(source.table, row); }).size();
  if (gaps > 0) {
    sentences.back() +=
        fmt::format(" The crown or a wall could not be measured in {} of the {} intervals.", gaps, source.table.rows());
  }
  return sentences;
}

ReportPart::Figure long_section(const PartSource& source, const ShownUnit& unit) {
  const ResultTable& table = source.table;
  const auto chart_of = [&](const std::string& column, const char* title) {
    Chart::Series band{"Level of detection", Chart::Mark::kBand, {}, {}, {}, from_hex(0x909090)};
    Chart::Series line{.name = "Measured", .colour = kVermilion};
    for (std::size_t row = 0; row < table.rows(); ++row) {
      line.x.push_back(table.number("chainage", row));
      line.y.push_back(unit.factor * table.number(column, row));
      band.y.push_back(unit.factor * table.number(column + "_lod95", row));
      band.base.push_back(-band.y.back());
    }
    band.x = line.x;
    return Chart{.title = title,
                 .x = {fmt::format("Chainage ({})", unit_name(source.metres()))},
                 .y = {fmt::format("Inwards ({})", unit.name), {0}},
                 .series = {band, line},
                 .height = 130};
  };
  return {
      charts_for_page(std::array{chart_of("crown", "Settlement of the crown"),
                                 chart_of("convergence", "Convergence of the walls")}),
      "Convergence is how much narrower the tunnel has become between its springlines. Within the grey band, a value "
      "cannot be told from no movement."};
}

/// Rows at round chainages, and the one that moved most.
std::vector<std::size_t> listed_rows(const ResultTable& table, double interval) {
  const double step = round_step(std::max(1.0, static_cast<double>(table.rows()) / kMostIntervalsListed));
  std::vector<std::size_t> rows;
  std::size_t most = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (std::fmod(std::round(table.number("chainage", row) / interval), step) == 0) rows.push_back(row);
    if (change_in(table, row) > change_in(table, most)) most = row;
  }
  if (most < table.rows() && !std::ranges::binary_search(rows, most) && change_in(table, most) > 0)
    rows.insert(std::ranges::lower_bound(rows, most), most);
  return rows;
}

/// `rows` go once around. The deviation is drawn that many times its size.
Chart cross_section(const PartSource& source, const ResultTable& table, std::vector<Index> rows, double exaggeration) {
  Chart::Series before{.name = "Earlier scan", .colour = from_hex(0x606060)};
  Chart::Series after{.name = fmt::format("Later scan, with the movement drawn {:g} times its size", exaggeration),
                      .colour = kVermilion};
  rows.push_back(rows.front());
  for (const Index row : rows) {
    const Eigen::Vector2d place(table.number("offset", row), table.number("height", row));
    const Eigen::Vector2d moved = place - exaggeration * table.number("displacement", row) * place.normalized();
    before.x.push_back(place.x()), before.y.push_back(place.y());
    after.x.push_back(moved.x()), after.y.push_back(moved.y());
  }
  const std::string unit = unit_name(source.metres());
  return {.title = "Cross-section at chainage " + table.text("chainage", rows.front()),
          .x = {fmt::format("Right of the centre line ({})", unit)},
          .y = {fmt::format("Above the springlines ({})", unit)},
          .series = {before, after},
          .height = 240,
          .true_to_shape = true};
}

void add_cross_sections(const PartSource& source, const ResultTable& table, ReportPart& part) {
  const auto typical = [&](const auto& value, double share) { return quantile(sample_of(table.rows(), value), share); };
  const double radius = typical(
      [&](std::size_t row) { return std::hypot(table.number("offset", row), table.number("height", row)); }, 0.5);
  const double large =
      std::fmax(typical([&](std::size_t row) { return std::abs(table.number("displacement", row)); }, 0.98),
                4 * typical([&](std::size_t row) { return table.number("lod95", row); }, 0.5));
  // The largest movement then takes 8 to 20 % of the radius, and noise next to nothing.
  const double exaggeration = large > 0 ? std::max(1.0, round_step(0.08 * radius / large)) : 1;
  std::map<double, std::vector<Index>> sections;
  for (Index row = 0; row < table.rows(); ++row) sections[table.number("chainage", row)].push_back(row);
  for (const auto& [chainage, rows] : sections) {
    const Chart chart = cross_section(source, table, rows, exaggeration);
    part.blocks.emplace_back(ReportPart::Figure{charts_for_page({&chart, 1}),
                                                "True to shape, and looking up the chainage. A gap was not measured."});
  }
}

}  // namespace

ReportPart tunnel_part(const PartSource& source) {
  const ResultTable& table = source.table;
  double largest = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) largest = std::max(largest, change_in(table, row));
  ReportPart part{"tunnel",
                  "Convergence",
                  findings_in_tunnel(source),
                  {long_section(source, ShownUnit::suiting(largest, source.metres()))}};

  ReportPart::Table listed{{"Chainage", "Crown", "Left wall", "Right wall", "Convergence", "Finding"}};
  const double interval = source.stage["interval"];
  for (const std::size_t row : listed_rows(table, interval)) {
    std::vector<std::string>& cells = listed.rows.emplace_back(1, table.text("chainage", row));
    for (const std::string column : {"crown", "left", "right", "convergence"})
      cells.push_back(source.with_level(column, column + "_lod95", row));
    const std::string status = table.text("status", row);
    const char* at_rest = has_gap(table, row) ? "Measured only in part" : "No movement found";
    cells.emplace_back(status == "changed" ? "Moved" : (status == "unchanged" ? at_rest : "Not measured"));
  }
  const bool is_whole = listed.rows.size() == table.rows();
  part.blocks.emplace_back(std::move(listed));
  part.blocks.emplace_back(fmt::format(
      "Positive is inwards, so a crown that sank is positive. The walls are read at the springlines, and left and "
      "right are "
      "those of someone who looks up the chainage. Each row is the mean over {} of the tunnel, and the figure after ± "
      "is its "
      "level of detection.{}",
      source.length(interval),
      is_whole
          ? ""
          : fmt::format(" All {} rows are in {}.", table.rows(), source.stage["convergence_file"].get<std::string>())));
  if (const std::optional<ResultTable> sections = source.result.table(source.stage["sections_file"]))
    add_cross_sections(source, *sections, part);
  return part;
}

}  // namespace stillpoint
