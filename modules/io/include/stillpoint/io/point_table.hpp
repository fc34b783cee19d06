#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <Eigen/Core>

namespace stillpoint {

/// A short list of named points, as a surveyor types it or a total station exports it.
struct PointTable {
  struct Row {
    std::string name;
    /// z is NaN if the table has no heights.
    Eigen::Vector3d place;
    /// Of the column that was asked for, and NaN where that is empty.
    double value;
    /// In metres, if the cell or its heading names one.
    std::optional<double> unit;
    std::size_t line;
  };

  std::vector<Row> rows;
  /// Which of the wanted headings the table has. Empty if none.
  std::string heading;
};

struct PointTableForm {
  /// The headings that a column of further lengths may have, the surest first. In lower case, and without punctuation.
  std::vector<std::string> headings;
  bool needs_heights = true;
  /// In metres: the units of x and y, and of z, into which coordinates are converted if their headings name others.
  double unit = 1;
  double height_unit = 1;
};

/// Without headings, the columns are the name, x, y, z and the further length; or x, y and z alone. A point without a
/// name gets its number. Throws InputError, naming the file and the line.
PointTable read_point_table(const std::filesystem::path& path, const PointTableForm& form = {});

/// "1+250.5" and "12+50.5" as "1250.5". Any other text stays as it is.
std::string plain_chainage(std::string_view text);

/// Whether the file is plain text, and not one that a GIS reads shapes from.
bool is_point_table(const std::filesystem::path& path);

}  // namespace stillpoint
