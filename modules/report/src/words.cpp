#include "words.hpp"

#include <filesystem>
#include <ranges>

#include <fmt/ranges.h>

#include "plain_words.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/report/amounts.hpp"
#include "stillpoint/report/caveats.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;
using Lines = std::vector<std::string>;

constexpr std::size_t kLargestTold = 3;
/// Their notes are about the method and the files, or repeat a chapter. Those of any other stage may limit the result,
/// and so go first.
constexpr std::array kStagesOfTheAnnex{"normals",  "significance", "sample", "write",       "geotiff",
                                       "outlines", "vectors",      "points", "convergence", "rockfall"};

Lines lines_in(const Json& object, const char* key) { return object.value(key, Lines()); }

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

std::string capitalised(std::string text) {
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

class Writer {
 public:
  Writer(const ReportSource& source, std::span<const Change> changes)
      : source_(source), record_(source.record), review_(source.review), metres_(source.survey.frame.metres_per_unit) {
    for (const Json& count : record_.value("status", Json::object())) points_ += count.get<double>();
    for (const Change& change : changes) (review_.is_struck(change.number) ? struck_ : kept_).push_back(&change);
  }

  Json all(const Lines& findings) {
    const bool is_measured = points_ > 0;
    Json words{{"headline", headline()},
               {"lead", is_measured && count(kChanged) == 0 ? what_could_be_found(record_) : changes_in_brief(kept_)},
               {"period", period()},
               {"title", review_.title.empty() ? record_.value("title", "") : review_.title},
               {"author", review_.author},
               {"verdict", record_.at("verdict")},
               {"rejected", is_rejected(record_)},
               {"measured", is_measured},
               {"cautions", plain(lines_in(record_, "cautions"))},
               {"basis", plain(basis())},
               {"statement", alignment_statement(record_)},
               {"inputs", {input("reference"), input("current")}},
               {"notes", plain(notes())},
               {"settings", record_.value("settings", Json::array())},
               {"findings", findings}};
    if (is_measured) {
      words.update({{"moved", plain(what_moved())},
                    {"told", regions_told()},
                    {"totals", totals()},
                    {"struck", struck_lines()},
                    {"unseen", plain(what_was_not_seen())},
                    {"sign", sign()},
                    {"regions", region_rows()},
                    {"unlisted", kept_.size() - listed().size()}});
    }
    words["advice"] = advice_;
    return words;
  }

 private:
  [[nodiscard]] std::string length(double value) const { return readable_length(value * metres_); }
  [[nodiscard]] std::size_t count(Status status) const {
    return record_["status"].value(kStatusWords[status], std::size_t{0});
  }
  [[nodiscard]] std::span<const Change* const> listed() const {
    return std::span(kept_).first(std::min(kept_.size(), kRegionsListed));
  }

  /// What that shortens is kept whole for the annex.
  Lines plain(const Lines& lines) {
    Lines plain_lines;
    for (const std::string& line : lines) {
      std::string text = in_plain_words(line);
      if (text.size() < line.size()) advice_.push_back(line);
      if (!text.empty()) plain_lines.push_back(std::move(text));
    }
    return plain_lines;
  }

  [[nodiscard]] std::string headline() const {
    if (record_["verdict"] == "ambiguous") return "No result: the scans fit together in more than one way";
    if (record_["verdict"] == "refused") return "No result: the scans could not be brought together reliably";
    if (points_ == 0) return "The scans were aligned";
    const std::string shift = shift_of_whole_scene(record_);
    return shift.empty()
               ? change_in_words()
               : fmt::format("The whole scene lies {} from where it was. Within it: {}", shift, change_in_words());
  }

  [[nodiscard]] std::string change_in_words() const {
    if (!doubt_on_all_clear(record_).empty()) return "Movement cannot be ruled out";
    if (count(kChanged) == 0) return "No movement was found";
    if (kept_.empty() && struck_.empty()) return "Change was found at " + counted(count(kChanged), "point");
    // What a reviewer has set aside was still found, and the headline must not read as if it never was.
    if (kept_.empty()) {
      return fmt::format("Change was found in {}, {} struck out in review", counted(struck_.size(), "region"),
                         struck_.size() == 1 ? "which was" : "all of which were");
    }
    const bool moved = std::ranges::count(kept_, RegionKind::kMoved, &Change::kind) > 0;
    return fmt::format("{} was found in {}{}", moved ? "Movement" : "Change", counted(kept_.size(), "region"),
                       struck_.empty() ? "" : fmt::format(", besides {} struck out in review", struck_.size()));
  }

  [[nodiscard]] std::string period() const {
    if (review_.from && review_.to) return period_in_words(*review_.from, *review_.to);
    if (review_.from) return fmt::format("From {} to a date that is not known", date_in_words(*review_.from));
    if (review_.to) return fmt::format("From a date that is not known to {}", date_in_words(*review_.to));
    return "The dates of the scans are not known";
  }

  [[nodiscard]] std::string sign() const {
    const SignConvention sign(source_);
    if (!sign.along && (sign.rule == "scanner" || sign.rule == "upwards")) {
      return fmt::format(
          "Red (+) came forward into the open: ground rose, a face bulged{} or material was added. Blue (−) went back: "
          "ground sank, a face receded or material went.",
          sign.rule == "scanner" ? ", an underside sagged" : "");
    }
    return fmt::format("Red (+) is {}, and blue (−) is {}.", sign.direction(1), sign.direction(-1));
  }

  [[nodiscard]] static std::string sentence_on(const std::string& name, const Change& change) {
    return fmt::format("{} {}. It covers {} {}, around ({}).", name, change.deed, area_in_words(change.area),
                       change.whereabouts, change.centre);
  }

  /// The largest, the one that went farthest, and all that the reviewer has named.
  [[nodiscard]] Lines regions_told() const {
    const auto farthest = std::ranges::max_element(kept_, {}, [](const Change* change) {
      return change->is_object() ? 0 : std::max(change->slid, std::abs(change->peak));
    });
    Lines lines;
    for (const Change* change : kept_) {
      if (lines.size() < kLargestTold || change == *farthest || review_.names.contains(change->number))
        lines.push_back(sentence_on(review_.name_of(change->number), *change));
    }
    return lines;
  }

  [[nodiscard]] Lines totals() const {
    if (kept_.size() < 2) return {};
    double area = 0;
    std::array<double, 2> loss_and_gain{};
    std::size_t with_volume = 0;
    for (const Change* change : kept_) {
      area += change->area;
      if (!change->has_volume) continue;
      loss_and_gain[change->volume > 0 ? 1 : 0] += change->volume;
      ++with_volume;
    }
    std::string line = fmt::format("The {} cover {} in all.", counted(kept_.size(), "region"), area_in_words(area));
    if (with_volume > 1 && SignConvention(source_).side_is_known()) {
      line += fmt::format(" Counted as volume, {} gained {} and lost {}.",
                          with_volume == kept_.size() ? "they" : fmt::format("{} of them", with_volume),
                          volume_in_words(loss_and_gain[1]), volume_in_words(loss_and_gain[0]));
    }
    return {line};
  }

  [[nodiscard]] Lines what_moved() const {
    Lines lines{caveat_on_whole_scene(record_), doubt_on_all_clear(record_)};
    if (count(kChanged) == 0 && lines.back().empty())
      lines.back() = "Nothing that was measured moved by a detectable amount.";
    if (kept_.empty() && !struck_.empty()) {
      lines.emplace_back(
          "No other region was found. Whether the site is at rest depends on the reviewer's reasons below.");
    } else if (kept_.empty() && count(kChanged) > 0) {
      lines.push_back(fmt::format("Of the scanned points, {} moved.", share_in_words(count(kChanged) / points_)));
    }
    return lines;
  }

  [[nodiscard]] Json struck_lines() const {
    Json lines = Json::array();
    for (const Change* change : struck_) {
      const std::string& reason = review_.struck.at(change->number);
      lines.push_back({{"number", change->number},
                       {"name", review_.name_of(change->number)},
                       {"reason", reason.empty() ? "no reason was given" : reason},
                       {"measured", sentence_on("As measured, it", *change)}});
    }
    return lines;
  }

  [[nodiscard]] Lines what_was_not_seen() const {
    Lines lines{what_could_be_found(record_)};
    if (const double tolerance = record_.at("tolerance"); tolerance > 0)
      lines.push_back(fmt::format("Anything below {} was set not to count.", length(tolerance)));
    Lines gaps;
    const char* unobserved = SignConvention(source_).along
                                 ? "on a face that cannot show the chosen direction, or not covered by the current scan"
                                 : "not covered by the current scan";
    for (const auto& [status, why] : {std::pair(kUnobserved, unobserved),
                                      {kSparse, "no clear surface, as at edges and on water"},
                                      {kVegetation, "plants, which were left out"},
                                      {kMasked, "left out on purpose"}}) {
      if (count(status) > 0) gaps.push_back(fmt::format("{} ({})", why, share_in_words(count(status) / points_)));
    }
    if (!gaps.empty()) {
      lines.push_back(fmt::format("Nothing is known about {} of the scanned points: {}.",
                                  share_in_words(1 - (count(kChanged) + count(kUnchanged)) / points_),
                                  fmt::join(gaps, "; ")));
    }
    if (!struck_.empty())
      lines.emplace_back("Where a region was struck out, the surface is not shown to have stood still.");
    for (const Json& stage : source_.stages("regions")) append(lines, lines_in(stage, "notes"));
    lines.push_back(on_sliding());
    if (const Lines reasons = lines_in(record_, "reasons"); record_["verdict"] == "partial" && !reasons.empty())
      lines.push_back(reasons.back());
    if (!SignConvention(source_).side_is_known() && count(kChanged) > 0)
      lines.emplace_back(
          "The front of this face could not be told from its back, so a bulge cannot be told from a hollow.");
    return lines;
  }

  [[nodiscard]] std::string on_sliding() const {
    for (const Json& stage : record_["stages"]) {
      const double share = stage.value("share_with_vector", 0.0);
      if (share < 0.005) continue;
      return fmt::format(
          "Sliding along the surface was measured on {:.0f} % of it, typically to within {}.{}", 100 * share,
          length(stage["median_motion_lod95"]),
          share < 0.995 ? " Where it has too little shape, or did not keep it, sliding may not show." : "");
    }
    return "Displacement is measured at right angles to the surface, so sliding along it may not show.";
  }

  [[nodiscard]] std::string on_alignment() const {
    const Json& pose = record_["registration"];
    if (!pose.at("aligned"))
      return "The scans were compared in their files' own coordinates, so any error of those reads as movement.";
    // Only a pose that was fitted has an uncertainty.
    if (!pose.contains("covariance"))
      return "The scans were laid over each other as the surveyor prescribed, so any error of that reads as movement.";
    if (std::ranges::any_of(record_["stages"], [](const Json& stage) { return stage.contains("control_points"); }))
      return "The scans were laid over each other with the help of the control points below, which are taken to have "
             "stood still.";
    return fmt::format(
        "The scans were laid over each other on ground that kept its shape and is taken to have "
        "stood still: {} of the {}. All movement is relative to that ground, which the last map shows.",
        share_in_words(pose.at("stable_share")), pose.at("stable_share_of").get<std::string>());
  }

  /// What the result rests on, or why there is none.
  [[nodiscard]] Lines basis() const {
    Lines reasons = lines_in(record_, "reasons");
    if (is_rejected(record_)) return reasons;
    // That on the free directions, which is told among what could not have been seen.
    if (record_["verdict"] == "partial" && points_ > 0 && !reasons.empty()) reasons.pop_back();
    Lines lines{on_alignment()};
    append(lines, reasons);
    for (const Json& stage : record_["stages"]) {
      if (stage.at("name") != "regions" && !is_of_annex(stage)) append(lines, lines_in(stage, "notes"));
      const double false_alarms = stage.value("/self_check/false_alarm_rate"_json_pointer, 0.0);
      if (!(false_alarms >= 0.01)) continue;
      lines.push_back(
          fmt::format("Take the smaller changes with care: in a check, {:.0f} % of the ground that seemed to have "
                      "stood still was called changed too.",
                      100 * false_alarms));
    }
    if (record_.at("unit_source") == "assumed")
      lines.emplace_back("The files name no unit, and were taken to be in metres.");
    return lines;
  }

  [[nodiscard]] static bool is_of_annex(const Json& stage) {
    return std::ranges::count(kStagesOfTheAnnex, stage.at("name").get<std::string>()) > 0;
  }

  [[nodiscard]] Lines notes() const {
    const std::string crs = record_.at("crs_name");
    Lines lines{fmt::format("Coordinates are in {}, in {}.", record_["unit"].get<std::string>(),
                            crs.empty() ? "no named system" : crs)};
    for (const Json& stage : record_["stages"]) {
      // Without a displacement, the side of the normals is of no interest.
      if (is_of_annex(stage) && (points_ > 0 || stage["name"] != "normals")) append(lines, lines_in(stage, "notes"));
    }
    append(lines, lines_in(record_, "notes"));
    return lines;
  }

  /// With its vector, if it has one. A block that kept its shape and shifted far looks like a scar or a deposit.
  [[nodiscard]] std::string what_happened(const Change& change) const {
    const Vectors vectors(region_table(source_.survey));
    const std::size_t row = change.number - 1;
    std::string what = capitalised(change.verb + change.heading);
    if (!vectors.is_known(row)) return what;
    const std::string length = length_in_words(metres_ * vectors[row].norm(), metres_ * vectors.lod95(row));
    if (change.slid > 0) return fmt::format("Slid {}{} on average", length, change.heading);
    return fmt::format("{}{} by {}", what, change.kind == RegionKind::kMoved ? "; shifted in 3D" : ", or shifted",
                       length);
  }

  [[nodiscard]] Json region_rows() const {
    Json rows = Json::array();
    for (const Change* change : listed()) {
      const double uncertainty = region_table(source_.survey).find("volume_uncertainty")->number(change->number - 1);
      const auto name = review_.names.find(change->number);
      // A slide's displacements rise and fall with its relief, and would be taken for its motion.
      const auto unless_slid = [&](double displacement) { return change->slid > 0 ? "" : signed_length(displacement); };
      rows.push_back(
          {{"number", change->number},
           {"name", name == review_.names.end() ? "" : name->second},
           {"what", what_happened(*change)},
           {"peak", unless_slid(change->peak)},
           {"mean", unless_slid(change->mean)},
           {"area", area_in_words(change->area)},
           {"volume",
            change->verb == "sagged" ? "" : volume_in_words(change->volume, uncertainty * std::pow(metres_, 3))},
           {"centre", change->centre}});
    }
    return rows;
  }

  [[nodiscard]] Json input(const char* role) const {
    const Json& scan = record_["inputs"][role];
    return {{"role", capitalised(role)},
            {"name", std::filesystem::path(scan.at("path").get<std::string>()).filename().string()},
            {"points", counted(scan.at("points"), "point")},
            {"spacing", length(scan.at("spacing"))},
            {"sha256", scan.at("sha256")}};
  }

  const ReportSource& source_;
  const Json& record_;
  const Review& review_;
  double metres_;
  /// Of the change map; 0 if there is none.
  double points_ = 0;
  std::vector<const Change*> kept_;
  std::vector<const Change*> struck_;
  Lines advice_;
};

}  // namespace

Json report_words(const ReportSource& source, std::span<const Change> changes, const Lines& findings) {
  return Writer(source, changes).all(findings);
}

}  // namespace stillpoint
