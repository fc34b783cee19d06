#include "stillpoint/report/report.hpp"

#include <fmt/format.h>

#include "figures.hpp"
#include "space_view.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/report/page.hpp"
#include "stillpoint/report/part.hpp"
#include "stillpoint/stage/status.hpp"
#include "words.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kSections = 3;

/// The residuals on stable ground, over five of their deviations.
std::string residual_histogram(std::span<const float> residuals, const Survey& survey, const std::string& quantity) {
  const std::span<const std::uint8_t> stable = survey.reference.columns.get(keys::kStable);
  const RobustSpread spread =
      robust_spread(sample_of(stable.size(), [&](std::size_t i) { return stable[i] != 0 ? residuals[i] : kUnknown; }));
  if (std::isnan(spread.sigma)) return "";
  const double metres = survey.frame.metres_per_unit;
  const double range = std::max<double>(std::abs(spread.median) + 5 * spread.sigma, survey.reference.resolution());
  Chart chart = histogram(residuals, stable, true, range, ShownUnit::suiting(range, metres), quantity);
  chart.series.front().name = fmt::format("Median {}, deviation {}", readable_length(spread.median * metres),
                                          readable_length(spread.sigma * metres));
  return chart.svg();
}

Json figures_of_change(Survey& survey, const MapSheet& sheet) {
  const Epoch& reference = survey.reference;
  const Columns& change = reference.columns;
  const double metres = survey.frame.metres_per_unit;
  const double range = displacement_range(change);
  const ShownUnit unit = ShownUnit::suiting(range, metres);
  const Layer moved = displacement_layer(change, range, unit, Showing::kChangedOnly);
  const std::span<const float> displacement = change.get(keys::kDisplacement);

  MapSheet::Overlay overlay;
  if (change.contains(keys::kRegion)) overlay.regions = change.get(keys::kRegion);
  overlay.arrows.emplace(change);
  Json figures{{"sections", Json::array()}, {"motion", ""}};
  // Along the normals, a slide is a mottle of rises and falls that says little. It gets a map of its own.
  if (overlay.arrows->key() && std::ranges::count(region_table(survey).get_or_empty(kSlidColumn), 1) > 0) {
    figures["motion"] =
        sheet.svg(motion_layer(change, ShownUnit::suiting(*overlay.arrows->key(), metres)), "motion", overlay);
  }
  for (Index region = 1; region <= std::min(kSections, region_table(survey).rows()); ++region) {
    Cut cut = cut_through(reference, region, sheet);
    if (const Section whole(survey, {&cut, 1}); whole.reference.size() > 1) {  // It ends where the scan does.
      cut.start += whole.reference.front().chainage * cut.along;
      cut.length = whole.reference.back().chainage - whole.reference.front().chainage + reference.resolution();
    }
    const Section section(survey, {&cut, 1});
    const std::string name(1, static_cast<char>('A' + region - 1));
    overlay.lines.push_back({name, cut.start.cast<float>(), (cut.start + cut.length * cut.along).cast<float>()});
    std::array charts{section.shape(unit_name(metres), "Off the line"),
                      section.displacement(change, unit_name(metres), unit)};
    charts[0].title = fmt::format("Section {}, through region {}", name, region);
    for (Chart& chart : charts) chart.width = 900, chart.height = 130;
    figures["sections"].push_back(stacked_svg(charts));
  }

  std::string map;
  parallel_both([&] { map = sheet.svg(moved, "change", overlay); },
                [&] {
                  figures["detection"] =
                      sheet.svg(detection_layer(change, ShownUnit::suiting(0, metres)), "detection", {}, true);
                  figures["status"] = sheet.svg(status_layer(change), "status", {}, true);
                  figures["space"] = space_view_of(reference, sheet, moved);
                });
  figures["map"] = std::move(map);
  figures["histogram"] = histogram(displacement, change.get(keys::kStable), false, range, unit, "Displacement").svg();
  figures["residuals"] = residual_histogram(displacement, survey, "Displacement of stable ground");
  return figures;
}

/// Where nothing was measured, the gaps that the pose leaves show how well it fits, or why it does not.
Json figures_of_pose(Survey& survey, const MapSheet& sheet, double noise) {
  const std::vector<float> gaps = remaining_gaps(survey, sheet.spacings());
  Columns left;
  left.set({keys::kDisplacement, gaps});
  left.add(keys::kLod95, gaps.size(), static_cast<float>(noise));
  std::ranges::transform(gaps, add_status(left, gaps.size()).begin(),
                         [](float gap) { return std::isnan(gap) ? kUnobserved : kChanged; });
  const double range = displacement_range(left);
  const ShownUnit unit = ShownUnit::suiting(range, survey.frame.metres_per_unit);
  Layer layer = displacement_layer(left, range, unit, Showing::kAllMeasured);
  layer.title = fmt::format("Gap between the scans ({})", unit.name);
  layer.keys.front().name = "No current scan nearby";
  return {{"map", sheet.svg(layer, "gap")},
          {"space", space_view_of(survey.reference, sheet, survey.current)},
          {"residuals", residual_histogram(gaps, survey, "Gap on stable ground")}};
}

/// Their text goes among the words, and their figures' markup, which they refer to by its number, among the figures.
void add_parts(const ReportSource& source, Json& words, Json& figures) {
  words["parts"] = figures["of_parts"] = Json::array();
  for (const ReportPart& part : report_parts(source)) {
    Json blocks = Json::array();
    for (const auto& block : part.blocks) {
      if (const auto* table = std::get_if<ReportPart::Table>(&block)) {
        blocks.push_back({{"kind", "table"}, {"heads", table->heads}, {"rows", table->rows}});
      } else if (const auto* figure = std::get_if<ReportPart::Figure>(&block)) {
        blocks.push_back({{"kind", "figure"}, {"number", figures["of_parts"].size()}, {"text", figure->caption}});
        figures["of_parts"].push_back(figure->markup);
      } else {
        blocks.push_back({{"kind", "paragraph"}, {"text", std::get<std::string>(block)}});
      }
    }
    words["parts"].push_back({{"id", part.id}, {"title", part.title}, {"blocks", blocks}});
    for (const std::string& finding : part.findings) words["moved"].push_back(finding);
  }
}

}  // namespace

std::string report_html(Survey& survey, const ReportFacts& facts) {
  const MapSheet sheet(survey.reference, survey.frame, survey.products.get<Plants>().points);
  Json words = report_words(survey, facts);
  words["view"] = sheet.projection().description();
  words["hides"] = sheet.projection().is_closed() && sheet.projection().kind() != Projection::Kind::kUnrolled;
  Json figures = words["measured"] ? figures_of_change(survey, sheet)
                                   : figures_of_pose(survey, sheet, facts.record["registration"]["point_noise"]);
  figures["stable"] = sheet.svg(stable_layer(survey.reference.columns), "stable", {}, true);
  add_parts({survey, facts.record}, words, figures);
  words["title"] = facts.record.value("title", "none");
  return render_page("comparison.html", std::move(words), std::move(figures));
}

}  // namespace stillpoint
