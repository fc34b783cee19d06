#pragma once

#include "stillpoint/change/correlogram.hpp"
#include "stillpoint/change/peak.hpp"
#include "stillpoint/change/region_motion.hpp"
#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

// What a stage that measures may add for `regions`. No result has them.
namespace keys {
/// A point's part of a space that the two scans enclose, or NaN; and how far that may be off where they have gaps.
inline constexpr ColumnKey<float> kEnclosedVolume{"enclosed_volume"};
inline constexpr ColumnKey<float> kVolumeDoubt{"volume_doubt"};
/// 1 where that space is an object that came or went.
inline constexpr ColumnKey<std::uint8_t> kObject{"object"};
inline constexpr std::array kBodyColumns{kEnclosedVolume.name, kVolumeDoubt.name, kObject.name};
/// Once the stage `along` has given `displacement` and `lod95` its direction: what they were.
inline constexpr ColumnKey<float> kNormalDisplacement{"normal_displacement"};
inline constexpr ColumnKey<float> kNormalLod95{"normal_lod95"};
}  // namespace keys

/// The codes of the region table's column `kind`.
enum class RegionKind : std::uint8_t { kMoved, kLost, kGained, kAppeared, kRemoved, kNotTold };
inline constexpr std::array kKindWords{"moved", "lost", "gained", "appeared", "removed", "unknown"};
inline constexpr ColumnKey<std::uint8_t> kKindColumn{"kind"};
/// Of the region table: 1 if most of the region slid.
inline constexpr ColumnKey<std::uint8_t> kSlidColumn{"slid"};

/// The larger pieces of surface that only one scan has, and that no change explains. It adds up over parts of a site.
struct Untold {
  struct Surface {
    double area = 0;
    /// Of one piece, with a place on it in the files' coordinates.
    double largest = 0;
    Eigen::Vector3d place = Eigen::Vector3d::Zero();

    void operator+=(const Surface& other);
  };
  PerScan<Surface> only;

  void tell(const Frame& frame, Findings& findings) const;
};

/// What a point is to a part of a site: the codes of the column `role`, which a whole site does not have.
enum Role : std::uint8_t {
  kInner,
  /// Lies in another part's halo too.
  kShared,
  /// Another part answers for it. It is here to be a neighbour.
  kHalo,
};

/// The role of each of an epoch's points.
class Roles {
 public:
  explicit Roles(const Epoch& epoch) : codes_(epoch.columns.get_or_empty(keys::kRole)) {}
  [[nodiscard]] bool has_halo() const { return !codes_.empty(); }
  Role operator[](Index point) const { return has_halo() ? Role{codes_[point]} : kInner; }

 private:
  std::span<const std::uint8_t> codes_;
};

/// What is known of a changed region, in a form that adds up over its pieces. Places are in the files' coordinates.
struct RegionSums {
  std::size_t points = 0;
  double area = 0;
  double volume = 0;
  /// The part of it that was measured as an enclosed space.
  double enclosed = 0;
  /// Integrals over the area.
  Eigen::Vector3d place = Eigen::Vector3d::Zero();
  double displacement = 0;
  double squared_displacement = 0;
  double lod95 = 0;
  double score = 0;
  double support = 0;
  /// Of the volume's error at 95 %: the part that goes one way, the part that does as far as the correlogram says, and
  /// the squares of the part that averages out.
  double bias = 0;
  double correlated = 0;
  double scatter = 0;
  Eigen::AlignedBox3d bounds;
  Peak peak;
  bool is_object = false;
  /// Whether it is known that the positive side is the open one.
  bool has_side = true;
  Correlogram correlogram;
  /// False for a piece that has changed only if it goes on into one that has.
  bool is_sure = false;
  /// The area that belongs to a body that slid.
  double moving = 0;
  /// Empty until `region_motion` has run.
  MotionSums motion;
  /// Of the stage `along`: the area that shows its direction, the integral of the displacement along it, and the peak.
  double area_along = 0;
  double displacement_along = 0;
  Peak peak_along;

  [[nodiscard]] bool has_slid() const { return 2 * moving > area; }
  void operator+=(const RegionSums& other);
};

struct RegionOptions {
  int min_points = 10;
  double min_area = 0;
  bool clear_small = true;

  void declare(Parameters& p) {
    p.add("min_points", min_points, "The fewest points of a region.", Range::from(1));
    p.add("min_area", min_area, "The least area of a region, in the square of the data's unit.", Range::from(0));
    p.add("clear_small", clear_small, "Call the points of a smaller group unchanged. They get no region either way.");
  }

  [[nodiscard]] bool admit(const RegionSums& group) const {
    return group.is_sure && group.points >= static_cast<std::size_t>(min_points) && group.area >= min_area;
  }
};

/// What the stage `regions` leaves among the survey's products.
struct Regions {
  /// One row per region. Later stages may add columns. It has no columns at all if the stage has not run.
  Columns table;
  /// The same in a form that can be joined to that of other parts, and the rules for the outcome.
  std::vector<RegionSums> sums;
  RegionOptions rules;
  Untold untold;
};

inline const Columns& region_table(const Survey& survey) { return survey.products.get<Regions>().table; }

/// Joins neighbouring changed points of one sign, or of a body that slid. Adds `region`, numbered from 1 by falling
/// area and 0 elsewhere, and leaves the Regions. A tile also keeps every group that may go on in another.
class RegionStage : public WithOptions<ChangeStage, RegionOptions> {
 public:
  static constexpr auto kName = "regions";
  static constexpr auto kSummary = "Groups changed points into regions, with area and volume";

  [[nodiscard]] Contract contract() const override;
  void run(Survey& survey, Findings& findings) override;
};

/// For an epoch that has the column `region` from elsewhere, as in a PCL class.
std::vector<RegionSums> sums_of_numbered_regions(Epoch& epoch);

/// The region table. `measured` are the columns that the points have.
Columns tabulate_regions(std::span<const RegionSums> regions, const Columns& measured);

}  // namespace stillpoint
