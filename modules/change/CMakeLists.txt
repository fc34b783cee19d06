stillpoint_module(change
  SOURCES area_means.cpp deformation_score.cpp error_model.cpp level_factors.cpp
 far_areas.cpp persistence.cpp region_motion.cpp regions.cpp score.cpp significance.cpp
          smoothing.cpp surface_distance.cpp surface_pairs.cpp swept_volume.cpp threshold.cpp
  PUBLIC stillpoint::registration
  PRIVATE stillpoint_vector_code Boost::headers)
