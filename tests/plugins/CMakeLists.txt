# Plugins for program/test_plugins.py. All but the samplers are broken on purpose.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
foreach(name misbehaving no_manifest old_interface samplers unresolved)
  stillpoint_add_plugin(${name} ${name}.cpp)
  target_compile_options(${name} PRIVATE -O0)
endforeach()
