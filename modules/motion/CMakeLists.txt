stillpoint_module(motion
  SOURCES bodies.cpp cells.cpp markings.cpp motion.cpp readings.cpp relief_search.cpp rims.cpp tracking.cpp vectors.cpp
          window.cpp
  KERNELS window_sums.cpp
  PUBLIC stillpoint::stage
  PRIVATE stillpoint::geometry stillpoint_vector_code)
