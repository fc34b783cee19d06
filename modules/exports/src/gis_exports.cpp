#include "file_name.hpp"
#include "qgis_styles.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/drawing/svg.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/io/gis.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/maps/raster.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

struct View {
  Projection projection;
  /// Empty unless it is a plan.
  std::string crs;
  /// Takes the map's coordinates into that system.
  Eigen::Affine2d placement = Eigen::Affine2d::Identity();
};

View choose_view(MapView wanted, const Survey& survey, const std::string& file, Findings& findings) {
  const Epoch& reference = survey.reference;
  const Projection face = Projection::suiting(reference.points(), reference.normals, survey.frame);
  const bool is_ground =
      face.kind() == Projection::Kind::kOblique && std::abs(face.axes_at(Point::Zero())(2, 2)) > 0.5F;
  if (wanted == MapView::kPlan || face.kind() == Projection::Kind::kPlan || (wanted == MapView::kAuto && is_ground)) {
    const Projection plan = Projection::plan(survey.frame);
    return {plan, crs_of_plan(survey.frame, reference.scan()),
            survey.frame.to_plan() * Eigen::Translation2d(-plan(Point::Zero()).head<2>())};
  }
  findings.notes.push_back(fmt::format(
      "{} is no plan: it shows the surface face on, so a GIS cannot place it (the export's `view: plan` would). {}",
      file, face.description()));
  return {face, ""};
}

/// The region on a grid of its own, so that one above another loses nothing. The points around it hold its edge in.
Mask mask_of(Epoch& epoch, std::span<const float> spacings, const Projection& projection,
             const std::vector<Index>& region) {
  const NeighbourGraph& graph = epoch.neighbours(kDefaultNeighbours);
  const std::span<const Index> numbers = epoch.columns.get(keys::kRegion);
  const Index number = numbers[region.front()];
  std::vector<Index> drawn = region;
  Eigen::AlignedBox2d box;
  double spacing = 0;
  for (const Index i : region) {
    box.extend(projection(epoch.points()[i]).head<2>());
    spacing += spacings[i / kLeafSize] / static_cast<double>(region.size());
    graph.for_each(i, [&](Index j) {
      if (numbers[j] != number) drawn.push_back(j);
    });
  }
  constexpr double kMostCellsAcross = 4000;
  const Eigen::Vector2d margin = Eigen::Vector2d::Constant(3 * spacing);
  Mask mask{Grid::covering({box.min() - margin, box.max() + margin},
                           std::max(spacing / 2, box.sizes().maxCoeff() / kMostCellsAcross))};
  for (const Index i : rasterise(epoch, spacings, projection, mask.grid, drawn)) {
    mask.cells.push_back(i != kNoIndex && numbers[i] == number ? 1 : 0);
  }
  // Seen edge-on, the points around a region would hide it.
  for (const Index i : region) {
    const Eigen::Vector2i cell = mask.grid.place(projection(epoch.points()[i]).head<2>()).cast<int>();
    mask.cells[static_cast<std::size_t>(cell.y()) * mask.grid.width + cell.x()] = 1;
  }
  return mask;
}

constexpr double kDaysPerYear = 365.25;

/// One row for each of these points of the reference. The rates are unknown if `days` is.
Columns vector_table(const Survey& survey, std::span<const Index> points, double days) {
  const Epoch& reference = survey.reference;
  const Vectors vectors(reference.columns);
  const auto vector = [&](Index i) -> Eigen::Vector3d { return vectors[i].cast<double>(); };
  const Eigen::Matrix3d turn = survey.frame.turn_to_file();
  Columns table;
  const auto add = [&]<class Value = float>(const std::string& name, const auto& value_of, Value /*type*/ = {}) {
    std::ranges::transform(points, table.add<Value>(name, points.size()).begin(), value_of);
  };
  for (int axis = 0; axis < 3; ++axis)
    add(
        std::string(1, "xyz"[axis]), [&](Index i) { return reference.scan().points[reference.rows()[i]][axis]; },
        double{});
  for (int axis = 0; axis < 3; ++axis) add(keys::kMotion[axis], [&](Index i) { return turn.row(axis).dot(vector(i)); });
  add(keys::kMotionLod95, [&](Index i) { return vectors.lod95(i); });
  add("length", [&](Index i) { return vector(i).norm(); });
  add("bearing", [&](Index i) { return bearing_of(vector(i)); });
  add("plunge", [&](Index i) { return plunge_of(vector(i)); });
  add("rate_per_year", [&](Index i) { return vector(i).norm() * kDaysPerYear / days; });
  add("rate_lod95", [&](Index i) { return vectors.lod95(i) * kDaysPerYear / days; });
  for (const char* name : {keys::kStatus.name, keys::kRegion.name}) {
    if (reference.columns.contains(name)) table.set(reference.columns.find(name)->gather(points));
  }
  return table;
}

/// Of the vectors, along the files' axes.
void add_motion_bands(const Survey& survey, std::span<const Index> shown, std::vector<Band>& bands) {
  const Vectors vectors(survey.reference.columns);
  if (!vectors.exist()) return;
  const std::size_t first = bands.size();
  for (const char* name : kVectorColumns)
    bands.push_back({name, bands.front().unit, std::vector(shown.size(), kUnknown)});
  const Eigen::Matrix3f turn = survey.frame.turn_to_file().cast<float>();
  parallel_for(shown.size(), [&](std::size_t k) {
    if (shown[k] == kNoIndex) return;
    for (int axis = 0; axis < 3; ++axis) bands[first + axis].values[k] = turn.row(axis).dot(vectors[shown[k]]);
    bands.back().values[k] = vectors.lod95(shown[k]);
  });
}

}  // namespace

Contract GeoTiffStage::contract() const {
  require_extension(options.file, {"tif", "tiff"});
  return {{keys::kDisplacement, keys::kLod95, keys::kStatus}, {}, Reads{}};
}

void GeoTiffStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const View view = choose_view(options.view, survey, options.file, findings);
  Eigen::AlignedBox2d box;
  for (std::size_t k = 0; k < options.bounds.size(); k += 2)
    box.extend(view.placement.inverse() * Eigen::Vector2d(&options.bounds[k]));
  const double cell = options.cell ? options.cell->in(reference.scale()) : round_step(reference.scale().spacing);
  if (box.isEmpty()) {
    box = map_bounds(reference.points(), view.projection, 2);
  } else {
    box = {box.min().array() + cell / 1e3, box.max().array() - cell / 1e3};  // A bound on a cell's edge adds no cell.
  }
  const Grid grid = Grid::covering(box, cell);
  const std::vector<Index> shown = rasterise(reference, leaf_spacings(reference), view.projection, grid);
  if (std::ranges::count(shown, kNoIndex) == std::ssize(shown))
    throw InputError("no point of the reference lies within the bounds");

  const std::string unit = unit_name(survey.frame.metres_per_unit);
  std::vector<Band> bands{{"displacement", unit}, {"lod95", unit}, {"status", ""}};
  for (Band& band : bands) {
    const Column& column = *reference.columns.find(band.name);
    band.values.resize(shown.size());
    parallel_for(shown.size(), [&](std::size_t k) {
      band.values[k] = shown[k] == kNoIndex ? kUnknown : static_cast<float>(column.number(shown[k]));
    });
  }
  const std::vector<std::uint8_t> has_plants =
      cells_near(survey.products.get<Plants>().points, reference.scale().spacing, view.projection, grid);
  parallel_for(shown.size(), [&](std::size_t k) {
    if (shown[k] == kNoIndex && has_plants[k] != 0) bands.back().values[k] = kVegetation;
  });
  add_motion_bands(survey, shown, bands);
  write_geotiff(grid, bands, view.crs, view.placement,
                view.projection.description() +
                    " Status: 0 unchanged, 1 changed, 2 unobserved, 3 sparse, 4 masked, 5 vegetation.",
                folder / options.file);
  const double range = displacement_range(reference.columns);
  write_text(folder / style_file(options.file),
             raster_style(range, ShownUnit::suiting(range, survey.frame.metres_per_unit)));
  findings.record("cell", grid.cell);
}

Contract OutlineStage::contract() const {
  require_extension(options.file, {"gpkg", "geojson"});
  return {{keys::kRegion}, {}, Reads{}};
}

void OutlineStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const View view = choose_view(options.view, survey, options.file, findings);
  const std::span<const Index> numbers = reference.columns.get(keys::kRegion);
  std::vector<std::vector<Index>> regions(std::ranges::max(numbers));
  for (Index i = 0; i < reference.size(); ++i) {
    if (numbers[i] != 0) regions[numbers[i] - 1].push_back(i);
  }
  if (const auto missing = std::ranges::find(regions, 0, &std::vector<Index>::size); missing != regions.end()) {
    throw InputError("the regions must be numbered from 1 on, but there is no region {}",
                     missing - regions.begin() + 1);
  }
  const std::vector<float> spacings = leaf_spacings(reference);
  std::vector<Mask> masks(regions.size());
  parallel_for(
      masks.size(), [&](std::size_t r) { masks[r] = mask_of(reference, spacings, view.projection, regions[r]); }, 1);
  Columns table = region_table(survey);
  turn_vectors(table, survey.frame.turn_to_file());
  write_outlines(masks, table, view.crs, view.placement, folder / options.file);
  write_text(folder / style_file(options.file), outline_style());
}

Contract VectorStage::contract() const { return {{keys::kMotionLod95, keys::kStatus}, {}, Reads{}}; }

void VectorStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const View view = choose_view(options.view, survey, options.file + ".gpkg", findings);
  constexpr double kSpacingsApart = 12;  // A little more than the width of the cells that have a vector each.
  const double cell =
      options.cell ? options.cell->in(reference.scale()) : round_step(kSpacingsApart * reference.scale().spacing);
  const Grid grid = Grid::covering(map_bounds(reference.points(), view.projection, 2), cell);
  const std::vector<Index> shown = rasterise(reference, leaf_spacings(reference), view.projection, grid);
  const Vectors vectors(reference.columns);
  std::vector<Index> points;
  std::vector<Eigen::Vector2d> nodes;
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      const Index point = shown[static_cast<std::size_t>(row) * grid.width + column];
      if (point == kNoIndex || !vectors.is_known(point)) continue;
      points.push_back(point);
      nodes.push_back(view.placement * Eigen::Vector2d(grid.corner + cell * Eigen::Vector2d(column + 0.5, -row - 0.5)));
    }
  }
  constexpr double kSecondsPerDay = 86400;
  const double by_clocks =
      (survey.current.scan().time.value_or(NAN) - reference.scan().time.value_or(NAN)) / kSecondsPerDay;
  const double days = options.days.value_or(dated_days.value_or(by_clocks));
  const Columns table = vector_table(survey, points, days > 0 ? days : NAN);
  write_points(nodes, table, "vectors", view.crs, folder / (options.file + ".gpkg"));
  write_csv(table, folder / (options.file + ".csv"));
  const auto moved = [&](std::size_t k) {
    return reference.columns.get(keys::kStatus)[points[k]] == kChanged ? vectors[points[k]].norm() : kUnknown;
  };
  write_text(folder / (options.file + ".qml"), vector_style(quantile(sample_of(points.size(), moved), 0.98), cell,
                                                            view.projection.kind() == Projection::Kind::kPlan));
  findings.record("cell", cell);
  if (days > 0) findings.record("days", days);
  if (points.empty())
    findings.notes.push_back(
        fmt::format("{}.csv is empty: the surface has too little shape to show a vector.", options.file));
}

}  // namespace stillpoint
