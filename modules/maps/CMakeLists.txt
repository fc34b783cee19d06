stillpoint_module(maps
  SOURCES arrows.cpp layer.cpp map_figure.cpp projection.cpp raster.cpp section.cpp tube.cpp
          labels.cpp legend.cpp views.cpp
  PUBLIC stillpoint::drawing stillpoint::geometry stillpoint::motion)
