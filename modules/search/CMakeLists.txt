stillpoint_module(search
  SOURCES batch_search.cpp cylinders.cpp kd_tree.cpp line_search.cpp neighbour_graph.cpp
  PUBLIC stillpoint::core
  PRIVATE stillpoint_vector_code)
