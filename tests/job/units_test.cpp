#include "stillpoint/job/units.hpp"

#include "stillpoint/core/error.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

constexpr double kFoot = 0.3048;
constexpr double kSurveyFoot = 1200.0 / 3937;

/// A scan whose headings state these units, in metres.
Input stating(std::optional<double> horizontal, std::optional<double> vertical = {}) {
  Input input{"scan.csv", std::make_shared<Scan>()};
  input.scan->horizontal_unit = horizontal;
  input.scan->vertical_unit = vertical;
  return input;
}

/// On WGS 84, with the scale of UTM. The false easting is in the grid's own unit.
Input in_transverse_mercator(double false_easting, double metres) {
  Input input{"scan.las", std::make_shared<Scan>()};
  input.scan->crs = fmt::format(
      R"(PROJCS["grid",GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],)"
      R"(PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],)"
      R"(PARAMETER["latitude_of_origin",0],PARAMETER["central_meridian",9],PARAMETER["scale_factor",0.9996],)"
      R"(PARAMETER["false_easting",{}],PARAMETER["false_northing",0],UNIT["unit",{}]])",
      false_easting, metres);
  return input;
}

}  // namespace

TEST_CASE("the unit is the reference's, else the current scan's, else the metre, unless the option says otherwise") {
  const auto chosen = [](const Input& reference, const Input& current, const char* option) {
    const Units units = common_units(reference, current, {.unit = option});
    return std::pair(units.frame.metres_per_unit, units.source);
  };
  using Choice = std::pair<double, std::string>;
  CHECK(chosen(stating(kFoot), stating(1e-3), "auto") == Choice{kFoot, "headings"});
  CHECK(chosen(stating({}), stating(1e-3), "auto") == Choice{1e-3, "headings"});
  CHECK(chosen(stating({}), stating({}), "ft") == Choice{kFoot, "option"});
  CHECK(chosen(stating({}), stating({}), "auto") == Choice{1, "assumed"});
  CHECK(chosen(stating(kSurveyFoot), stating({}), "ft") == Choice{kSurveyFoot, "headings"});
  CHECK(chosen(stating(1), stating(1), "mm") == Choice{1e-3, "option"});
  CHECK(common_units(stating(kFoot), stating({}), {}).of_current.from.empty());
}

TEST_CASE("points and scanners come into the reference's units, with heights by their own factor") {
  const Input current = stating(1e-3, 1e-2);
  current.scan->points = {{1000, -2000, 30.48}};
  current.scan->scanners = {{500, 0, 60.96}};
  const Units units = common_units(stating(1, kFoot), current, {});
  CHECK_THAT(units.frame.height_scale, WithinRel(kFoot));
  convert(*current.scan, units.of_current);
  CHECK(current.scan->points[0].isApprox(Eigen::Vector3d(1, -2, 1)));
  CHECK(current.scan->scanners[0].isApprox(Eigen::Vector3d(0.5, 0, 2)));
}

TEST_CASE("a grid in feet with another false easting is reprojected") {
  const Input current = in_transverse_mercator(1'000'000, kFoot);
  current.scan->points = {{1'001'000, 17'000'000, 100}};
  const Input reference = in_transverse_mercator(500'000, 1);
  convert(*current.scan, common_units(reference, current, {}).of_current);
  CHECK((current.scan->points[0] - Eigen::Vector3d(500'304.8, 5'181'600, 30.48)).norm() < 1e-6);
  CHECK(current.scan->crs == reference.scan->crs);
}

TEST_CASE("units that cannot be made to mean the same are refused") {
  CHECK_THROWS_WITH(common_units(stating(1, kFoot), stating(1), {}), ContainsSubstring("what its heights are in"));
  CHECK_THROWS_WITH(common_units(in_transverse_mercator(0, kSurveyFoot), stating(kFoot), {}),
                    ContainsSubstring("either foot"));
}

}  // namespace stillpoint::test
