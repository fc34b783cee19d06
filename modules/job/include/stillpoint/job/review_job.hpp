#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stillpoint {

/// From a stored result to its report. All is as a user typed it, and empty if they did not.
struct ReviewJob {
  std::filesystem::path folder;
  /// The folder's report.html by default.
  std::filesystem::path page;
  /// "3", or "3,5=parked lorry".
  std::vector<std::string> struck;
  /// "1=North scar".
  std::vector<std::string> names;
  std::string view;
  std::string range;
  std::string from;
  std::string to;
  std::string title;
  std::string author;
  std::filesystem::path logo;
};

/// Returns a few lines for the user. A file that is in the way is moved aside. Throws InputError.
std::string run_review(const ReviewJob& job);

}  // namespace stillpoint
