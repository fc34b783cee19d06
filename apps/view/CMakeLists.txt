find_package(OpenGL REQUIRED COMPONENTS GLX)
find_package(X11 REQUIRED)

add_executable(stillpoint-view cloud.cpp display.cpp main.cpp overlay.cpp run.cpp viewer.cpp window.cpp)
set_source_files_properties(display.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # X11's macros break other headers.
target_include_directories(stillpoint-view PRIVATE ..)
target_link_libraries(stillpoint-view PRIVATE
  stillpoint::io stillpoint::job stillpoint::maps stillpoint::series CLI11::CLI11 OpenGL::GLX X11::X11
  pcl_visualization)
vtk_module_autoinit(TARGETS stillpoint-view MODULES VTK::RenderingOpenGL2 VTK::RenderingFreeType VTK::InteractionStyle)
install(TARGETS stillpoint-view)
