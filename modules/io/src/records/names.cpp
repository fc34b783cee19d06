#include "records/names.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace stillpoint::io {
namespace {

struct KnownAttribute {
  std::string_view name;
  std::string_view other_keys;
};

constexpr KnownAttribute kKnownAttributes[] = {
    {"Red", "r diffusered colorred"},
    {"Green", "g diffusegreen colorgreen"},
    {"Blue", "b diffuseblue colorblue"},
    {"Alpha"},
    {"Infrared", "nir"},
    {"Intensity"},
    {"Classification"},
    {"NormalX", "nx nornormalx"},
    {"NormalY", "ny nornormaly"},
    {"NormalZ", "nz nornormalz"},
    {"GpsTime"},
    {"ReturnNumber"},
    {"NumberOfReturns"},
    {"ScanDirectionFlag"},
    {"EdgeOfFlightLine"},
    {"ScanAngleRank"},
    {"ScanChannel"},
    {"UserData"},
    {"PointSourceId"},
    {"Withheld"},
};

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

std::string name_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; });
  return key;
}

bool is_among(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::size_t length = std::min(list.find(' '), list.size());
    if (list.substr(0, length) == word) return true;
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return false;
}

const char* wkt_unit_name(double metres) {
  for (const auto& [name, unit] : {std::pair{"metre", "m"},
                                   {"foot", "ft"},
                                   {"US survey foot", "us-ft"},
                                   {"millimetre", "mm"},
                                   {"centimetre", "cm"}}) {
    if (std::abs(metres / metres_in(unit) - 1) < 1e-9) return name;
  }
  return "unit";
}

std::string standard_name(std::string_view name) {
  constexpr std::string_view kCloudComparePrefix = "scalar_";
  const std::string key =
      name_key(name.starts_with(kCloudComparePrefix) ? name.substr(kCloudComparePrefix.size()) : name);
  for (const KnownAttribute& known : kKnownAttributes) {
    if (key == lower_case(known.name) || is_among(key, known.other_keys)) return std::string(known.name);
  }
  return std::string(name);
}

std::string claim_name(const std::string& name, std::vector<std::string>& taken) {
  std::string free = name;
  for (int number = 2; std::ranges::find(taken, free) != taken.end(); ++number)
    free = fmt::format("{}_{}", name, number);
  return taken.emplace_back(free);
}

}  // namespace stillpoint::io
