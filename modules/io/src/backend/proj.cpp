#include <cmath>
#include <memory>

#include <Eigen/Eigenvalues>
#include <proj.h>
#include <proj_experimental.h>

#include "backend/parts.hpp"
#include "records/names.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint::io::parts {
namespace {

/// The grids that surveyors work in stay this close to true lengths, UTM even well beyond its zone. Results in them
/// keep the grid's lengths, so that they agree with the coordinates.
constexpr double kTrueEnough = 2e-3;

using Object = std::shared_ptr<PJ>;

Object own(PJ* object) { return object != nullptr ? Object(object, proj_destroy) : nullptr; }

void restrain(PJ_CONTEXT* context) {
  proj_log_func(context, nullptr, [](void*, int, const char*) {});
  proj_context_set_enable_network(context, 0);
}

/// A system's horizontal and vertical parts; either may be null.
struct Parts {
  std::string name;
  Object horizontal;
  Object vertical;
  /// Metres per unit of z, also where z is a third axis of the horizontal part.
  std::optional<double> vertical_unit;
  /// The shift to WGS 84 that it states, if any.
  Object shift;
};

bool is_geographic(const Object& crs) {
  const PJ_TYPE type = proj_get_type(crs.get());
  return type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS;
}

bool is_geocentric(const Object& crs) { return proj_get_type(crs.get()) == PJ_TYPE_GEOCENTRIC_CRS; }

class Proj {
 public:
  Proj() : context_(proj_context_create(), proj_context_destroy) { restrain(context()); }

  [[nodiscard]] PJ_CONTEXT* context() const { return context_.get(); }

  [[nodiscard]] Object from_wkt(const std::string& wkt) const {
    const char* const options[] = {"STRICT=NO", nullptr};
    const Object crs = own(proj_create_from_wkt(context(), wkt.c_str(), options, nullptr, nullptr));
    return crs && proj_is_crs(crs.get()) != 0 ? crs : nullptr;
  }

  /// Empty if there is no such system.
  [[nodiscard]] std::string text_of(const Object& crs) const {
    const char* const options[] = {"MULTILINE=NO", nullptr};
    for (const PJ_WKT_TYPE dialect : {PJ_WKT1_GDAL, PJ_WKT2_2019}) {
      if (const char* wkt = crs ? proj_as_wkt(context(), crs.get(), dialect, options) : nullptr) return wkt;
    }
    return "";
  }

  [[nodiscard]] Parts parts_of(const std::string& wkt) const {
    const Object crs = from_wkt(wkt);
    if (!crs) throw InputError("the coordinate reference system is not valid well-known text: {:.60}", wkt);
    const char* name = proj_get_name(crs.get());
    Parts parts{name != nullptr ? name : ""};
    collect(crs, parts);
    return parts;
  }

  [[nodiscard]] std::optional<double> axis_unit(const Object& crs, int axis) const {
    const Object axes = own(proj_crs_get_coordinate_system(context(), crs.get()));
    double factor = 0;
    const char* unit = nullptr;
    if (!axes || axis >= proj_cs_get_axis_count(context(), axes.get())) return std::nullopt;
    proj_cs_get_axis_info(context(), axes.get(), axis, nullptr, nullptr, nullptr, &factor, &unit, nullptr, nullptr);
    if (unit == nullptr || factor <= 0 || lower_case(unit) == "unknown") return std::nullopt;
    return factor;
  }

  /// Files hold east before north whatever the definition says, so the order of the axes is no difference.
  [[nodiscard]] Object in_plan(const Object& crs) const {
    Object flat = own(proj_crs_demote_to_2D(context(), nullptr, crs.get()));
    if (!flat) flat = crs;
    const Object east_first = own(proj_normalize_for_visualization(context(), flat.get()));
    return east_first ? east_first : flat;
  }

  [[nodiscard]] bool same_horizontal(const Object& first, const Object& second) const {
    return equivalent(in_plan(first), in_plan(second));
  }

  [[nodiscard]] bool same_datum(const Object& first, const Object& second) const {
    return equivalent(own(proj_crs_get_datum_forced(context(), first.get())),
                      own(proj_crs_get_datum_forced(context(), second.get())));
  }

  /// PROJ takes an unnamed datum for any other on its ellipsoid, so only the shifts can tell two apart.
  [[nodiscard]] bool shifts_differ(const Parts& first, const Parts& second) const {
    if (!first.shift || !second.shift || !first.horizontal || !second.horizontal) return false;
    if (names_its_datum(first.horizontal) && names_its_datum(second.horizontal)) return false;
    const auto values_of = [&](const Object& shift) {
      std::array<double, 7> values{};
      proj_coordoperation_get_towgs84_values(context(), shift.get(), values.data(), values.size(), 0);
      return values;
    };
    return values_of(first.shift) != values_of(second.shift);
  }

  /// As far as both state it.
  [[nodiscard]] bool same_height_datum(const Parts& first, const Parts& second) const {
    if (first.vertical && second.vertical)
      return same_datum(first.vertical, second.vertical) && counts_down(first.vertical) == counts_down(second.vertical);
    // A third axis is a height above the ellipsoid, which no height above a geoid equals.
    const auto ellipsoidal = [&](const Parts& parts) { return parts.horizontal && axis_unit(parts.horizontal, 2); };
    return !(ellipsoidal(first) && second.vertical) && !(ellipsoidal(second) && first.vertical);
  }

  /// GeoTIFF keys often give the unit of z and no more.
  [[nodiscard]] bool names_its_datum(const Object& crs) const {
    const Object datum = own(proj_crs_get_datum_forced(context(), crs.get()));
    const char* name = datum ? proj_get_name(datum.get()) : nullptr;
    const std::string word = lower_case(name != nullptr ? name : "");
    return !word.empty() && !word.starts_with("unknown") && !word.starts_with("unnamed");
  }

  [[nodiscard]] bool equivalent(const Object& first, const Object& second) const {
    constexpr PJ_COMPARISON_CRITERION kCriterion = PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS;
    return proj_is_equivalent_to_with_ctx(context(), first.get(), second.get(), kCriterion) != 0;
  }

  [[nodiscard]] bool counts_down(const Object& crs) const {
    const Object axes = own(proj_crs_get_coordinate_system(context(), crs.get()));
    const char* direction = "";
    proj_cs_get_axis_info(context(), axes.get(), 0, nullptr, nullptr, &direction, nullptr, nullptr, nullptr, nullptr);
    return std::string_view(direction) == "down";
  }

  /// The system of degrees or Earth-centred coordinates that it rests on, or null.
  [[nodiscard]] Object base_of(const Object& crs) const {
    return crs ? own(proj_crs_get_geodetic_crs(context(), crs.get())) : nullptr;
  }

  /// Whether that longitude and latitude lie far outside the area for which the system's authority means it.
  [[nodiscard]] bool is_out_of_area(const Object& crs, const Eigen::Vector2d& degrees) const {
    const char* authority = proj_get_id_auth_name(crs.get(), 0);
    const Object known = authority != nullptr
                             ? own(proj_create_from_database(context(), authority, proj_get_id_code(crs.get(), 0),
                                                             PJ_CATEGORY_CRS, 0, nullptr))
                             : nullptr;
    double west = 0;
    double south = 0;
    double east = 0;
    double north = 0;
    if (!known || proj_get_area_of_use(context(), known.get(), &west, &south, &east, &north, nullptr) == 0)
      return false;
    constexpr double kMargin = 10;
    if (east < west) east += 360;
    return std::abs(std::remainder(degrees.x() - (west + east) / 2, 360)) > (east - west) / 2 + kMargin ||
           degrees.y() < south - kMargin || degrees.y() > north + kMargin;
  }

 private:
  void collect(const Object& crs, Parts& parts) const {
    if (!crs) return;
    switch (proj_get_type(crs.get())) {
      case PJ_TYPE_BOUND_CRS:
        if (!parts.horizontal) parts.shift = own(proj_crs_get_coordoperation(context(), crs.get()));
        collect(own(proj_get_source_crs(context(), crs.get())), parts);
        break;
      case PJ_TYPE_COMPOUND_CRS:
        for (const int i : {0, 1}) collect(own(proj_crs_get_sub_crs(context(), crs.get(), i)), parts);
        break;
      case PJ_TYPE_VERTICAL_CRS:
        parts.vertical_unit = axis_unit(crs, 0);
        if (names_its_datum(crs)) parts.vertical = crs;
        break;
      default:
        parts.horizontal = crs;
        parts.vertical_unit = axis_unit(crs, 2);
    }
  }

  std::shared_ptr<PJ_CONTEXT> context_;
};

}  // namespace

void restrain_proj() { restrain(nullptr); }

std::string crs_as_wkt(const std::string& definition) {
  const Proj proj;
  if (definition.find('[') != std::string::npos) return proj.from_wkt(definition) ? definition : "";
  if (!lower_case(definition).starts_with("epsg:")) return "";
  return proj.text_of(own(proj_create(proj.context(), definition.c_str())));
}

std::string crs_from_code(const std::string& code) {
  std::string wkt = crs_as_wkt(is_list_of_numbers(code) ? "EPSG:" + code : code);
  if (wkt.empty()) throw InputError("the CRS '{:.40}' is not known. Give a code such as EPSG:25832.", code);
  return wkt;
}

CrsFacts describe_crs(const std::string& wkt) {
  const Proj proj;
  const Parts parts = proj.parts_of(wkt);
  CrsFacts facts{.name = parts.name, .vertical_unit = parts.vertical_unit};
  if (parts.horizontal) {
    facts.geographic = is_geographic(parts.horizontal);
    facts.geocentric = is_geocentric(parts.horizontal);
    facts.is_placed = proj.base_of(parts.horizontal) != nullptr;
    if (!facts.geographic) facts.horizontal_unit = proj.axis_unit(parts.horizontal, 0);
  }
  facts.counts_down = parts.vertical && proj.counts_down(parts.vertical);
  return facts;
}

std::optional<Eigen::Matrix2d> stretch_to_ground(const std::string& wkt, const Eigen::Vector2d& place) {
  const Proj proj;
  const Object crs = proj.parts_of(wkt).horizontal;
  const Object base = proj.base_of(crs);
  if (!base || !is_geographic(base)) return std::nullopt;
  const bool is_map = !is_geographic(crs);
  // Numbers near zero are a scanner's or a site's own, whatever the label says.
  constexpr double kOwnFrame = 1e4;
  if (is_map && place.norm() < kOwnFrame) return std::nullopt;

  // From the map's bare definition, which takes a fraction of the time that a search between two systems does.
  const char* definition = is_map ? proj_as_proj_string(proj.context(), crs.get(), PJ_PROJ_5, nullptr) : "";
  if (definition == nullptr) return std::nullopt;
  std::string steps = definition;
  if (const std::size_t type = steps.find(" +type=crs"); type != std::string::npos) steps.erase(type);
  const Object map = is_map ? own(proj_create(proj.context(), steps.c_str())) : nullptr;
  if (is_map && !map) return std::nullopt;
  const auto radians_at = [&](const Eigen::Vector2d& at) -> Eigen::Vector2d {
    if (!is_map) return at * proj.axis_unit(crs, 0).value_or(proj_torad(1));
    const PJ_LP angles = proj_trans(map.get(), PJ_INV, proj_coord(at.x(), at.y(), 0, HUGE_VAL)).lp;
    return {angles.lam, angles.phi};
  };
  double major = 0;
  double minor = 0;
  proj_ellipsoid_get_parameters(proj.context(), own(proj_get_ellipsoid(proj.context(), base.get())).get(), &major,
                                &minor, nullptr, nullptr);
  const auto on_ellipsoid = [&](const Eigen::Vector2d& at) -> Eigen::Vector3d {
    const Eigen::Vector2d angles = radians_at(at);
    const double reduced = std::atan2(minor * std::sin(angles.y()), major * std::cos(angles.y()));
    return {major * std::cos(reduced) * std::cos(angles.x()), major * std::cos(reduced) * std::sin(angles.x()),
            minor * std::sin(reduced)};
  };
  const double step = is_map ? 10 : 1e-4;
  Eigen::Matrix<double, 3, 2> chords;
  for (int axis = 0; axis < 2; ++axis) {
    const Eigen::Vector2d half = Eigen::Vector2d::Unit(axis) * step / 2;
    chords.col(axis) = (on_ellipsoid(place + half) - on_ellipsoid(place - half)) / step;
  }
  const Eigen::Matrix2d products = chords.transpose() * chords;
  if (!(products.determinant() > 0)) return std::nullopt;
  const Eigen::Matrix2d stretch = Eigen::SelfAdjointEigenSolver<Eigen::Matrix2d>(products).operatorSqrt();
  if (!is_map) return stretch;
  const bool distorts =
      !(stretch / proj.axis_unit(crs, 0).value_or(1) - Eigen::Matrix2d::Identity()).isZero(kTrueEnough);
  return distorts && !proj.is_out_of_area(crs, radians_at(place) * proj_todeg(1)) ? std::optional(stretch)
                                                                                  : std::nullopt;
}

std::string tangent_map(const std::string& wkt, double longitude, double latitude, double northing) {
  const Proj proj;
  PJ_CONTEXT* context = proj.context();
  const Object datum = own(proj_crs_get_datum_forced(context, proj.parts_of(wkt).horizontal.get()));
  const Object angles = own(proj_create_ellipsoidal_2D_cs(context, PJ_ELLPS2D_LONGITUDE_LATITUDE, nullptr, 0));
  const Object base =
      own(proj_create_geographic_crs_from_datum(context, proj_get_name(datum.get()), datum.get(), angles.get()));
  const Object way =
      own(proj_create_conversion_orthographic(context, latitude, longitude, 0, northing, nullptr, 0, nullptr, 0));
  const Object lengths = own(proj_create_cartesian_2D_cs(context, PJ_CART2D_EASTING_NORTHING, nullptr, 0));
  return proj.text_of(
      own(proj_create_projected_crs(context, "Tangent plane at the site", base.get(), way.get(), lengths.get())));
}

bool same_crs(const std::string& first_wkt, const std::string& second_wkt) {
  const Proj proj;
  const Parts first = proj.parts_of(first_wkt);
  const Parts second = proj.parts_of(second_wkt);
  if (first.horizontal && second.horizontal && !proj.same_horizontal(first.horizontal, second.horizontal)) return false;
  if (!proj.same_height_datum(first, second) || proj.shifts_differ(first, second)) return false;
  return !first.vertical_unit || !second.vertical_unit || std::abs(*first.vertical_unit - *second.vertical_unit) < 1e-9;
}

std::string difference_in_datum(const std::string& first_wkt, const std::string& second_wkt) {
  const Proj proj;
  const Parts first = proj.parts_of(first_wkt);
  const Parts second = proj.parts_of(second_wkt);
  if (!proj.same_height_datum(first, second)) return "their heights count from different surfaces";
  if (proj.shifts_differ(first, second)) return "their unnamed datums have different shifts";
  if (!first.horizontal || !second.horizontal || proj.same_horizontal(first.horizontal, second.horizontal)) return "";
  const Object first_base = proj.base_of(first.horizontal);
  const Object second_base = proj.base_of(second.horizontal);
  if (!first_base || !second_base) return "one of them has no known place on Earth";
  if (!proj.names_its_datum(first_base) || !proj.names_its_datum(second_base) ||
      !proj.same_datum(first_base, second_base))
    return "they are not on one named datum";
  return "";
}

void reproject(std::span<Eigen::Vector3d> points, const std::string& from_wkt, const std::string& to_wkt) {
  // PROJ's objects serve one thread each, and take milliseconds to make.
  parallel_blocks(points.size(), 1 << 18, [&](std::size_t begin, std::size_t end) {
    const Proj proj;
    const Parts from = proj.parts_of(from_wkt);
    const Parts to = proj.parts_of(to_wkt);
    if (!from.horizontal || !to.horizontal || proj.same_horizontal(from.horizontal, to.horizontal)) return;
    const Object way = own(proj_create_crs_to_crs_from_pj(proj.context(), proj.in_plan(from.horizontal).get(),
                                                          proj.in_plan(to.horizontal).get(), nullptr, nullptr));
    const bool in_space = is_geocentric(from.horizontal) || is_geocentric(to.horizontal);
    // PROJ takes a height beside two coordinates to be in metres.
    const double in_plan = is_geographic(from.horizontal) ? 1 : proj.axis_unit(from.horizontal, 0).value_or(1);
    const double z_factor = is_geocentric(from.horizontal) ? 1 : from.vertical_unit.value_or(in_plan);
    for (Eigen::Vector3d& point : points.subspan(begin, end - begin)) {
      if (point.hasNaN()) continue;
      const PJ_COORD given = proj_coord(point.x(), point.y(), in_space ? z_factor * point.z() : 0, HUGE_VAL);
      const PJ_XYZ place = way ? proj_trans(way.get(), PJ_FWD, given).xyz : PJ_XYZ{NAN, NAN, NAN};
      if (!std::isfinite(place.x + place.y))
        throw InputError("({}, {}) in '{}' has no place in '{}'", point.x(), point.y(), from.name, to.name);
      point << place.x, place.y, in_space ? place.z : point.z();
    }
  });
}

}  // namespace stillpoint::io::parts
