stillpoint_module(exports
  SOURCES aligned_scan.cpp gis_exports.cpp section_export.cpp
  PUBLIC stillpoint::stage
  PRIVATE stillpoint::io stillpoint::maps)
