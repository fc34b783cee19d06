#include "stillpoint/geometry/normals.hpp"

#include <fmt/format.h>

#include "stand_ins.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/geometry/orientation.hpp"
#include "stillpoint/geometry/station.hpp"

namespace stillpoint {
namespace {

/// The variance along the normal over the lesser one across it. A right-angled edge reaches about a quarter.
float depth_over_width(const Shape& shape) { return shape.variances[2] / shape.variances[1]; }
constexpr float kThick = 0.3F;

/// `curvature` may be empty.
void estimate_normals(Epoch& epoch, const NormalOptions& options, const Scale& scale, std::span<float> curvature) {
  epoch.normals.resize(epoch.size());
  std::vector<std::uint8_t> narrow(epoch.size());
  std::vector<float> reach_if_thick(epoch.size());
  const auto store = [&](Index i, const Shape& shape) {
    epoch.normals[i] = shape.spans_plane() ? shape.normal : Point::Constant(kUnknown);
    if (!curvature.empty()) curvature[i] = shape.spans_plane() ? shape.curvature() : kUnknown;
    narrow[i] = shape.is_narrow() ? 1 : 0;
    reach_if_thick[i] = depth_over_width(shape) > kThick ? shape.reach : 0;
  };
  if (options.radius) return for_each_shape(epoch, Neighbourhood::within(options.radius->in(scale)), store);
  for_each_shape(epoch, Neighbourhood::nearest(options.count), store);
  if (options.count >= options.max_count) return;

  const std::vector<Index> on_lines = indices_where(epoch.size(), [&](Index i) { return narrow[i] != 0; });
  for_each_planar_shape(epoch.tree(), gather(epoch.points(), on_lines), 2 * options.count, options.max_count,
                        [&](Index query, const Shape& shape) { store(on_lines[query], shape); });

  // An edge or a bush is as thick at every size, and keeps its first normal.
  for (int count = 3 * options.count; options.widen_if_thick && count <= options.max_count; count *= 3) {
    const std::vector<Index> thick = indices_where(epoch.size(), [&](Index i) { return reach_if_thick[i] > 0; });
    parallel_blocks(thick.size(), kDefaultBlock / 2, [&](std::size_t begin, std::size_t end) {
      const std::span<const Index> open = std::span(thick).subspan(begin, end - begin);
      const StandIns stand_ins(open, [&](Index stand_in, Index i) {
        return 2 * (epoch.points()[i] - epoch.points()[stand_in]).norm() < reach_if_thick[stand_in];
      });
      std::vector<Shape> shapes(stand_ins.searched.size());
      for_each_shape(epoch.tree(), gather(epoch.points(), stand_ins.searched), Neighbourhood::nearest(count),
                     [&](Index query, const Shape& shape) { shapes[query] = shape; });
      for (std::size_t k = 0; k < open.size(); ++k) {
        const Shape& shape = shapes[stand_ins.stand_in_of[k]];
        reach_if_thick[open[k]] = shape.reach;
        if (shape.spans_plane() && depth_over_width(shape) < kThick / 2) store(open[k], shape);
      }
    });
  }
}

struct ShapeMeasure {
  const char* name;
  float (Shape::*value)() const;
};

constexpr std::array<ShapeMeasure, 5> kShapeMeasures{{{"linearity", &Shape::linearity},
                                                      {"planarity", &Shape::planarity},
                                                      {"scattering", &Shape::scattering},
                                                      {"curvature", &Shape::curvature},
                                                      {"density", &Shape::density}}};

std::string column_name(const ShapeMeasure& measure, int count) { return fmt::format("{}_{}", measure.name, count); }

}  // namespace

std::span<const Point> ensure_normals(Epoch& epoch) {
  if (epoch.normals.empty()) estimate_normals(epoch, {}, epoch.scale(), {});
  return epoch.normals;
}

void refit_normals(Epoch& epoch) {
  const std::vector<Point> before = epoch.normals;
  estimate_normals(epoch, {.widen_if_thick = true}, epoch.scale(), {});
  parallel_for(before.size(), [&](std::size_t i) {
    if (epoch.normals[i].dot(before[i]) < 0) epoch.normals[i] = -epoch.normals[i];
  });
}

Contract NormalStage::contract() const {
  return {{},
          options.orient ? on_chosen_scans({"normals", "curvature"}) : on_chosen_scans({"curvature"}),
          Reads{{options.radius.value_or(0)}}};
}

void NormalStage::apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) {
  estimate_normals(epoch, options, scale, epoch.columns.add<float>("curvature", epoch.size()));
  if (!options.orient) return;
  std::optional<Eigen::Vector3d> station;
  if (looks_for_station && epoch.scanners.empty()) {
    for (const Eigen::Vector3d& found : stations_of(epoch, frame)) station = found;
  }
  SignRule rule = orient_normals(epoch, options.radius ? kDefaultNeighbours : options.count, station);
  if (station) {
    const Eigen::Vector3d found = frame.to_file(epoch.pose().inverse() * *station);
    findings.record("station", std::vector<double>(found.begin(), found.end()));
    rule.sentence += fmt::format(" Judging by the pattern of the points, it stood at ({}).",
                                 readable_place(found[0], found[1], found[2]));
  }
  findings.record("orientation", rule.name);
  findings.notes.push_back(rule.sentence);
}

Contract ShapeStage::contract() const {
  std::vector<std::string> columns;
  for (const int count : options.counts) {
    for (const ShapeMeasure& measure : kShapeMeasures) columns.push_back(column_name(measure, count));
  }
  return {{}, on_chosen_scans(columns), Reads{}};
}

void ShapeStage::apply(Epoch& epoch, const Frame& /*frame*/, const Scale& /*scale*/, Findings& /*findings*/) {
  epoch.prepare_neighbours(options.counts);
  for (const int count : options.counts) {
    std::array<std::span<float>, kShapeMeasures.size()> columns;
    for (std::size_t m = 0; m < columns.size(); ++m) {
      columns[m] = epoch.columns.add<float>(column_name(kShapeMeasures[m], count), epoch.size());
    }
    for_each_shape(epoch, Neighbourhood::nearest(count), [&](Index i, const Shape& shape) {
      for (std::size_t m = 0; m < columns.size(); ++m) columns[m][i] = (shape.*kShapeMeasures[m].value)();
    });
  }
}

}  // namespace stillpoint
