find_package(FastFloat REQUIRED)
find_package(GDAL CONFIG REQUIRED)
find_package(lazperf REQUIRED)
find_package(LibArchive REQUIRED)
find_package(liblzf REQUIRED)
find_package(PDAL REQUIRED)
find_package(PNG REQUIRED)
find_package(PROJ CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(BLOSC_LIBRARY blosc REQUIRED)
find_library(GEOTIFF_LIBRARY geotiff REQUIRED)
find_library(LASZIP_LIBRARY laszip REQUIRED)
find_library(LIBTIFF_LIBRARY tiff REQUIRED)
# PDAL's plugin exports libE57Format. The static library beside it holds only bytecode for one version of GCC.
find_library(STILLPOINT_E57_LIBRARY pdal_plugin_reader_e57 HINTS ${PDAL_LIBRARY_DIRS} REQUIRED)

# What the module and its backend both need.
add_library(stillpoint_io_records STATIC
  src/records/field.cpp src/records/names.cpp src/records/scan_rows.cpp src/las/layout.cpp)
target_include_directories(stillpoint_io_records PUBLIC include src)
target_link_libraries(stillpoint_io_records PUBLIC stillpoint::core)
set_target_properties(stillpoint_io_records PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# PDAL, GDAL, PROJ and Xerces bring some seventy shared objects, so they are loaded only when a file needs them.
add_library(stillpoint_io_backend MODULE
  src/backend/e57.cpp src/backend/entry.cpp src/backend/gdal_read.cpp src/backend/gdal_write.cpp
  src/backend/geo_keys.cpp src/backend/laszip.cpp src/backend/proj.cpp src/backend/raster.cpp src/backend/unpack.cpp)
target_link_libraries(stillpoint_io_backend PRIVATE stillpoint_io_records GDAL::GDAL PROJ::proj
  LibArchive::LibArchive ZLIB::ZLIB ${GEOTIFF_LIBRARY} ${LASZIP_LIBRARY} ${LIBTIFF_LIBRARY}
  ${STILLPOINT_E57_LIBRARY})
install(TARGETS stillpoint_io_backend LIBRARY DESTINATION lib)

stillpoint_module(io
  SOURCES backend.cpp column_file.cpp extremes.cpp gis.cpp input_file.cpp matrix.cpp output_file.cpp polygons.cpp
          outputs.cpp paths.cpp point_table.cpp read.cpp scan_files.cpp screen.cpp table.cpp write.cpp
          formats/csv.cpp formats/delimited.cpp formats/depth_image.cpp formats/e57_guard.cpp formats/pcd_read.cpp
          formats/pcd_write.cpp formats/ply.cpp formats/ptx.cpp formats/raster_guard.cpp
          las/las_read.cpp las/las_write.cpp las/laz_chunks.cpp mesh/obj_stl.cpp mesh/read_mesh.cpp mesh/surface.cpp
          mesh/triangulate.cpp text/cells.cpp text/headings.cpp text/preamble.cpp text/rows.cpp
  PUBLIC stillpoint::core
  PRIVATE stillpoint_io_records Boost::headers FastFloat::fast_float LAZPERF::lazperf liblzf::liblzf PNG::PNG
          ${BLOSC_LIBRARY} nlohmann_json::nlohmann_json)
target_compile_definitions(stillpoint_io PRIVATE STILLPOINT_IO_BACKEND="$<TARGET_FILE_NAME:stillpoint_io_backend>")
add_dependencies(stillpoint_io stillpoint_io_backend)
