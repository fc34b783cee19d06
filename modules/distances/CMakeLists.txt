stillpoint_module(distances
  SOURCES cloud_distance.cpp counterparts.cpp m3c2.cpp m3c2_measure.cpp mesh_distance.cpp mesh_surface.cpp
  PUBLIC stillpoint::geometry
  PRIVATE stillpoint::io stillpoint_vector_code)
