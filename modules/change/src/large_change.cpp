#include "large_change.hpp"

#include <algorithm>
#include <map>
#include <numbers>

#include "footprints.hpp"
#include "known_errors.hpp"
#include "sight_lines.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/station.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::large;

constexpr std::size_t kLinesPerTask = 256;

/// What a reference point's line of sight has met.
struct Meeting {
  /// Towards the open side.
  Point direction = Point::Zero();
  /// A point of the NewSurface, or none if the depth is a neighbour's.
  Index met = kNoIndex;
  float depth = kUnknown;
  Index body = kNoIndex;
};

/// The space between connected reference points and the new surface that they have met.
struct Body {
  bool exists = false;
  bool is_sure = false;
  bool is_object = false;
  /// Only the beams tell of it, so the surfaces do not show where it ends.
  bool is_open = false;
};

class Matcher {
 public:
  Matcher(Survey& survey, SurfacePairs& pairs, int count, float max_depth)
      : survey_(survey),
        reference_(survey.reference),
        graph_(reference_.neighbours(kDefaultNeighbours)),
        pairs_(pairs),
        count_(count),
        max_depth_(max_depth),
        known_errors_(survey, pairs),
        vacated_(survey, pairs),
        new_(survey, pairs, count),
        slot_(reference_.size(), kNoIndex),
        open_(indices_where(slot_.size(), [&](Index i) { return !std::isnan(vacated_.clearance[i]); })),
        meetings_(open_.size()) {
    parallel_for(open_.size(), [&](Index k) { slot_[open_[k]] = k; });
  }

  LargeChange run() {
    const std::vector<Eigen::Vector3d> before = stations_of(reference_, survey_.frame);
    const std::vector<Eigen::Vector3d> after = stations_of(survey_.current, survey_.frame);
    if (!new_.areas.empty()) {
      drop_backs();
      look_across();
      fill_shadows(0);
      const std::size_t closed = bodies_.size();
      // Among several stations of the current scan, nothing says which one looked at a reference point.
      if (after.size() == 1) look_along_beams(after, -1);
      if (!before.empty()) look_along_beams(before, 1);
      fill_shadows(closed);
    }
    return measure();
  }

 private:
  Meeting& meeting(Index i) { return meetings_[slot_[i]]; }
  [[nodiscard]] const Meeting& meeting(Index i) const { return meetings_[slot_[i]]; }
  [[nodiscard]] const Point& place(Index i) const { return reference_.points()[i]; }
  [[nodiscard]] const Area& area_of(Index i) const { return vacated_.areas[vacated_.areas.of_point[i]]; }
  [[nodiscard]] float deepest(const Area& area) const {
    return max_depth_ != kUnbounded ? max_depth_ : usual_range(area);
  }
  /// How much of a point's area its line of sight sees.
  [[nodiscard]] float facing(Index i) const {
    const float cosine = std::abs(reference_.normals[i].dot(meeting(i).direction));
    return std::isnan(cosine) ? 1 : cosine;
  }
  /// Whether a current point lies right at it, within three quarters of the spacing at `by`.
  [[nodiscard]] bool is_touched(Index i, Index by) const { return vacated_.clearance[i] < pairs_.reach(by) / 3; }
  /// The points of areas that lie in no body yet.
  [[nodiscard]] std::vector<Index> unexplained() const {
    return gather<Index>(open_, indices_where(open_.size(), [&](Index k) {
                           return meetings_[k].body == kNoIndex && vacated_.areas.of_point[open_[k]] != kNoIndex;
                         }));
  }

  /// A fit may have landed on the other side of a plate, which only the current scan saw.
  void drop_backs() {
    std::vector<Index> paired = unexplained();
    std::erase_if(paired, [&](Index i) { return !pairs_.is_covered(i); });
    std::vector<Point> feet(paired.size());
    parallel_for(feet.size(),
                 [&](std::size_t k) { feet[k] = pairs_.along(paired[k], pairs_.found[paired[k]].height); });
    const std::vector<Nearest> nearest = find_nearest(new_.epoch.tree(), feet);
    parallel_for(paired.size(), [&](std::size_t k) {
      const Index i = paired[k];
      const bool is_there = std::sqrt(nearest[k].squared_distance) < pairs_.reach(i);
      if (is_there && new_.is_back(nearest[k].index, reference_.normals[i])) pairs_.found[i] = {};
    });
  }

  /// `way` is 1 to look only in front of the point, -1 only behind it, and 0 both ways.
  void look(Index i, const Point& direction, float way, float range) {
    // At the rim of a step, the ground beside it is the nearer.
    const float radius = std::min(pairs_.reach(i), vacated_.clearance[i]);
    const Index met = new_.met_by({place(i), direction, way > 0 ? 0 : -range, way < 0 ? 0 : range, radius});
    if (met == kNoIndex) return;
    const Point on_surface = new_.epoch.points()[met] + new_.sheets[met].height * new_.epoch.normals[met];
    meeting(i) = {direction, met, (on_surface - place(i)).dot(direction)};
  }

  void look_across() {
    const SightLines lines(pairs_, new_);
    const auto aim = [&](Index i, const Point& direction) { meeting(i).direction = direction; };
    const Areas& areas = vacated_.areas;
    parallel_for(areas.size(), [&](std::size_t a) { lines.from(areas[a], deepest(areas[a]), aim); }, 1);
    const std::vector<Index> points = unexplained();
    parallel_for(
        points.size(),
        [&](std::size_t k) { look(points[k], Point(meeting(points[k]).direction), 0, deepest(area_of(points[k]))); },
        kLinesPerTask);
    form_bodies(points, false);
  }

  /// What a beam of the current scan passed through on its way to a surface behind is gone: `way` is -1. What now lies
  /// in front, where a beam of the reference passed, is new: `way` is 1.
  void look_along_beams(std::span<const Eigen::Vector3d> stations, float way) {
    std::vector<Index> points = unexplained();
    std::erase_if(points,
                  [&](Index i) { return pairs_.found[i].exists() || area_of(i).points.size() < kFewestInOutline; });
    const std::vector<Meeting> across = gather<Meeting>(meetings_, gather<Index>(slot_, points));
    const auto follow = [&](std::size_t k) {
      const Index i = points[k];
      const Point beam = stations[stations.size() > 1 ? reference_.station(i) : 0].cast<float>() - place(i);
      meeting(i) = {};
      if (beam.normalized().dot(reference_.normals[i]) > kGrazing)
        look(i, beam.normalized(), way, std::min(deepest(area_of(i)), way > 0 ? beam.norm() : kUnbounded));
      // Ground that lies farther behind a thing than that is wide is merely in its shadow.
      const Index met = meeting(i).met;
      if (way > 0 && met != kNoIndex && meeting(i).depth > std::sqrt(new_.areas[new_.areas.of_point[met]].extent.area))
        meeting(i) = {};
    };
    parallel_for(points.size(), follow, kLinesPerTask);
    form_bodies(points, true);
    for (std::size_t k = 0; k < points.size(); ++k) {
      if (meeting(points[k]).body == kNoIndex) meeting(points[k]) = across[k];
    }
  }

  /// Whether two points of one area have met the same layer.
  [[nodiscard]] bool are_level(Index i, Index j) const {
    return vacated_.areas.of_point[i] == vacated_.areas.of_point[j] && meeting(i).depth * meeting(j).depth > 0 &&
           std::abs(meeting(i).depth - meeting(j).depth) < 2 * pairs_.reach(i);
  }

  void form_bodies(std::vector<Index> points, bool along_beams) {
    std::erase_if(points, [&](Index i) { return meeting(i).met == kNoIndex; });
    const std::vector<Group> groups =
        connected_groups(reference_, points, [&](Index i, Index j) { return are_level(i, j); });
    const std::size_t first = bodies_.size();
    bodies_.resize(first + groups.size());
    parallel_for(
        groups.size(),
        [&](std::size_t g) {
          bodies_[first + g] = judge(groups[g], along_beams);
          if (!bodies_[first + g].exists) return;
          for (const Index i : groups[g]) meeting(i).body = static_cast<Index>(first + g);
        },
        1);
  }

  /// Whether the two layers are one surface before and after, and not two of which each scan happened to see one.
  [[nodiscard]] Body judge(const Group& points, bool along_beams) const {
    if (points.size() < kFewestPoints) return {};
    std::vector<Index> met;
    Extent outline;
    double volume = 0;
    double variance = 0;
    double outsiders = 0;
    double at_outline = 0;
    for (const Index i : points) {
      const Meeting& at = meeting(i);
      const double area = pairs_.own[i].area_per_point * facing(i);
      met.push_back(at.met);
      outline.add(place(i), at.direction, area);
      volume += area * at.depth;
      variance +=
          area * (pairs_.own[i].noise_variance + new_.sheets[at.met].noise_variance + known_errors_.variance(i));
      graph_.for_each(i, [&](Index j) {
        if (are_level(i, j)) return;
        outsiders += area;
        at_outline += area * std::abs(at.depth);
      });
    }
    std::ranges::sort(met);
    met.erase(std::ranges::unique(met).begin(), met.end());
    std::map<Index, double> covered_of;
    for (const Index j : met) covered_of[new_.areas.of_point[j]] += new_.sheets[j].area_per_point;
    const Area& before = area_of(points.front());
    const Area& after =
        new_.areas[std::ranges::max_element(covered_of, {}, &std::pair<const Index, double>::second)->first];

    const double depth = std::abs(volume) / outline.area;
    const double width = outline.width();
    const auto [cover, one_sided_cover] =
        std::minmax({std::min(1.0, outline.area / before.seen_along(outline.normal())),
                     std::min(1.0, outline.area / after.seen_along(outline.normal()))});
    const bool is_loose = std::min(before.flush_outline, after.flush_outline) < kLoose * 4 * std::sqrt(outline.area);
    // Where the two layers come together all round, it does not matter how far apart they are in between. An object
    // covers only a part of its own shadow.
    const bool is_closed = met.size() >= kFewestPoints && std::min(depth, at_outline / outsiders) <
                                                              (kShallow + (is_loose ? one_sided_cover : cover)) * width;
    const bool is_shaft = met.size() >= kFewestInOutline && cover > kMutualCover && is_loose;
    const double spacing = std::sqrt(outline.area / static_cast<double>(points.size())) * pairs_.sparseness;
    const bool is_seen_through = met.size() >= kFewestInOutline && width > kNarrowest * spacing;
    const double error = std::hypot(std::sqrt(variance / outline.area), survey_.alignment().errors.correlated);
    // On scan lines, it takes many points to make a surface.
    const bool is_sure = depth > kSureDeviations * error &&
                         outline.area > std::numbers::pi * std::pow(pairs_.reach(points[points.size() / 2]), 2);
    // An object stands off the ground that the other scan shows behind it.
    const auto [front, rear] = volume > 0 ? std::pair(&after, &before) : std::pair(&before, &after);
    const bool stands_off = depth > kShallow / 2 * width && front->flush_outline < rear->flush_outline / 4;
    return {.exists = along_beams ? is_seen_through : is_closed || is_shaft,
            .is_sure = is_sure,
            .is_object = is_sure && stands_off,
            .is_open = along_beams};
  }

  /// A scar's floor lies partly in the shadow of its rim, and no fit holds on an edge. The vacated points beside a body
  /// take the depth of the nearest in it: beside a hollow as far as it is deep, and otherwise for one reach.
  void fill_shadows(std::size_t first_body) {
    std::vector<std::pair<Index, Index>> reached;
    for (const Index i : open_) {
      if (meeting(i).body != kNoIndex && meeting(i).body >= first_body) reached.emplace_back(i, i);
    }
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const auto [from, source] = reached[next];
      const Meeting& known = meeting(source);
      const float range = std::max(pairs_.reach(source), bodies_[known.body].is_open ? 0 : -known.depth);
      graph_.for_each(from, [&](Index i) {
        if (slot_[i] == kNoIndex || meeting(i).body != kNoIndex || (place(i) - place(source)).norm() > range) return;
        // Beside a smooth heap or bowl, a fit is right. At a step, it may have come from the other side of it.
        const bool is_at_step = std::abs(known.depth - pairs_.found[i].height) > pairs_.reach(i);
        if (pairs_.is_covered(i) && !is_at_step && !pairs_.is_far(i, pairs_.found[i])) return;
        // By a wall of the scar, it meets the new surface by itself.
        meeting(i) = {};
        look(i, known.direction, std::copysign(1.0F, known.depth), std::abs(known.depth) + 2 * pairs_.reach(i));
        const bool is_bare = !pairs_.is_covered(i) && !is_touched(i, source);
        const bool is_overrun = pairs_.is_covered(i) && is_at_step && !pairs_.is_far(i, pairs_.found[i]);
        if (meeting(i).met == kNoIndex) {
          if (!is_bare) return;
          const float level = known.depth + (place(source) - place(i)).dot(known.direction);
          meeting(i) = {known.direction, kNoIndex, level / known.depth > 0 ? level : known.depth};
        }
        meeting(i).body = known.body;
        if (is_overrun) pairs_.found[i] = {};
        if (is_bare || (from == source && !is_overrun)) reached.emplace_back(i, source);
      });
    }
  }

  /// The current surface along each point's own normal, where that is about what its line of sight has met.
  [[nodiscard]] std::vector<Sheet> along_normals(std::span<const Index> points) const {
    std::vector<float> heights(points.size());
    const auto agrees = [&](std::size_t k, float height) {
      const float depth = meeting(points[k]).depth;
      return height * depth > 0 && std::abs(height - depth) < pairs_.reach(points[k]) + std::abs(depth) / 4;
    };
    const std::vector<Index> tried = indices_where(points.size(), [&](Index k) {
      const Index i = points[k];
      const Index met = meeting(i).met;
      if (met == kNoIndex || !pairs_.own[i].exists()) return false;
      const Point& normal = new_.epoch.normals[met];
      heights[k] = (new_.epoch.points()[met] - place(i)).dot(normal) / reference_.normals[i].dot(normal);
      return agrees(k, heights[k]);
    });
    const std::vector<Sheet> fits =
        pairs_.fit_around(survey_.current, gather(points, tried), gather<float>(heights, tried), count_);
    std::vector<Sheet> sheets(points.size());
    parallel_for(tried.size(), [&](std::size_t n) {
      if (agrees(tried[n], fits[n].height)) sheets[tried[n]] = fits[n];
    });
    return sheets;
  }

  /// Gives each value its part of the enclosed space.
  void add_volumes(std::span<LargeChange::Value> values) const {
    // One grid serves the points of one body, direction and density, in pieces that keep it small. The beams of one
    // body differ too little to matter.
    constexpr Index kPiece = 1 << 16;
    std::map<std::tuple<Index, float, float, long, Index>, std::vector<Index>> by_view;
    for (Index k = 0; k < values.size(); ++k) {
      const Index i = values[k].point;
      const Point way = bodies_[meeting(i).body].is_open ? Point::Zero() : meeting(i).direction;
      const long density = std::lround(std::log2(pairs_.radius[i] / (2 * reference_.scale().spacing)) / 2);
      by_view[{meeting(i).body, way.x(), way.y(), density, k / kPiece}].push_back(k);
    }
    std::vector<std::vector<Index>> views;
    views.reserve(by_view.size());
    for (auto& [key, members] : by_view) views.push_back(std::move(members));
    parallel_for(
        views.size(),
        [&](std::size_t v) {
          std::vector<Index> points;
          for (const Index k : views[v]) points.push_back(values[k].point);
          const auto spacing = static_cast<float>(median(gather<float>(pairs_.radius, points)) / 2);
          const Point& direction = meeting(points[points.size() / 2]).direction;
          const std::vector<Footprint> prints =
              footprints(reference_, points, direction, spacing, kWidestShadow * spacing);
          for (std::size_t n = 0; n < points.size(); ++n) {
            const Meeting& at = meeting(points[n]);
            const bool is_guess = at.met == kNoIndex || bodies_[at.body].is_open;
            values[views[v][n]].volume = prints[n].area * at.depth;
            values[views[v][n]].doubt = (is_guess ? prints[n].area : prints[n].in_gap) * std::abs(at.depth) / 2;
          }
        },
        1);
  }

  /// A part of a site answers for a current point if it does for the nearest reference point.
  [[nodiscard]] Untold untold() const {
    const Roles roles(reference_);
    Untold untold;
    const auto add = [&](Untold::Surface& to, const Epoch& epoch, std::span<const Sheet> sheets, const Group& points) {
      std::vector<Nearest> nearest;
      if (roles.has_halo()) nearest = find_nearest(reference_.tree(), gather(epoch.points(), points));
      Extent extent;
      for (std::size_t k = 0; k < points.size(); ++k) {
        if (nearest.empty() || roles[nearest[k].index] != kHalo)
          extent.add(epoch.points()[points[k]], Point::Zero(), sheets[points[k]].area_per_point);
      }
      // The centre of a ring is not on it.
      const Index middle =
          std::ranges::min(points, {}, [&](Index i) { return (epoch.points()[i] - extent.centre()).norm(); });
      to += {extent.area, extent.area, survey_.frame.to_file(epoch.points()[middle].cast<double>())};
    };
    for (const Area& area : vacated_.areas) {
      Group left = area.points;
      std::erase_if(left, [&](Index i) { return meeting(i).body != kNoIndex || pairs_.found[i].exists(); });
      if (left.size() >= kFewestToTell) add(untold.only[0], reference_, pairs_.own, left);
    }
    std::vector<double> explained(new_.areas.size());
    for (const Index i : open_) {
      if (meeting(i).met != kNoIndex && (meeting(i).body != kNoIndex || pairs_.found[i].exists()))
        explained[new_.areas.of_point[meeting(i).met]] += pairs_.own[i].area_per_point;
    }
    for (std::size_t a = 0; const Area& area : new_.areas) {
      if (kMostUnequal * explained[a++] < area.extent.area && area.points.size() >= kFewestToTell)
        add(untold.only[1], new_.epoch, new_.sheets, area.points);
    }
    return untold;
  }

  LargeChange measure() {
    const std::vector<Index> points =
        gather<Index>(open_, indices_where(open_.size(), [&](Index k) { return meetings_[k].body != kNoIndex; }));
    const std::vector<Sheet> sheets = along_normals(points);
    LargeChange change;
    for (std::size_t k = 0; k < points.size(); ++k) {
      const Index i = points[k];
      const Meeting& at = meeting(i);
      const Body& body = bodies_[at.body];
      const float reach = pairs_.reach(i);
      Sheet& found = pairs_.found[i];
      if (!pairs_.is_covered(i)) found = sheets[k];
      const bool is_near = !body.is_sure || (!body.is_object && std::abs(found.height) < kNearReaches * reach);
      LargeChange::Value value{.point = i, .is_object = body.is_object};
      if (!is_near) {
        // A face that the line of sight grazes encloses nothing, but it has gone all the same.
        const float unfitted =
            std::copysign(std::max(std::abs(at.depth) * facing(i), std::min(std::abs(at.depth), reach)), at.depth);
        value.displacement = found.exists() ? found.height - pairs_.own[i].height : unfitted;
        value.noise = found.exists() ? std::sqrt(pairs_.own[i].variance() + found.variance())
                                     : std::min(reach, std::abs(unfitted)) / 4;
        if (at.met == kNoIndex) value.noise = std::abs(at.depth * facing(i)) / 4;
        found = {};
      }
      change.values.push_back(value);
    }
    add_volumes(change.values);
    change.untold = untold();
    for (const Index i : open_) {
      // A fit that spans a gap says that nothing changed. With new surface before or behind the gap, it cannot know.
      const bool is_in_doubt = meeting(i).met != kNoIndex && meeting(i).body == kNoIndex && pairs_.found[i].exists() &&
                               !pairs_.is_covered(i);
      if (is_in_doubt) pairs_.found[i] = {};
      if (is_in_doubt || (!pairs_.found[i].exists() && is_touched(i, i))) change.seen.push_back(i);
    }
    return change;
  }

  Survey& survey_;
  Epoch& reference_;
  const NeighbourGraph& graph_;
  SurfacePairs& pairs_;
  int count_;
  float max_depth_;
  KnownErrors known_errors_;
  VacatedSurface vacated_;
  NewSurface new_;
  /// Per reference point, its place among the open ones, which are those off the common ground.
  std::vector<Index> slot_;
  std::vector<Index> open_;
  std::vector<Meeting> meetings_;
  std::vector<Body> bodies_;
};

}  // namespace

void LargeChange::enter(Survey& survey) const {
  Epoch& reference = survey.reference;
  Columns& columns = reference.columns;
  survey.products.edit<Untold>() = untold;
  const std::span<std::uint8_t> status = columns.edit(keys::kStatus);
  for (const Index i : seen) status[i] = kSparse;
  if (values.empty()) return;
  const std::span<float> displacement = columns.edit(keys::kDisplacement);
  const std::span<float> lod95 = columns.edit(keys::kLod95);
  const std::span<float> systematic = columns.edit(keys::kSystematic);
  const std::span<float> volume = columns.add(keys::kEnclosedVolume, reference.size(), kUnknown);
  const std::span<float> doubt = columns.add(keys::kVolumeDoubt, reference.size());
  const std::span<std::uint8_t> object = columns.add(keys::kObject, reference.size());
  const NeighbourGraph& graph = reference.neighbours(kDefaultNeighbours);
  for (const Value& value : values) {
    const Index i = value.point;
    volume[i] = value.volume;
    doubt[i] = value.doubt;
    // Around its foot, an object blurs the fits of near ground, which would make a region of its own.
    if (value.is_object) graph.for_each(i, [&](Index j) { object[j] = 1; });
    if (std::isnan(value.displacement)) continue;
    displacement[i] = value.displacement;
    systematic[i] = std::fmax(systematic[i], static_cast<float>(survey.alignment().errors.correlated));
    lod95[i] = static_cast<float>(kSigmasAt95) * std::hypot(value.noise, systematic[i], reference.resolution());
    status[i] = std::abs(value.displacement) >= survey.tolerance ? kChanged : kUnchanged;
  }
}

LargeChange find_large_change(Survey& survey, SurfacePairs& pairs, int count, float max_depth) {
  return Matcher(survey, pairs, count, max_depth).run();
}

}  // namespace stillpoint
