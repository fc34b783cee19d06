#pragma once

#include "site.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/motion/vectors.hpp"

// For measuring an epoch against its predecessor.

namespace stillpoint::series {

inline Scan aligned_scan(const Store& store, const EpochRecord& epoch) {
  return read_scan(store.file(epoch, kAlignedFile), ReadOptions().verbatim());
}

/// What a series stores of a measurement.
inline Columns main_columns(const Columns& measured) {
  Columns main;
  for (const char* name : {keys::kDisplacement.name, keys::kLod95.name, keys::kStatus.name})
    main.set(*measured.find(name));
  shorten(main);
  return main;
}

/// Those of the displacement field, if they are there.
inline void copy_vectors(const Columns& measured, Columns& into) {
  if (!Vectors(measured).exist()) return;
  for (const char* name : kVectorColumns) into.set(*measured.find(name));
  if (const Column* moving = measured.find(keys::kMoving)) into.set(*moving);
}

}  // namespace stillpoint::series
