// The samples of check points. Like those of zones, they are worked out when first asked for, and then kept.

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/deliverables/along.hpp"
#include "stillpoint/deliverables/check_points.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "watch.hpp"

namespace stillpoint::series {
namespace {

class PointSamples {
 public:
  /// The rules' table comes before the pipeline's. Throws InputError.
  PointSamples(Site& site, const AlarmFile& file, const Frame& frame) : site_(site) {
    CheckPointOptions options;
    for (const Step& step : site.pipeline_to_run().steps) {
      if (const auto* stage = dynamic_cast<const CheckPointStage*>(step.stage.get())) options = stage->options;
    }
    if (!file.points.empty()) options.table = file.points;
    if (options.table.empty()) return;
    points = read_check_points(options.table, frame);
    reading_ = options.reading;
    if (options.along == "auto") options.along = site.direction().value_or("auto");
    if (options.along != "auto") reading_.along = direction_in(frame, options.along);
    for (const CheckPoint& point : points)
      definitions_.push_back(fmt::format("point {} {};{}", options.along, fmt::join(point.place, " "), point.name));
  }

  [[nodiscard]] bool has_direction() const { return reading_.along.has_value(); }

  /// One for each point. Those that had to be worked out are added to `computed`.
  std::vector<ZoneRecord> of(const EpochRecord& epoch, std::vector<ZoneRecord>& computed) {
    std::vector<ZoneRecord> records;
    for (const std::string& definition : definitions_) {
      if (const auto known = site_.store.first<ZoneRecord>("WHERE definition = ? AND time = ?", definition, epoch.time))
        records.push_back(*known);
    }
    if (records.size() == points.size()) return records;
    records.clear();
    const EpochRecord before = site_.predecessor(epoch.time);
    const std::vector<PointReading> now = read(epoch);
    const std::vector<PointReading> earlier = read(before);
    for (std::size_t k = 0; k < points.size(); ++k)
      computed.push_back(records.emplace_back(sample(points[k], now[k], earlier[k], epoch, before), definitions_[k]));
    return records;
  }

  std::vector<CheckPoint> points;

 private:
  std::vector<PointReading> read(const EpochRecord& epoch) {
    if (epoch.is_reference())
      return {points.size(), {.displacement = 0, .lod95 = 0, .motion = Point::Zero(), .motion_lod95 = 0}};
    Survey& survey = site_.survey();
    ensure_normals(survey.reference);
    Columns map = *site_.cumulative(epoch);
    map.add(keys::kSystematic, map.rows(), static_cast<float>(epoch.common_error));
    std::vector<Eigen::Vector3d> places(points.size());
    std::ranges::transform(points, places.begin(),
                           [&](const CheckPoint& one) { return survey.frame.to_local(one.place); });
    return read_at(survey.reference, map, places, reading_);
  }

  [[nodiscard]] Sample sample(const CheckPoint& point, const PointReading& now, const PointReading& earlier,
                              const EpochRecord& epoch, const EpochRecord& before) const {
    Sample sample{.time = epoch.time,
                  .coverage = std::isnan(now.displacement) ? 0.0 : 1.0,
                  .x = point.place.x(),
                  .y = point.place.y(),
                  .z = point.place.z(),
                  .displacement = now.displacement,
                  .lod95 = now.lod95,
                  .increment = now.displacement - earlier.displacement,
                  .increment_lod95 = std::hypot(now.lod95, earlier.lod95),
                  .interval = epoch.time - before.time};
    // A direction that the user chose must not give way to that of a slide.
    if (has_direction()) return sample;
    const Point step = now.motion - earlier.motion;
    sample.motion_x = now.motion.x(), sample.motion_y = now.motion.y(), sample.motion_z = now.motion.z();
    sample.step_x = step.x(), sample.step_y = step.y(), sample.step_z = step.z();
    sample.motion_lod95 = now.motion_lod95;
    sample.step_lod95 = std::hypot(now.motion_lod95, earlier.motion_lod95);
    return sample;
  }

  Site& site_;
  ReadingOptions reading_;
  std::vector<std::string> definitions_;
};

void check_names(Watch& watch) {
  std::vector<std::string> names(watch.points.size());
  std::ranges::transform(watch.points, names.begin(), &Subject::name);
  for (const Rule& rule : watch.file.rules) {
    if (rule.point.empty() || std::ranges::any_of(watch.points, std::bind_front(watches, rule))) continue;
    watch.faults.push_back(
        fmt::format("{}: there is no check point '{}'. {}", rule.name, rule.point,
                    names.empty() ? "Name their table under `points:`." : suggest(rule.point, names)));
  }
}

}  // namespace

void note_points(Site& site, const AlarmFile& file, const EpochRecord& epoch) {
  std::vector<ZoneRecord> computed;
  try {
    PointSamples(site, file, site.survey().frame).of(epoch, computed);
  } catch (const InputError&) {
    return;  // The status tells it.
  }
  keep_samples(site.store, computed);
}

void add_points(Watch& watch, std::size_t seen) {
  if (watch.measured.is_reference()) return;
  std::vector<ZoneRecord> computed;
  try {
    PointSamples samples(watch.site, watch.file, watch.frame);
    for (const CheckPoint& point : samples.points)
      watch.points.push_back({.kind = Subject::kPoint,
                              .name = point.name,
                              .title = "Point " + point.name,
                              .has_direction = samples.has_direction()});
    std::vector<std::size_t> wanted(watch.points.size(), seen);
    for (EpochRecord epoch = watch.measured; !epoch.is_reference() && std::ranges::any_of(wanted, std::identity());
         epoch = watch.site.predecessor(epoch.time)) {
      for (std::size_t k = 0; const ZoneRecord& record : samples.of(epoch, computed)) {
        if (wanted[k] > 0 && watch.points[k].samples.emplace_back(record).is_seen()) --wanted[k];
        ++k;
      }
    }
    check_names(watch);
  } catch (const InputError& error) {
    const bool are_wanted = !watch.file.points.empty() ||
                            std::ranges::any_of(watch.file.rules, [](const Rule& rule) { return !rule.point.empty(); });
    if (are_wanted) watch.faults.emplace_back(error.what());
  }
  for (Subject& point : watch.points) std::ranges::reverse(point.samples);
  keep_samples(watch.store, computed);
}

}  // namespace stillpoint::series
