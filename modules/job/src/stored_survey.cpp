// A stored result, made again into the survey that its report is drawn from.

#include <algorithm>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/random.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/report/fit.hpp"
#include "stillpoint/report/source.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// Several for each pixel of a map, in under 1 GB.
constexpr double kMostPoints = 4e6;
constexpr std::size_t kPiecePoints = 1'000'000;
/// However thin the sample, a region keeps about this many of its points.
constexpr double kEnoughForRegion = 300;

/// In the types that the stage `regions` gave its columns.
Columns read_regions(const fs::path& file) {
  const ResultTable table = ResultTable::read(file);
  for (const char* name : {"region", "x", "y", "z", "points", "area", "mean_displacement", "peak_displacement",
                           "volume", "volume_uncertainty"}) {
    if (!table.has(name)) throw InputError("{}: it has no column '{}'", file.string(), name);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const bool is_number = name == std::string_view("region");
      if (is_number ? table.number(name, row) == static_cast<double>(row + 1)
                    : table.text(name, row).empty() || !std::isnan(table.number(name, row)))
        continue;
      throw InputError(
          "{}, line {}: '{}' is not {}", file.string(), row + 2, table.text(name, row),
          is_number ? fmt::format("region {}. Leave a region in the table, and strike it out with --strike.", row + 1)
                    : "a number");
    }
  }
  Columns regions;
  for (const std::string& name : table.names()) {
    const auto fill = [&]<class T>(std::span<T> values, const auto& value) {
      for (std::size_t row = 0; row < values.size(); ++row) values[row] = static_cast<T>(value(row));
    };
    const auto number = [&](std::size_t row) { return table.number(name, row); };
    if (name == kKindColumn.name) {
      fill(regions.add(kKindColumn, table.rows()), [&](std::size_t row) {
        const auto* kind = std::ranges::find(kKindWords, table.text(name, row));
        if (kind == kKindWords.end())
          throw InputError("{}, line {}: '{}' is no kind of region", file.string(), row + 2, table.text(name, row));
        return kind - kKindWords.begin();
      });
    } else if (name == kSlidColumn.name) {
      fill(regions.add(kSlidColumn, table.rows()), [&](std::size_t row) { return number(row) == 1; });
    } else if (name == "x" || name == "y" || name == "z") {
      fill(regions.add<double>(name, table.rows()), number);
    } else {
      fill(regions.add<float>(name, table.rows()), number);
    }
  }
  return regions;
}

}  // namespace

Survey StoredResult::survey() const {
  if (!record.contains("status")) {
    const fs::path file = folder_ / kFitFile;
    if (record.contains("fit_points")) {
      const Columns sample = read_columns(file, record["fit_points"]);
      return at_place(file.native(), [&] { return survey_of_fit(sample, frame); });
    }
    Survey empty;
    empty.frame = frame;
    return empty;
  }
  if (change_map_.empty()) throw InputError("{}: its record lists no change map", folder_.string());

  const std::vector<std::string> outputs = record.at("outputs");
  const fs::path table = folder_ / "regions.csv";
  Columns regions = std::ranges::count(outputs, table.filename().string()) > 0 ? read_regions(table) : Columns();
  const double share = kMostPoints / record["inputs"]["reference"].at("points").get<double>();
  std::vector<Scan> pieces;
  std::vector<Point> plants;
  read_pieces(change_map_, ReadOptions().verbatim(), kPiecePoints, [&](Scan piece) {
    restore(piece.attributes);
    const std::span<const std::uint8_t> status = piece.attributes.get(keys::kStatus);
    const std::span<const Index> numbers = piece.attributes.get_or_empty(keys::kRegion);
    Random random(pieces.size());
    std::vector<Index> rows;
    for (Index row = 0; row < status.size(); ++row) {
      const Index region = numbers.empty() ? 0 : numbers[row];
      if (region > regions.rows()) {
        throw InputError(
            "it has a region {}, which {} lacks. Leave a region in the table, and strike it out with --strike.", region,
            table.string());
      }
      const double wanted =
          region == 0 ? share : std::fmax(share, kEnoughForRegion / regions.find("points")->number(region - 1));
      if (status[row] == kMasked || (wanted < 1 && random.uniform() >= wanted)) continue;
      if (status[row] == kVegetation) {
        plants.emplace_back(frame.to_local(piece.points[row]).cast<float>());
      } else {
        rows.push_back(row);
      }
    }
    // Its codes stay as they are only without its words.
    piece.attributes.set({keys::kStatus, piece.attributes.take(keys::kStatus).values});
    pieces.push_back(piece.select(rows));
  });

  const auto scan = std::make_shared<Scan>(joined(std::move(pieces)));
  if (scan->points.empty()) throw InputError("{}: it has no measured point", change_map_.string());
  std::vector<Column> stored = std::exchange(scan->attributes, {}).release();
  Survey survey(scan, nullptr, frame, frame.origin);
  Columns columns;
  for (Column& column : stored) {
    const auto axis = std::ranges::find(kNormalAttributes, column.name) - kNormalAttributes.begin();
    if (axis < 3) column.name = kNormalColumns[axis];
    columns.set(std::exchange(column, {}).gather(survey.reference.rows()));
  }
  columns.set(status_column(columns.take(keys::kStatus).values));
  for (Columns* turned : {&columns, &regions}) turn_vectors(*turned, frame.turn_to_file().transpose());
  survey.reference.set_columns(std::move(columns));
  survey.products.edit<Regions>().table = std::move(regions);
  survey.products.edit<Plants>().points = std::move(plants);
  return survey;
}

}  // namespace stillpoint
