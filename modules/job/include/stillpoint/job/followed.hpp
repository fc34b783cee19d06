#pragma once

#include "stillpoint/job/run_record.hpp"
#include "stillpoint/motion/motion.hpp"

namespace stillpoint {

/// What a series brings to a comparison in tiles, and how it takes the results. It writes all files itself.
struct Follower {
  /// Tells this work from any other, so that an interrupted run can go on.
  std::string identity;
  Units units;
  /// What is aligned in the place of the whole scans.
  Scans samples;
  /// Its rows are the sample's. It may be null.
  const Prior* prior = nullptr;
  ExpectedMotion expected;
  /// Where the exports go, and a folder that is made and removed again.
  std::filesystem::path exports;
  std::filesystem::path scratch;

  /// Gets the results for one piece of the reference's rows after another, with some columns that no result has.
  std::function<void(const Columns&)> take_piece;
  /// Gets the record at the end, or as soon as the pose is refused. Its survey is a sample.
  std::function<void(Survey&, RunRecord&)> conclude;
};

/// The tiles wait in the job's folder. Returns their number if the job only prepares them, and otherwise 0.
std::size_t follow_in_tiles(Job& job, const Follower& follower, const Progress& progress);

/// For the stages that track the ground.
void expect_motion(const Pipeline& pipeline, const ExpectedMotion& expected);

}  // namespace stillpoint
