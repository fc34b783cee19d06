file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(stillpoint_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(stillpoint_precompiled PRIVATE Eigen3::Eigen fmt::fmt)
target_precompile_headers(stillpoint_precompiled PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.hpp)
set_target_properties(stillpoint_precompiled PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Makes the target stillpoint::NAME, here and in the installed package, with the headers in include/.
function(stillpoint_export name)
  add_library(stillpoint::${name} ALIAS stillpoint_${name})
  set_target_properties(stillpoint_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(stillpoint_${name} INTERFACE cxx_std_20)
  target_include_directories(stillpoint_${name} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  install(TARGETS stillpoint_${name} EXPORT StillpointTargets LIBRARY DESTINATION lib INCLUDES DESTINATION include)
  install(DIRECTORY include/ DESTINATION include)
endfunction()

# stillpoint_module(NAME SOURCES ... KERNELS ... PUBLIC ... PRIVATE ...) makes the shared library stillpoint::NAME.
# Each module has an include folder of its own, so it can include only the modules that it links.
# KERNELS are the sources that Highway includes once per instruction set, so a unity build cannot join them to others.
function(stillpoint_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;KERNELS;PUBLIC;PRIVATE")
  set(target stillpoint_${name})
  list(TRANSFORM arg_SOURCES PREPEND src/)
  list(TRANSFORM arg_KERNELS PREPEND src/)
  add_library(${target} SHARED ${arg_SOURCES} ${arg_KERNELS})
  set_source_files_properties(${arg_KERNELS} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${target} PRIVATE include src)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  stillpoint_reuse_headers(${target} stillpoint_precompiled)
  stillpoint_export(${name})
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/StillpointPlugin.cmake)

# CMake warns once per file about reusing precompiled headers that are switched off, as they are for clang-tidy.
function(stillpoint_reuse_headers target from)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${from})
  endif()
endfunction()
