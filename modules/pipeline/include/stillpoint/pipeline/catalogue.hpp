#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "stillpoint/stage/stage_table.hpp"

namespace stillpoint {

/// The built-in stages, and those of the plugins that have been loaded.
class Catalogue {
 public:
  Catalogue();

  /// For a stage that the calling program defines. Throws InputError if the name is taken.
  void add(StageTable::Entry entry) { table_.add(std::move(entry)); }
  /// Checks the plugin's manifest and adds its stages. Throws InputError, naming the file. Loading twice does nothing.
  void load_plugin(const std::filesystem::path& file);
  /// Loads all installed plugins that can be loaded, and returns what is wrong with the others.
  std::vector<std::string> load_installed_plugins();

  /// Looks among the installed plugins only if it has to, so that a run pays for none that it does not use.
  const StageTable::Entry& at(const std::string& name);
  [[nodiscard]] const StageTable& table() const { return table_; }

 private:
  StageTable table_;
  std::set<std::filesystem::path> loaded_;
};

}  // namespace stillpoint
