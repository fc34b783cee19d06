#pragma once

#include <string>
#include <vector>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/maps/map_figure.hpp"
#include "stillpoint/report/source.hpp"

namespace stillpoint {

/// No table lists more regions than this.
inline constexpr std::size_t kRegionsListed = 100;

/// The upper side of a face is surely its open one if its normal rises by this much. A steeper one may overhang.
inline constexpr float kLeansBack = 0.3F;

/// What a positive displacement means in a result.
struct SignConvention {
  explicit SignConvention(const ReportSource& source);

  /// As the stage `normals` names it, unless a later one overruled that.
  std::string rule;
  /// In the frame, if displacements are along one direction and not along the normals.
  std::optional<Point> along;
  /// The mean of the reference's normals.
  Point facing = Point::Zero();

  [[nodiscard]] bool side_is_known() const { return rule != "arbitrary"; }
  /// "towards the scanner"
  [[nodiscard]] std::string direction(double displacement) const;
};

/// One region, and what happened to it in the words of the trade.
struct Change {
  Index number = 0;
  RegionKind kind = RegionKind::kMoved;
  /// In the survey's reference, which may be a sample.
  std::vector<Index> points;
  /// Their mean. It is the shorter, the more ways they face.
  Point normal = Point::Zero();

  /// In metres and their powers.
  double area = 0;
  double volume = 0;
  double mean = 0;
  double peak = 0;
  /// The length of its vector if it slid, and else 0.
  double slid = 0;

  /// "sagged", "lost material"
  std::string verb;
  /// Empty, or " towards the south".
  std::string heading;
  /// "sagged by up to 9.2 mm, and by 5.5 mm on average"
  std::string deed;
  /// "in the north-east of the site"
  std::string whereabouts;
  /// In the files' coordinates.
  std::string centre;

  /// Whether its volume is one that a reader would count as come or gone.
  bool has_volume = true;

  [[nodiscard]] bool is_object() const { return kind == RegionKind::kAppeared || kind == RegionKind::kRemoved; }
};

/// All regions, struck out or not, in the order of their numbers.
std::vector<Change> changes_of(const ReportSource& source, std::span<const MapSheet> sheets);

/// "30 scars lost 44.6 m³ of material. 1 region sank by up to 12.0 mm."
std::string changes_in_brief(std::span<const Change* const> changes);

}  // namespace stillpoint
