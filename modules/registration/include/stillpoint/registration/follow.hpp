#pragma once

#include <functional>

#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// What a series knows before it aligns its next epoch.
struct Prior {
  /// Of the epoch before, in the files' coordinates and without a change of unit.
  Eigen::Matrix4d last_pose;
  /// Per row of the reference: 1 on the ground that has stood still so far, and kDoubted where it has only just begun
  /// to creep.
  std::vector<std::uint8_t> calm;
  /// The share of the reference on which the epoch before was aligned.
  double stable_part = 1;
  /// That epoch, aligned. The next one differs far less from it than from the reference.
  std::function<Epoch(const Frame&)> predecessor;
};

/// Among a survey's products: what following a prior leaves for the stage that fits.
struct Followed {
  bool has_start = false;
  double more_probes = 1;
};

/// Takes the place of the search for a start, which could prefer a large part that moved. It anchors the reference on
/// the calm ground, and moves the current scan so that this fits. `register_pair` runs the pipeline's registration
/// stages on the predecessor and the current scan; it is called only if the last pose does not do. The anchor loses
/// what those two show to have gone, or to have begun to move. If those stages correct a warp, they are always run, and
/// the current scan takes their warp.
void follow_prior(Survey& survey, const Prior& prior, const std::function<void(Survey&)>& register_pair, bool corrects,
                  Findings& findings);

/// Two epochs in the frame and with the settings of another survey.
Survey survey_like(const Survey& model, Epoch reference, Epoch current);

}  // namespace stillpoint
