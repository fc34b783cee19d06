stillpoint_module(pipeline
  SOURCES builtin_stages.cpp pipeline.cpp pipeline_yaml.cpp plugins.cpp run.cpp schema.cpp yaml_file.cpp
          earlier_alignment.cpp
  PUBLIC stillpoint::change stillpoint::io yaml-cpp::yaml-cpp
  PRIVATE stillpoint::areas stillpoint::coarse stillpoint::deliverables stillpoint::distances stillpoint::exports
          Boost::headers ${CMAKE_DL_LIBS})
# PCL's headers, for its version number alone.
target_include_directories(stillpoint_pipeline SYSTEM PRIVATE ${PCL_INCLUDE_DIRS})
target_compile_definitions(stillpoint_pipeline PRIVATE BOOST_DLL_USE_STD_FS)
