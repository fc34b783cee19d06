#include "stillpoint/stage/findings.hpp"

#include <stdexcept>

#include <fmt/format.h>

namespace stillpoint {

void Findings::record(std::string name, Value value) { values.emplace_back(std::move(name), std::move(value)); }

const Findings::Value& Findings::at(std::string_view name) const {
  for (const auto& [key, value] : values) {
    if (key == name) return value;
  }
  throw std::out_of_range(fmt::format("no finding is called '{}'", name));
}

}  // namespace stillpoint
