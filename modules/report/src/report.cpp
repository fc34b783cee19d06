#include "stillpoint/report/report.hpp"

#include <ranges>

#include <fmt/format.h>

#include "figures.hpp"
#include "space_view.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/maps/legend.hpp"
#include "stillpoint/registration/verdict.hpp"
#include "stillpoint/report/caveats.hpp"
#include "stillpoint/report/page.hpp"
#include "stillpoint/report/part.hpp"
#include "stillpoint/stage/status.hpp"
#include "words.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kSections = 3;
/// That of a screen and not of print, at half the cost.
constexpr double kDetailOfFurtherViews = 0.72;

/// Puts the page together: its words, which the template gets escaped, and its figures, which are markup.
class Page {
 public:
  explicit Page(const ReportSource& source)
      : source_(source),
        survey_(source.survey),
        reference_(survey_.reference),
        metres_(survey_.frame.metres_per_unit) {}

  Report make() {
    const std::vector<ReportPart> parts = report_parts(source_);
    std::vector<std::string> findings;
    for (const ReportPart& part : parts) findings.insert(findings.end(), part.findings.begin(), part.findings.end());
    if (reference_.size() > 0) lay_out();
    words_ = report_words(source_, changes_, findings);
    add_parts(parts);
    words_["drawn"] = !sheets_.empty();
    if (!sheets_.empty()) draw();
    const std::string& logo = source_.review.logo;
    figures_["logo"] =
        logo.empty() ? ""
                     : fmt::format("data:{};base64,{}", picture_type(logo), base64(std::as_bytes(std::span(logo))));

    Report report{.headline = words_["headline"], .regions = words_.value("told", std::vector<std::string>())};
    report.html = render_page("comparison.html", std::move(words_), std::move(figures_));
    return report;
  }

 private:
  [[nodiscard]] bool is_measured() const { return source_.record.contains("status"); }
  [[nodiscard]] std::span<const Index> regions() const { return reference_.columns.get_or_empty(keys::kRegion); }

  /// A region that was struck out has no say in the views, the colour scale or the arrows.
  void mask_struck_regions() {
    if (source_.review.struck.empty()) return;
    const std::span<std::uint8_t> status = reference_.columns.edit(keys::kStatus);
    const std::span<const Index> numbers = regions();
    parallel_for(numbers.size(), [&](std::size_t i) {
      if (source_.review.is_struck(numbers[i])) status[i] = kMasked;
    });
  }

  void lay_out() {
    mask_struck_regions();
    const std::vector<float> spacings = leaf_spacings(reference_);
    const std::string& side = source_.review.view;
    const std::optional<Point> from = side.empty() ? std::nullopt : std::optional(direction_named(side));
    for (View& view : views_of(reference_, spacings, survey_.frame, from)) {
      if (sheets_.empty()) {
        sheets_.emplace_back(reference_, spacings, std::move(view), survey_.products.get<Plants>().points);
      } else {
        sheets_.emplace_back(reference_, spacings, std::move(view), std::span<const Point>(), kDetailOfFurtherViews);
      }
    }
    changes_ = changes_of(source_, sheets_);
    for (const Change& change : changes_) {
      if (!source_.review.is_struck(change.number) && listed_.size() < kRegionsListed) listed_.push_back(&change);
    }
  }

  /// Their figures' markup goes among the others, where their text refers to it by its number.
  void add_parts(std::span<const ReportPart> parts) {
    words_["parts"] = figures_["of_parts"] = Json::array();
    for (const ReportPart& part : parts) {
      Json blocks = Json::array();
      for (const auto& block : part.blocks) {
        if (const auto* table = std::get_if<ReportPart::Table>(&block)) {
          blocks.push_back({{"kind", "table"}, {"heads", table->heads}, {"rows", table->rows}});
        } else if (const auto* figure = std::get_if<ReportPart::Figure>(&block)) {
          blocks.push_back({{"kind", "figure"}, {"number", figures_["of_parts"].size()}, {"text", figure->caption}});
          figures_["of_parts"].push_back(figure->markup);
        } else {
          blocks.push_back({{"kind", "paragraph"}, {"text", std::get<std::string>(block)}});
        }
      }
      words_["parts"].push_back({{"id", part.id}, {"title", part.title}, {"blocks", blocks}});
    }
  }

  /// Adds a key for the regions that were struck out, if there are any.
  [[nodiscard]] Layer showing_struck(Layer layer) const {
    if (source_.review.struck.empty()) return layer;
    layer.keys.push_back({"Struck out in review", kOrange, true});
    layer.paint = [paint = layer.paint, key = static_cast<int>(layer.keys.size()) - 1, numbers = regions(),
                   this](Index i) {
      return numbers[i] != 0 && source_.review.is_struck(numbers[i]) ? Layer::Paint{.key = key} : paint(i);
    };
    return layer;
  }

  [[nodiscard]] double colour_range() const {
    if (source_.review.range) return *source_.review.range;
    if (is_measured()) {
      // A parked lorry would leave all that moved white.
      std::vector<Index> moved;
      for (const Change* change : listed_) {
        if (!change->is_object()) moved.insert(moved.end(), change->points.begin(), change->points.end());
      }
      return moved.empty() ? displacement_range(reference_.columns) : displacement_range(reference_.columns, moved);
    }
    const std::span<const float> gaps = reference_.columns.get(keys::kDisplacement);
    const double large = quantile(sample_of(gaps.size(), [&](std::size_t i) { return std::abs(gaps[i]); }), 0.98);
    return round_range(std::fmax(large, 4 * source_.record["registration"].at("point_noise").get<double>()));
  }

  /// Where nothing was measured, the gaps that the pose leaves show how well it fits, or why it does not.
  [[nodiscard]] Layer main_layer(double range) const {
    const ShownUnit unit = ShownUnit::suiting(range, metres_);
    if (is_measured())
      return showing_struck(displacement_layer(reference_.columns, range, unit, Showing::kChangedOnly));
    Layer layer = displacement_layer(reference_.columns, range, unit, Showing::kAllMeasured);
    layer.title = fmt::format("Gap between the scans ({})", unit.name);
    layer.keys.front().name = "No current scan nearby";
    return layer;
  }

  /// Of a rejected pose, no ground may be called still. If too little fitted, the map shows what that is a share of.
  Layer ground_layer() {
    const Columns& columns = reference_.columns;
    Layer layer = stable_layer(columns);
    if (!is_rejected(source_.record)) return layer;
    if (columns.contains(keys::kSecondBody)) {
      words_["ground"] =
          "Each part kept its shape, but they moved against each other. The rejected alignment is that of the first.";
      return layer;
    }
    layer.keys[1].name = "Fits the rejected alignment";
    words_["ground"] = "Green ground need not have stood still.";
    if (!columns.contains(keys::kMisfit)) return layer;
    words_["ground"] =
        "The share that fits is that of green among green and orange. Grey was not judged: it is too rough, in one "
        "scan only, or outside any ground that was named.";
    layer.keys[0].name = "Not judged";
    layer.keys.push_back({"Does not fit", kOrange});
    layer.paint = [paint = layer.paint, misfit = columns.get(keys::kMisfit)](Index i) {
      return misfit[i] != 0 ? Layer::Paint{.key = 2} : paint(i);
    };
    return layer;
  }

  /// Whether the map may show the back of a face.
  [[nodiscard]] bool may_be_mirrored(const MapSheet& sheet) const {
    // A reviewer who chooses the side knows what they look at.
    const bool is_chosen = &sheet == sheets_.data() && !source_.review.view.empty();
    const SignConvention sign(source_);
    return sheet.projection().kind() == Projection::Kind::kElevation && !is_chosen && sign.rule != "scanner" &&
           sign.rule != "inwards" && sign.facing.z() < kLeansBack;
  }

  /// Each is drawn on the map that shows its region best.
  Json draw_sections(double range, std::span<MapSheet::Overlay> overlays) const {
    Json sections = Json::array();
    for (const Change* change : listed_ | std::views::take(kSections)) {
      if (change->points.empty()) continue;
      const auto best = std::ranges::max_element(sheets_, {}, [&](const MapSheet& sheet) {
        const bool is_tube = sheet.projection().kind() == Projection::Kind::kUnrolled;
        return is_tube ? 1 : std::abs(sheet.projection().turned(change->normal, Point::Zero()).z());
      });
      RegionSection section(survey_, *change, *best, range);
      const std::string letter(1, static_cast<char>('A' + sections.size()));
      overlays[best - sheets_.begin()].lines.push_back({letter, section.start, section.end});
      section.charts[0].title = fmt::format("Section {}, through region {}", letter, change->number);
      sections.push_back(charts_for_page(section.charts));
    }
    return sections;
  }

  void draw() {
    const Columns& columns = reference_.columns;
    const MapSheet& first = sheets_.front();
    const double range = colour_range();
    const Layer layer = main_layer(range);
    MapSheet::Overlay marks{.regions = regions(), .arrows = Arrows(columns)};
    // Among regions that have no vector as a whole, a stray arrow is only noise.
    const Vectors vectors(region_table(survey_));
    const auto has_vector = [&](const Change* change) { return vectors.is_known(change->number - 1); };
    if (!listed_.empty() && std::ranges::none_of(listed_, has_vector)) marks.arrows = Arrows(Columns());
    for (const Index region : std::views::keys(source_.review.struck)) marks.struck.insert(region);
    std::vector<MapSheet::Overlay> overlays(sheets_.size(), marks);
    figures_["sections"] = draw_sections(range, overlays);
    // Along the normals, a slide is a mottle of rises and falls that says little. It gets a map of its own.
    const bool slid =
        marks.arrows->key() && std::ranges::any_of(listed_, [](const Change* change) { return change->slid > 0; });
    const Readings readings(reference_, slid);
    const Layer motion =
        slid ? showing_struck(motion_layer(columns, ShownUnit::suiting(*marks.arrows->key(), metres_))) : layer;
    const Layer& in_space = slid && listed_.front()->slid > 0 ? motion : layer;

    const bool is_along = SignConvention(source_).along.has_value();

    // Each figure is a task, and has its place before any starts.
    std::vector<std::pair<Json*, std::function<Json()>>> tasks;
    const auto add = [&](Json& place, std::function<Json()> work) { tasks.emplace_back(&place, std::move(work)); };
    Json data{{"measured", is_measured()},
              {"struck", marks.struck},
              {"along", is_along},
              {"maps", Json(sheets_.size(), nullptr)}};
    figures_["maps"] = Json(sheets_.size(), nullptr);
    for (std::size_t k = 0; k < sheets_.size(); ++k) {
      const MapSheet& sheet = sheets_[k];
      words_["views"].push_back({{"id", k == 0 ? "map" : fmt::format("map-{}", k + 1)},
                                 {"description", sheet.view().description},
                                 {"may_be_mirrored", may_be_mirrored(sheet)},
                                 {"hides", sheet.projection().shows_backs() || sheets_.size() > 1}});
      add(figures_["maps"][k], [&, k] { return sheets_[k].svg(layer, fmt::format("map-{}", k + 1), overlays[k]); });
      add(data["maps"][k], [&, k] { return readings.of(sheets_[k]); });
    }
    add(data["space"], [&] {
      return is_measured() ? space_view_of(survey_, first, in_space, readings, listed_)
                           : space_view_of_both(survey_, first, readings);
    });
    const Layer ground = ground_layer();
    add(figures_["stable"], [&] { return first.svg(ground, "stable", {}, !is_rejected(source_.record)); });
    add(figures_["residuals"],
        [&] { return residual_histogram(reference_, is_measured() ? "Displacement" : "Gap between the scans"); });
    figures_["motion"] = "";
    if (slid) add(figures_["motion"], [&] { return first.svg(motion, "motion", marks); });
    if (is_measured()) {
      add(figures_["detection"],
          [&] { return first.svg(detection_layer(columns, ShownUnit::suiting(0, metres_)), "detection", {}, true); });
      add(figures_["status"], [&] {
        Layer status = showing_struck(status_layer(columns));
        if (is_along) status.keys[kUnobserved].name = "Not seen in the chosen direction";
        return first.svg(status, "status", {}, true);
      });
      add(figures_["histogram"],
          [&] { return charts_for_page(std::array{histogram(reference_, false, range, "Displacement")}); });
      figures_["legend"] = for_page([&](double width) {
        double height = 4;
        const std::string legend = draw_legend(in_space, "space", width, height);
        return svg_document(width, height, in_space.title, legend);
      });
    }
    parallel_for(tasks.size(), [&](std::size_t k) { *tasks[k].first = tasks[k].second(); }, 1);
    figures_["data"] = data.dump();
  }

  const ReportSource& source_;
  Survey& survey_;
  Epoch& reference_;
  double metres_;
  std::vector<MapSheet> sheets_;
  std::vector<Change> changes_;
  /// The largest of those that were not struck out.
  std::vector<const Change*> listed_;
  Json words_;
  Json figures_;
};

}  // namespace

Report make_report(const ReportSource& source) { return Page(source).make(); }

}  // namespace stillpoint
