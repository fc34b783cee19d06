stillpoint_module(search
  SOURCES neighbour_graph.cpp
  KERNELS batch_search.cpp cylinders.cpp kd_tree.cpp line_search.cpp
  PUBLIC stillpoint::core
  PRIVATE stillpoint_vector_code)
