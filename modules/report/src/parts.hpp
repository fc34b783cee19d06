#pragma once

#include "stillpoint/report/part.hpp"

namespace stillpoint {

/// What a chapter is made from: one stage's entry in the record, and the table that it wrote.
struct PartSource {
  const ReportSource& result;
  const nlohmann::json& stage;
  const ResultTable& table;

  [[nodiscard]] double metres() const { return result.survey.frame.metres_per_unit; }
  /// "3.2 mm" for a length in the data's unit, and "+3.2 mm". A dash for NaN.
  [[nodiscard]] std::string length(double value) const;
  [[nodiscard]] std::string signed_length(double value) const;
  /// A row's displacement with its level of detection: "-3.2 ± 0.4 mm".
  [[nodiscard]] std::string with_level(std::string_view value, std::string_view level, std::size_t row) const;
  /// The columns x, y and z.
  [[nodiscard]] std::string place(std::size_t row) const;
};

ReportPart check_point_part(const PartSource& source);
/// Its table is the stage's own findings.
ReportPart control_part(const PartSource& source);
ReportPart tunnel_part(const PartSource& source);
ReportPart rockfall_part(const PartSource& source);
ReportPart section_part(const PartSource& source);

}  // namespace stillpoint
