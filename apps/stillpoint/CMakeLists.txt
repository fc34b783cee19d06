# From options to a pipeline. The Python package links it too.
add_library(stillpoint_options STATIC chosen_pipeline.cpp pipeline_options.cpp vectors.cpp)
target_include_directories(stillpoint_options PUBLIC . ..)
target_link_libraries(stillpoint_options PUBLIC stillpoint::pipeline PRIVATE stillpoint::areas CLI11::CLI11 hwy::hwy)
set_target_properties(stillpoint_options PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(stillpoint
  allocation.cpp compare.cpp completion.cpp demo.cpp evaluate.cpp info.cpp main.cpp
  progress_bar.cpp series.cpp simulate.cpp stages.cpp train.cpp view.cpp)
# GCC would inline its operator delete, and then take the call of free for a mismatch.
set_source_files_properties(allocation.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(stillpoint PRIVATE
  stillpoint_options stillpoint::evaluation stillpoint::io stillpoint::series stillpoint::training CLI11::CLI11
  Boost::headers indicators::indicators nlohmann_json::nlohmann_json)
# It is of little use without what it loads at run time.
add_dependencies(stillpoint stillpoint_plugins stillpoint-view)
install(TARGETS stillpoint)
install(FILES completion.sh DESTINATION share/bash-completion/completions RENAME stillpoint)

set(schema ${PROJECT_BINARY_DIR}/share/stillpoint/pipeline.schema.json)
install(CODE "execute_process(COMMAND [[$<TARGET_FILE:stillpoint>]] stages --schema OUTPUT_FILE [[${schema}]]
  COMMAND_ERROR_IS_FATAL ANY)")
set(alarm_schema ${PROJECT_BINARY_DIR}/share/stillpoint/alarms.schema.json)
install(CODE "execute_process(COMMAND [[$<TARGET_FILE:stillpoint>]] series schema OUTPUT_FILE [[${alarm_schema}]]
  COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${schema} ${alarm_schema} DESTINATION share/stillpoint)
