#pragma once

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
  const Input& input();
  /// The reference alone says what they are, so that they never change. Throws InputError if it is too wide for floats.
  Units units();
  /// The reference as the pipeline's filters and normals leave it, with no current scan. It is made on first use,
  /// unless a measurement has handed over its own.
  Survey& survey();
  void adopt(Survey measured);

  /// An epoch's columns, for the survey's points, and the reverse.
  Columns read(const EpochRecord& epoch, const char* name);
  /// Those against the reference, which itself has none.
  Columns cumulative(const EpochRecord& epoch) {
    return epoch.is_reference() ? Columns() : read(epoch, kCumulativeFile);
  }
  void write(const Columns& columns, const EpochRecord& epoch, const char* name);

  /// The measured epoch before that time, which may be the reference.
  [[nodiscard]] EpochRecord predecessor(double time) const;
  /// The epoch of that name, or of that file. Throws InputError.
  [[nodiscard]] EpochRecord epoch_called(const std::string& name) const;

  /// What must be said beside that epoch's regions: what it could have found, and how far all of the scene was moved.
  [[nodiscard]] std::vector<std::string> caveats(const EpochRecord& measured) const;

  [[nodiscard]] bool is_dated() const;
  /// For files: as ISO 8601, or else the epoch's number. For people, also without the seconds.
  [[nodiscard]] std::string exact(double time) const;
  [[nodiscard]] std::string readable(double time) const;
  /// "day", or "epoch" without dates.
  [[nodiscard]] const char* time_unit() const { return is_dated() ? "day" : "epoch"; }
  [[nodiscard]] double metres_per_unit() const;

 private:
  Catalogue catalogue_;
  std::optional<Input> input_;
  std::optional<Survey> survey_;
};

/// Drops the digits beyond one part in 65,000, which are noise that would not compress.
void shorten(Columns& columns);

}  // namespace stillpoint::series
