// GeoTIFF keys, as LAS files and rasters hold them. libgeotiff reads them, and GDAL spells the system. GDAL takes the
// units from the system's code, though, where the keys may name others.

#include <memory>

#include <geo_normalize.h>
#include <geo_simpletags.h>
#include <geovalues.h>
#include <xtiffio.h>

#include "backend/gdal_restraint.hpp"
#include "backend/parts.hpp"
#include "records/names.hpp"
#include "stillpoint/core/error.hpp"

// GDAL exports it for readers of LAS, and installs no header for it.
extern "C" char* GTIFGetOGISDefn(GTIF*, GTIFDefn*);  // NOLINT(readability-identifier-naming)

namespace stillpoint::io::parts {
namespace {

using Keys = std::unique_ptr<GTIF, decltype(&GTIFFree)>;

void say_nothing(GTIF* /*keys*/, int /*level*/, const char* /*message*/, ...) {}

std::optional<double> unit_of(GTIF* keys, geokey_t key) {
  unsigned short code = 0;
  double metres = 0;
  if (GTIFKeyGetSHORT(keys, key, &code, 0, 1) != 1) return std::nullopt;
  if (code != KvUserDefined) {
    GTIFGetUOMLengthInfoEx(GTIFGetPROJContext(keys, TRUE, nullptr), code, nullptr, &metres);
  } else if (key == ProjLinearUnitsGeoKey) {
    GTIFKeyGetDOUBLE(keys, ProjLinearUnitSizeGeoKey, &metres, 0, 1);
  }
  return metres > 0 ? std::optional(metres) : std::nullopt;
}

bool differ(double metres, double other) { return std::abs(metres / other - 1) > 1e-9; }

/// The part in plan, and that of the heights. Either may be empty.
std::pair<OGRSpatialReference, OGRSpatialReference> split(const OGRSpatialReference& system) {
  if (system.IsVertical() == 0) return {system, OGRSpatialReference()};
  if (system.IsCompound() == 0) return {OGRSpatialReference(), system};
  OGRSpatialReference plan = system;
  OGRSpatialReference heights;
  plan.StripVertical();
  if (const OGR_SRSNode* node = system.GetAttrNode("VERT_CS")) heights.SetRoot(node->Clone());
  return {plan, heights};
}

}  // namespace

StatedSystem with_units(const std::string& wkt, std::optional<double> in_plan, std::optional<double> of_heights) {
  const QuietAndOffline restraint;
  OGRSpatialReference system;
  if (!wkt.empty() && system.importFromWkt(wkt.c_str()) != OGRERR_NONE) return {wkt};
  auto [plan, heights] = split(system);
  if (!of_heights && !heights.IsEmpty() && plan.IsLocal() != 0) of_heights = heights.GetLinearUnits();

  const bool is_nameless = plan.IsLocal() != 0 && is_among(lower_case(name_of(plan)), "unnamed unknown");
  if (plan.IsEmpty() || is_nameless) {
    const char* unit = nullptr;
    if (const double metres = plan.GetLinearUnits(&unit); !in_plan && is_nameless && lower_case(unit) != "unknown")
      in_plan = metres;
    // A site's grid in another unit than its heights would say so.
    return {"", in_plan ? in_plan : of_heights, of_heights};
  }

  const bool plan_differs =
      in_plan && (plan.IsProjected() || plan.IsLocal()) && differ(*in_plan, plan.GetLinearUnits());
  const bool heights_differ =
      of_heights && plan.IsGeocentric() == 0 && plan.GetAxesCount() == 2 &&
      (heights.IsEmpty() ? plan.IsGeographic() || differ(*of_heights, in_plan.value_or(plan.GetLinearUnits()))
                         : differ(*of_heights, heights.GetLinearUnits()));
  if (!plan_differs && !heights_differ) return {wkt};
  if (plan_differs) plan.SetLinearUnitsAndUpdateParameters(wkt_unit_name(*in_plan), *in_plan);
  if (heights_differ) {
    // Made anew, since the code of the old one stands for its unit too.
    const char* datum = heights.GetAttrValue("VERT_DATUM");
    OGRSpatialReference in_unit;
    in_unit.SetVertCS(
        fmt::format("{} ({})", heights.IsEmpty() ? "height" : name_of(heights), unit_name(*of_heights)).c_str(),
        datum != nullptr ? datum : "unknown");
    in_unit.SetTargetLinearUnits("VERT_CS", wkt_unit_name(*of_heights), *of_heights);
    heights = in_unit;
  }
  if (heights.IsEmpty()) return {plan.exportToWkt()};
  return {fmt::format(R"(COMPD_CS["{} + {}",{},{}])", name_of(plan), name_of(heights), plan.exportToWkt(),
                      heights.exportToWkt())};
}

StatedSystem system_of_keys(const GeoKeys& records) {
  const QuietAndOffline restraint;
  restrain_proj();
  const std::unique_ptr<ST_TIFF, decltype(&ST_Destroy)> tags(ST_Create(), ST_Destroy);
  const auto set = [&](int tag, int type, std::size_t count, const void* values) {
    if (count > 0) ST_SetKey(tags.get(), tag, static_cast<int>(count), type, const_cast<void*>(values));
  };
  set(TIFFTAG_GEOKEYDIRECTORY, STT_SHORT, records.directory.size(), records.directory.data());
  set(TIFFTAG_GEODOUBLEPARAMS, STT_DOUBLE, records.doubles.size() / sizeof(double), records.doubles.data());
  set(TIFFTAG_GEOASCIIPARAMS, STT_ASCII, records.text.empty() ? 0 : records.text.size() + 1, records.text.c_str());
  const Keys keys(GTIFNewSimpleTags(tags.get()), GTIFFree);
  if (!keys) return {};

  GTIFDefn definition;
  const std::unique_ptr<char, decltype(&VSIFree)> wkt(
      GTIFGetDefn(keys.get(), &definition) != 0 ? GTIFGetOGISDefn(keys.get(), &definition) : nullptr, VSIFree);
  return with_units(wkt ? wkt.get() : "", unit_of(keys.get(), ProjLinearUnitsGeoKey),
                    unit_of(keys.get(), VerticalUnitsGeoKey));
}

std::optional<double> height_unit_of_geotiff(const std::filesystem::path& path) {
  static std::once_flag once;
  std::call_once(once, [] { TIFFSetWarningHandler(nullptr); });  // It would print one for each tag of GDAL's.
  const std::unique_ptr<TIFF, decltype(&XTIFFClose)> file(XTIFFOpen(path.c_str(), "rO"), XTIFFClose);
  const Keys keys(file ? GTIFNewEx(file.get(), say_nothing, nullptr) : nullptr, GTIFFree);
  return keys ? unit_of(keys.get(), VerticalUnitsGeoKey) : std::nullopt;
}

}  // namespace stillpoint::io::parts
