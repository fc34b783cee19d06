#pragma once

#include "stillpoint/motion/motion.hpp"
#include "window.hpp"

namespace stillpoint {

/// What has been found out about one cell.
struct CellMotion {
  Estimate estimate;
  float spacing = kUnknown;
  /// The length of the shift's part along the cell's surface.
  float sliding = kUnknown;
  /// Of the shift, with the errors of the pose and of the scans.
  float lod95 = kUnknown;
  /// By how much its own surface fits better under that motion than at rest, as a difference of costs. NaN if it was
  /// only read at rest.
  float gain = kUnknown;
  /// That of its reading.
  float misfit = kUnknown;
  /// The window fixes the vector, and the cell's own surface bears it out.
  bool is_known = false;

  [[nodiscard]] const Point& shift() const { return estimate.motion.shift; }
  [[nodiscard]] bool was_followed() const { return !std::isnan(gain); }
};

/// Finds each cell's motion. All are read once where they lie, and only those that do not fit there cost more.
class Tracker {
 public:
  Tracker(const Survey& survey, const Cells& cells);

  /// Follows the cells whose first reading points somewhere else.
  void follow_small_shifts();
  void try_expected(const ExpectedMotion& expected);
  /// For the cells that still fit nowhere. Without a reach, it goes by the local spacing.
  void search(std::optional<float> reach);
  std::vector<CellMotion> finish();

  [[nodiscard]] const CellSurface& surface(Index cell) const { return reader_.surface(cell); }
  /// The deviation along each axis that the stable ground shows beyond the other errors.
  [[nodiscard]] float unexplained() const { return unexplained_; }

 private:
  struct Offer {
    Index cell;
    LocalMotion motion;
  };
  struct State {
    /// That of its reading, or the next one to be read.
    LocalMotion guess;
    /// Where a search starts.
    Point expected = Point::Zero();
    float cost_at_rest = kUnknown;
    int steps = 0;
    int offers = 0;
  };

  [[nodiscard]] float sliding(Index cell, const Point& shift) const { return shift.cross(surface(cell).normal).norm(); }
  void estimate(std::span<const Index> chosen, WindowSize first);
  [[nodiscard]] float lod95(Index cell, const Eigen::Matrix3f& further = Eigen::Matrix3f::Zero()) const;
  [[nodiscard]] Eigen::Matrix3f unevenness(Index cell) const;
  [[nodiscard]] bool has_moved(Index cell) const;
  [[nodiscard]] bool is_lost(Index cell) const;
  [[nodiscard]] float unexplained_on_stable_ground() const;
  void read_closely_at_rest(std::span<const Index> chosen);
  std::vector<Index> take_better(std::vector<Offer> offers);
  [[nodiscard]] std::vector<Offer> offers_from(std::span<const Index> givers) const;
  void settle(std::vector<Index> active);
  [[nodiscard]] std::vector<Index> choose_seeds() const;
  [[nodiscard]] std::optional<Point> search_around(Index seed, std::optional<float> reach) const;
  [[nodiscard]] bool kept_shape(Index cell) const;

  const Survey& survey_;
  const Cells& cells_;
  Reader reader_;
  std::vector<Reading> readings_;
  std::vector<Estimate> estimates_;
  std::vector<State> states_;
  PoseUncertainty pose_;
  /// Per cell: the deviation of the error that does not average out, along the normals.
  std::vector<float> systematic_;
  float unexplained_ = 0;
};

}  // namespace stillpoint
