#pragma once

#include <string>
#include <vector>

#include "stillpoint/drawing/chart.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// One straight leg of a section: a thin slab through both scans, in the survey's frame.
struct Cut {
  Eigen::Vector3d start;
  /// Unit vectors in the slab's plane, at right angles.
  Eigen::Vector3d along;
  Eigen::Vector3d up;
  double length = 0;
  double half_width = 0;
  /// How far the slab reaches above and below the line.
  double reach = HUGE_VAL;
  /// The height of the line itself.
  double datum = 0;
};

struct SectionPoint {
  Index point;
  /// The distance along the line, the height over its datum, and the distance to its left.
  double chainage;
  double height;
  double offset;
};

/// Both scans along a line, in the order of their chainage.
struct Section {
  std::vector<SectionPoint> reference;
  std::vector<SectionPoint> current;
  double length = 0;

  Section() = default;
  Section(const Survey& survey, std::span<const Cut> legs);

  /// Both scans' points.
  [[nodiscard]] Chart shape(const std::string& unit, const std::string& height_name) const;
  /// The displacement, and the band in which it cannot be told from none.
  [[nodiscard]] Chart displacement(const Columns& change, const std::string& unit, const ShownUnit& shown) const;
};

}  // namespace stillpoint
