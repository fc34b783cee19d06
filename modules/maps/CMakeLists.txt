stillpoint_module(maps
  SOURCES layer.cpp map_figure.cpp projection.cpp raster.cpp section.cpp tube.cpp
  PUBLIC stillpoint::drawing stillpoint::geometry)
