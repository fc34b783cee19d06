add_executable(stillpoint
  allocation.cpp chosen_pipeline.cpp compare.cpp demo.cpp evaluate.cpp info.cpp main.cpp progress_bar.cpp
  series.cpp simulate.cpp stages.cpp train.cpp vectors.cpp view.cpp)
target_include_directories(stillpoint PRIVATE ..)
target_link_libraries(stillpoint PRIVATE
  stillpoint::areas stillpoint::evaluation stillpoint::io stillpoint::series stillpoint::training CLI11::CLI11
  hwy::hwy indicators::indicators nlohmann_json::nlohmann_json)
# It is of little use without what it loads at run time.
add_dependencies(stillpoint stillpoint_plugins stillpoint-view)
install(TARGETS stillpoint)
