stillpoint_module(stage
  SOURCES alignment.cpp alignment_file.cpp duplicates.cpp epoch.cpp findings.cpp frame.cpp places.cpp stage.cpp
 stage_table.cpp status.cpp survey.cpp warp.cpp
  PUBLIC stillpoint::search
  PRIVATE hwy::hwy_contrib nlohmann_json::nlohmann_json)
