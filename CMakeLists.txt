cmake_minimum_required(VERSION 3.28)
# C is enabled because PCL's package configuration probes with it.
project(Stillpoint VERSION 0.2.0 DESCRIPTION "Deformation monitoring from repeated 3D scans" LANGUAGES C CXX)

include(CTest)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# A module may use only those before it.
foreach(module core search io drawing stage geometry areas reliability registration coarse motion change distances maps exports
               deliverables simulation training pcl plugin pipeline tiles report job series evaluation)
  add_subdirectory(modules/${module})
endforeach()
add_subdirectory(plugins)
add_subdirectory(config)
add_subdirectory(apps/stillpoint)
add_subdirectory(apps/view)
add_subdirectory(apps/cluster)
add_subdirectory(python)
add_subdirectory(benchmarks)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
