#include "stillpoint/geometry/vegetation.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include <Eigen/Eigenvalues>

#include "stillpoint/core/error.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"
#include "vegetation_face.hpp"
#include "vegetation_shape.hpp"

namespace stillpoint {
namespace {

using namespace method::plants;

using Flags = std::vector<std::uint8_t>;

constexpr auto kClassification = "Classification";

/// By the table of LAS 1.4. Any other class, such as 0 and 1 for points that were not classified, says nothing.
std::optional<Cover> cover_of_class(double code) {
  const auto is = [code](std::initializer_list<double> codes) { return std::ranges::find(codes, code) != codes.end(); };
  if (is({2, 6, 10, 11, 17})) return Cover::kHard;  // Ground, building, rail, road and bridge deck.
  if (is({3, 4, 5})) return Cover::kPlant;
  if (is({7, 9, 18})) return Cover::kStray;  // Low noise, water and high noise.
  return std::nullopt;
}

/// Whether the file's classes name that cover, in more than a trace of the points.
bool has_class(const Epoch& epoch, Cover cover) {
  const Column* classes = epoch.scan().attributes.find(kClassification);
  constexpr std::size_t kSamples = 20000;
  return classes != nullptr && std::ranges::any_of(even_sample(epoch.size(), kSamples), [&](Index i) {
           return cover_of_class(classes->number(epoch.rows()[i])) == cover;
         });
}

/// At least that of rounding to the file's steps, which split a flat surface into terraces without any scatter.
double noise_of(const Epoch& epoch) {
  const std::optional<Scan::Lattice>& lattice = epoch.scan().lattice;
  return std::max<double>(surface_noise(epoch.tree()), lattice ? lattice->step.maxCoeff() / std::sqrt(12.0) : 0);
}

bool leaf_is_thin(std::span<const Point> points, float noise) {
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  Eigen::Matrix3d squares = Eigen::Matrix3d::Zero();
  for (const Point& point : points) {
    const Eigen::Vector3d offset = (point - points.front()).cast<double>();
    sum += offset;
    squares += offset * offset.transpose();
  }
  const auto count = static_cast<double>(points.size());
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect((squares - sum * sum.transpose() / count) / (count - 1), Eigen::EigenvaluesOnly);
  const Point variances = solver.eigenvalues().reverse().cwiseMax(0).cast<float>();
  const Point mean = points.front() + (sum / count).cast<float>();
  const float limit = kMostDeviations * kMostDeviations * variances.sum();
  if (std::ranges::any_of(points, [&](const Point& point) { return (point - mean).squaredNorm() > limit; }))
    return false;
  return is_thin({variances[0], variances[1], variances[2] / (kLeafAllowance * kLeafAllowance)}, noise);
}

template <class Visit>
void for_each_leaf_in(const KdTree& tree, const KdTree::Node& node, const Eigen::AlignedBox3f& box,
                      const Visit& visit) {
  if (!box.intersects({tree.box(node).low, tree.box(node).high})) return;
  if (node.leaves == 1) return visit(node.first_leaf);
  for_each_leaf_in(tree, node.left(), box, visit);
  for_each_leaf_in(tree, node.right(), box, visit);
}

/// One flag per leaf. The points of a leaf are neighbours already, so a clean surface is passed without any search.
Flags leaves_to_examine(const KdTree& tree, const Flags& open, float noise) {
  Flags examined(batch_count(tree.size()), 0);
  constexpr std::size_t kLeavesPerTask = 256;
  const auto examine_around = [&](std::size_t leaf) {
    const std::span<const Point> points = batch_of(tree.points(), leaf);
    const std::span<const std::uint8_t> flags(&open[leaf * kLeafSize], points.size());
    if (std::ranges::count(flags, 1) == 0 || (points.size() == kLeafSize && leaf_is_thin(points, noise))) return;
    Eigen::AlignedBox3f box;
    for (const Point& point : points) box.extend(point);
    const Point margin = Point::Constant(box.sizes().maxCoeff());  // About the radius of a patch.
    for_each_leaf_in(tree, tree.root(), {box.min() - margin, box.max() + margin},
                     [&](Index near) { std::atomic_ref(examined[near]).store(1, std::memory_order_relaxed); });
  };
  parallel_for(examined.size(), examine_around, kLeavesPerTask);
  return examined;
}

/// Empty if the scan has enough.
std::string lack_of_surface(const Findings& findings, const std::string& role) {
  const auto share = std::ranges::find(findings.values, role + "_hard_share", [](const auto& it) { return it.first; });
  if (share == findings.values.end() || std::get<double>(share->second) >= kLeastHardShare) return "";
  return fmt::format(
      "the {} scan shows no hard surface: {:.0f} % of its points are plants, fog, water or noise. "
      "--measure-plants measures them all the same.",
      role, 100 * (1 - std::get<double>(share->second)));
}

std::vector<Point> removed_plants(const Survey& survey) {
  const Epoch& reference = survey.reference;
  Columns of_points;
  add_status(of_points, reference.size());
  const Columns of_rows = reference.by_row(std::move(of_points));
  const std::span<const std::uint8_t> status = of_rows.get(keys::kStatus);
  std::vector<Point> plants;
  for (const Index row : indices_where(status.size(), [&](Index i) { return status[i] == kVegetation; })) {
    plants.emplace_back(survey.frame.to_local(reference.scan().points[row]).cast<float>());
  }
  return plants;
}

}  // namespace

std::vector<Cover> find_cover(Epoch& epoch, bool use_classes) {
  std::vector<Cover> cover(epoch.size(), Cover::kHard);
  Flags open(epoch.size(), 1);
  if (const Column* classes = use_classes ? epoch.scan().attributes.find(kClassification) : nullptr) {
    parallel_for(epoch.size(), [&](std::size_t i) {
      const std::optional<Cover> given = cover_of_class(classes->number(epoch.rows()[i]));
      cover[i] = given.value_or(Cover::kHard);
      open[i] = given ? 0 : 1;
    });
  }
  if (epoch.size() < kPatchPoints) return cover;

  const auto noise = static_cast<float>(epoch.site_wide("noise", [&] { return noise_of(epoch); }));
  const Flags examined = leaves_to_examine(epoch.tree(), open, noise);
  std::vector<Index> chosen =
      indices_where(epoch.size(), [&](Index i) { return examined[i / kLeafSize] != 0 && cover[i] == Cover::kHard; });
  if (chosen.size() < kPatchPoints) return cover;

  const KdTree tree(gather(epoch.points(), chosen));
  chosen = gather<Index>(chosen, tree.input_index());
  Flags known_hard(chosen.size());
  parallel_for(chosen.size(), [&](std::size_t k) { known_hard[k] = 1 - open[chosen[k]]; });
  const NeighbourGraph graph = std::move(NeighbourGraph::build(tree, {&kDefaultNeighbours, 1}).front());
  const std::vector<Cover> found = cover_by_shape(tree, graph, known_hard, noise);
  parallel_for(chosen.size(), [&](std::size_t k) { cover[chosen[k]] = known_hard[k] != 0 ? Cover::kHard : found[k]; });
  return cover;
}

Contract VegetationStage::contract() const {
  if (options.measure || !options.classes) return {.reads = Reads{}};
  return {.reads = Reads{.attributes = {kClassification}}};
}

void VegetationStage::run(Survey& survey, Findings& findings) {
  if (options.measure) return;
  const bool one_names_plants = options.classes && survey.current.size() > 0 &&
                                has_class(survey.reference, Cover::kPlant) != has_class(survey.current, Cover::kPlant);
  const Index before = survey.reference.size();
  PerScanStage::run(survey, findings);
  if (const std::string lack = lack_of_surface(findings, "reference"); !lack.empty()) throw InputError("{}", lack);
  survey.products.edit<Plants>().lack_of_current_surface = lack_of_surface(findings, "current");
  if (survey.reference.size() < before) survey.products.edit<Plants>().points = removed_plants(survey);
  if (one_names_plants) {
    findings.notes.emplace_back(
        "Only one scan has classes for its plants, so low plants in the other may read as change. "
        "--set vegetation.classes=false treats both alike.");
  }
}

void VegetationStage::apply(Epoch& epoch, const Frame& /*frame*/, const Scale& /*scale*/, Findings& findings) {
  const std::vector<Cover> cover = find_cover(epoch, options.classes);
  findings.record("plant_points", static_cast<double>(std::ranges::count(cover, Cover::kPlant)));
  findings.record("points_removed", static_cast<double>(epoch.size() - std::ranges::count(cover, Cover::kHard)));

  if (epoch.site.is_whole && !has_class(epoch, Cover::kHard)) {
    const double hard_share = static_cast<double>(std::ranges::count(cover, Cover::kHard)) / epoch.size();
    findings.record("hard_share", hard_share);
    if (hard_share < kLeastHardShare) return;
  }

  constexpr std::array<Status, 3> kStatusOfCover{kUnchanged, kVegetation, kSparse};
  Flags statuses(cover.size());
  parallel_for(cover.size(), [&](std::size_t i) { statuses[i] = kStatusOfCover[static_cast<int>(cover[i])]; });
  epoch.remove(statuses);
}

}  // namespace stillpoint
