stillpoint_module(exports
  SOURCES aligned_scan.cpp gis_exports.cpp qgis_styles.cpp section_export.cpp
  PUBLIC stillpoint::stage
  PRIVATE stillpoint::change stillpoint::io stillpoint::maps)
