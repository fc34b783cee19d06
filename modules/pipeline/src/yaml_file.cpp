#include "stillpoint/pipeline/yaml_file.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include <yaml-cpp/depthguard.h>

#include "stillpoint/core/text.hpp"
#include "stillpoint/io/paths.hpp"

namespace stillpoint {
namespace {

// Aliases let a small file name a long list many times, so the lists have a limit of their own.
constexpr std::uintmax_t kLargestFile = 1 << 18;
constexpr std::size_t kLongestList = 1000;

}  // namespace

YamlFile::YamlFile(std::filesystem::path path) : path_(std::move(path)) {
  const std::string name = path_.string();
  if (!std::filesystem::is_regular_file(path_)) throw InputError("{}: there is no such file", name);
  if (std::filesystem::file_size(path_) > kLargestFile) {
    throw InputError("{}: a YAML file may have at most {} KiB", name, kLargestFile >> 10);
  }
  try {
    std::vector<YAML::Node> documents = YAML::LoadAllFromFile(name);
    const auto has_content = [](const YAML::Node& document) { return !document.IsNull(); };
    const auto first = std::ranges::find_if(documents, has_content);
    if (first == documents.end()) throw InputError("{}: the file is empty", name);
    if (const auto second = std::find_if(first + 1, documents.end(), has_content); second != documents.end()) {
      throw InputError("{}: a second document starts here, after '---'. Only one is allowed.", place(*second));
    }
    root_ = *first;
  } catch (const YAML::BadFile&) {
    throw InputError("{}: the file cannot be read", name);
  } catch (const YAML::DeepRecursion& error) {
    throw InputError("{}:{}: the YAML is nested too deeply", name, error.mark.line + 1);
  } catch (const YAML::Exception& error) {
    throw InputError(
        "{}:{}: this is not valid YAML: {}. Indent with plain spaces, and save the file with ordinary line ends.", name,
        error.mark.line + 1, error.msg);
  }
}

std::string YamlFile::place(const YAML::Node& node) const {
  return fmt::format("{}:{}", path_.string(), node.Mark().line + 1);
}

std::vector<YamlFile::Entry> YamlFile::entries(const YAML::Node& node, std::string_view what) const {
  if (!node.IsMap() && !node.IsNull()) throw InputError("{}: {} must be `key: value` pairs", place(node), what);
  std::vector<Entry> found;
  std::set<std::string> keys;
  for (const auto& pair : node) {
    const std::string key = text(pair.first);
    if (!keys.insert(key).second) throw InputError("{}: '{}' is given twice", place(pair.first), key);
    found.push_back({key, pair.first, pair.second});
  }
  return found;
}

std::vector<YAML::Node> YamlFile::items(const YAML::Node& node, std::string_view what) const {
  if (!node.IsSequence() && !node.IsNull()) {
    throw InputError("{}: {} must be a list, with a '- ' before each item", place(node), what);
  }
  if (node.size() > kLongestList) throw InputError("{}: a list may have at most {} items", place(node), kLongestList);
  return {node.begin(), node.end()};
}

std::string YamlFile::text(const YAML::Node& node) const {
  if (node.IsScalar()) return node.Scalar();
  if (node.IsNull()) return "none";
  std::vector<std::string> values;
  for (const YAML::Node& item : node.IsSequence() ? items(node, "") : std::vector{node}) {
    if (!item.IsScalar()) throw InputError("{}: expected a value, or a list of values", place(item));
    values.push_back(item.Scalar());
  }
  return fmt::format("[{}]", fmt::join(values, ", "));
}

std::filesystem::path YamlFile::path(const YAML::Node& node) const {
  std::filesystem::path file = follow_move(path_.parent_path() / text(node), path_.parent_path());
  std::error_code unreadable;
  if (std::filesystem::exists(file, unreadable) || !root_.IsMap() || !root_[kLastSeen]) return file;
  // This file may have been moved without the others.
  for (const Entry& entry : entries(root_[kLastSeen], kLastSeen)) {
    if (entry.key != text(node)) continue;
    std::filesystem::path seen = follow_move(text(entry.value), path_.parent_path());
    if (std::filesystem::exists(seen, unreadable)) return seen;
  }
  return file;
}

void YamlFile::set(const Parameters& parameters, const Entry& entry, std::vector<std::string> other_keys) const {
  const auto parameter = std::ranges::find(parameters, entry.key, &Parameter::name);
  if (parameter == parameters.end()) {
    for (const Parameter& known : parameters) other_keys.push_back(known.name);
    throw InputError("{}: unknown key '{}'. {}", place(entry.key_node), entry.key, suggest(entry.key, other_keys));
  }
  std::string value = text(entry.value);
  if (parameter->form == Parameter::Form::kPath && names_file(value)) value = path(entry.value).string();
  at(entry.key_node, [&] { parameters.set(entry.key, value); });
}

}  // namespace stillpoint
