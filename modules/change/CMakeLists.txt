stillpoint_module(change
  SOURCES area_means.cpp contributions.cpp correlogram.cpp deformation_score.cpp error_model.cpp footprints.cpp
          known_errors.cpp large_change.cpp level_factors.cpp persistence.cpp region_motion.cpp region_table.cpp
          regions.cpp score.cpp sight_lines.cpp significance.cpp surface_distance.cpp surface_pairs.cpp swept_volume.cpp
          threshold.cpp unmatched.cpp untold.cpp
  KERNELS smoothing.cpp
  PUBLIC stillpoint::motion stillpoint::registration
  PRIVATE stillpoint_vector_code Boost::headers)
