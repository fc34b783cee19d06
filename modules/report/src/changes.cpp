#include "changes.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "readings.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/report/amounts.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {
namespace {

using Kind = Projection::Kind;

/// With a mean normal of this length, a region faces one way: the crown and shoulders of a tunnel just do.
constexpr float kOneWay = 0.7F;
/// The sine of 45°, from which a movement is called vertical.
constexpr float kVertical = 0.707F;
/// A face that moved as a whole has a peak of about its mean, and a lean or a bulge one of twice that or more.
constexpr double kUneven = 1.5;
/// The correlation of displacement and height is near 1 for a lean, and near 0 for a bulge.
constexpr double kGrowsWithHeight = 0.8;

/// Gives a change its words.
class Teller {
 public:
  Teller(const ReportSource& source, std::span<const MapSheet> sheets)
      : survey_(source.survey), table_(region_table(survey_)), sign_(source), main_(sheets.front()) {
    const auto is_tube = [](const MapSheet& sheet) { return sheet.projection().kind() == Kind::kUnrolled; };
    if (const auto tube = std::ranges::find_if(sheets, is_tube); tube != sheets.end()) tube_ = &*tube;
    const double spacing = source.record.at("inputs").at("reference").at("spacing");
    decimals_ = std::max(1, decimals_of_step(10 * spacing));
  }

  void tell(Change& change) const {
    const std::size_t row = change.number - 1;
    const auto value = [&](const char* column) { return table_.find(column)->number(row); };
    const double metres = survey_.frame.metres_per_unit;
    const Eigen::Vector3d centre(value("x"), value("y"), value("z"));
    change.area = value("area") * metres * metres;
    change.volume = value("volume") * metres * metres * metres;
    change.mean = value("mean_displacement") * metres;
    change.peak = value("peak_displacement") * metres;
    change.centre = readable_place(survey_.frame, centre, decimals_);
    change.whereabouts = whereabouts(change, survey_.frame.to_local(centre).cast<float>());
    if (table_.contains(kKindColumn)) change.kind = RegionKind{table_.get(kKindColumn)[row]};

    const std::string peak = readable_length(std::abs(change.peak));
    const std::string mean = readable_length(std::abs(change.mean));
    const std::string volume = volume_in_words(change.volume);
    const auto say = [&](const char* verb, std::string deed) { change.verb = verb, change.deed = std::move(deed); };
    if (const std::string sliding = sliding_in_words(table_, row, metres); !sliding.empty()) {
      change.slid = value("motion_length") * metres;
      change.heading = " " + direction_in_words(Vectors(table_)[row].cast<double>());
      change.has_volume = false;
      return say("slid", fmt::format("slid, on average, {}", sliding));
    }
    switch (change.kind) {
      case RegionKind::kMoved:
        tell_of_movement(change, !table_.contains("along") || value("along") != 0);
        change.deed = change.verb + change.heading +
                      (peak == mean ? " by " + peak : fmt::format(" by up to {}, and by {} on average", peak, mean));
        return;
      case RegionKind::kLost:
        return say("lost material", fmt::format("is a scar that lost {} of material, up to {} deep", volume, peak));
      case RegionKind::kGained:
        return say("gained material", fmt::format("is a deposit that gained {}, up to {} thick", volume, peak));
      case RegionKind::kAppeared:
        change.has_volume = false;
        return say("an object appeared",
                   fmt::format("is an object that has appeared, and stands up to {} off the surface behind it", peak));
      case RegionKind::kRemoved:
        change.has_volume = false;
        return say("an object has gone",
                   fmt::format("is an object that has gone, and stood up to {} off the surface behind it", peak));
      case RegionKind::kNotTold:
        return say("changed shape",
                   fmt::format("is a hollow or a heap of {}, up to {} deep or high: which of them cannot be told",
                               volume, peak));
    }
  }

 private:
  void tell_of_movement(Change& change, bool may_be_along) const {
    const bool is_along = sign_.along && may_be_along;
    // Whichever side the normals point to, this is the way that it went.
    Point positive = is_along ? *sign_.along : change.normal;
    if (!is_along && sign_.rule == "upwards" && positive.z() < 0) positive = -positive;
    const Point way = change.mean > 0 ? positive : Point(-positive);
    const bool is_one_way = way.norm() > kOneWay;
    const float rise = is_one_way ? way.normalized().z() : 0;

    if (sign_.rule == "mesh" && !is_along) {
      change.verb = "lies " + sign_.direction(change.mean);
    } else if (rise > kVertical) {
      change.verb = "rose";
    } else if (tube_ != nullptr && !is_along) {
      const bool inwards = (change.mean > 0) == tube_->projection().is_seen_from_inside();
      change.verb =
          !inwards ? "moved outwards" : (tube_->projection().is_upright_tube() ? "moved inwards" : "converged");
      change.has_volume = false;
    } else if (rise < -kVertical) {
      const bool is_underside = change.normal.z() < -kVertical * kOneWay && sign_.side_is_known();
      change.verb = is_underside ? "sagged" : "sank";
      change.has_volume = !is_underside;
    } else if (is_one_way) {
      const bool has_front = !is_along && (sign_.rule == "scanner" || change.normal.z() > kLeansBack);
      change.verb = !has_front ? "moved" : (change.mean > 0 ? way_out(change) : "moved back");
      change.heading = fmt::format(" towards the {}", compass_point(bearing_of(way.cast<double>())));
    } else {
      change.verb = "moved";
      change.heading = sign_.side_is_known() ? " " + sign_.direction(change.mean) : "";
    }
  }

  /// How a steep face came forward.
  [[nodiscard]] const char* way_out(const Change& change) const {
    const Epoch& reference = survey_.reference;
    const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
    Eigen::Matrix3d moments = Eigen::Matrix3d::Zero();
    for (const Index i : gather<Index>(change.points, even_sample(change.points.size(), 2000))) {
      const Eigen::Vector3d values(reference.points()[i].z(), displacement[i], 1);
      if (!values.hasNaN()) moments += values * values.transpose();
    }
    const Eigen::Matrix3d scatter = moments - moments.col(2) * moments.row(2) / moments(2, 2);
    const bool is_even = change.peak < kUneven * change.mean;
    if (is_even) return "moved out";
    return scatter(0, 1) > kGrowsWithHeight * std::sqrt(scatter(0, 0) * scatter(1, 1)) ? "leaned out" : "bulged";
  }

  [[nodiscard]] std::string whereabouts(const Change& change, const Point& centre) const {
    if (tube_ != nullptr && !tube_->projection().is_upright_tube() && !change.points.empty()) {
      const Ruler& ruler = tube_->view().rulers[0];
      Eigen::AlignedBox1d reach;
      const Column* chainage = survey_.reference.columns.find("chainage");
      for (const Index i : gather<Index>(change.points, even_sample(change.points.size(), 2000))) {
        const double along =
            chainage != nullptr ? chainage->number(i) : ruler(tube_->projection()(survey_.reference.points()[i]).x());
        if (!std::isnan(along)) reach.extend(Eigen::Vector<double, 1>(along));
      }
      if (reach.isEmpty()) return "beyond the ends of the axis";
      const std::string stretch = fmt::format("{:.{}f} to {:.{}f} {}", reach.min()[0], decimals_, reach.max()[0],
                                              decimals_, unit_name(survey_.frame.metres_per_unit));
      return chainage != nullptr ? "from chainage " + stretch : "from " + stretch + " along the axis";
    }
    const Eigen::Vector2d place = main_.grid().place(main_.projection()(centre).head<2>());
    const auto third = [](double at, int size) { return static_cast<int>(std::fmin(std::fmax(3 * at / size, 0), 2)); };
    const int ninth = 3 * third(place.y(), main_.grid().height) + third(place.x(), main_.grid().width);
    constexpr std::array kInPlan{"north-west", "north",      "north-east", "west",      "middle",
                                 "east",       "south-west", "south",      "south-east"};
    constexpr std::array kOnMap{"at the upper left", "at the top",    "at the upper right",
                                "at the left",       "in the middle", "at the right",
                                "at the lower left", "at the bottom", "at the lower right"};
    return main_.projection().kind() == Kind::kPlan ? fmt::format("in the {} of the site", kInPlan.at(ninth))
                                                    : fmt::format("{} of the map", kOnMap.at(ninth));
  }

  const Survey& survey_;
  const Columns& table_;
  SignConvention sign_;
  const MapSheet& main_;
  const MapSheet* tube_ = nullptr;
  /// Of a coordinate.
  int decimals_ = 2;
};

/// Of changes with one verb.
std::string in_brief(std::span<const Change* const> alike) {
  double volume = 0;
  double peak = 0;
  double slid = 0;
  for (const Change* change : alike) {
    volume += change->volume;
    peak = std::max(peak, std::abs(change->peak));
    slid = std::max(slid, change->slid);
  }
  const Change& first = *alike.front();
  const std::size_t count = alike.size();
  const std::string regions = counted(count, "region");
  if (slid > 0)
    return fmt::format("{} slid by {}{} on average.", regions, count > 1 ? "up to " : "", readable_length(slid));
  switch (first.kind) {
    case RegionKind::kLost:
      return fmt::format("{} lost {} of material.", counted(count, "scar"), volume_in_words(volume));
    case RegionKind::kGained:
      return fmt::format("{} gained {}.", counted(count, "deposit"), volume_in_words(volume));
    case RegionKind::kAppeared:
      return counted(count, "object") + " appeared.";
    case RegionKind::kRemoved:
      return counted(count, "object") + " disappeared.";
    default:
      const std::string verb = count > 1 && first.verb.starts_with("lies") ? "lie" + first.verb.substr(4) : first.verb;
      return fmt::format("{} {} by up to {}.", regions, verb, readable_length(peak));
  }
}

}  // namespace

SignConvention::SignConvention(const ReportSource& source) {
  // A stage that measures may overrule the normals.
  for (const nlohmann::json& stage : source.record.at("stages"))
    rule = stage.value("orientation", stage.value("reference_orientation", rule));
  const std::vector<Point>& normals = source.survey.reference.normals;
  const std::vector<Index> sample = even_sample(normals.size(), 1000);
  for (const Index i : sample) {
    if (!normals[i].hasNaN()) facing += normals[i] / sample.size();
  }
  for (const nlohmann::json& stage : source.stages("along")) {
    const std::array<double, 3> in_files = stage.at("direction");
    along =
        (source.survey.frame.turn_to_file().transpose() * Eigen::Vector3d(in_files.data())).normalized().cast<float>();
  }
}

std::string SignConvention::direction(double displacement) const {
  const bool is_positive = displacement > 0;
  if (along) return direction_in_words((is_positive ? 1 : -1) * along->cast<double>());
  if (rule == "scanner") return is_positive ? "towards the scanner" : "away from the scanner";
  if (rule == "upwards") return is_positive ? "to the upper side of the surface" : "to the lower side of the surface";
  if (rule == "mesh") return is_positive ? "in front of the design" : "behind the design";
  if (rule == "outwards" || rule == "inwards") return is_positive == (rule == "outwards") ? "outwards" : "inwards";
  return fmt::format("towards the {}", compass_point(bearing_of((is_positive ? 1 : -1) * facing.cast<double>())));
}

std::vector<Change> changes_of(const ReportSource& source, std::span<const MapSheet> sheets) {
  const Epoch& reference = source.survey.reference;
  std::vector<Change> changes(region_table(source.survey).rows());
  if (changes.empty()) return changes;
  const std::span<const Index> regions = reference.columns.get_or_empty(keys::kRegion);
  for (const Index i : indices_where(regions.size(), [&](Index j) { return regions[j] != 0; }))
    changes.at(regions[i] - 1).points.push_back(i);
  const Teller teller(source, sheets);
  parallel_for(
      changes.size(),
      [&](std::size_t row) {
        Change& change = changes[row];
        change.number = static_cast<Index>(row + 1);
        const std::vector<Index> sample = even_sample(reference.normals.empty() ? 0 : change.points.size(), 5000);
        for (const Index k : sample) {
          const Point& normal = reference.normals[change.points[k]];
          if (!normal.hasNaN()) change.normal += normal / sample.size();
        }
        teller.tell(change);
      },
      16);
  return changes;
}

std::string changes_in_brief(std::span<const Change* const> changes) {
  std::vector<std::vector<const Change*>> groups;
  for (const Change* change : changes) {
    const auto group = std::ranges::find(groups, change->verb, [](const auto& alike) { return alike.front()->verb; });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(change);
  }
  std::vector<std::string> sentences;
  std::ranges::transform(groups, std::back_inserter(sentences), [](const auto& alike) { return in_brief(alike); });
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace stillpoint
