#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "stillpoint/core/parameters.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// A filter is a pcl::Filter and a registration a pcl::Registration. The others are each a pcl::Feature.
enum class StageKind { kFilter, kSurface, kRegistration, kChange, kExport };

/// What a stage reads beyond the columns and the floats of the points nearest to each.
struct Reads {
  /// Among the attributes, this stands for all of them.
  static constexpr auto kEveryAttribute = "*";

  /// How far from a point it looks, across or along the surface. The longest of these counts.
  std::vector<Length> reach;
  /// Of the scans' files.
  std::vector<std::string> attributes;
  /// The doubles of the current scan's file.
  bool doubles = false;
};

/// All that a runner knows of a stage, so that a chain can be checked and planned before any scan is read.
struct Contract {
  /// Columns. A plain name is the reference's, "current.NAME" the current scan's. "normals" stands for oriented
  /// normals, and whatever needs the Alignment needs `stable`.
  std::vector<std::string> needs;
  std::vector<std::string> adds;
  /// A stage that does not say gets all of the files, and is taken to reach as far as its lengths.
  std::optional<Reads> reads;
  /// Of a registration: it only finds a start for the next one. A series has a better one.
  bool finds_start = false;
  /// Of an export: its one file is the current scan, moved, which can also be written piece by piece.
  bool writes_moved_scan = false;
  /// Of a registration: it also fits a Warp.
  bool corrects = false;

  [[nodiscard]] bool needs_column(std::string_view name) const { return std::ranges::count(needs, name) > 0; }
  [[nodiscard]] bool adds_column(std::string_view name) const { return std::ranges::count(adds, name) > 0; }
};

/// One step of a pipeline. A concrete stage also has an `options` member, and the constants `kName` and `kSummary`.
class Stage {
 public:
  virtual ~Stage() = default;

  [[nodiscard]] virtual StageKind kind() const = 0;
  virtual void declare(Parameters& parameters) = 0;
  /// Throws InputError if the parameters contradict each other.
  [[nodiscard]] virtual Contract contract() const { return {}; }
  virtual void run(Survey& survey, Findings& findings) = 0;
  /// Whether it may remove points of the reference, or give them columns.
  [[nodiscard]] virtual bool works_on_reference() const { return true; }

  /// The declared parameters, bound to this object.
  Parameters parameters();
  /// Throws InputError if a parameter is out of range or contradicts another.
  void check();
  /// The contract's, or all that it could read if that does not say.
  Reads reads();
};

/// The usual way to have options: `class Crop : public WithOptions<FilterStage, CropOptions>`.
template <class Base, class Options>
class WithOptions : public Base {
 public:
  Options options;

  void declare(Parameters& parameters) override {
    options.declare(parameters);
    if constexpr (requires { this->scans; }) Base::declare(parameters);
  }
};

/// Treats each of the chosen scans alike and on its own.
class PerScanStage : public Stage {
 public:
  enum class Scans { kBoth, kReference, kCurrent };
  Scans scans = Scans::kBoth;

  void declare(Parameters& parameters) override;
  void run(Survey& survey, Findings& findings) override;
  [[nodiscard]] bool works_on_reference() const final { return scans != Scans::kCurrent; }

 protected:
  /// The names of a contract for these columns on each of the chosen scans.
  [[nodiscard]] std::vector<std::string> on_chosen_scans(const std::vector<std::string>& columns) const;
  /// Lengths take their scale from the reference as the stage finds it, so that both scans get the same treatment.
  virtual void apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) = 0;
};

/// Removes points. A removed reference point keeps its output row, with the status `masked`.
class FilterStage : public PerScanStage {
 public:
  [[nodiscard]] StageKind kind() const final { return StageKind::kFilter; }

 protected:
  /// One flag per point, 1 to keep it.
  virtual std::vector<std::uint8_t> select(Epoch& epoch, const Frame& frame, const Scale& scale) = 0;

 private:
  void apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) final;
};

/// Adds columns that describe each scan's own surface.
class SurfaceStage : public PerScanStage {
 public:
  SurfaceStage() { scans = Scans::kReference; }
  [[nodiscard]] StageKind kind() const final { return StageKind::kSurface; }
};

/// Adds columns about what became of each reference point.
class ChangeStage : public Stage {
 public:
  [[nodiscard]] StageKind kind() const final { return StageKind::kChange; }
};

/// Writes files from the finished result.
class ExportStage : public Stage {
 public:
  [[nodiscard]] StageKind kind() const final { return StageKind::kExport; }
  /// What it writes, relative to the folder.
  [[nodiscard]] virtual std::vector<std::string> files() const = 0;

  /// A job points this at its results.
  std::filesystem::path folder;
};

/// Moves the current scan onto the reference.
class RegistrationStage : public Stage {
 public:
  [[nodiscard]] StageKind kind() const final { return StageKind::kRegistration; }
  /// Throws std::runtime_error if `solve` returns a motion that is not rigid.
  void run(Survey& survey, Findings& findings) final;

 protected:
  virtual Solution solve(Survey& survey, Findings& findings) = 0;
};

}  // namespace stillpoint
