#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace stillpoint {

/// Fills in one of the shipped templates. Every string in `text` is escaped, so whatever a user typed stays text.
/// `figures` is markup of our own, which the template finds under that name.
std::string render_page(const std::string& name, nlohmann::json text, nlohmann::json figures);

}  // namespace stillpoint
