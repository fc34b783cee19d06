find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind 2 CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

# With the stable ABI, any Python from 3.12 on can import it.
nanobind_add_module(stillpoint_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN stillpoint src/module.cpp)
target_link_libraries(stillpoint_python PRIVATE stillpoint_options stillpoint::evaluation stillpoint::series)
target_compile_options(nanobind-static-abi3 PRIVATE -w -O1) # Not our code, and never where the time goes.
add_dependencies(stillpoint_python stillpoint_plugins)

# The libraries are two folders up in the build tree, and three in an installation.
set_target_properties(stillpoint_python PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stillpoint
                      INSTALL_RPATH "$ORIGIN/../../lib;$ORIGIN/../../..")

# Reconfigure after adding a file.
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} stillpoint/*.py stillpoint/*.pyi stillpoint/py.typed)
foreach(file ${sources})
  configure_file(${file} ${file} COPYONLY)
endforeach()

set(installed_package lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/stillpoint)
install(TARGETS stillpoint_python LIBRARY DESTINATION ${installed_package})
install(FILES ${sources} DESTINATION ${installed_package})
