#include "stillpoint/distances/mesh_distance.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "change_columns.hpp"
#include "counterparts.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/distances/mesh_surface.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/mesh.hpp"

namespace stillpoint {
namespace {

/// In the local frame.
MeshSurface load_design(const std::filesystem::path& path, const Survey& survey) {
  Mesh mesh = read_mesh(path);
  for (Eigen::Vector3d& vertex : mesh.vertices) vertex = survey.frame.to_local(vertex);
  MeshSurface design(mesh.vertices, mesh.triangles);

  Eigen::AlignedBox3d scanned;
  for (const Point& point : survey.reference.points()) scanned.extend(point.cast<double>());
  if (!survey.reference.site.figures_are_settled &&
      scanned.exteriorDistance(design.bounds()) > scanned.diagonal().norm()) {
    const auto in_file = [&](const Eigen::AlignedBox3d& box) {
      return fmt::format("({:.10g})", fmt::join(survey.frame.to_file(box.center()), ", "));
    };
    throw InputError("{} lies around {}, far from the reference around {}. Give it in the reference's coordinates.",
                     path.string(), in_file(design.bounds()), in_file(scanned));
  }
  return design;
}

/// From the scan alone, so that a departure from the design cannot pass for noise.
double scatter_about_planes(Epoch& epoch) {
  std::vector<float> variances(epoch.size(), kUnknown);
  for_each_shape(epoch, Neighbourhood::nearest(kDefaultNeighbours), [&](Index i, const Shape& shape) {
    const auto count = static_cast<float>(shape.count);
    if (count > 3) variances[i] = shape.variances[2] * (count - 1) / (count - 3);  // A plane takes three of them.
  });
  return std::sqrt(median(std::move(variances)));
}

/// For each reference point, the point of the measured scan that stands for it, or kNoIndex.
std::vector<Index> measured_points(Survey& survey, const MeshDistanceOptions& options) {
  std::vector<Index> points(survey.reference.size());
  if (options.scan == MeshDistanceOptions::Measured::kReference) {
    std::iota(points.begin(), points.end(), 0);
  } else {
    ensure_normals(survey.reference);
    std::ranges::transform(find_counterparts(survey, options.max_gap), points.begin(), &Counterpart::index);
  }
  return points;
}

}  // namespace

Contract MeshDistanceStage::contract() const {
  Contract contract{{}, ChangeColumns::names(), Reads{.reach = {options.max_gap.value_or(0)}, .doubles = true}};
  if (options.file.empty()) throw InputError("it needs the design mesh as 'file'");
  if (options.orientation == MeshDistanceOptions::Orientation::kReference) contract.needs.emplace_back("normals");
  return contract;
}

void MeshDistanceStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  Epoch& measured = options.scan == MeshDistanceOptions::Measured::kReference ? reference : survey.current;
  const MeshSurface design = load_design(options.file, survey);
  const std::vector<Index> points = measured_points(survey, options);

  const bool follow_normals = options.orientation == MeshDistanceOptions::Orientation::kReference;
  std::vector<float> distances(points.size(), kUnknown);
  double agreement = parallel_sum(points.size(), 0.0, [&](double& sum, std::size_t i) {
    if (points[i] == kNoIndex) return;
    // From the file's doubles: a float is good to only 0.1 mm a kilometre from the origin.
    const Eigen::Vector3d place = measured.exact(points[i]);
    const MeshSurface::Foot foot = design.nearest(place);
    if (foot.on_border && (place - foot.point).cross(foot.normal).norm() > reference.resolution()) return;
    distances[i] = static_cast<float>(foot.distance);
    if (follow_normals && !reference.normals[i].hasNaN()) sum += foot.normal.dot(reference.normals[i].cast<double>());
  });

  agreement = reference.site_wide("agreement", [&] { return agreement; });
  const Scale scale = reference.scale();
  const double noise =
      std::fmax(reference.resolution(), options.noise ? options.noise->in(scale) : reference.site_wide("noise", [&] {
        return scatter_about_planes(measured);
      }));
  const double lod95 = kSigmasAt95 * (noise + options.registration_error.in(scale));
  const ChangeColumns change(reference.columns, points.size(), survey.tolerance);
  parallel_for(points.size(), [&](std::size_t i) {
    if (std::isnan(distances[i])) return change.set_unmeasured(i, kUnobserved);
    change.set(i, agreement < 0 ? -distances[i] : distances[i], lod95);
  });

  findings.record("triangles", static_cast<double>(design.size()));
  findings.record("positive_side", agreement < 0 ? "back" : "front");
  findings.record("noise", noise);
  if (!follow_normals) findings.record("orientation", "mesh");
  findings.notes.push_back(fmt::format("Displacements are the {} scan's distances from the design {}{}.",
                                       &measured == &reference ? "reference" : "current",
                                       options.file.filename().string(),
                                       follow_normals ? "" : ", positive in front of its faces"));
  if (design.inconsistent_edges() > 0) {
    findings.notes.push_back(fmt::format(
        "At {} edges the design's faces disagree about which side is the front, so some signs may be wrong.",
        design.inconsistent_edges()));
  }
}

}  // namespace stillpoint
