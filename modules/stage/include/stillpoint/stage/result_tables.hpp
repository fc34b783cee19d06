#pragma once

#include <map>
#include <string>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// Among a survey's products: the tables that stages have written into the result's folder, by the file's name and just
/// as they were written. A run's report takes them from here, and a later one from the files.
struct ResultTables {
  std::map<std::string, Columns> by_file;
};

}  // namespace stillpoint
