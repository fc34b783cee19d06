#include "stillpoint/deliverables/check_points.hpp"

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/deliverables/along.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/table.hpp"
#include "tables.hpp"

namespace stillpoint {
namespace {

/// The headings of a measured displacement start with one of these.
const std::vector<std::string> kUpwards{"levelling", "leveling", "levelled", "leveled", "measureddz",
                                        "dz",        "deltaz",   "dh",       "deltah",  "vertical"};
const std::vector<std::string> kDownwards{"settlement", "subsidence"};
const std::vector<std::string> kInAll{"measured", "displacement", "movement"};
const std::vector<std::string> kAsTheMap{"deflection"};

bool is_among(const std::string& heading, const std::vector<std::string>& headings) {
  return std::ranges::count(headings, heading) > 0;
}

PointTable read_table(const std::filesystem::path& path, const Frame& frame) {
  std::vector<std::string> headings;
  for (const auto* kind : {&kUpwards, &kDownwards, &kInAll, &kAsTheMap})
    headings.insert(headings.end(), kind->begin(), kind->end());
  return read_points_for(frame, path, std::move(headings));
}

struct PointRow : CheckPoint, PointReading {
  /// By another method. NaN if the table has none.
  double measured = NAN;
  /// Ours of the same kind.
  float compared = displacement;
  float compared_lod95 = lod95;

  [[nodiscard]] double difference() const { return compared - measured; }
};

/// A peg goes with the ground, also along the surface, where the displacement shows nothing. Returns whether any slid.
bool compare_slides_by_length(std::vector<PointRow>& rows) {
  bool has_slides = false;
  for (PointRow& row : rows) {
    const float unseen = row.motion.norm() - std::fmax(0.0F, std::abs(row.displacement));
    if (row.status != kChanged || !(unseen > row.motion_lod95)) continue;
    // A length has no sign of its own.
    row.compared = row.measured < 0 ? -row.motion.norm() : row.motion.norm();
    row.compared_lod95 = row.motion_lod95;
    has_slides = true;
  }
  return has_slides;
}

/// Whether some point has a number besides its name, its place and the value that was read.
bool has_unread_numbers(const std::filesystem::path& path, const PointTable& table) {
  const auto is_number = [](const std::string& cell) {
    return cell.find_first_of("0123456789") != std::string::npos && cell.find_first_of("0123456789+-.,") == 0;
  };
  return std::ranges::any_of(read_text_rows(path), [&](const TextRow& row) {
    const auto point = std::ranges::lower_bound(table.rows, row.line, {}, &PointTable::Row::line);
    if (point == table.rows.end() || point->line != row.line) return false;
    const bool is_numbered = is_number(point->name) && is_among(point->name, row.cells);
    return std::ranges::count_if(row.cells, is_number) > 3 + (is_numbered ? 1 : 0) + (std::isnan(point->value) ? 0 : 1);
  });
}

/// Sets ours of the kind that the heading names beside the table's values, and changes nothing else. Returns that kind
/// in words, or nothing if it is the displacement itself.
std::string match_kind(const std::string& heading, const Epoch& reference, std::span<const Eigen::Vector3d> places,
                       ReadingOptions reading, std::vector<PointRow>& rows) {
  if (is_among(heading, kInAll)) {
    const bool has_direction = reading.along || reference.columns.contains(keys::kNormalDisplacement);
    return !has_direction && compare_slides_by_length(rows) ? "in all" : "";
  }
  const bool is_upwards = is_among(heading, kUpwards);
  if (!is_upwards && !is_among(heading, kDownwards)) return "";
  reading.along = Point(0, 0, is_upwards ? 1 : -1);
  for (std::size_t k = 0; const PointReading& found : read_at(reference, reference.columns, places, reading)) {
    rows[k].compared = found.displacement;
    rows[k++].compared_lod95 = found.lod95;
  }
  return is_upwards ? "upwards" : "downwards";
}

Columns tabulate(const std::vector<PointRow>& rows, const Frame& frame) {
  const Eigen::Matrix3f turn = frame.turn_to_file().cast<float>();
  Columns table;
  add_text(table, "name", rows, &PointRow::name);
  add_vector<double>(table, "", rows, &PointRow::place);
  add_column(table, keys::kDisplacement, rows, &PointRow::displacement);
  add_column(table, keys::kLod95, rows, &PointRow::lod95);
  add_text(table, keys::kStatus, rows, [](const PointRow& row) { return kStatusWords[row.status]; });
  add_vector(table, "motion_", rows, [&](const PointRow& row) -> Point { return turn * row.motion; });
  add_column(table, keys::kMotionLod95, rows, &PointRow::motion_lod95);
  if (std::ranges::any_of(rows, [](const PointRow& row) { return !std::isnan(row.measured); })) {
    add_column(table, "measured", rows, &PointRow::measured);
    add_column(table, "compared", rows, &PointRow::compared);
    add_column(table, "compared_lod95", rows, &PointRow::compared_lod95);
    add_column(table, "difference", rows, &PointRow::difference);
  }
  add_column<Index>(table, keys::kRegion, rows, &PointRow::region);
  add_column(table, "distance", rows, &PointRow::distance);
  add_column(table, "radius", rows, &PointRow::radius);
  add_column<Index>(table, "points", rows, &PointRow::points);
  return table;
}

/// How ours compare with the table's own values, and whether those seem to be in another unit or to have another sign.
void tell_of_agreement(std::vector<PointRow> rows, const PointTable& table, double metres, Findings& findings) {
  std::erase_if(rows, [](const PointRow& row) { return std::isnan(row.difference()); });
  if (rows.empty()) return;
  double squares = 0;
  double products = 0;
  double ours = 0;
  for (const PointRow& row : rows) {
    squares += std::pow(row.difference(), 2) / static_cast<double>(rows.size());
    if (row.status != kChanged || std::abs(row.compared) <= row.compared_lod95) continue;
    products += row.measured * row.compared;
    ours += std::pow(row.compared, 2);
  }
  findings.record("rms_difference", std::sqrt(squares));
  constexpr double kOtherUnit = 50;  // Between centimetres and what one method could be off by.
  std::string note = fmt::format("The scans differ from the table's own values by {} (root mean square).",
                                 readable_length(std::sqrt(squares) * metres));
  if (std::abs(products) > kOtherUnit * ours) {
    const bool has_unit = std::ranges::any_of(table.rows, [](const auto& row) { return row.unit.has_value(); });
    note += has_unit
                ? " Those are many times ours: check that they are of the same movement and in the unit that they name."
                : " Those seem to be in another unit: name it in their heading, as in 'measured [mm]'.";
  } else if (products < 0) {
    note +=
        " Those have the opposite sign: head changes of height 'dH' if up is positive, and 'settlement' if down is.";
  }
  findings.notes.push_back(std::move(note));
}

}  // namespace

std::vector<CheckPoint> read_check_points(const std::filesystem::path& table, const Frame& frame) {
  const PointTable read = read_table(table, frame);
  std::vector<CheckPoint> points;
  points.reserve(read.rows.size());
  for (const PointTable::Row& row : read.rows) points.push_back({row.name, row.place});
  return points;
}

Contract CheckPointStage::contract() const {
  if (options.table.empty()) throw InputError("'table' must name the file of the points");
  if (options.along != "auto") parse_direction(options.along);
  read_check_points(options.table, {});
  return {{keys::kDisplacement, keys::kLod95, keys::kStatus}, {}, Reads{}};
}

TableStage::Places CheckPointStage::places(const Frame& frame, double spacing) const {
  const Scale scale{frame.metres_per_unit, spacing};
  // Far from the scanner, the points that are averaged lie several times as far apart as the usual ones.
  const Length averaged = options.reading.radius.value_or(Length::spacings(60));
  Places wanted{.radius = static_cast<float>(options.reading.max_distance.in(scale) + averaged.in(scale))};
  for (const CheckPoint& point : read_check_points(options.table, frame))
    wanted.centres.emplace_back(frame.to_local(point.place).cast<float>());
  std::erase_if(wanted.centres, [](const Point& centre) { return !centre.allFinite(); });
  return wanted;
}

void CheckPointStage::run(Survey& survey, Findings& findings) {
  const Frame& frame = survey.frame;
  Epoch& reference = survey.reference;
  const PointTable table = read_table(options.table, frame);
  const std::vector<PointTable::Row>& points = table.rows;
  ReadingOptions reading = options.reading;
  reading.tolerance = survey.tolerance;
  if (options.along != "auto") reading.along = direction_in(frame, options.along);
  std::vector<Eigen::Vector3d> places;
  places.reserve(points.size());
  for (const PointTable::Row& point : points) places.push_back(frame.to_local(point.place));
  ensure_normals(reference);
  std::vector<PointRow> rows;
  for (const PointReading& found : read_at(reference, reference.columns, places, reading)) {
    const PointTable::Row& point = points[rows.size()];
    rows.push_back({{point.name, point.place}, found, point.value});
  }
  if (const std::string kind = match_kind(table.heading, reference, places, reading, rows); !kind.empty())
    findings.record("compared_as", kind);

  const double reach = reading.max_distance.in(reference.scale());
  const auto changed = std::ranges::count(rows, kChanged, &PointRow::status);
  const auto unchanged = std::ranges::count(rows, kUnchanged, &PointRow::status);
  const auto off = std::ranges::count_if(rows, [&](const PointRow& row) { return row.distance > reach; });
  findings.record("points_file", options.file);
  std::string note = fmt::format("Of {} in {}, {} changed, {} did not, and {} could not be measured.",
                                 counted(rows.size(), "check point"), options.file, changed, unchanged,
                                 std::ssize(rows) - changed - unchanged);
  if (reading.along) {
    const Eigen::Vector3d in_file = frame.turn_to_file() * reading.along->cast<double>();
    findings.record("direction", std::vector<double>(in_file.begin(), in_file.end()));
    note += fmt::format(" There, positive is {}.", direction_in_words(reading.along->cast<double>()));
  }
  if (off == std::ssize(rows)) {
    note += " None lies on the scanned surface: " +
            why_off_the_scan(survey, points.front().place, std::ranges::min(rows, {}, &PointRow::distance).distance);
  } else if (off > 0) {
    note += fmt::format(" The scanned surface is over {} away from {} of them.",
                        readable_length(reach * frame.metres_per_unit), off);
  }
  findings.notes.push_back(std::move(note));
  tell_of_agreement(rows, table, frame.metres_per_unit, findings);
  if (has_unread_numbers(options.table, table)) {
    findings.notes.push_back(
        table.heading.empty()
            ? "The check points have further numbers, which are passed over. To set a column beside ours, head it "
              "'dH', 'settlement' or 'movement'."
            : fmt::format("Of the check points' further numbers, only the column '{}' is set beside ours.",
                          table.heading));
  }
  hand_over(tabulate(rows, frame), options.file, survey);
}

}  // namespace stillpoint
