find_package(Boost REQUIRED CONFIG COMPONENTS serialization)

stillpoint_module(tiles
  SOURCES budget.cpp measure_tile.cpp mosaic.cpp partition.cpp prepare.cpp sample.cpp seams.cpp
          tile_results.cpp workspace.cpp
  PUBLIC stillpoint::pipeline
  PRIVATE stillpoint::deliverables Boost::serialization)
