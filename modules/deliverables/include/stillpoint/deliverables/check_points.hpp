#pragma once

#include "stillpoint/deliverables/table_stage.hpp"
#include "stillpoint/stage/status.hpp"

// What a change map says at places that a user names. docs/points.md describes it.

namespace stillpoint {

struct CheckPoint {
  std::string name;
  /// In the files' coordinates.
  Eigen::Vector3d place;
};

/// Throws InputError, naming the file and the line.
std::vector<CheckPoint> read_check_points(const std::filesystem::path& table, const Frame& frame);

struct ReadingOptions {
  /// A unit vector in the frame. Without one, the displacement is as the map has it.
  std::optional<Point> along;
  /// Of the surface that is averaged. Without one, it is the widest that moved evenly, up to about 11 spacings.
  std::optional<Length> radius;
  /// A place that is farther than this from the surface is `unobserved`.
  Length max_distance = Length::spacings(20);
  /// The smallest displacement that matters, in the data's unit.
  double tolerance = 0;
};

/// In the frame and the data's unit. NaN where nothing was measured.
struct PointReading {
  float displacement = kUnknown;
  float lod95 = kUnknown;
  /// The deviation of the part of its error that does not average out.
  float systematic = kUnknown;
  std::uint8_t status = kUnobserved;
  Index region = 0;
  Point motion = Point::Constant(kUnknown);
  float motion_lod95 = kUnknown;
  /// From the place to the nearest point of the reference.
  float distance = kUnknown;
  /// Of the surface that was averaged, and the points on it.
  float radius = kUnknown;
  Index points = 0;
};

/// The map has a row for each point of the epoch, which must have normals. Places are in the frame.
std::vector<PointReading> read_at(const Epoch& reference, const Columns& map, std::span<const Eigen::Vector3d> places,
                                  const ReadingOptions& options = {});

struct CheckPointOptions {
  std::filesystem::path table;
  std::string file = "points.csv";
  std::string along = "auto";
  ReadingOptions reading;

  void declare(Parameters& p) {
    p.add("table", table, "The points: name, x, y, z, and perhaps a displacement that was measured otherwise.");
    p.add("file", file, "The name of the file that is written.");
    p.add("along", along, "A direction, as for the stage along. Auto: as the map.");
    p.add("radius", reading.radius, "auto",
          "Of the surface around each point that is averaged. Auto: as wide as it moved evenly, up to 400 points.");
    p.add("max_distance", reading.max_distance, "A point that is farther from the scanned surface is unobserved.");
  }
};

class CheckPointStage : public WithOptions<TableStage, CheckPointOptions> {
 public:
  static constexpr auto kName = "points";
  static constexpr auto kSummary = "Writes the displacement at named check points, from the surface around each";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override { return {options.file}; }
  [[nodiscard]] Places places(const Frame& frame, double spacing) const override;
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
