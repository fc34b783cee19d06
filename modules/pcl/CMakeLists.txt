# The stages as PCL classes: headers alone, because the point types are the user's.
add_library(stillpoint_pcl INTERFACE)
add_library(stillpoint::pcl ALIAS stillpoint_pcl)
target_include_directories(stillpoint_pcl INTERFACE include)
target_link_libraries(stillpoint_pcl INTERFACE
  stillpoint::areas stillpoint::change stillpoint::coarse stillpoint::distances stillpoint::exports pcl_libraries)
install(DIRECTORY include/ DESTINATION include)
