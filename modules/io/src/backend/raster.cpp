// An elevation raster is read as the centres of its cells, row by row.

#include <algorithm>

#include <gdal_priv.h>

#include "backend/gdal_restraint.hpp"
#include "backend/parts.hpp"
#include "records/names.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io::parts {
namespace {

/// The drivers for heights whose files hold their own data. The others (VRT, WMS, ...) follow a file to wherever it
/// points.
constexpr const char* kRasterDrivers =
    "GTiff,HFA,AIG,AAIGrid,GRASSASCIIGrid,DTED,SRTMHGT,USGSDEM,JDEM,GSAG,GSBG,GS7BG,SAGA,RST,GXF,ZMap,NWT_GRD,HF2,BT,"
    "Leveller,Terragen,SIGDEM,RMF,RRASTER,PCRaster,ILWIS,ACE2,GPKG,OpenFileGDB,ENVI,EHdr,netCDF,BAG,JP2OpenJPEG";

/// A small file can claim any size, so cells get their memory only as the file bears them out.
constexpr std::size_t kMostCellsAtOnce = 1 << 22;

GDALDatasetUniquePtr open_raster(const std::filesystem::path& path) {
  const CPLStringList drivers(CSLTokenizeString2(kRasterDrivers, ",", 0));
  // Grids of text would be rounded to floats, or to whole numbers if they start with those.
  const char* const options[] = {"@DATATYPE=Float64", nullptr};
  return GDALDatasetUniquePtr(
      GDALDataset::Open(std::filesystem::absolute(path).c_str(), GDAL_OF_RASTER, drivers.List(), options));
}

GDALRasterBand& band_of_heights(GDALDataset& file, std::optional<int> chosen, std::vector<std::string>& remarks) {
  const int bands = file.GetRasterCount();
  if (chosen.value_or(1) > bands) throw InputError("it has no band {}, only {}", chosen.value_or(1), bands);
  GDALRasterBand& band = *file.GetRasterBand(chosen.value_or(1));
  if (chosen) return band;
  const GDALColorInterp meaning = band.GetColorInterpretation();
  if ((meaning >= GCI_PaletteIndex && meaning <= GCI_YCbCr_CrBand) ||
      (band.GetRasterDataType() == GDT_Byte && band.GetScale() == 1)) {
    throw InputError("it is a picture, in colours or in bytes, and no elevation model. If it is one, give --band 1.");
  }
  if (bands > 1 && file.GetRasterBand(2)->GetColorInterpretation() != GCI_AlphaBand)
    remarks.push_back(
        fmt::format("The first of its {} bands is taken for the heights (--band says otherwise).", bands));
  return band;
}

std::optional<double> height_unit(GDALDataset& file, GDALRasterBand& band, const std::filesystem::path& path) {
  if (std::string_view(file.GetDriverName()) == "GTiff") {
    if (const std::optional<double> of_key = height_unit_of_geotiff(path)) return of_key;
  }
  const std::string name = name_key(band.GetUnitType());
  if (is_among(name, "metre metres meter meters")) return 1;
  if (is_among(name, "usft ftus ussurveyfoot ussurveyfeet footus")) return metres_in("us-ft");
  if (!is_among(name, "ft foot feet")) return is_length_unit(name) ? std::optional(metres_in(name)) : std::nullopt;
  // A plain foot is that of the system, if that has one.
  const double in_plan = file.GetSpatialRef() != nullptr ? file.GetSpatialRef()->GetLinearUnits() : 1;
  return std::abs(in_plan / metres_in("ft") - 1) < 1e-5 ? in_plan : metres_in("ft");
}

/// Whole rows from `top` on. A cell without data gets an unknown height.
void read_cells(GDALRasterBand& band, const GDALGeoTransform& place, int top, int height, ScanRows& rows) {
  const int width = band.GetXSize();
  rows.resize_points(std::size_t{1} * width * height);
  if (height == 0) return;
  std::vector<std::uint8_t> has_data(rows.points.size(), 1);
  constexpr int kStride = sizeof(Eigen::Vector3d);
  if (band.RasterIO(GF_Read, 0, top, width, height, &rows.points[0].z(), width, height, GDT_Float64, kStride, 0) !=
          CE_None ||
      (band.GetMaskFlags() != GMF_ALL_VALID &&
       band.GetMaskBand()->RasterIO(GF_Read, 0, top, width, height, has_data.data(), width, height, GDT_Byte, 0, 0) !=
           CE_None)) {
    throw InputError("the raster is damaged or cut off: {}", CPLGetLastErrorMsg());
  }
  // GDAL would keep what it has read, up to a twentieth of the machine's memory.
  band.GetMaskBand()->FlushCache();
  band.GetDataset()->FlushCache();
  const double scale = band.GetScale();
  const double offset = band.GetOffset();
  parallel_for(rows.points.size(), [&](std::size_t i) {
    Eigen::Vector3d& point = rows.points[i];
    const auto [row, column] = std::div(static_cast<int>(i), width);
    place.Apply(column + 0.5, top + row + 0.5, &point.x(), &point.y());
    point.z() = has_data[i] != 0 ? point.z() * scale + offset : kUnknown;
  });
}

}  // namespace

void read_raster(const std::filesystem::path& path, std::optional<int> chosen_band, std::size_t piece_rows,
                 const TakeRows& take) {
  const QuietAndOffline restraint;
  const CPLConfigOptionSetter with_heights("GTIFF_REPORT_COMPD_CS", "YES", false);
  const GDALDatasetUniquePtr file = open_raster(path);
  if (!file && CPLGetLastErrorType() >= CE_Failure) throw InputError("cannot be read: {}", CPLGetLastErrorMsg());
  if (!file) {
    throw InputError(
        "it is not text, nor LAS, LAZ, E57, PLY, PCD or a raster that holds its own data, such as GeoTIFF. For a "
        "mosaic, name the folder of its tiles.");
  }
  ScanRows pattern{.has_real_origins = true};
  GDALRasterBand& band = band_of_heights(*file, chosen_band, pattern.remarks);
  GDALGeoTransform place;
  if (file->GetGeoTransform(place) != CE_None)
    throw InputError(
        "the raster does not say where its cells lie, or how large they are. Its world file may be missing.");
  pattern.cell = std::sqrt(std::abs(place[1] * place[5] - place[2] * place[4]));
  if (!std::isnormal(pattern.cell)) throw InputError("the cells of the raster have no size");
  const OGRSpatialReference* system = file->GetSpatialRef();
  pattern.system =
      with_units(system != nullptr ? system->exportToWkt() : "", std::nullopt, height_unit(*file, band, path));

  const std::size_t width = file->GetRasterXSize();
  const int height = file->GetRasterYSize();
  pattern.rows_in_file = width * height;
  if (width > kMostCellsAtOnce || pattern.rows_in_file >= kNoIndex)
    throw InputError("{} by {} cells are more than a scan can have", width, height);
  const int strip = piece_rows == 0 ? 0 : static_cast<int>(std::clamp(piece_rows, width, kMostCellsAtOnce) / width);
  for (int top = 0; top < height; top += strip == 0 ? height : strip) {
    ScanRows rows = pattern;
    rows.first_row = width * top;
    read_cells(band, place, top, std::min(strip, height - top), rows);
    take(std::move(rows));
  }
}

std::vector<std::filesystem::path> files_of_raster(const std::filesystem::path& path) {
  const QuietAndOffline restraint;
  const GDALDatasetUniquePtr file = open_raster(path);
  const CPLStringList names(file ? file->GetFileList() : nullptr);
  return {names.begin(), names.end()};
}

}  // namespace stillpoint::io::parts
