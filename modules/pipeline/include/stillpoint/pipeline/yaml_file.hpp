#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/parameters.hpp"

namespace stillpoint {

/// Whether the text is a path, as opposed to a word such as none or a shipped file's name.
inline bool names_file(const std::filesystem::path& text) { return text.has_parent_path() || text.has_extension(); }

/// The key under which a file that we wrote says where each of its relative paths led.
inline constexpr const char* kLastSeen = "last_seen";

/// A YAML file that a user wrote. Every complaint about it is an InputError that starts with its file and line.
class YamlFile {
 public:
  explicit YamlFile(std::filesystem::path path);

  [[nodiscard]] const YAML::Node& root() const { return root_; }
  [[nodiscard]] std::string place(const YAML::Node& node) const;

  struct Entry {
    std::string key;
    YAML::Node key_node;
    YAML::Node value;
  };
  /// The entries of a mapping, whose keys must be distinct. An empty value counts as a mapping without any.
  [[nodiscard]] std::vector<Entry> entries(const YAML::Node& node, std::string_view what) const;
  /// The items of a list. An empty value counts as a list without any.
  [[nodiscard]] std::vector<YAML::Node> items(const YAML::Node& node, std::string_view what) const;
  /// A single value, or a list of them, as Parameter::set takes it.
  [[nodiscard]] std::string text(const YAML::Node& node) const;
  /// Relative paths start at the file's folder.
  [[nodiscard]] std::filesystem::path path(const YAML::Node& node) const;

  /// Sets the parameter that the entry names. `other_keys` are those that the caller handles, for the suggestion.
  void set(const Parameters& parameters, const Entry& entry, std::vector<std::string> other_keys = {}) const;

  /// Calls `work`, and puts the node's place before any complaint.
  template <class Work>
  decltype(auto) at(const YAML::Node& node, const Work& work) const {
    return at_place(place(node), work);
  }

 private:
  std::filesystem::path path_;
  YAML::Node root_;
};

}  // namespace stillpoint
