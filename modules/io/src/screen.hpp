#pragma once

#include <optional>

#include <Eigen/Geometry>

#include "records/scan_rows.hpp"
#include "stillpoint/io/read.hpp"

namespace stillpoint::io {

using TakePiece = std::function<void(Piece)>;

/// Finds what is no measurement in the pieces of one file. It leaves out the heights that stand for no data, and marks
/// withheld points, noise and far strays as deleted.
///
/// Only the whole file can tell a mark or a stray. So once a piece may have one, and only then, the file is read again.
/// That makes the outcome the same however it is cut into pieces.
class Screen {
 public:
  using ReadAgain = std::function<void(const TakePiece&)>;

  Screen(const ReadOptions& reading, ReadAgain read_again);
  void apply(Piece& piece);

 private:
  void judge_file(const Piece& piece);
  void leave_out_no_data(Scan& scan) const;
  void mark_deleted(Scan& scan) const;

  const ReadOptions& reading_;
  ReadAgain read_again_;
  bool is_judged_ = false;
  /// Of the pieces so far.
  Eigen::AlignedBox3d bounds_;
  std::optional<double> step_;
  std::optional<double> given_mark_;
  std::vector<double> found_marks_;
  /// What lies beyond it is a stray. Empty if there is none.
  Eigen::AlignedBox3d site_;
};

}  // namespace stillpoint::io
