add_library(stillpoint_fpfh MODULE src/fpfh.cpp)
target_link_libraries(stillpoint_fpfh PRIVATE stillpoint::search pcl_libraries)
install(TARGETS stillpoint_fpfh LIBRARY DESTINATION lib)

stillpoint_module(coarse
  SOURCES candidates.cpp coarse.cpp descriptors.cpp fit.cpp given_pose.cpp sketch.cpp
  PUBLIC stillpoint::registration
  PRIVATE stillpoint::io)
target_compile_definitions(stillpoint_coarse PRIVATE STILLPOINT_FPFH="$<TARGET_FILE_NAME:stillpoint_fpfh>")
add_dependencies(stillpoint_coarse stillpoint_fpfh)
