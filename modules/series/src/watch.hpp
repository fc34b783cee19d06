#pragma once

#include "alarms.hpp"
#include "motion.hpp"
#include "site.hpp"

namespace stillpoint::series {

/// A zone or a region over time.
struct Subject {
  /// "Zone crest", "Region 3"
  std::string title;
  /// Empty for a region.
  std::string zone;
  /// Its last record.
  std::optional<RegionRecord> region;
  /// In the order of time.
  std::vector<Sample> samples;
  Motion motion;
  /// For a region that has been out of sight for longer than the samples go back.
  std::optional<Sample> seen_before;
  /// Of ground that slides, the samples and the motion are along its way. This is then the same subject along its
  /// normals, which the rules watch too.
  std::shared_ptr<const Subject> along_normals;

  /// Works out the motion from the samples as they were stored.
  void find_motion(std::size_t window);

  /// The last one that measured it.
  [[nodiscard]] Sample latest() const;
};

struct Alarm {
  std::string rule;
  /// Null for one about the series' data.
  const Subject* subject;
  /// A key of the rule, its value and its limit: in the data's unit, and days.
  std::string quantity;
  double value;
  double limit;
  std::string sentence;
};

/// Beyond what a time zone explains.
bool is_in_future(const EpochRecord& epoch, double now);

/// A series as its user's rules see it.
class Watch {
 public:
  /// How far back the subjects' samples go.
  enum class Past { kAsTheRulesNeed, kAll };

  Watch(const WatchedSeries& series, Past past);

  /// Of the rules, at that time.
  [[nodiscard]] std::vector<Alarm> alarms(double now) const;

  /// For people: "+3.2 mm", "+0.41 mm/day".
  [[nodiscard]] std::string length(double value) const;
  [[nodiscard]] std::string speed(double value) const;
  /// Its latest displacement, and which way that points if it slides.
  [[nodiscard]] std::string distance(const Subject& subject) const;
  /// The velocity, or how much of one could pass unnoticed.
  [[nodiscard]] std::string pace(const Motion& motion) const;

  AlarmFile file;
  Store store;
  Site site;
  /// The last epoch, and the last that was measured, which may be the reference.
  EpochRecord newest;
  EpochRecord measured;
  std::vector<Subject> zones;
  /// Those that the last measured epoch knows: confirmed first, and then by their area.
  std::vector<Subject> regions;
  /// Why some of the rules cannot be checked. The others still are.
  std::vector<std::string> faults;

 private:
  void add_zones(int samples);
  void check(const Rule& rule, const Subject& subject, std::vector<Alarm>& alarms) const;
  void check_data(const Rule& rule, double now, std::vector<Alarm>& alarms) const;

  double metres_;
};

}  // namespace stillpoint::series
