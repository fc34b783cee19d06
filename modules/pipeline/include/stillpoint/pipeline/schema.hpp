#pragma once

#include <string>

#include "stillpoint/stage/stage_table.hpp"

namespace stillpoint {

/// A JSON Schema (draft 7) of the pipelines that can be made of these stages, by which editors complete and check them.
std::string pipeline_schema(const StageTable& stages);

/// The part of such a schema for a mapping that has these keys and no others.
std::string mapping_schema(const Parameters& parameters);

}  // namespace stillpoint
