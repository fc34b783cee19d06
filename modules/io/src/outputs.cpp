#include "stillpoint/io/outputs.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

namespace stillpoint {

Outputs outputs_in(const std::filesystem::path& folder) {
  if (std::error_code unreadable; !std::filesystem::is_regular_file(folder / kRunRecordFile, unreadable)) return {};
  try {
    const nlohmann::json record = nlohmann::json::parse(std::ifstream(folder / kRunRecordFile));
    Outputs outputs{record.value("command", ""), {}};
    for (const std::string& name : record.at("outputs").get<std::vector<std::string>>()) {
      if (is_plain_name(name))
        outputs.hashes[name] = record.contains(kOutputHashes) ? record[kOutputHashes].value(name, "") : "";
    }
    return outputs;
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace stillpoint
