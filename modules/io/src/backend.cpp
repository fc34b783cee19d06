#include "backend.hpp"

#include <cstdlib>

#include "stillpoint/core/installation.hpp"

namespace stillpoint {
namespace {

/// PDAL looks in the home folder for settings of remote storage, and fails where there is none, as under a scheduler.
/// Done at start-up because changing the environment is not safe once threads run.
[[maybe_unused]] const int kNoRemoteStorage = setenv("ARBITER_CONFIG_FILE", "/dev/null/none", 0);

}  // namespace

const io::Backend& io::backend() {
  static const auto* const loaded =
      static_cast<const Backend*>(load_part(STILLPOINT_IO_BACKEND, "stillpoint_io_backend"));
  return *loaded;
}

CrsFacts describe_crs(const std::string& wkt) { return wkt.empty() ? CrsFacts{} : io::backend().describe_crs(wkt); }

std::string crs_from_code(const std::string& code) { return io::backend().crs_from_code(code); }

bool looks_like_degrees(const Eigen::AlignedBox3d& box) {
  // Relief or mere noise of a thousandth of a site's width is 100 times that width in degrees. As lengths, this would
  // be a thread that stands far from its own zero.
  constexpr double kThread = 30;
  const double width = box.sizes().head<2>().maxCoeff();
  const Eigen::Vector2d middle = box.center().head<2>().cwiseAbs();
  return !box.isEmpty() && middle.maxCoeff() <= 360 && middle.minCoeff() < 90 && width > 0 && width < 0.5 &&
         box.sizes().z() > kThread * width && middle.maxCoeff() > kThread * width;
}

std::optional<Eigen::Matrix2d> stretch_to_ground(const std::string& wkt, const Eigen::Vector2d& place) {
  return io::backend().stretch_to_ground(wkt, place);
}

std::string tangent_map(const std::string& wkt, double longitude, double latitude, double northing) {
  return io::backend().tangent_map(wkt, longitude, latitude, northing);
}

bool same_crs(const std::string& first_wkt, const std::string& second_wkt) {
  if (first_wkt.empty() || second_wkt.empty() || first_wkt == second_wkt) return true;
  return io::backend().same_crs(first_wkt, second_wkt);
}

std::string difference_in_datum(const std::string& first_wkt, const std::string& second_wkt) {
  return io::backend().difference_in_datum(first_wkt, second_wkt);
}

void reproject(std::span<Eigen::Vector3d> points, const std::string& from_wkt, const std::string& to_wkt) {
  io::backend().reproject(points, from_wkt, to_wkt);
}

}  // namespace stillpoint
