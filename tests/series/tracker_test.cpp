#include "tracker.hpp"

#include <algorithm>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/stage/status.hpp"
#include "support/clouds.hpp"

namespace stillpoint::series {
namespace {

/// A row of points, drawn with one character for each ten: '+' and '-' have changed, '.' has not, '?' is out of sight,
/// and '~' is raised beyond its lod95 but not significantly. Each run of '+' or '-' is a region.
class Strip {
 public:
  /// Returns the regions' numbers, drawn in the same way.
  std::string see(const std::string& drawing) {
    const std::size_t size = kPointsPerMark * drawing.size();
    Survey survey;
    Columns& map = survey.reference.columns;
    const std::span<float> displacement = map.add<float>("displacement", size);
    map.add<float>("lod95", size, 1);
    const std::span<std::uint8_t> status = add_status(map, size);
    const std::span<Index> region = map.add<Index>("region", size);
    std::vector<float> points;
    std::vector<float> means;
    for (std::size_t i = 0; i < size; ++i) {
      const char mark = drawing[i / kPointsPerMark];
      if (mark == '?') status[i] = kUnobserved, displacement[i] = kUnknown;
      if (mark == '~') displacement[i] = 1.5F;
      if (mark != '+' && mark != '-') continue;
      status[i] = kChanged;
      displacement[i] = mark == '+' ? 5 : -5;
      if (i == 0 || displacement[i - 1] != displacement[i]) points.push_back(0), means.push_back(displacement[i]);
      region[i] = static_cast<Index>(points.size());
      ++points.back();
    }
    for (const char* name : {"points", "area", "volume"}) survey.products.edit<Regions>().table.set({name, points});
    for (const char* name : {"mean_displacement", "peak_displacement"})
      survey.products.edit<Regions>().table.set({name, means});
    track_regions(survey, state_, tracks_, ++time_);

    std::string numbers;
    for (std::size_t i = 0; i < size; i += kPointsPerMark) numbers += ".123456789"[region[i]];
    return numbers;
  }

  [[nodiscard]] RegionRecord region(double number) const {
    const auto found = std::ranges::find(tracks_.regions, number, &RegionRecord::region);
    return found != tracks_.regions.end() ? *found : RegionRecord{};
  }

 private:
  static constexpr std::size_t kPointsPerMark = 10;

  Columns state_;
  Tracks tracks_;
  double time_ = 0;
};

}  // namespace

TEST_CASE("a region keeps its number as it grows, and is confirmed by its second epoch") {
  Strip strip;
  CHECK(strip.see("......++..") == "......11..");
  CHECK(strip.region(1).state == kUnconfirmed);
  CHECK(strip.see("--...++++.") == "22...1111.");
  CHECK(strip.region(1).state == kConfirmed);
  CHECK(strip.region(1).points == 40);
  CHECK(strip.region(1).first_seen == 1);
  CHECK(strip.region(2).state == kUnconfirmed);
  CHECK(strip.region(2).sign == -1);
  CHECK(strip.region(2).first_seen == 2);
}

TEST_CASE("what wanders or changes its sign is not confirmed") {
  Strip bush;
  for (const char* drawing : {"+++....", "..+++..", "....+++"}) bush.see(drawing);
  CHECK(bush.region(1).state == kUnconfirmed);
  Strip swinging;
  swinging.see(".++.");
  CHECK(swinging.see(".--.") == ".22.");
  CHECK(swinging.region(1).state == kTransient);
  CHECK(swinging.region(2).state == kUnconfirmed);
}

TEST_CASE("regions that merge take the oldest confirmed number") {
  Strip strip;
  strip.see("+++.......");
  strip.see("..+++..++.");
  CHECK(strip.see("+++....++.") == "111....22.");
  REQUIRE(strip.region(1).state == kUnconfirmed);
  CHECK(strip.see("+++++++++.") == "222222222.");
  CHECK(strip.region(1).state == kMerged);
  CHECK(strip.region(1).merged_into == 2);
}

TEST_CASE("the largest part of a region that splits keeps its number") {
  Strip strip;
  strip.see("+++++++");
  CHECK(strip.see("++.++++") == "22.1111");
  CHECK(strip.region(2).split_from == 1);
  CHECK(strip.region(2).first_seen == 1);  // So it is not confirmed in its first epoch.
  CHECK(std::isnan(strip.region(1).split_from));
}

TEST_CASE("a confirmed region stays so out of sight and near the limit of detection, until it is seen to be gone") {
  Strip strip;
  for (const char* drawing : {".+++.", ".+++.", ".???.", ".??..", ".~~.."}) strip.see(drawing);
  CHECK(strip.region(1).state == kConfirmed);
  strip.see(".....");
  CHECK(strip.region(1).state == kTransient);
}

TEST_CASE("a region that has gone keeps its number for 20 epochs") {
  const auto [gone, numbers] = GENERATE(std::pair(19, ".11."), std::pair(20, ".22."));
  Strip strip;
  strip.see(".++.");
  for (int epoch = 0; epoch < gone; ++epoch) strip.see("....");
  CHECK(strip.see(".++.") == numbers);
}

}  // namespace stillpoint::series
