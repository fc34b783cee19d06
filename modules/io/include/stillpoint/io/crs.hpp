#pragma once

#include <optional>
#include <span>
#include <string>

#include <Eigen/Geometry>

namespace stillpoint {

/// What a comparison needs to know of a coordinate reference system.
struct CrsFacts {
  std::string name;
  /// The first two coordinates are angles.
  bool geographic = false;
  /// All three are lengths from the Earth's centre.
  bool geocentric = false;
  /// It is one of those or a map projection, and so says where on Earth a point is.
  bool is_placed = false;
  /// Its z is a depth.
  bool counts_down = false;
  /// Metres per unit of x and y.
  std::optional<double> horizontal_unit;
  /// Metres per unit of z, if the system has a vertical part.
  std::optional<double> vertical_unit;
};

CrsFacts describe_crs(const std::string& wkt);
/// Well-known text for a code such as "EPSG:25832". Throws InputError.
std::string crs_from_code(const std::string& code);

/// Whether points in that box can hardly be anything but longitudes and latitudes, in either order, with heights.
bool looks_like_degrees(const Eigen::AlignedBox3d& box);

/// The symmetric matrix that takes a step in x and y at that place to metres on the ellipsoid. Nothing if the system is
/// not placed, if its lengths are true enough there, or if the place is none that it is meant for.
std::optional<Eigen::Matrix2d> stretch_to_ground(const std::string& wkt, const Eigen::Vector2d& place);

/// The orthographic map on that system's datum which touches the ellipsoid there, and gives that place this northing.
std::string tangent_map(const std::string& wkt, double longitude, double latitude, double northing);

/// Whether coordinates in one mean the same in the other. A part that only one of them states is no difference.
bool same_crs(const std::string& first_wkt, const std::string& second_wkt);

/// As a clause, why no formula takes coordinates from one into the other exactly. Empty if one does: they then differ
/// at most in projection and units.
std::string difference_in_datum(const std::string& first_wkt, const std::string& second_wkt);

/// Converts x and y between two placed systems, as well as PROJ can without a download. If one is Earth-centred, z is
/// converted too, and comes out in that one's unit. Throws InputError if a point lies outside them.
void reproject(std::span<Eigen::Vector3d> points, const std::string& from_wkt, const std::string& to_wkt);

}  // namespace stillpoint
