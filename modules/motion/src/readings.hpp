#pragma once

#include "cells.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// How the ground around a cell's centre moved.
struct LocalMotion {
  Point shift = Point::Zero();
  /// Of the shift along each axis: the turn and the strain.
  Eigen::Matrix3f gradient = Eigen::Matrix3f::Zero();

  [[nodiscard]] Point at(const Point& offset) const { return shift + gradient * offset; }
  [[nodiscard]] Point turned(const Point& normal) const {
    return (normal - gradient.transpose() * normal).normalized();
  }
};

/// What one cell's surface says about its motion, when it is compared with the current scan under some guess.
struct Reading {
  /// What a window sums, side by side for vector instructions.
  struct Figures {
    static constexpr std::size_t kSize = 16;
    std::array<double, kSize> all;

    static Figures of(const Eigen::Matrix3d& information, const Eigen::Matrix3d& spurious, const Eigen::Vector3d& shift,
                      int samples);
    /// The inverse of the shift's covariance: the sum of the normals' outer products, by weight.
    [[nodiscard]] Eigen::Matrix3d information() const { return symmetric(0); }
    /// The part of that which is noise, or shape that the two scans do not share.
    [[nodiscard]] Eigen::Matrix3d spurious() const { return symmetric(6); }
    /// The information times the shift.
    [[nodiscard]] Eigen::Vector3d pull() const { return {all[12], all[13], all[14]}; }
    [[nodiscard]] double samples() const { return all[15]; }
    /// The chi-squared of a difference from the shift.
    [[nodiscard]] double misfit(double x, double y, double z) const {
      return x * (all[0] * x + 2 * (all[1] * y + all[2] * z)) + y * (all[3] * y + 2 * all[4] * z) + z * all[5] * z;
    }

   private:
    [[nodiscard]] Eigen::Matrix3d symmetric(std::size_t first) const {
      const double* const e = &all[first];
      return (Eigen::Matrix3d() << e[0], e[1], e[2], e[1], e[3], e[4], e[2], e[4], e[5]).finished();
    }
  };

  /// The guess, at the centre.
  Point guess = Point::Zero();
  /// The shift that would fit this cell best. Only its information says along which directions that means anything.
  Eigen::Vector3d shift = Eigen::Vector3d::Zero();
  Figures figures{};
  /// The mean of log(1 + squared deviations) over the samples that met the current surface.
  float misfit = kUnknown;
  /// The same over all samples, with a fixed price for those that met none. The better guess has the lower cost.
  float cost = kUnbounded;
  /// The samples that met it, or 0 if they are too few to say anything.
  int samples = 0;
};

/// Of a cell's surface in the reference.
struct CellSurface {
  /// The wider of the two scans' spacings there. NaN if the cell has no surface.
  float spacing = kUnknown;
  Point normal = Point::Zero();
  /// Whether the normals differ by more than their noise, along both directions of the surface.
  bool has_relief = false;
};

/// For each of these points of the reference, its part of a Reading's cost where it lies, and under the motion about
/// that centre. NaN if it lies on no surface.
std::vector<std::array<float, 2>> costs_at_rest_and_under(const Survey& survey, std::span<const Index> points,
                                                          const LocalMotion& motion, const Point& centre,
                                                          float spacing);

/// Compares cells with the current scan, through fits at a few of their points.
class Reader {
 public:
  Reader(const Survey& survey, const Cells& cells);

  /// All cells where they lie, from few samples.
  std::vector<Reading> read_all_at_rest();
  /// These cells, none of them twice, under a guess each and from more samples.
  std::vector<Reading> read(std::span<const Index> chosen, std::span<const LocalMotion> guesses);

  /// Known after `read_all_at_rest`.
  [[nodiscard]] const CellSurface& surface(Index cell) const { return surfaces_[cell]; }

 private:
  /// A place on the reference's fitted surface.
  struct Sample {
    Point place;
    Point normal;
    /// Of the fit's height, and of its tilt in either direction.
    float variance;
    float tilt_variance;
    float area_per_point;
  };
  using Samples = std::vector<Sample>;

  [[nodiscard]] std::vector<Samples> take_samples(std::span<const Index> chosen, Index per_cell) const;
  [[nodiscard]] CellSurface describe(const Samples& samples) const;
  void compare(std::span<const Index> chosen, std::span<const Samples> samples, std::span<const LocalMotion> guesses,
               std::span<Reading> readings) const;

  const Survey& survey_;
  const Cells& cells_;
  std::vector<CellSurface> surfaces_;
  /// Those of `read`, which comes back to the same cells many times.
  std::vector<Samples> kept_;
};

}  // namespace stillpoint
