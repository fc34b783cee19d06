#include "stillpoint/deliverables/control.hpp"

#include <fmt/ranges.h>

#include "control_fit.hpp"
#include "spheres.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/stage/amendments.hpp"
#include "tables.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector3d;

/// In spacings. A point that is farther from the reference, and has no sphere either, names no ground.
constexpr double kFarthestFromSurface = 20;
/// The alignment draws some 30,000 probes from the scan, and needs a few hundred on the ground that is named.
constexpr double kShareOfScan = 0.01;
constexpr double kFewestAnchored = 1500;
/// Around a point without a sphere, for its residual.
constexpr int kPointsPerResidual = 200;
/// In deviations. Targets that disagree by less widen the pose's uncertainty, and by more, give no pose.
constexpr double kMostDisagreement = 5;

constexpr std::string_view kGroup = "control_points/";

enum class Use { kUsed, kMoved, kNotFound, kSurface, kOffScan };
constexpr std::array kUseWords{"used", "moved", "not found", "surface", "off the scan"};

struct Target {
  std::string name;
  Vector3d in_file;
  Vector3d place;
  /// NaN if the table has none.
  double radius = NAN;
  PerScan<std::optional<Sphere>> spheres;
  Use use = Use::kOffScan;
  Vector3d residual = Vector3d::Constant(NAN);
};

PointTable read_table(const ControlPoints& options, const Frame& frame) {
  if (options.table.empty()) throw InputError("'table' must name the file of the points");
  return read_points_for(frame, options.table, {"radius", "diameter"});
}

/// From the scan's file, since a filter may have taken a target for a plant or a stray. `back` takes the targets'
/// places to where that scan may have them.
void look_for_spheres(std::vector<Target>& targets, const Epoch& epoch, int scan, double reach, const Pose& back) {
  const Scan& file = epoch.scan();
  const auto where = [&](Index row) { return epoch.exact(file.points, row); };
  std::vector<Vector3d> places;
  places.reserve(targets.size());
  for (const Target& target : targets)
    places.push_back(back * (scan == 1 && target.spheres[0] ? target.spheres[0]->centre : target.place));
  const auto is_wanted = [&](std::size_t k) {
    return !targets[k].spheres[scan] && (scan == 0 || targets[k].spheres[0]);
  };
  const std::vector<Index> wanted = indices_where(targets.size(), is_wanted);
  if (wanted.empty()) return;
  const auto is_near = [&](const Vector3d& point, Index k) {
    return (point - places[k]).squaredNorm() < 4 * reach * reach;
  };
  const std::vector<Index> rows = indices_where(file.points.size(), [&](Index row) {
    const Vector3d point = where(row);
    return std::ranges::any_of(wanted, [&](Index k) { return is_near(point, k); }) &&
           (file.is_deleted.empty() || file.is_deleted[row] == 0);
  });
  const auto look = [&](std::size_t w) {
    Target& target = targets[wanted[w]];
    std::vector<Point> near;
    for (const Index row : rows) {
      if (is_near(where(row), wanted[w])) near.emplace_back((where(row) - places[wanted[w]]).cast<float>());
    }
    std::optional<Sphere>& sphere = target.spheres[scan];
    sphere = find_sphere(near, reach, scan == 1 && target.spheres[0] ? target.spheres[0]->radius : target.radius);
    if (sphere) sphere->centre += places[wanted[w]];
  };
  parallel_for(wanted.size(), look, 1);
}

/// With their spheres in the reference.
std::vector<Target> read_targets(const ControlPoints& options, const Survey& survey) {
  const Epoch& reference = survey.reference;
  const PointTable table = read_table(options, survey.frame);
  std::vector<Target> targets;
  targets.reserve(table.rows.size());
  for (const PointTable::Row& row : table.rows)
    targets.push_back({row.name, row.place, survey.frame.to_local(row.place),
                       table.heading == "diameter" ? row.value / 2 : row.value});
  look_for_spheres(targets, reference, 0, options.search.in(reference.scale()), Pose::Identity());

  double least = HUGE_VAL;
  for (Target& target : targets) {
    const Point place = target.place.cast<float>();
    const double distance = std::isfinite(place.squaredNorm())
                                ? std::sqrt(find_nearest(reference.tree(), {&place, 1})[0].squared_distance)
                                : HUGE_VAL;
    least = std::min(least, distance);
    // Where the table says that there is a sphere, the ground beneath it is not what the user vouches for.
    if (target.spheres[0] || !std::isnan(target.radius)) {
      target.use = Use::kNotFound;
    } else if (distance <= kFarthestFromSurface * reference.scale().spacing) {
      target.use = Use::kSurface;
    }
  }
  if (std::ranges::none_of(targets,
                           [](const Target& target) { return target.spheres[0] || target.use == Use::kSurface; })) {
    throw InputError("{}: none of its points has a sphere{} or lies on the scanned surface: {}", options.table.string(),
                     table.heading.empty() ? "" : " of that " + table.heading,
                     why_off_the_scan(survey, targets.front().in_file, least));
  }
  return targets;
}

/// Both scans' spheres get one radius. Its error cancels as far as they were seen from the same side.
TargetPair pair_of(const Sphere& first, const Sphere& second, double stated_radius, double centring) {
  const double variance = 1 / (1 / first.covariance(3, 3) + 1 / second.covariance(3, 3));
  const bool is_stated = !std::isnan(stated_radius);
  const double radius =
      is_stated ? stated_radius
                : variance * (first.radius / first.covariance(3, 3) + second.radius / second.covariance(3, 3));
  const Vector3d apart = first.shift_per_radius() - second.shift_per_radius();
  return {first.centre_for(radius), second.centre_for(radius),
          first.covariance_of_centre() + second.covariance_of_centre() +
              (is_stated ? 0 : variance) * apart * apart.transpose() +
              centring * centring * Eigen::Matrix3d::Identity()};
}

/// The gap that the motion leaves between the surfaces there, along the normal.
Vector3d residual_of_surface(Survey& survey, const Vector3d& place, const Pose& motion) {
  const std::span<const Point> normals = ensure_normals(survey.reference);
  const Eigen::Isometry3f back = motion.inverse().cast<float>();
  std::vector<Point> queries;
  std::vector<Point> directions;
  BatchSearch(survey.reference.tree())
      .for_each_near(place.cast<float>(), Neighbourhood::nearest(kPointsPerResidual), [&](Index i) {
        if (normals[i].hasNaN()) return;
        queries.emplace_back(back * survey.reference.points()[i]);
        directions.emplace_back(back.linear() * normals[i]);
      });
  const std::vector<SurfaceFit> fits = fit_surfaces(survey.current.tree(), queries, directions, kDefaultNeighbours);
  Point normal = Point::Zero();
  for (const Point& direction : directions)
    normal += std::copysign(1.0F, direction.dot(directions.front())) * direction;
  normal.normalize();
  const auto gap = [&](std::size_t k) {
    return fits[k].covers_query() ? std::copysign(1.0F, directions[k].dot(normal)) * fits[k].height : kUnknown;
  };
  return median(sample_of(fits.size(), gap)) * (motion.linear() * normal.cast<double>());
}

void record(const std::vector<Target>& targets, const Frame& frame, Findings& findings) {
  using Row = const Target&;
  const auto add = [&]<class Value = double>(const std::string& name, const auto& value_of,
                                             const Value& /*type*/ = {}) {
    std::vector<Value> values(targets.size());
    std::ranges::transform(targets, values.begin(), value_of);
    findings.record(std::string(kGroup) + name, std::move(values));
  };
  add("name", &Target::name, std::string());
  for (int axis = 0; axis < 3; ++axis)
    add({"xyz"[axis]},
        [&](Row row) { return (row.spheres[0] ? frame.to_file(row.spheres[0]->centre) : row.in_file)[axis]; });
  add("use", [](Row row) { return kUseWords[static_cast<std::size_t>(row.use)]; }, std::string());
  add("residual", [](Row row) { return row.residual.norm(); });
  for (int axis = 0; axis < 3; ++axis)
    add(std::string("residual_") + "xyz"[axis],
        [&](Row row) { return frame.turn_to_file().row(axis).dot(row.residual); });
  for (int scan = 0; const std::string role : {"reference_", "current_"}) {
    add(role + "radius", [&](Row row) { return row.spheres[scan] ? row.spheres[scan]->radius : NAN; });
    add(role + "noise", [&](Row row) { return row.spheres[scan] ? row.spheres[scan]->deviation : NAN; });
    add(role + "points",
        [&](Row row) { return row.spheres[scan] ? static_cast<double>(row.spheres[scan]->points) : NAN; });
    ++scan;
  }
}

/// "0.40 mm at T1, 0.21 mm at T2", or the names alone where there is no residual. Empty if there are none of that use.
std::string listed(const std::vector<Target>& targets, Use use, double metres) {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string> items;
  for (const Target& target : targets) {
    if (target.use != use) continue;
    items.push_back(target.residual.hasNaN()
                        ? target.name
                        : fmt::format("{} at {}", readable_length(target.residual.norm() * metres), target.name));
  }
  if (items.size() > kMostListed) {
    items[kMostListed] = fmt::format("and {} more", items.size() - kMostListed);
    items.resize(kMostListed + 1);
  }
  return fmt::to_string(fmt::join(items, ", "));
}

/// Which of the targets and the surface the pose rests on.
struct Decision {
  ControlFit fit;
  /// Whether it rests on the targets alone.
  bool is_alone = false;
  /// A sentence for the verdict, which may be a reason to give no result.
  std::string remark;
  bool objects = false;
};

/// Ground that nobody has named may have moved as a whole, so it fixes only what the targets leave open.
Decision decide(std::span<const TargetPair> pairs, const RigidBody& surface, bool is_named, double metres) {
  const ControlFit alone = ControlFit::of_majority(pairs, surface.basis);
  const std::string spheres = counted(std::ranges::count(alone.used, true), "sphere target");
  if (alone.squares > kMostDisagreement * kMostDisagreement * alone.freedom) {
    return {
        alone, alone.is_complete,
        "The sphere targets have moved against each other, and too few agree to tell which stood still. Leave those "
        "that moved out of the table.",
        true};
  }
  const bool has_surface = surface.is_substantial() && surface.solution.converged;
  if (has_surface && (is_named || !alone.is_complete)) {
    const ControlFit both = ControlFit::of(pairs, alone.used, surface.basis, &surface);
    if (both.is_consistent() || both.squares < 2 * alone.squares)
      return {both, false, fmt::format("The pose rests on {} and on the stable ground.", spheres)};
    if (!alone.is_complete) {
      return {
          {.motion = surface.solution.motion, .used = alone.used},
          false,
          "The sphere targets have moved against the ground that seems stable, and are too few to fix the pose. Give "
          "three that are not in one line, or name ground that stood still with them.",
          true};
    }
  }
  if (!alone.is_complete) return {{.used = alone.used}};
  Decision decision{alone, true, fmt::format("The pose rests on {} alone.", spheres)};
  if (const double off = surface.misfit_under(alone.motion); has_surface && (is_named || off > surface.deviation())) {
    decision.remark +=
        fmt::format(" {} lies {} off them, and is measured like any other.",
                    is_named ? "The ground that was named as stable" : "The largest rigid part of the surface",
                    readable_length(off * metres));
  }
  return decision;
}

void amend(const Decision& decision, const MotionBasis& basis, Alignment& alignment) {
  Verdict& verdict = alignment.verdict;
  if (decision.objects && verdict.trusted()) verdict = {Verdict::Kind::kAmbiguous, {}, std::move(verdict.figures)};
  if (decision.remark.empty()) return;
  const auto restate = [&](const std::string& name, Findings::Value value) {
    std::erase_if(verdict.figures.values, [&](const auto& figure) { return figure.first == name; });
    verdict.figures.record(name, std::move(value));
  };
  const bool is_partial = verdict.kind == Verdict::Kind::kPartial;
  if (verdict.trusted() && decision.fit.is_complete && (decision.is_alone || is_partial)) {
    Twist to_radians = Twist::Ones();
    to_radians.head<3>() /= basis.radius;
    const Matrix6d covariance = to_radians.asDiagonal() * decision.fit.covariance * to_radians.asDiagonal();
    alignment.uncertainty = {basis.pivot, covariance};
    const Vector3d pivot = alignment.frame.to_file(basis.pivot);
    restate("covariance", std::vector(covariance.data(), covariance.data() + covariance.size()));
    restate("covariance_pivot", std::vector(pivot.begin(), pivot.end()));
    restate("free_directions", std::vector<std::string>());
    if (is_partial) {
      restate("doubt_along_free_directions", 0.0);
      verdict.reasons.pop_back();  // It names the directions that the targets have fixed.
    }
    // The verdict took the pose as given, and would have the surface aligned instead. Its remark on wide errors holds.
    const bool has_wide_errors = alignment.errors.correlated > alignment.errors.noise && !verdict.reasons.empty();
    if (decision.is_alone)
      verdict.reasons.erase(verdict.reasons.begin(), verdict.reasons.end() - (has_wide_errors ? 1 : 0));
    verdict.kind = Verdict::Kind::kAccepted;
  }
  if (verdict.trusted() || decision.objects) verdict.reasons.insert(verdict.reasons.begin(), decision.remark);
}

}  // namespace

Contract StablePointStage::contract() const {
  read_table(options, {});
  return {{}, {keys::kAnchor}, Reads{.doubles = true}};
}

void StablePointStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  // A part of a site has its stable ground from the whole.
  if (!reference.site.is_whole) return;
  const double share = std::clamp(kFewestAnchored / reference.size(), kShareOfScan, 1.0);
  for (const Target& target : read_targets(options, survey)) {
    if (target.use != Use::kSurface) continue;
    std::vector<float> distances(reference.size());
    parallel_for(distances.size(),
                 [&](Index i) { distances[i] = (reference.points()[i] - target.place.cast<float>()).norm(); });
    const double radius =
        options.radius ? options.radius->in(reference.scale()) : quantile(sample_of(distances), share);
    const std::span<std::uint8_t> anchor = reference.columns.edit_or_add<std::uint8_t>(keys::kAnchor, reference.size());
    parallel_for(anchor.size(), [&](Index i) { anchor[i] |= distances[i] <= radius ? 1 : 0; });
  }
  findings.record("points_anchored",
                  static_cast<double>(std::ranges::count(reference.columns.get_or_empty(keys::kAnchor), 1)));
}

Contract ControlStage::contract() const {
  read_table(options, {});
  return {.reads = Reads{.doubles = true}};
}

Solution ControlStage::solve(Survey& survey, Findings& findings) {
  const Scale scale = survey.reference.scale();
  std::vector<Target> targets = read_targets(options, survey);
  // If all the ground has moved, it has drawn the scan away from where the file had the targets.
  for (const Pose& back : {Pose::Identity(), survey.current.pose()})
    look_for_spheres(targets, survey.current, 1, options.search.in(scale), back);
  std::vector<TargetPair> pairs;
  std::vector<Target*> paired;
  for (Target& target : targets) {
    const auto& [first, second] = target.spheres;
    if (!first || !second) continue;
    pairs.push_back(pair_of(*first, *second, target.radius, options.centring.in(scale)));
    paired.push_back(&target);
  }

  Solution solution = survey.solution.value_or(Solution{.converged = true});
  solution.motion = Pose::Identity();
  Decision decision;
  MotionBasis basis;
  if (!pairs.empty()) {
    ensure_normals(survey.reference);
    const RigidBody surface = RigidBodyFinder(survey).at_pose();
    decision = decide(pairs, surface, survey.reference.columns.contains(keys::kAnchor), scale.metres_per_unit);
    basis = surface.basis;
    solution.motion = decision.fit.motion;
    if (decision.is_alone) {
      solution = {
          .motion = solution.motion, .converged = true, .termination = "the targets fix the pose", .is_given = true};
      if (survey.reference.columns.contains(keys::kAnchor)) survey.reference.columns.take(keys::kAnchor);
    }
    // Along directions that the surface cannot show, the scan is to stay where the targets have put it.
    if (!decision.remark.empty()) survey.start_pose = solution.motion * survey.current.pose();
  } else if (std::ranges::count(targets, Use::kSurface, &Target::use) == 0) {
    decision = {.remark = fmt::format("None of the reference's sphere targets is in the current scan, within {} of its "
                                      "place. Raise control.search with --set, or name other ground that stood still.",
                                      readable_length(options.search.in(scale)*scale.metres_per_unit)),
                .objects = true};
  }
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    paired[k]->use = decision.fit.used[k] ? Use::kUsed : Use::kMoved;
    paired[k]->residual = solution.motion * pairs[k].current - pairs[k].reference;
  }
  for (Target& target : targets) {
    if (target.use == Use::kSurface) target.residual = residual_of_surface(survey, target.place, solution.motion);
  }

  record(targets, survey.frame, findings);
  constexpr std::array kLeads{"The targets' residuals are",
                              "Left out for moving against the others:", "No sphere was found in both scans at",
                              "The surface's residuals are", "Neither a sphere nor the scanned surface is at"};
  std::vector<std::string> sentences;
  for (std::size_t use = 0; use < kLeads.size(); ++use) {
    const std::string names = listed(targets, static_cast<Use>(use), scale.metres_per_unit);
    if (!names.empty()) sentences.push_back(fmt::format("{} {}.", kLeads[use], names));
  }
  const std::string told = fmt::to_string(fmt::join(sentences, " "));
  if (decision.objects) decision.remark += " " + told;
  findings.notes.push_back("Control: " + told);
  // First, so that other stages find the verdict that the targets leave.
  std::vector<std::function<void(Alignment&)>>& amendments = survey.products.edit<Amendments>().all;
  amendments.emplace(amendments.begin(), [=](Alignment& alignment) { amend(decision, basis, alignment); });
  return solution;
}

void ControlTableStage::run(Survey& survey, Findings& /*findings*/) {
  Columns table;
  for (const StepRecord& step : survey.alignment().steps) {
    for (const auto& [key, value] : step.findings.values) {
      if (!key.starts_with(kGroup)) continue;
      const std::string name = key.substr(kGroup.size());
      if (const auto* words = std::get_if<std::vector<std::string>>(&value)) {
        add_text(table, name, *words, std::identity());
      } else if (name.size() == 1) {
        table.set({name, std::get<std::vector<double>>(value)});
      } else {
        add_column(table, name, std::get<std::vector<double>>(value), std::identity());
      }
    }
  }
  if (table.size() == 0) return;
  hand_over(std::move(table), options.file, survey);
}

}  // namespace stillpoint
