#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace stillpoint {

/// What a stage found out, beyond its columns.
struct Findings {
  using Value = std::variant<double, std::string, std::vector<double>, std::vector<std::string>>;

  /// For the run record. Lengths are in the data's unit, and "group/name" nests.
  std::vector<std::pair<std::string, Value>> values;
  /// Sentences that the user should read.
  std::vector<std::string> notes;

  void record(std::string name, Value value);
  /// Throws std::out_of_range if nothing has that name.
  [[nodiscard]] const Value& at(std::string_view name) const;
};

struct StepRecord {
  std::string name;
  double seconds = 0;
  Findings findings;
};

}  // namespace stillpoint
