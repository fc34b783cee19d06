#pragma once

#include <string>

#include <nlohmann/json.hpp>

// What must stand beside any statement of what changed, in a summary and a report alike. Each takes a run record with a
// measurement, and returns whole sentences, or nothing if there is nothing to say.

namespace stillpoint {

/// In metres. This is the inverse of unit_name.
double length_of_unit(const nlohmann::json& record, const char* key = "unit");

/// Whether the pose was refused or ambiguous.
bool is_rejected(const nlohmann::json& record);

/// The smallest change that the run would have found, and on how much of the site.
std::string what_could_be_found(const nlohmann::json& record);

/// How far the alignment moved a georeferenced scene, if that is far more than its noise: "4.81 m".
std::string shift_of_whole_scene(const nlohmann::json& record);
std::string caveat_on_whole_scene(const nlohmann::json& record);

/// If nothing was flagged, though the search for stable ground says that something moved.
std::string doubt_on_all_clear(const nlohmann::json& record);

}  // namespace stillpoint
