#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "stillpoint/report/review.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// One of a result's CSV files, which reads the same whether it comes from the file or from the stage that wrote it.
class ResultTable {
 public:
  explicit ResultTable(Columns columns) : columns_(std::move(columns)) {}
  /// Throws InputError, naming the file.
  static ResultTable read(const std::filesystem::path& file);

  [[nodiscard]] std::size_t rows() const { return columns_.rows(); }
  [[nodiscard]] bool has(std::string_view column) const { return columns_.contains(column); }
  /// NaN if there is no such column, or the cell holds no number.
  [[nodiscard]] double number(std::string_view column, std::size_t row) const;
  /// Empty if there is no such column.
  [[nodiscard]] std::string text(std::string_view column, std::size_t row) const;

  /// Each column's name.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  Columns columns_;
};

/// All that a report is made from. It is only what a result's folder holds, so a run and a later review give the same.
struct ReportSource {
  /// Its frame, its reference with the change map's columns and normals, its region table and its plants. Nothing else
  /// of it may be read: a stored result has no current scan and no Alignment.
  Survey& survey;
  /// As in run.json, but for the outputs.
  nlohmann::json record;
  Review review;
  /// Of a stored result. Empty during a run.
  std::filesystem::path folder;

  /// Nothing if the result has no such file.
  [[nodiscard]] std::optional<ResultTable> table(const std::string& file) const;
  /// The record's entries for the stages of that name, with their findings.
  [[nodiscard]] std::vector<nlohmann::json> stages(std::string_view name) const;
};

}  // namespace stillpoint
