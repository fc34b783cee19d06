#include "stillpoint/deliverables/rockfall.hpp"

#include <fmt/format.h>

#include "centre_line.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/deliverables/along.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/places.hpp"
#include "tables.hpp"

namespace stillpoint {
namespace {

constexpr std::size_t kSample = 4000;
/// A cliff is at least this share of its scan. The ground before it is nearer to the scanner, and so has many points.
constexpr double kLeastFace = 0.25;
/// The length of its mean normal is 0.64 even if it bends through half a circle. In a street or a wood, it is next to
/// 0.
constexpr double kOneWay = 0.5;
/// The cosine of 3 degrees. A built face turns by less between a facet and the twentieth of the site around that.
constexpr float kSmooth = 0.9986F;
constexpr int kPerFacet = 12;
/// One fit in twenty may have met the wrong surface.
constexpr double kDeepest = 0.95;
/// A region takes in faint change around it. What has under this share of its depth is no part of the block.
constexpr double kFringe = 0.05;
constexpr std::size_t kMostOutlinePoints = 3000;

/// NaN where the nearest points span no plane.
std::vector<Point> normals_at(const KdTree& tree, std::span<const Point> places, int count) {
  std::vector<Point> normals(places.size());
  for_each_shape(tree, places, Neighbourhood::nearest(count), [&](Index i, const Shape& shape) {
    normals[i] = shape.spans_plane() ? shape.normal : Point::Constant(kUnknown);
  });
  return normals;
}

/// The steep part of the site, by a sample so thin that a boulder's side does not count.
class Face {
 public:
  Face(const Epoch& reference, double steep_degrees) {
    const std::vector<Index> chosen = even_sample(reference.size(), kSample);
    const KdTree tree(gather(reference.points(), chosen));
    const std::vector<Point> facets = normals_at(tree, tree.points(), kPerFacet);
    const std::vector<Index> steep = indices_where(
        tree.size(), [&](Index i) { return std::abs(facets[i].z()) <= std::cos(steep_degrees * kRadiansPerDegree); });
    points_ = gather(tree.points(), steep);
    Point facing = Point::Zero();
    for (const Index i : steep) {
      if (const Point& own = reference.normals[chosen[tree.input_index()[i]]]; !own.hasNaN())
        facing += own / steep.size();
    }
    const std::vector<Index> few = gather<Index>(steep, even_sample(static_cast<Index>(steep.size()), kSample / 10));
    const std::vector<Point> broad = normals_at(tree, gather(tree.points(), few), kSample / 20);
    const double evenness =
        median(sample_of(few.size(), [&](std::size_t k) { return std::abs(facets[few[k]].dot(broad[k])); }));
    is_cliff_ =
        static_cast<double>(steep.size()) >= kLeastFace * tree.size() && facing.norm() >= kOneWay && evenness < kSmooth;
    const auto bulk = bulk_of<3>(points_.size(), [&](std::size_t i) { return points_[i]; });
    height_ = bulk.sizes().z();
    if (facing.norm() < kOneWay) return;
    middle_ = bulk.center().cast<double>();
    outwards_ = bulk.sizes().norm() * Eigen::Vector3d(facing.x(), facing.y(), 0).normalized();
  }

  [[nodiscard]] bool is_cliff() const { return is_cliff_; }

  /// The option for a scanner on the side that the normals point to (1) or on the other (-1), as far off as the face is
  /// large.
  [[nodiscard]] std::string scanner_on(int side, const Frame& frame) const {
    if (!outwards_) return "--scanner X,Y,Z";
    const Eigen::Vector3d away = side * *outwards_;
    std::string place = readable_place(frame, frame.to_file(middle_ + away));
    std::erase(place, ' ');
    return fmt::format("--scanner {} if the face looks {}", place, direction_in_words(away));
  }
  [[nodiscard]] bool faces_one_way() const { return outwards_.has_value(); }

  /// Above the lowest steep ground that is no farther away in plan than the face is high, since a foot may slope.
  [[nodiscard]] double height_of(const Point& place) const {
    const auto near = [&](std::size_t i) {
      return (points_[i] - place).head<2>().norm() < height_ ? points_[i].z() : kUnknown;
    };
    constexpr double kStrays = 0.005;
    return place.z() - quantile(sample_of(points_.size(), near), kStrays);
  }

 private:
  std::vector<Point> points_;
  double height_ = 0;
  Eigen::Vector3d middle_ = Eigen::Vector3d::Zero();
  std::optional<Eigen::Vector3d> outwards_;
  bool is_cliff_ = false;
};

struct Event {
  /// In the region table.
  Index row = 0;
  bool is_loss = false;
  double volume = 0;
  double length = 0;
  double width = 0;
  double thickness = 0;
  /// In degrees.
  double slope = 0;
  double height_on_face = 0;
  bool is_on_face = false;
};

/// The sides of the smallest rectangle around the points, seen along the normal. Principal axes would lie anyhow in a
/// square.
Eigen::Vector2d sides_of_outline(std::span<const Point> points, const Point& normal) {
  const Point first = normal.unitOrthogonal();
  const Point second = normal.cross(first);
  Eigen::Vector2f least = Eigen::Vector2f::Constant(kUnbounded);
  for (int degrees = 0; degrees < 90; ++degrees) {
    const auto angle = static_cast<float>(degrees * kRadiansPerDegree);
    const Point along = std::cos(angle) * first + std::sin(angle) * second;
    const Point across = normal.cross(along);
    Eigen::AlignedBox2f box;
    for (const Point& point : points) box.extend(Eigen::Vector2f(along.dot(point), across.dot(point)));
    if (box.volume() < least.prod()) least = box.sizes();
  }
  return {least.maxCoeff(), least.minCoeff()};
}

/// Nothing if the region is neither a loss nor a deposit.
std::optional<Event> event_of(const Survey& survey, Index row, std::span<const Index> members, double steep) {
  const Epoch& reference = survey.reference;
  const Columns& table = region_table(survey);
  const auto value = [&](const char* name) { return table.contains(name) ? table.find(name)->number(row) : NAN; };
  std::vector<Index> chosen = gather(members, even_sample(static_cast<Index>(members.size()), kMostOutlinePoints));
  Point normal = Point::Zero();
  for (const Index i : chosen) normal += reference.normals[i].hasNaN() ? Point::Zero() : reference.normals[i];
  normal = normal.isZero(0) ? Point::UnitZ() : normal.normalized();

  Event event{.row = row, .is_loss = value("volume") < 0, .volume = std::abs(value("volume"))};
  event.slope = std::acos(std::clamp(normal.z(), -1.0F, 1.0F)) / kRadiansPerDegree;
  event.is_on_face = event.slope >= steep;
  const RegionKind kind{table.get(kKindColumn)[row]};
  if (kind == RegionKind::kMoved) {
    // A face cannot move into the rock, so a shallow hollow is a flake that fell. A bulge there has yet to fall.
    const bool is_layer = event.is_loss == event.is_on_face && event.volume > value("volume_uncertainty");
    if (!is_layer || value(kSlidColumn.name) == 1) return std::nullopt;
  }

  const Measurements measurements(reference.normals, reference.columns);
  const auto depth = [&](Index i) {
    return std::abs(measurements.along_normal(i).displacement * reference.normals[i].dot(normal));
  };
  const double deepest = quantile(sample_of(chosen.size(), [&](std::size_t k) { return depth(chosen[k]); }), kDeepest);
  // The outermost points lie a little inside the rim.
  const double margin = std::sqrt(value("area") / static_cast<double>(chosen.size())) / 2;
  std::erase_if(chosen, [&](Index i) { return depth(i) < kFringe * deepest; });
  const Eigen::Vector2d sides = sides_of_outline(gather(reference.points(), chosen), normal);
  event.length = sides.x() + margin;
  event.width = sides.y() + margin;
  // No block is thinner than the box that holds its volume.
  event.thickness = std::fmax(deepest, event.volume / (event.length * event.width));
  return event;
}

/// Losses first, and the largest of each first.
std::vector<Event> find_events(const Survey& survey, const Face& face, double steep) {
  const Columns& table = region_table(survey);
  const std::span<const Index> region = survey.reference.columns.get(keys::kRegion);
  std::vector<std::vector<Index>> members(table.rows());
  for (const Index i : indices_where(region.size(), [&](Index j) { return region[j] != 0; }))
    members.at(region[i] - 1).push_back(i);
  std::vector<std::optional<Event>> of_region(table.rows());
  const auto measure = [&](Index row) {
    if (!members[row].empty()) of_region[row] = event_of(survey, row, members[row], steep);
    if (!of_region[row]) return;
    const Eigen::Vector3d centre(table.find("x")->number(row), table.find("y")->number(row),
                                 table.find("z")->number(row));
    of_region[row]->height_on_face = face.height_of(survey.frame.to_local(centre).cast<float>());
  };
  parallel_for(table.rows(), measure, 1);
  std::vector<Event> events;
  for (const std::optional<Event>& event : of_region) {
    if (event) events.push_back(*event);
  }
  std::ranges::stable_sort(events, {}, [](const Event& event) { return std::pair(!event.is_loss, -event.volume); });
  return events;
}

/// Material does not pile up on a face. If most events and most volume there are gains, they are scars seen from
/// behind.
bool seems_reversed(const std::vector<Event>& events) {
  int surplus = 0;
  double gain = 0;
  for (const Event& event : events) {
    if (!event.is_on_face) continue;
    surplus += event.is_loss ? -1 : 1;
    gain += event.is_loss ? -event.volume : event.volume;
  }
  return surplus > 0 && gain > 0;
}

Columns tabulate(const std::vector<Event>& events, const Columns& regions) {
  std::vector<Index> rows(events.size());
  std::ranges::transform(events, rows.begin(), &Event::row);
  Columns table;
  const auto take = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) table.set(regions.find(name)->gather(rows));
  };
  take({keys::kRegion.name});
  add_text(table, "event", events, [](const Event& event) { return event.is_loss ? "loss" : "deposit"; });
  take({"x", "y", "z"});
  add_column(table, "volume", events, &Event::volume);
  take({"volume_uncertainty", "area"});
  add_column(table, "length", events, &Event::length);
  add_column(table, "width", events, &Event::width);
  add_column(table, "thickness", events, &Event::thickness);
  add_column(table, "height_on_face", events, &Event::height_on_face);
  add_column(table, "slope", events, &Event::slope);
  add_column<std::uint8_t>(table, "on_face", events, &Event::is_on_face);
  take({kKindColumn.name});
  return table;
}

void tell_of(const std::vector<Event>& events, const std::string& file, double metres, Findings& findings) {
  std::array<double, 2> volumes{};
  std::vector<double> falls;
  for (const Event& event : events) {
    volumes[event.is_loss ? 0 : 1] += event.volume;
    if (event.is_loss && event.is_on_face) falls.push_back(event.volume);
  }
  const std::size_t losses = std::ranges::count(events, true, &Event::is_loss);
  const auto cubic = [&](double volume) { return readable_number(volume * std::pow(metres, 3)); };
  findings.record("inventory_file", file);
  findings.record("lost", volumes[0]);
  findings.record("deposited", volumes[1]);
  std::string note =
      fmt::format("Rockfall, in {}: {} m³ lost from {}, and {} m³ gained in {}.", file, cubic(volumes[0]),
                  counted(losses, "scar"), cubic(volumes[1]), counted(events.size() - losses, "deposit"));
  if (const std::optional<PowerLaw> law = PowerLaw::fit(std::move(falls))) {
    findings.record("exponent", law->exponent);
    findings.record("exponent_uncertainty", law->exponent_uncertainty);
    findings.record("complete_from", law->complete_from);
    findings.record("events_fitted", static_cast<double>(law->count));
    note += fmt::format(" Falls of {} m³ or more follow a power law with the exponent {:.2f} ± {:.2f}.",
                        cubic(law->complete_from), law->exponent, law->exponent_uncertainty);
  }
  findings.notes.push_back(std::move(note));
}

}  // namespace

Contract RockfallStage::contract() const {
  return {{"normals", keys::kDisplacement, keys::kLod95, keys::kStatus, keys::kRegion}, {}, Reads{}};
}

void RockfallStage::run(Survey& survey, Findings& findings) {
  const Columns& regions = region_table(survey);
  const bool is_asked = options.when == RockfallOptions::When::kAlways;
  if (options.when == RockfallOptions::When::kNever || !regions.contains(kKindColumn)) return;
  const auto count = [&](RegionKind kind) {
    return std::ranges::count(regions.get(kKindColumn), static_cast<std::uint8_t>(kind));
  };
  // A gain may be a scar that is seen from the wrong side.
  const bool has_events = std::cmp_less(count(RegionKind::kMoved), regions.rows());
  if (!is_asked && (!has_events || CentreLine::recorded(survey.alignment(), survey.frame))) return;
  const Face face(survey.reference, options.steep);
  if (!is_asked && !face.is_cliff()) return;
  if (count(RegionKind::kNotTold) > 0) {
    findings.notes.push_back(fmt::format(
        "A rockfall inventory needs the face's open side, to tell scars from heaps. Give {}{}.",
        face.scanner_on(1, survey.frame), face.faces_one_way() ? ", or " + face.scanner_on(-1, survey.frame) : ""));
    return;
  }
  const std::vector<Event> events = find_events(survey, face, options.steep);
  const bool is_reversed = seems_reversed(events);
  if (is_reversed) {
    const std::string doubt = fmt::format(
        "The face has mostly gained material, which does not pile up on a cliff. Its open side is probably reversed, "
        "and the deposits are scars. Give {}.",
        face.scanner_on(-1, survey.frame));
    findings.record("doubt", doubt);
    findings.notes.push_back(doubt);
  }
  if (!is_asked && !is_reversed &&
      std::ranges::none_of(events, [](const Event& event) { return event.is_loss && event.is_on_face; }))
    return;
  tell_of(events, options.file, survey.frame.metres_per_unit, findings);
  hand_over(tabulate(events, regions), options.file, survey);
}

}  // namespace stillpoint
