set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

# File by file, most of the build goes into instantiating the same templates of Eigen and fmt again and again.
option(CMAKE_UNITY_BUILD "Compile the sources of each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# No -march anywhere: it changes Eigen's allocator, and clouds then cannot cross into PCL's libraries.
# Vector code is compiled per instruction set by Highway and chosen at run time.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -fno-math-errno
  -fno-trapping-math -fno-semantic-interposition)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_link_options(LINKER:--as-needed)
endif()

# The build tree has the layout of an installed one, so the program finds its plugins and pipelines in both.
set(STILLPOINT_PLUGIN_DIR lib/stillpoint/plugins)
set(STILLPOINT_CONFIG_DIR share/stillpoint/config)
set(STILLPOINT_PAGE_DIR share/stillpoint/pages)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Otherwise CMake pads the build tree's search path with empty entries, which mean the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/../lib $ORIGIN/../..)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
