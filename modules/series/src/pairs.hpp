#pragma once

#include "site.hpp"
#include "stillpoint/io/read.hpp"

// For measuring an epoch against its predecessor.

namespace stillpoint::series {

inline Epoch aligned_epoch(const Store& store, const EpochRecord& epoch, const Frame& frame) {
  return {std::make_shared<Scan>(read_scan(store.file(epoch, kAlignedFile))), frame};
}

/// What a series stores of a measurement.
inline Columns main_columns(const Columns& measured) {
  Columns main;
  for (const char* name : {keys::kDisplacement.name, keys::kLod95.name, keys::kStatus.name})
    main.set(*measured.find(name));
  shorten(main);
  return main;
}

}  // namespace stillpoint::series
