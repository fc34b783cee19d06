stillpoint_module(change
  SOURCES deformation_score.cpp persistence.cpp region_motion.cpp regions.cpp score.cpp significance.cpp
          smoothing.cpp surface_distance.cpp surface_pairs.cpp swept_volume.cpp threshold.cpp
          footprints.cpp large_change.cpp sight_lines.cpp unmatched.cpp
  PUBLIC stillpoint::registration
  PRIVATE stillpoint_vector_code Boost::headers)
