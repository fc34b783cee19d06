#include "stillpoint/core/statistics.hpp"
#include "stillpoint/deliverables/check_points.hpp"
#include "stillpoint/stage/constants.hpp"
#include "surface_mean.hpp"

namespace stillpoint {
namespace {

using method::kSameFace;

/// Ten independent values, which leave a third of the noise. Each smaller try takes a quarter of the one before.
constexpr std::size_t kMostPoints = 400;
constexpr std::size_t kFewestPoints = 25;

class Reader {
 public:
  Reader(const Epoch& reference, const Columns& map, const ReadingOptions& options)
      : reference_(reference),
        options_(options),
        measurements_(reference.normals, map),
        vectors_(map),
        status_(map.get(keys::kStatus)),
        region_(map.get_or_empty(keys::kRegion)) {}

  [[nodiscard]] PointReading read(const Point& place, const Nearest& nearest) const {
    PointReading reading{.distance = std::sqrt(nearest.squared_distance)};
    if (!(reading.distance <= options_.max_distance.in(reference_.scale()))) return reading;
    const Point& foot = reference_.points()[nearest.index];
    const std::vector<Index> close = by_distance(foot, Neighbourhood::nearest(kFewestPoints));
    const auto count = [&](const auto& test) { return static_cast<std::size_t>(std::ranges::count_if(close, test)); };
    const std::size_t measured = count([&](Index i) { return is_measured(status_[i]); });
    if (3 * measured < close.size()) {
      reading.status = status_[*std::ranges::find_if(close, [&](Index i) { return !is_measured(status_[i]); })];
      return reading;
    }
    const auto is_changed = [&](Index i) { return status_[i] == kChanged; };
    if (2 * count(is_changed) > measured) {
      reading.status = kChanged;
      reading.region = region_.empty() ? 0 : region_[*std::ranges::find_if(close, is_changed)];
    }
    read_motion(close, reading);
    std::vector<Index> valued = close;
    std::erase_if(valued, [&](Index i) { return std::isnan(value(i).displacement) || reference_.normals[i].hasNaN(); });
    if (4 * valued.size() < close.size()) return reading;
    read_displacement(place, valued, reading);
    return reading;
  }

 private:
  [[nodiscard]] Measurement value(Index i) const {
    if (!is_measured(status_[i])) return {};
    return options_.along ? measurements_.along(*options_.along, i) : measurements_.stated(i);
  }

  [[nodiscard]] std::vector<Index> by_distance(const Point& from, const Neighbourhood& neighbourhood) const {
    std::vector<Index> found;
    BatchSearch(reference_.tree()).for_each_near(from, neighbourhood, [&](Index i) { found.push_back(i); });
    std::ranges::stable_sort(found, {}, [&](Index i) { return (reference_.points()[i] - from).squaredNorm(); });
    return found;
  }

  void read_motion(std::vector<Index> close, PointReading& reading) const {
    const std::size_t all = close.size();
    std::erase_if(close, [&](Index i) { return !vectors_.is_known(i); });
    if (3 * close.size() < all) return;
    const auto middle = [&](const auto& part) {
      return static_cast<float>(median(sample_of(close.size(), [&](std::size_t k) { return part(close[k]); })));
    };
    for (int axis = 0; axis < 3; ++axis) reading.motion[axis] = middle([&](Index i) { return vectors_[i][axis]; });
    reading.motion_lod95 = middle([&](Index i) { return vectors_.lod95(i); });
  }

  /// `close` are the nearest points that have a value. The first of them chooses the face.
  void read_displacement(const Point& place, std::span<const Index> close, PointReading& reading) const {
    const Point& foot = reference_.points()[close.front()];
    Point normal = Point::Zero();
    for (const Index i : close) {
      if (reference_.normals[i].dot(reference_.normals[close.front()]) > kSameFace) normal += reference_.normals[i];
    }
    normal.normalize();
    const Point right = normal.unitOrthogonal();
    const Point up = normal.cross(right);
    // The plane is read under the place, but never carried beyond the surface.
    const float cell = (reference_.points()[close.back()] - foot).norm() / 2;
    Eigen::Vector2d aside((place - foot).dot(right), (place - foot).dot(up));
    if (aside.norm() > cell) aside.setZero();

    std::vector<SurfaceMean::Sample> samples;
    for (const Index i :
         by_distance(foot, options_.radius ? Neighbourhood::within(options_.radius->in(reference_.scale()))
                                           : Neighbourhood::nearest(kMostPoints))) {
      const Point offset = reference_.points()[i] - foot;
      const bool is_on_face = reference_.normals[i].dot(normal) > kSameFace &&
                              std::abs(offset.dot(normal)) <= cell + (1 - kSameFace) * offset.norm();
      if (const Measurement measured = value(i);
          i == close.front() || (is_on_face && !std::isnan(measured.displacement)))
        samples.push_back({i, Eigen::Vector2d(offset.dot(right), offset.dot(up)) - aside, measured});
    }
    SurfaceMean mean(samples);
    while (!options_.radius && !mean.is_even && samples.size() > kFewestPoints) {
      samples.resize(std::max(samples.size() / 4, kFewestPoints));
      mean = SurfaceMean(samples);
    }
    reading.displacement = mean.displacement;
    reading.lod95 = mean.lod95;
    reading.systematic = mean.systematic;
    reading.radius = (reference_.points()[samples.back().point] - foot).norm();
    if (reading.status != kChanged) reading.status = mean.is_clear_change(options_.tolerance) ? kChanged : kUnchanged;
    reading.points = static_cast<Index>(samples.size());
  }

  const Epoch& reference_;
  const ReadingOptions& options_;
  Measurements measurements_;
  Vectors vectors_;
  std::span<const std::uint8_t> status_;
  std::span<const Index> region_;
};

}  // namespace

std::vector<PointReading> read_at(const Epoch& reference, const Columns& map, std::span<const Eigen::Vector3d> places,
                                  const ReadingOptions& options) {
  constexpr double kFarthest = 1e15;  // Its square is still a float.
  std::vector<Point> queries;
  for (const Eigen::Vector3d& place : places)
    queries.emplace_back(place.cwiseMin(kFarthest).cwiseMax(-kFarthest).cast<float>());
  const std::vector<Nearest> nearest = find_nearest(reference.tree(), queries);
  const Reader reader(reference, map, options);
  std::vector<PointReading> readings(places.size());
  parallel_for(places.size(), [&](std::size_t k) { readings[k] = reader.read(queries[k], nearest[k]); }, 16);
  return readings;
}

}  // namespace stillpoint
