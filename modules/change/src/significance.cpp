#include <algorithm>

#include <fmt/format.h>

#include "area_means.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::decision;

/// The points of the spots whose detection is reported. The fits do not blur the middle of the small one, and the
/// large one holds the widest area that is averaged.
constexpr int kSmallSpot = 200;
constexpr int kLargeSpot = 5000;
/// The share of the spots for which the reported height is enough, and how many are tried.
constexpr double kShareDetected = 0.9;
constexpr std::size_t kTrialSpots = 400;

/// Flags the measured points that lie at least about two spacings inside the measured surface. Scanners err most at the
/// edges of what they see, where a beam is split or grazes, so a changed area may reach the rim but not start there.
std::vector<std::uint8_t> find_interior(const NeighbourGraph& graph, std::span<const std::uint8_t> status) {
  const FlaggedPoints unmeasured_points(status.size(), [&](Index i) { return !is_measured(status[i]); });
  std::vector<std::uint8_t> unmeasured_around(status.size());
  graph.for_each_batch([&](const NeighbourBatch& batch) {
    if (!unmeasured_points.may_be_around(batch)) return;
    for (Index lane = 0; lane < batch.queries; ++lane) {
      unmeasured_around[batch.first_query + lane] = unmeasured_points.count_around(batch, lane);
    }
  });
  const FlaggedPoints near_rim(status.size(), [&](Index i) { return unmeasured_around[i] != 0; });
  std::vector<std::uint8_t> interior(status.size());
  graph.for_each_batch([&](const NeighbourBatch& batch) {
    const bool counts = near_rim.may_be_around(batch);
    for (Index lane = 0, i = batch.first_query; lane < batch.queries; ++lane, ++i) {
      int unmeasured = 0;
      if (counts && is_measured(status[i])) batch.for_each(lane, [&](Index j) { unmeasured += unmeasured_around[j]; });
      interior[i] =
          is_measured(status[i]) && unmeasured + 1 < kRimShare * kDefaultNeighbours * kDefaultNeighbours ? 1 : 0;
    }
  });
  return interior;
}

/// Whether some points cover an area, or only a line.
class Spread {
 public:
  void add(const Point& offset) {
    const Eigen::Vector4f place = offset.homogeneous();
    moments_ += place * place.transpose();
  }
  [[nodiscard]] bool is_wide() const {
    const Eigen::Matrix4f means = moments_ / moments_(3, 3);
    const Eigen::Matrix3f spread = means.topLeftCorner<3, 3>() - means.col(3).head<3>() * means.row(3).head<3>();
    return (1 - spread.squaredNorm() / std::pow(spread.trace(), 2.0F)) / 2 > kNarrow;
  }

  /// Of their centre from the place that they were added around.
  [[nodiscard]] float offset() const { return moments_.col(3).head<3>().norm() / moments_(3, 3); }

 private:
  Eigen::Matrix4f moments_ = Eigen::Matrix4f::Zero();
};

class Decision {
 public:
  Decision(Survey& survey, const SignificanceOptions& options)
      : survey_(survey),
        reference_(survey.reference),
        options_(options),
        displacement_(reference_.columns.edit(keys::kDisplacement)),
        lod95_(reference_.columns.edit(keys::kLod95)),
        status_(reference_.columns.edit(keys::kStatus)),
        object_(reference_.columns.get_or_empty(keys::kObject)),
        graph_(reference_.neighbours(kDefaultNeighbours)),
        interior_(find_interior(graph_, status_)),
        shares_(reference_.size()),
        limits_(options.false_alarm_chance, reference_.site_wide("tries", [&] {
          return reference_.site.weight * static_cast<double>(std::ranges::count(interior_, 1)) / kPointsPerTry;
        })) {
    const std::span<const float> systematic = reference_.columns.get_or_empty(keys::kSystematic);
    const std::span<const float> unexplained =
        reference_.columns.contains(keys::kUnexplained) ? reference_.columns.get(keys::kUnexplained) : systematic;
    parallel_for(status_.size(), [&](Index i) {
      if (!is_measured(status_[i])) return;
      // A stage that models its errors calls changed only what it is sure of, such as surface that is gone.
      const bool is_modelled = !systematic.empty() && !std::isnan(systematic[i]);
      if (is_modelled)
        shares_[i] = {std::pow(systematic[i] / sigma(i), 2.0F), std::pow(unexplained[i] / sigma(i), 2.0F)};
      if (!is_modelled || !reaches_tolerance(i)) status_[i] = kUnchanged;
    });
    if (reference_.normals.empty()) return;
    crease_ = std::max(kCrease, kCreasePerUsual * reference_.site_wide("bend", [&] {
      return median(sample_of(status_.size(), [&](Index i) { return bend(i); }, 2000));
    }));
  }

  void run(Findings& findings) {
    for (const Index i : find_seeds([&](Index k) { return seed_level(k); }, kFewestTogether)) status_[i] = kChanged;
    // Heavy tails make a few points extreme, and not a whole neighbourhood.
    for (const Index i :
         find_seeds([&](Index k) { return status_[k] == kUnchanged ? kFarBeyond * lod95_[k] : kUnbounded; },
                    kDefaultNeighbours))
      status_[i] = kChanged;
    spread();
    std::vector<float> scores(status_.size());
    parallel_for(scores.size(), [&](Index i) {
      scores[i] = status_[i] == kUnchanged && interior_[i] != 0 ? displacement_[i] / sigma(i) : kUnknown;
    });
    const AreaMeans areas(reference_, scores, shares_, options_.false_alarm_chance, survey_.tolerance);
    parallel_for(scores.size(), [&](Index i) {
      if (static_cast<float>(areas.verdict(i)) * scores[i] > 0 && reaches_tolerance(i)) status_[i] = kChanged;
    });
    spread();

    findings.record("seed_ratio", limits_.sigmas(static_cast<float>(median(sample_of(shares_.size(), [&](Index i) {
      return is_measured(status_[i]) ? shares_[i].unexplained : kUnknown;
    })))) / kSigmasAt95);
    findings.record("coherence", areas.coherence());
    record_detectable(areas, findings);
    check_held_out_ground(findings);
    withdraw_wild_values(mark_unseeded());
  }

 private:
  [[nodiscard]] float sigma(Index i) const { return lod95_[i] / static_cast<float>(kSigmasAt95); }
  [[nodiscard]] float seed_level(Index i) const { return limits_.sigmas(shares_[i].unexplained) * sigma(i); }
  /// Ground that moved by less vouches for nothing: it would turn a crease's errors into regions.
  [[nodiscard]] bool reaches_tolerance(Index i) const { return std::abs(displacement_[i]) >= survey_.tolerance; }
  [[nodiscard]] bool exceeds(Index i) const {
    return is_measured(status_[i]) && std::abs(displacement_[i]) > lod95_[i];
  }
  [[nodiscard]] bool is_open(Index i) const { return status_[i] == kUnchanged && exceeds(i) && reaches_tolerance(i); }
  /// The fits along a crease share an error, over which a change beside it would spread.
  [[nodiscard]] bool may_join(Index i) const { return is_open(i) && (options_.on_creases || !on_crease(i)); }
  /// An object that came or went vouches for no movement of the ground beside it.
  [[nodiscard]] bool same_way(Index i, Index j) const {
    return displacement_[i] * displacement_[j] > 0 && (object_.empty() || object_[i] == object_[j]);
  }

  /// The squared sine of the largest angle to a neighbour's normal.
  [[nodiscard]] float bend(Index i) const {
    const std::span<const Point> normals = reference_.normals;
    float least = 1;
    graph_.for_each(i, [&](Index j) { least = std::min(least, std::abs(normals[i].dot(normals[j]))); });
    return 1 - least * least;
  }
  [[nodiscard]] bool on_crease(Index i) const { return !reference_.normals.empty() && bend(i) > crease_; }
  [[nodiscard]] float squared_reach(Index i) const {
    const std::span<const Point> points = reference_.points();
    float farthest = 0;
    graph_.for_each(i, [&](Index j) { farthest = std::max(farthest, (points[j] - points[i]).squaredNorm()); });
    return farthest;
  }

  /// Across an edge or a corner, a fit rounds the shape off in a way that depends on where the points happen to lie,
  /// and that differs between two stations by far more than their noise. So a seed there stands only if the current
  /// scan's points have left it altogether.
  void clear_on_creases(std::span<std::uint8_t> seeds) const {
    if (survey_.current.size() == 0 && options_.on_creases) return;
    const std::vector<Index> doubtful =
        indices_where(seeds.size(), [&](Index i) { return seeds[i] != 0 && on_crease(i); });
    for (const Index i : doubtful) seeds[i] = 0;
    if (!options_.on_creases) return;
    const std::vector<Nearest> nearest = find_nearest(survey_.current.tree(), gather(reference_.points(), doubtful));
    parallel_for(doubtful.size(), [&](std::size_t k) {
      seeds[doubtful[k]] = squared_reach(doubtful[k]) < nearest[k].squared_distance ? 1 : 0;
    });
  }

  /// All points of one scan line may share an error, and so may a row of mixed pixels. Seeds along a line stand only if
  /// the next line agrees, so that what moved has a width, and if the fit did not have to reach around an edge to find
  /// it.
  [[nodiscard]] std::vector<Index> with_width(std::span<const Index> seeds) const {
    const std::span<const Point> points = reference_.points();
    const std::span<const Point> normals = reference_.normals;
    const LeafProbes probes(seeds);
    enum class Width : std::uint8_t { kOpen, kNarrow, kWide };
    std::vector<Width> widths(probes.points.size(), Width::kOpen);
    for (int count = 2 * kDefaultNeighbours; count <= kMostNeighbours; count *= 2) {
      const std::vector<Index> open = indices_where(widths.size(), [&](Index k) { return widths[k] == Width::kOpen; });
      const std::vector<Index> centres = gather<Index>(probes.points, open);
      const auto look = [&](const NeighbourBatch& batch) {
        for (Index lane = 0; lane < batch.queries; ++lane) {
          const Index i = centres[batch.first_query + lane];
          Spread all;
          Spread agreeing;
          float least_cosine = 1;
          float reach = 0;
          batch.for_each(lane, [&](Index j) {
            all.add(points[j] - points[i]);
            if (!normals.empty()) least_cosine = std::min(least_cosine, std::abs(normals[i].dot(normals[j])));
            reach = std::max(reach, (points[j] - points[i]).norm());
            // By half as much at least, so that the noise on other ground does not count.
            if (exceeds(j) && displacement_[j] / displacement_[i] > 0.5F) agreeing.add(points[j] - points[i]);
          });
          // One scan's fit may reach around a crease, or over the rim of what was scanned, where the other's does not.
          const bool is_bent = std::abs(displacement_[i]) < kBentByEdge * reach
                                   ? 1 - least_cosine * least_cosine > crease_ || all.offset() > kLopsided * reach
                                   : count > 2 * kDefaultNeighbours && least_cosine < kSameFace;
          if (all.is_wide())
            widths[open[batch.first_query + lane]] = agreeing.is_wide() && !is_bent ? Width::kWide : Width::kNarrow;
        }
      };
      search_batches(reference_.tree(), gather(points, centres), Neighbourhood::nearest(count), look);
    }
    return gather(seeds,
                  indices_where(seeds.size(), [&](Index k) { return widths[probes.probe_of[k]] == Width::kWide; }));
  }

  /// The points beyond their level, if that many of their neighbours are too.
  template <class Level>
  [[nodiscard]] std::vector<Index> find_seeds(const Level& level, int together) const {
    std::vector<std::uint8_t> seeds(status_.size());
    parallel_for(seeds.size(),
                 [&](Index i) { seeds[i] = exceeds(i) && std::abs(displacement_[i]) > level(i) ? 1 : 0; });
    clear_on_creases(seeds);
    return with_width(indices_where(seeds.size(), [&](Index i) {
      if (seeds[i] == 0 || interior_[i] == 0 || !is_open(i)) return false;
      // The rim of a small scar is measured less well than its middle, and bears that out all the same.
      int agreeing = 0;
      graph_.for_each(i, [&](Index j) {
        const bool is_as_far = exceeds(j) && lod95_[j] > 2 * lod95_[i] &&
                               std::abs(displacement_[j]) > std::max(level(i), std::abs(displacement_[i]) / 2);
        agreeing += same_way(i, j) && (seeds[j] != 0 || is_as_far) ? 1 : 0;
      });
      return agreeing >= together;
    }));
  }

  /// Flags these open points, and all that can be reached from them over open points that moved the same way.
  void flood(std::vector<Index> reached, std::span<std::uint8_t> flags) const {
    for (const Index i : reached) flags[i] = 1;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const Index i = reached[next];
      graph_.for_each(i, [&](Index j) {
        if (flags[j] != 0 || !same_way(i, j) || !may_join(j)) return;
        flags[j] = 1;
        reached.push_back(j);
      });
    }
  }

  /// What has changed takes in the connected points beyond their lod95.
  void spread() {
    static_assert(kUnchanged == 0 && kChanged == 1);
    const FlaggedPoints changed(status_.size(), [&](Index i) { return status_[i] == kChanged; });
    flood(indices_where(status_.size(),
                        [&](Index i) {
                          bool is_beside = false;
                          if (may_join(i) && changed.may_be_around(graph_.batch_with(i)))
                            graph_.for_each(i, [&](Index j) {
                              is_beside = is_beside || (status_[j] == kChanged && same_way(i, j));
                            });
                          return is_beside;
                        }),
          status_);
  }

  std::span<const std::uint8_t> mark_unseeded() {
    const Roles roles(reference_);
    if (!roles.has_halo()) return {};
    const std::span<std::uint8_t> unseeded = reference_.columns.add(keys::kUnseeded, reference_.size());
    flood(indices_where(status_.size(), [&](Index i) { return roles[i] == kHalo && is_open(i); }), unseeded);
    return unseeded;
  }

  void withdraw_wild_values(std::span<const std::uint8_t> unseeded) {
    parallel_for(status_.size(), [&](Index i) {
      const bool may_yet_change = !unseeded.empty() && unseeded[i] != 0;
      if (!is_open(i) || may_yet_change || std::abs(displacement_[i]) < kFarBeyond * lod95_[i]) return;
      status_[i] = kSparse;
      displacement_[i] = lod95_[i] = kUnknown;
    });
  }

  /// The height at which a spot that is raised (+1) or lowered (-1) here would give the point a seed.
  [[nodiscard]] float height_to_seed(Index i, float way) const {
    if (interior_[i] == 0 || (on_crease(i) && !options_.on_creases)) return kUnbounded;
    const float against = status_[i] == kUnchanged ? -way * displacement_[i] : 0;
    return std::max(seed_level(i) + against, on_crease(i) ? std::sqrt(squared_reach(i)) : 0);
  }

  /// Imposes spots all over the measured surface, and solves for the height at which the decision would find each.
  void record_detectable(const AreaMeans& areas, Findings& findings) const {
    const std::vector<Index> measured = indices_where(status_.size(), [&](Index i) { return is_measured(status_[i]); });
    const std::vector<Index> places =
        gather<Index>(measured, even_sample(static_cast<Index>(measured.size()), kTrialSpots));
    std::vector<float> small(places.size());
    std::vector<float> large(places.size());
    // The inner half of the spot, and of that the easiest quarter: those make enough seeds together.
    search_batches(
        reference_.tree(), gather(reference_.points(), places), Neighbourhood::nearest(kSmallSpot / 2),
        [&](const NeighbourBatch& batch) {
          for (Index lane = 0, k = batch.first_query; lane < batch.queries; ++lane, ++k) {
            std::vector<float> heights;
            batch.for_each(lane, [&](Index j) { heights.push_back(height_to_seed(j, k % 2 == 0 ? 1 : -1)); });
            std::ranges::nth_element(heights, heights.begin() + std::ssize(heights) / 4);
            small[k] =
                std::min(heights[heights.size() / 4], areas.least_detectable(places[k], kSmallSpot) * sigma(places[k]));
            large[k] = std::min(small[k], areas.least_detectable(places[k], kLargeSpot) * sigma(places[k]));
          }
        });
    const std::vector<Index> findable = indices_where(places.size(), [&](Index k) { return std::isfinite(small[k]); });
    const double share = kShareDetected * static_cast<double>(findable.size()) /
                         static_cast<double>(std::max<std::size_t>(1, places.size()));
    findings.record("detectable/share_of_measured", share);
    if (findable.empty()) return;
    const double area_per_point = median(point_areas(reference_.tree(), LeafProbes(places)));
    const auto record = [&](const std::string& name, std::span<const float> heights, std::size_t points) {
      findings.record(name + "/area", area_per_point * static_cast<double>(points));
      findings.record(name + "/displacement",
                      std::max(survey_.tolerance, quantile(gather(heights, findable), kShareDetected)));
    };
    record("detectable/small", small, kSmallSpot);
    record("detectable/large", large, kLargeSpot);
  }

  void check_held_out_ground(Findings& findings) const {
    const std::vector<Index> held_out = measured_stable_ground(reference_, true);
    findings.record("self_check/points", static_cast<double>(held_out.size()));
    if (held_out.empty()) return;
    const auto share = [&](const auto& test) {
      return static_cast<double>(std::ranges::count_if(held_out, test)) / static_cast<double>(held_out.size());
    };
    const double beyond_lod = share([&](Index i) { return exceeds(i); });
    const double false_alarms = share([&](Index i) { return status_[i] == kChanged; });
    findings.record("self_check/beyond_lod95", beyond_lod);
    findings.record("self_check/false_alarm_rate", false_alarms);
    findings.notes.push_back(
        fmt::format("Self-check on stable ground left out of the fit: {:.2f} % was called changed, and "
                    "{:.1f} % is beyond lod95 (5 % is expected).",
                    100 * false_alarms, 100 * beyond_lod));
  }

  const Survey& survey_;
  Epoch& reference_;
  const SignificanceOptions& options_;
  std::span<float> displacement_;
  std::span<float> lod95_;
  std::span<std::uint8_t> status_;
  std::span<const std::uint8_t> object_;
  const NeighbourGraph& graph_;
  std::vector<std::uint8_t> interior_;

  std::vector<ErrorShares> shares_;
  ChanceLimits limits_;
  double crease_ = 1;
};

}  // namespace

void SignificanceStage::run(Survey& survey, Findings& findings) { Decision(survey, options).run(findings); }

}  // namespace stillpoint
