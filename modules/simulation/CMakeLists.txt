stillpoint_module(simulation
  SOURCES bodies.cpp cliff_scene.cpp dent_scene.cpp imposed.cpp retaining_wall_scene.cpp scan_pair.cpp scanner.cpp
          slide_scene.cpp structure_scene.cpp
  PUBLIC stillpoint::distances)
