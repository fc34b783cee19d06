#include "stillpoint/motion/motion.hpp"

#include <fmt/format.h>

#include "markings.hpp"
#include "rims.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

/// Gives the points the vectors of their cells.
class PointWriter {
 public:
  PointWriter(const Survey& survey, const Cells& cells, Columns& field)
      : reference_(survey.reference),
        current_(survey.current),
        cells_(cells),
        displacement_(reference_.columns.get(keys::kDisplacement)),
        lod95_(reference_.columns.get(keys::kLod95)),
        status_(reference_.columns.get(keys::kStatus)),
        vectors_(field, reference_.size()),
        moving_(field.add(keys::kMoving, reference_.size())) {}

  void write(Index cell, const CellMotion& found, CellFate fate) const {
    if (fate == CellFate::kAlone) write_alone(cell, found);
    if (fate == CellFate::kLifted || fate == CellFate::kSlid) write_body(cell, found, fate == CellFate::kSlid);
    if (fate != CellFate::kCarried) return;
    for (const Index i : cells_.points(cell)) moving_[i] = is_measured(status_[i]) ? 1 : 0;
  }

  void write(const RimPoint& rim, std::span<const CellMotion> found) const {
    const Index i = rim.point;
    moving_[i] = rim.went_with != kNoIndex ? 1 : 0;
    if (rim.went_with == kNoIndex) return vectors_.set(i, Point::Constant(kUnknown), kUnknown);
    const CellMotion& mover = found[rim.went_with];
    vectors_.set(i, mover.estimate.motion.at(reference_.points()[i] - cells_.centre(rim.went_with)), mover.lod95);
  }

 private:
  /// Only where the displacement along the normal agrees. A small scar or bulge is no part of its cell's motion.
  void write_alone(Index cell, const CellMotion& found) const {
    const auto agrees = [&](Index i) {
      return status_[i] == kUnchanged ||
             (status_[i] == kChanged &&
              std::abs(displacement_[i] - found.shift().dot(reference_.normals[i])) < lod95_[i]);
    };
    // Sliding that no body bears out is more often the flank of a bulge.
    const auto belies = [&](Index i) { return status_[i] == kChanged && (found.sliding > found.lod95 || !agrees(i)); };
    if (cells_.share(cell, belies) > 0.5F) return;
    for (const Index i : cells_.points(cell)) {
      if (agrees(i)) vectors_.set(i, found.shift(), found.lod95);
    }
  }

  void write_body(Index cell, const CellMotion& found, bool slid) const {
    const std::span<const Point> points = reference_.points();
    std::vector<Point> vectors;
    std::vector<Point> targets;
    for (const Index i : cells_.points(cell))
      targets.emplace_back(points[i] + vectors.emplace_back(found.estimate.motion.at(points[i] - cells_.centre(cell))));
    const std::vector<Nearest> nearest = find_nearest(current_.tree(), targets, kWidestGap * found.spacing);
    for (std::size_t k = 0; k < vectors.size(); ++k) {
      const Index i = cells_.points(cell)[k];
      const bool is_there = nearest[k].index != kNoIndex;
      // A point may have gone into a shadow. But a hollow that is deeper than the motion is long is a scar.
      const bool has_vector = is_measured(status_[i]) ? is_there || std::abs(displacement_[i]) < vectors[k].norm()
                                                      : is_there && slid && !reference_.normals[i].hasNaN();
      if (!has_vector) continue;
      vectors_.set(i, vectors[k], found.lod95);
      moving_[i] = slid ? 1 : 0;
    }
  }

  const Epoch& reference_;
  const Epoch& current_;
  const Cells& cells_;
  std::span<const float> displacement_, lod95_;
  std::span<const std::uint8_t> status_;
  EditedVectors vectors_;
  std::span<std::uint8_t> moving_;
};

bool is_aligned_here(const Survey& survey) {
  const std::optional<Solution>& solution = survey.alignment().solution;
  return solution && !solution->is_given;
}

/// A slide of under a spacing leaves so little along the normals that the alignment may take some of it for stable.
/// It then follows that by about the mean of the vectors over all of its ground.
void tell_of_drag_on_pose(const Survey& survey, const Vectors& vectors, Findings& findings) {
  if (!is_aligned_here(survey)) return;
  const std::span<const std::uint8_t> stable = survey.reference.columns.get(keys::kStable);
  using Sums = Eigen::Matrix<double, 5, 1>;
  const Sums sums = parallel_sum(stable.size(), Sums::Zero().eval(), [&](Sums& sum, std::size_t i) {
    if (stable[i] != 1) return;
    ++sum[4];
    if (vectors.is_moving(i) && vectors.is_known(i)) sum.head<4>() += vectors[i].cast<double>().homogeneous();
  });
  constexpr double kShareWorthTelling = 0.02;
  const double share = sums[3] / sums[4];
  if (!(share > kShareWorthTelling)) return;
  const double drag = sums.head<3>().norm() / (sums[4] - sums[3]);
  findings.record("slid_share_of_stable", share);
  findings.record("drag_on_pose", drag);
  findings.notes.push_back(
      fmt::format("{:.0f} % of the ground that the scan was aligned on has slid, which may have dragged the pose by "
                  "about {}. Name firm ground with --stable to avoid that.",
                  100 * share, readable_length(drag * survey.frame.metres_per_unit)));
}

/// The field that the relief of a survey gives.
struct Field {
  Cells cells;
  Columns columns;
  float unexplained = 0;
  /// The cells that have a surface, but no relief and so no vector.
  std::vector<Index> smooth;

  Field(const Survey& survey, const ExpectedMotion& expected, std::optional<float> reach) : cells(survey.reference) {
    Tracker tracker(survey, cells);
    tracker.follow_small_shifts();
    tracker.try_expected(expected);
    tracker.search(reach);
    const std::vector<CellMotion> found = tracker.finish();
    const std::vector<CellFate> fates = judge_cells(survey.reference.columns, cells, found, survey.tolerance);

    const PointWriter writer(survey, cells, columns);
    parallel_for(cells.size(), [&](Index cell) { writer.write(cell, found[cell], fates[cell]); }, 64);
    for (const RimPoint& rim : sort_out_rims(survey, cells, found, fates)) writer.write(rim, found);
    unexplained = tracker.unexplained();
    smooth = indices_where(cells.size(), [&](Index cell) {
      return fates[cell] == CellFate::kNotKnown && tracker.surface(cell).spacing > 0 &&
             !tracker.surface(cell).has_relief;
    });
  }
};

/// Gives smooth ground the vectors of its markings. Returns how many points got one.
std::size_t follow_markings(const Survey& survey, ExpectedMotion expected, std::optional<float> reach, Field& field) {
  // Markings would show how far the pose is off along its free directions, as a slide of everything.
  if (is_aligned_here(survey) && survey.alignment().verdict.kind == Verdict::Kind::kPartial) return 0;
  const std::optional<Embossed> marked = emboss_markings(survey, field.cells, field.smooth);
  if (!marked) return 0;
  for (Eigen::Vector3d& place : expected.places) place = survey.frame.to_local(place);
  const Field of_markings(marked->survey, expected, reach);
  const Vectors found(of_markings.columns);
  const Vectors of_relief(field.columns);
  const std::vector<Index> gained = indices_where(
      marked->source.size(), [&](Index k) { return found.is_known(k) && !of_relief.is_known(marked->source[k]); });
  const EditedVectors vectors(field.columns, survey.reference.size());
  const std::span<std::uint8_t> moving = field.columns.edit(keys::kMoving);
  parallel_for(gained.size(), [&](std::size_t n) {
    const Index k = gained[n];
    vectors.set(marked->source[k], found[k], found.lod95(k));
    moving[marked->source[k]] = found.is_moving(k) ? 1 : 0;
  });
  return gained.size();
}

}  // namespace

Columns measure_motion(const Survey& survey, const MotionOptions& options, const ExpectedMotion& expected,
                       Findings& findings) {
  survey.require_current();
  const auto reach = options.reach ? std::optional<float>(options.reach->in(survey.reference.scale())) : std::nullopt;
  Field field(survey, expected, reach);
  if (const std::size_t gained = options.markings ? follow_markings(survey, expected, reach, field) : 0; gained > 0)
    findings.record("share_from_markings", static_cast<double>(gained) / survey.reference.size());

  const std::vector<float> levels = sample_of(field.columns.get(keys::kMotionLod95));
  const auto known = std::ranges::count_if(levels, [](float level) { return !std::isnan(level); });
  findings.record("share_with_vector", static_cast<double>(known) / static_cast<double>(levels.size()));
  if (known > 0) findings.record("median_motion_lod95", median(levels));
  findings.record("unexplained_error", field.unexplained);
  // Real flights show as much, and nothing tells it from a pose that settled between a faint slide and firm ground.
  if (const double shear = kRadiusPerDeviation * field.unexplained;
      is_aligned_here(survey) && 2 * shear > median(levels)) {
    findings.notes.push_back(
        fmt::format("On the stable ground, the vectors differ by up to {}, which is taken for an error of the scans. "
                    "If part of it may have slid by that much, name firm ground with --stable.",
                    readable_length(2 * shear * survey.frame.metres_per_unit)));
  }
  return std::move(field.columns);
}

void MotionStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  for (Column& column : measure_motion(survey, options, expected, findings).release())
    reference.columns.set(std::move(column));
  const Vectors vectors(reference.columns);
  const std::span<float> displacement = reference.columns.edit(keys::kDisplacement);
  const std::span<float> lod95 = reference.columns.edit(keys::kLod95);
  const std::span<std::uint8_t> status = reference.columns.edit(keys::kStatus);
  parallel_for(status.size(), [&](std::size_t i) {
    // It was found where it went, though no surface lies along its normal.
    const bool is_found_again = !is_measured(status[i]) && vectors.is_known(i);
    if (is_found_again) {
      displacement[i] = vectors[i].dot(reference.normals[i]);
      lod95[i] = vectors.lod95(i);
    }
    if (is_found_again || vectors.is_moving(i)) status[i] = kChanged;
  });
  tell_of_drag_on_pose(survey, vectors, findings);
}

}  // namespace stillpoint
