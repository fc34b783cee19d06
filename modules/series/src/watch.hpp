#pragma once

#include "alarms.hpp"
#include "motion.hpp"
#include "site.hpp"

namespace stillpoint::series {

/// A zone, a region or a check point over time.
struct Subject {
  static constexpr const char* kZone = "zone";
  static constexpr const char* kRegion = "region";
  static constexpr const char* kPoint = "point";

  /// One of those words.
  std::string kind;
  /// A region's is its number.
  std::string name;
  /// "Zone crest", "Region 3"
  std::string title;
  /// In the order of time.
  std::vector<Sample> samples;
  /// The last record of the region that it is, or that it is the part of.
  std::optional<RegionRecord> region;
  Motion motion;
  /// Of ground that slides, the samples and the motion are along its way. This is then the same subject along its
  /// normals, which the rules watch too.
  std::shared_ptr<const Subject> along_normals;
  /// Of a zone: where each region moves most within it.
  std::vector<Subject> parts;
  /// Of a check point: whether it is measured along a direction that the user chose.
  bool has_direction = false;

  /// Works out the motion from the samples as they were stored.
  void find_motion(std::size_t window);

  /// The last one that measured it.
  [[nodiscard]] Sample latest() const;
  [[nodiscard]] const char* measured_along() const {
    if (has_direction) return "direction";
    return along_normals ? "motion" : "normals";
  }
  /// In the last measured epoch.
  [[nodiscard]] double coverage() const { return samples.empty() ? 0 : samples.back().coverage; }
};

/// A series as its user's rules see it.
class Watch {
 public:
  /// How far back the subjects' samples go.
  enum class Past { kAsTheRulesNeed, kAll };

  Watch(const WatchedSeries& series, Past past, double at);

  /// Null if the last measured epoch does not know it.
  [[nodiscard]] const Subject* region_numbered(double number) const;
  /// Whether there has been a scan since the subject was last measured.
  [[nodiscard]] bool is_out_of_date(const Subject& subject) const;

  /// Of two places in the files' coordinates, in the data's unit.
  [[nodiscard]] double distance_between(const Eigen::Vector3d& one, const Eigen::Vector3d& other) const {
    return (frame.to_local(one) - frame.to_local(other)).norm();
  }

  /// For people: "+3.2 mm", "+0.41 mm/day".
  [[nodiscard]] std::string length(double value) const;
  [[nodiscard]] std::string speed(double value) const;
  [[nodiscard]] std::string place(const Sample& sample, int decimals = 2) const;
  /// Its latest displacement, and which way that points if it slides.
  [[nodiscard]] std::string distance(const Subject& subject) const;
  /// The velocity, or how much of one could pass unnoticed.
  [[nodiscard]] std::string pace(const Motion& motion) const;

  /// In the data's unit, and per day.
  [[nodiscard]] double displacement_limit(const Rule& rule) const { return rule.displacement->in({metres}); }
  [[nodiscard]] double velocity_limit(const Rule& rule) const {
    return rule.velocity->in({metres}) * kSecondsPerDay / rule.per;
  }

  const double now;
  AlarmFile file;
  Store store;
  Site site;
  const double metres;
  Frame frame;
  /// The last epoch, and the last that was measured, which may be the reference. Those in `future` do not count.
  EpochRecord newest;
  EpochRecord measured;
  /// Epochs whose date cannot be right, and would hide all others.
  std::vector<EpochRecord> future;
  std::vector<Subject> zones;
  std::vector<Subject> points;
  /// Those that the last measured epoch knows: confirmed first, and then by their area.
  std::vector<Subject> regions;
  /// Why some of the rules cannot be checked. The others still are.
  std::vector<std::string> faults;
};

/// Whether the rule watches that subject.
bool watches(const Rule& rule, const Subject& subject);

/// These store the samples of that epoch, so that the next status need not prepare the reference again.
void note_zones(Site& site, const AlarmFile& file, const EpochRecord& epoch);
void note_points(Site& site, const AlarmFile& file, const EpochRecord& epoch);
/// They only save time, so a disk that is full or read-only is no fault here.
void keep_samples(Store& store, std::span<const ZoneRecord> records);

/// These fill in the watch's subjects, back until each has been seen in that many epochs. Zones need its regions.
void add_zones(Watch& watch, std::size_t seen);
void add_points(Watch& watch, std::size_t seen);

}  // namespace stillpoint::series
