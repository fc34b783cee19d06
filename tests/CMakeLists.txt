find_package(Catch2 3 REQUIRED)
include(Catch)

add_library(test_support STATIC support/clouds.cpp support/files.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC stillpoint::stage Catch2::Catch2WithMain)
# Tests spend their time in the libraries, so compiling them lightly shortens the whole run.
target_compile_options(test_support PUBLIC -O1)
target_precompile_headers(test_support PRIVATE ../cmake/precompiled.hpp <catch2/catch_test_macros.hpp>
  <catch2/matchers/catch_matchers_all.hpp> <catch2/generators/catch_generators.hpp>)

# stillpoint_tests(MODULE SOURCES ... LINK ...) makes test_MODULE, and one CTest test of each of its cases.
function(stillpoint_tests module)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(test_${module} ${arg_SOURCES})
  target_link_libraries(test_${module} PRIVATE test_support ${arg_LINK})
  if(NOT stillpoint::pcl IN_LIST arg_LINK) # PCL brings OpenMP, which the precompiled header was made without.
    stillpoint_reuse_headers(test_${module} test_support)
  endif()
  set_target_properties(test_${module} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  catch_discover_tests(test_${module} TEST_PREFIX "${module}: " DISCOVERY_MODE PRE_TEST)
endfunction()

foreach(folder areas coarse deliverables distances evaluation fuzz geometry io job plugins runners series simulation)
  add_subdirectory(${folder})
endforeach()

stillpoint_tests(stages
  SOURCES core/parameters_test.cpp core/numerics_test.cpp search/search_test.cpp stage/epoch_test.cpp
          geometry/filters_test.cpp geometry/normals_test.cpp geometry/surface_fit_test.cpp geometry/vegetation_test.cpp
          reliability/learned_test.cpp registration/icp_test.cpp registration/verdict_test.cpp
          change/correlogram_test.cpp change/multiscale_test.cpp change/regions_test.cpp
          maps/projection_test.cpp pipeline/pipeline_test.cpp
  LINK stillpoint::maps stillpoint::pipeline stillpoint::training hwy::hwy)
stillpoint_tests(pcl SOURCES pcl/classes_test.cpp pcl/fpfh_test.cpp pcl/search_test.cpp
  LINK stillpoint::pcl stillpoint::simulation pcl_features pcl_kdtree)

# The tests build the examples against the installed package. This only gives clang-tidy their flags.
add_library(examples OBJECT EXCLUDE_FROM_ALL ../examples/icp-plugin/my_icp.cpp ../examples/pcl-program/align.cpp)
target_link_libraries(examples PRIVATE stillpoint::pcl stillpoint::plugin)

# The program as a user runs it, checked from outside by Python.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB program_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} program/test_*.py)
foreach(file ${program_tests})
  add_test(NAME ${file} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${file} PROPERTIES ENVIRONMENT STILLPOINT_BUILD=${PROJECT_BINARY_DIR}
                       SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endforeach()

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  target_sources(stillpoint PRIVATE support/known_leaks.cpp)
  target_sources(stillpoint-view PRIVATE support/known_leaks.cpp)
endif()
