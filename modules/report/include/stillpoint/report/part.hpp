#pragma once

#include <string>
#include <variant>
#include <vector>

#include "stillpoint/report/source.hpp"

namespace stillpoint {

/// A chapter that only some results have. All its strings are plain text, but for a figure's markup.
struct ReportPart {
  struct Table {
    std::vector<std::string> heads;
    /// On a phone, each row becomes a card under its first cell.
    std::vector<std::vector<std::string>> rows;
  };
  struct Figure {
    /// From `charts_for_page` or `for_page`.
    std::string markup;
    std::string caption;
  };

  /// Of its element in the page.
  std::string id;
  std::string title;
  /// Sentences for the report's opening, under "What moved".
  std::vector<std::string> findings;
  /// A string is a paragraph.
  std::vector<std::variant<std::string, Table, Figure>> blocks;
};

/// Those that this result has, in their order in the page.
std::vector<ReportPart> report_parts(const ReportSource& source);

}  // namespace stillpoint
