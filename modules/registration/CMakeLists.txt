stillpoint_module(registration
  SOURCES ambiguity.cpp coherence_policy.cpp consensus.cpp corrections.cpp evidence.cpp follow.cpp free_directions.cpp
          given_frame.cpp icp.cpp normal_equations.cpp patches.cpp probes.cpp stable_ground.cpp stable_icp.cpp
          surface_matcher.cpp three_class_icp.cpp verdict.cpp warp_fit.cpp
  KERNELS patch_sums.cpp patch_table.cpp
  PUBLIC stillpoint::reliability
  PRIVATE stillpoint_vector_code)
