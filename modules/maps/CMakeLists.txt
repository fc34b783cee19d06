stillpoint_module(maps
  SOURCES arrows.cpp layer.cpp map_figure.cpp projection.cpp raster.cpp section.cpp tube.cpp
  PUBLIC stillpoint::drawing stillpoint::geometry stillpoint::motion)
