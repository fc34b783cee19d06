#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// What a report tells beyond what the survey holds.
struct ReportFacts {
  /// As in run.json.
  nlohmann::json record;
  /// Sentences: on the verdict, and on anything else that the reader should know.
  std::vector<std::string> alignment;
  std::vector<std::string> notes;
  /// For the run, and then for each stage: its name and its parameters.
  std::vector<std::pair<std::string, std::string>> settings;
};

/// The text of report.html, for a survey whose pose has been judged. It holds no time and no folder's name.
std::string report_html(Survey& survey, const ReportFacts& facts);

}  // namespace stillpoint
