#pragma once

#include "stillpoint/stage/stage.hpp"

// Stages that write the result for other programs. docs/exports.md describes the files.

namespace stillpoint {

/// QGIS takes a layer's style from the file of this name beside it.
inline std::string style_file(const std::string& layer) {
  return std::filesystem::path(layer).replace_extension("qml");
}

/// From where a map is seen.
enum class MapView {
  /// In plan unless the surface is a wall or a tube.
  kAuto,
  kPlan,
  /// As in the report: face-on or unrolled, and then without a CRS.
  kFace,
};

struct GeoTiffOptions {
  std::string file = "change.tif";
  std::optional<Length> cell;
  MapView view = MapView::kAuto;
  std::vector<double> bounds;

  void declare(Parameters& p) {
    p.add("file", file, "The file's name, ending in .tif.");
    p.add("cell", cell, "auto",
          "The cells' size. Auto: the reference's spacing, rounded up to 1, 2 or 5 times a power of ten.");
    p.add("view", view, {"auto", "plan", "face"},
          "From above, or laid flat and without a CRS. Auto: the latter for walls and tubes.");
    p.add("bounds", bounds, 4, "The area to cover: X0, Y0, X1, Y1. Otherwise the reference's.");
  }
};

class GeoTiffStage : public WithOptions<ExportStage, GeoTiffOptions> {
 public:
  static constexpr auto kName = "geotiff";
  static constexpr auto kSummary = "Writes displacement, level of detection, status and motion as a GeoTIFF";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override { return {options.file, style_file(options.file)}; }
  void run(Survey& survey, Findings& findings) override;
};

struct OutlineOptions {
  std::string file = "regions.gpkg";
  MapView view = MapView::kPlan;

  void declare(Parameters& p) {
    p.add("file", file, "The file's name, ending in .gpkg or .geojson.");
    p.add("view", view, {"auto", "plan", "face"}, "As for geotiff. In plan, a wall's regions are thin strips.");
  }
};

class OutlineStage : public WithOptions<ExportStage, OutlineOptions> {
 public:
  static constexpr auto kName = "outlines";
  static constexpr auto kSummary = "Writes the regions as polygons, in a GeoPackage or GeoJSON";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override { return {options.file, style_file(options.file)}; }
  void run(Survey& survey, Findings& findings) override;
};

struct VectorOptions {
  std::string file = "vectors";
  std::optional<Length> cell;
  MapView view = MapView::kAuto;
  std::optional<double> days;

  void declare(Parameters& p) {
    p.add("file", file, "The name of the two files, without .csv and .gpkg.");
    p.add("cell", cell, "auto", "The grid's pitch. Auto: 12 spacings, rounded up to 1, 2 or 5 times a power of ten.",
          Range::above(0));
    p.add("view", view, {"auto", "plan", "face"}, "As for geotiff.");
    p.add("days", days, "auto", "Between the scans, for the rate per year. Auto: by the dates in their names or files.",
          Range::above(0));
  }
};

class VectorStage : public WithOptions<ExportStage, VectorOptions> {
 public:
  static constexpr auto kName = "vectors";
  static constexpr auto kSummary = "Writes the 3D motion on an even grid, as a GeoPackage and CSV";

  /// Between the scans, if whoever runs it knows their dates better than their files' clocks do.
  std::optional<double> dated_days;

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override {
    return {options.file + ".gpkg", options.file + ".csv", options.file + ".qml"};
  }
  void run(Survey& survey, Findings& findings) override;
};

struct SectionOptions {
  std::string file = "section";
  std::vector<double> line;
  std::filesystem::path lines;
  Length width = Length::spacings(2);

  void declare(Parameters& p) {
    p.add("file", file, "The name of the two files, without .csv and .svg.");
    p.add("line", line, 0,
          "X0, Y0, X1, Y1 for a vertical section. X0, Y0, Z0, X1, Y1, Z1 for one at right angles to the surface.");
    p.add("lines", lines, "Instead, a vector file: each of its lines, which may have corners, is a vertical section.");
    p.add("width", width, "Of the slab whose points are taken.");
  }
};

class SectionStage : public WithOptions<ExportStage, SectionOptions> {
 public:
  static constexpr auto kName = "section";
  static constexpr auto kSummary = "Writes both scans and the displacement along a line, as CSV and SVG";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override {
    return {options.file + ".csv", options.file + ".svg"};
  }
  void run(Survey& survey, Findings& findings) override;
};

struct AlignedScanOptions {
  std::string file = "aligned.laz";

  void declare(Parameters& p) { p.add("file", file, "The file's name, ending in .laz, .las, .ply, .pcd or .csv."); }
};

class AlignedScanStage : public WithOptions<ExportStage, AlignedScanOptions> {
 public:
  static constexpr auto kName = "aligned_scan";
  static constexpr auto kSummary = "Writes the current scan, moved onto the reference";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override { return {options.file}; }
  void run(Survey& survey, Findings& findings) override;
};

/// Moves the survey's current scan, with its normals and its scanner, into the reference's coordinates.
void move_scan(Scan& scan, const Survey& survey);

}  // namespace stillpoint
