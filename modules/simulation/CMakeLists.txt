stillpoint_module(simulation
  SOURCES dent_scene.cpp imposed.cpp retaining_wall_scene.cpp scan_pair.cpp structure_scene.cpp
  PUBLIC stillpoint::core
  PRIVATE stillpoint::geometry)
