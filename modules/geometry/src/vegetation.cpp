#include "stillpoint/geometry/vegetation.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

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

/// Calls visit(leaf) for each leaf whose points are no thin sheet.
template <class Visit>
void for_each_thick_leaf(const KdTree& tree, float noise, const Visit& visit) {
  const Index whole_leaves = tree.size() / kLeafSize;
  if (tree.size() % kLeafSize != 0) visit(whole_leaves);
  parallel_for(
      batch_count(whole_leaves),
      [&](Index batch) {
        // Each lane has the middle of one leaf as its query, and that leaf as its neighbours.
        const Index first = batch * kLeafSize;
        const Index leaves = std::min(kLeafSize, whole_leaves - first);
        std::array<Link, kLeafSize> links{};
        std::array<Point, kLeafSize> middles;
        for (Index lane = 0; lane < leaves; ++lane) {
          links[lane].leaf = first + lane;
          links[lane].members[lane] = std::numeric_limits<std::uint16_t>::max();
          middles[lane] =
              Eigen::Map<const Eigen::Matrix<float, 3, kLeafSize>>(tree.leaf(first + lane)->data()).rowwise().mean();
        }
        for_each_shape(tree, middles, {0, leaves, std::span(links).first(leaves)}, [&](Index lane, const Shape& shape) {
          const Point allowed = shape.variances.cwiseQuotient(Point(1, 1, kLeafAllowance * kLeafAllowance));
          if (shape.reach > kMostDeviations * std::sqrt(shape.variances.sum()) || !is_thin(allowed, noise))
            visit(first + lane);
        });
      },
      kBatchesPerTask);
}

/// Visits the leaves that lie within the size of this one, which is about the radius of a vicinity.
template <class Visit>
void for_each_leaf_around(const KdTree& tree, const KdTree::Node& node, const KdTree::Box& own, const Visit& visit) {
  const KdTree::Box& box = tree.box(node);
  const float gap = (box.low - own.high).cwiseMax(own.low - box.high).maxCoeff();
  if (gap > (own.high - own.low).maxCoeff()) return;
  if (node.leaves == 1) return visit(node.first_leaf);
  for_each_leaf_around(tree, node.left(), own, visit);
  for_each_leaf_around(tree, node.right(), own, visit);
}

/// One flag per leaf. The points of a leaf are neighbours already, so a clean surface is passed without any search.
Flags leaves_to_examine(const KdTree& tree, const Flags& open, float noise) {
  Flags examined(batch_count(tree.size()), 0);
  for_each_thick_leaf(tree, noise, [&](Index leaf) {
    const std::span<const Point> points = batch_of(tree.points(), leaf);
    if (std::ranges::count(std::span(open).subspan(leaf * kLeafSize, points.size()), 1) == 0) return;
    Eigen::AlignedBox3f box;
    for (const Point& point : points) box.extend(point);
    for_each_leaf_around(tree, tree.root(), {box.min(), box.max()},
                         [&](Index near) { std::atomic_ref(examined[near]).store(1, std::memory_order_relaxed); });
  });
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
  if (epoch.size() < kVicinityPoints) return cover;

  const auto noise = static_cast<float>(epoch.site_wide("noise", [&] { return noise_of(epoch); }));
  const Flags examined = leaves_to_examine(epoch.tree(), open, noise);
  std::vector<Index> chosen =
      indices_where(epoch.size(), [&](Index i) { return examined[i / kLeafSize] != 0 && cover[i] == Cover::kHard; });
  if (chosen.size() < kVicinityPoints) return cover;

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
