#pragma once

#include "stillpoint/core/error.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/stage/places.hpp"
#include "watch.hpp"

namespace stillpoint::series {

/// Where a sample lies. The frame is the last epoch's record of it, since the reference takes long to read.
inline std::string place_text(const Watch& watch, const Sample& sample, int decimals = 2) {
  const Eigen::Vector3d place(sample.x, sample.y, sample.z);
  try {
    return readable_place(StoredResult(watch.store.folder_of(watch.measured)).frame, place, decimals);
  } catch (const InputError&) {
    return readable_place(Frame(), place, decimals);  // A lost record must not keep an alarm from being told.
  }
}

}  // namespace stillpoint::series
