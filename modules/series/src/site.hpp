#pragma once

#include "followed.hpp"
#include "stillpoint/job/units.hpp"
#include "stillpoint/pipeline/catalogue.hpp"
#include "stillpoint/pipeline/run.hpp"
#include "store.hpp"

namespace stillpoint::series {

// An epoch's files. The columns have a row for each row of the reference's file.
inline constexpr const char* kPipelineFile = "pipeline.yaml";
inline constexpr const char* kTransformFile = "transform.txt";
inline constexpr const char* kAlignedFile = "aligned.laz";
inline constexpr const char* kCumulativeFile = "cumulative.columns";
inline constexpr const char* kIncrementFile = "increment.columns";
inline constexpr const char* kHistoryFile = "history.columns";
inline constexpr const char* kStateFile = "state.columns";

/// In the history: 1 on the ground on which the next epoch is aligned.
inline constexpr ColumnKey<std::uint8_t> kCalm{"calm"};

using SharedColumns = std::shared_ptr<const Columns>;

/// The name of the reference's copy in its folder.
std::string copy_name(const EpochRecord& reference);

/// What all epochs of a series share: the reference, the pipeline, and the clock.
class Site {
 public:
  explicit Site(Store& opened);

  Store& store;
  const EpochRecord reference;

  /// A fresh one on each call.
  Pipeline pipeline();
  /// The same without the stage `along`: histories and regions go by the normals, and check points by its direction.
  Pipeline pipeline_to_run();
  std::optional<std::string> direction();
  /// The points of the reference that the series follows. The rows of all columns are these.
  const Held& held();
  const Input& input() { return held().input; }
  /// The reference alone says what they are, so that they never change. Throws InputError if it is too wide for floats.
  Units units();
  /// The reference as the pipeline's filters and normals leave it, with no current scan. It is made on first use,
  /// unless a measurement has handed over its own.
  Survey& survey();
  void adopt(Survey measured);

  /// An epoch's columns, for the survey's points, and the reverse. The last few are kept at hand, since the steps of
  /// an add all need the same.
  SharedColumns read(const EpochRecord& epoch, const char* name);
  /// Those against the reference, which itself has none.
  SharedColumns cumulative(const EpochRecord& epoch) {
    return epoch.is_reference() ? std::make_shared<Columns>() : read(epoch, kCumulativeFile);
  }
  void write(Columns columns, const EpochRecord& epoch, const char* name);
  /// The same without keeping them.
  Columns read_once(const EpochRecord& epoch, const char* name);
  void write_once(const Columns& columns, const EpochRecord& epoch, const char* name);

  /// An epoch's cumulative columns and increment, and its predecessor's cumulative ones.
  std::array<SharedColumns, 3> measurements(const EpochRecord& epoch, const EpochRecord& before) {
    return {cumulative(epoch), read(epoch, kIncrementFile), cumulative(before)};
  }

  /// The measured epoch before that time, which may be the reference.
  [[nodiscard]] EpochRecord predecessor(double time) const;
  /// The epoch of that name, or of that file. Throws InputError.
  [[nodiscard]] EpochRecord epoch_called(const std::string& name) const;

  /// What must be said beside that epoch's regions: what it could have found, and how far all of the scene was moved,
  /// and what was assumed of the sign and the unit.
  [[nodiscard]] std::vector<std::string> caveats(const EpochRecord& measured) const;

  [[nodiscard]] bool is_dated() const;
  /// For files: as ISO 8601, or else the epoch's number. For people, also without the seconds.
  [[nodiscard]] std::string exact(double time) const;
  [[nodiscard]] std::string readable(double time) const;
  /// "day", or "epoch" without dates.
  [[nodiscard]] const char* time_unit() const { return is_dated() ? "day" : "epoch"; }
  [[nodiscard]] double metres_per_unit() const;

 private:
  SharedColumns keep(const std::string& key, SharedColumns columns);

  /// By epoch and name, the last used first.
  std::vector<std::pair<std::string, SharedColumns>> at_hand_;
  Catalogue catalogue_;
  std::optional<Held> held_;
  std::optional<Survey> survey_;
};

/// Drops the digits beyond one part in 65,000, which are noise that would not compress.
void shorten(Columns& columns);

}  // namespace stillpoint::series
