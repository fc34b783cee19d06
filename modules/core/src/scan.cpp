#include "stillpoint/core/scan.hpp"

#include <algorithm>
#include <unordered_map>

#include "stillpoint/core/error.hpp"

namespace stillpoint {
namespace {

/// The column of one name in each of several scans, or null where a scan lacks it.
struct Namesakes {
  std::vector<const Column*> columns;
  std::vector<std::size_t> rows;

  [[nodiscard]] const Column& first() const { return **std::ranges::find_if(columns, std::identity()); }
  [[nodiscard]] bool any(const auto& test) const {
    return std::ranges::any_of(columns, [&](const Column* column) { return column != nullptr && test(*column); });
  }
};

template <class T>
std::vector<T> joined_numbers(const Namesakes& parts, std::size_t total) {
  std::vector<T> all;
  all.reserve(total);
  for (std::size_t k = 0; k < parts.columns.size(); ++k) {
    if (const Column* column = parts.columns[k]) {
      std::visit([&](const auto& values) { all.insert(all.end(), values.begin(), values.end()); }, column->values);
    } else {
      all.insert(all.end(), parts.rows[k], parts.first().zero_if_unused ? T{} : parts.first().missing<T>());
    }
  }
  return all;
}

/// Each scan numbers its words in its own way, and one may hold only numbers where another has words.
Column joined_words(const Namesakes& parts) {
  Column all{parts.first().name};
  std::unordered_map<std::string, Index> known;
  const auto code_of = [&](const std::string& word) {
    const auto [entry, added] = known.try_emplace(word, all.words.size());
    if (added) all.words.push_back(word);
    return entry->second;
  };
  std::vector<Index> codes;
  for (std::size_t k = 0; k < parts.columns.size(); ++k) {
    const Column* column = parts.columns[k];
    std::vector<Index> new_code;
    if (column != nullptr) std::ranges::transform(column->words, std::back_inserter(new_code), code_of);
    for (std::size_t row = 0; row < parts.rows[k]; ++row) {
      const double number = column != nullptr ? column->number(row) : kUnknown;
      codes.push_back(new_code.empty() ? code_of(std::isnan(number) ? "" : fmt::to_string(number))
                                       : new_code.at(static_cast<std::size_t>(number)));
    }
  }
  all.values = std::move(codes);
  return all;
}

Column joined_column(const Namesakes& parts, std::size_t total) {
  if (parts.any([](const Column& column) { return !column.words.empty(); })) return joined_words(parts);
  Column all = parts.first().gather({});
  if (parts.any([&](const Column& column) { return column.values.index() != all.values.index(); }))
    all.values = std::vector<double>();
  std::visit([&]<class T>(std::vector<T>& values) { values = joined_numbers<T>(parts, total); }, all.values);
  return all;
}

void join_scanners(std::span<const Scan> scans, Scan& all) {
  all.scanners.clear();
  if (std::ranges::all_of(scans, &std::vector<Eigen::Vector3d>::empty, &Scan::scanners)) return;
  const auto number_of = [&](const Eigen::Vector3d& place) {
    const auto same = [&](const Eigen::Vector3d& known) {
      return known == place || (known.hasNaN() && place.hasNaN());
    };
    const std::size_t number = std::ranges::find_if(all.scanners, same) - all.scanners.begin();
    if (number == Scan::kMostScanners) throw InputError("an epoch may have at most {} stations", Scan::kMostScanners);
    if (number == all.scanners.size()) all.scanners.push_back(place);
    return static_cast<std::uint16_t>(number);
  };
  for (const Scan& scan : scans) {
    std::vector<std::uint16_t> numbers;
    std::ranges::transform(scan.scanners, std::back_inserter(numbers), number_of);
    if (numbers.empty()) numbers.push_back(number_of(Eigen::Vector3d::Constant(kUnknown)));
    for (std::size_t row = 0; row < scan.points.size(); ++row)
      all.scanner_of_row.push_back(numbers[scan.scanner_of_row.empty() ? 0 : scan.scanner_of_row[row]]);
  }
  if (all.scanners.size() == 1) all.scanner_of_row = {};
}

}  // namespace

Scan Scan::select(std::span<const Index> rows) const {
  return {.points = gather<Eigen::Vector3d>(points, rows),
          .attributes = attributes.gather(rows),
          .crs = crs,
          .scanners = scanners,
          .scanner_of_row = scanner_of_row.empty() ? scanner_of_row : gather<std::uint16_t>(scanner_of_row, rows),
          .time = time,
          .lattice = lattice,
          .invalid = invalid,
          .no_return = no_return,
          .horizontal_unit = horizontal_unit,
          .vertical_unit = vertical_unit,
          .is_deleted = is_deleted.empty() ? is_deleted : gather<std::uint8_t>(is_deleted, rows),
          .deleted = deleted,
          .clock = clock,
          .remarks = remarks};
}

void Scan::drop_unused_attributes() {
  for (Column& column : std::exchange(attributes, {}).release()) {
    if (!column.zero_if_unused || !column.is_all_zero()) attributes.set(std::move(column));
  }
}

Scan joined(std::vector<Scan> scans) {
  if (scans.size() <= 1) return scans.empty() ? Scan() : std::move(scans.front());
  Scan all = scans.front().select({});
  all.attributes = {};
  all.invalid = all.no_return = all.deleted = 0;
  Namesakes parts;
  std::size_t total = 0;
  for (const Scan& scan : scans) total += parts.rows.emplace_back(scan.points.size());
  if (total >= kNoIndex) throw InputError("{} points are more than the {} that a scan can have", total, kNoIndex - 1);
  join_scanners(scans, all);

  all.points.reserve(total);
  for (Scan& scan : scans) {
    if (!scan.is_deleted.empty()) {
      all.is_deleted.resize(total);
      std::ranges::copy(scan.is_deleted, &all.is_deleted[all.points.size()]);
    }
    all.points.insert(all.points.end(), scan.points.begin(), scan.points.end());
    scan.points = std::vector<Eigen::Vector3d>();
    all.invalid += scan.invalid;
    all.no_return += scan.no_return;
    all.deleted += scan.deleted;
    for (const std::string& remark : scan.remarks) {
      if (std::ranges::count(all.remarks, remark) == 0) all.remarks.push_back(remark);
    }
    // Seconds of a week must not pass for dates, so among mixed clocks they decide.
    if (all.clock == Scan::Clock::kUnstated || scan.clock == Scan::Clock::kGpsWeek) all.clock = scan.clock;
    if (all.crs.empty()) all.crs = scan.crs;
    if (!all.time) all.time = scan.time;
    if (!all.horizontal_unit) all.horizontal_unit = scan.horizontal_unit, all.vertical_unit = scan.vertical_unit;
    for (const Column& column : scan.attributes) {
      if (all.attributes.contains(column.name)) continue;
      parts.columns.clear();
      for (const Scan& other : scans) parts.columns.push_back(other.attributes.find(column.name));
      all.attributes.set(joined_column(parts, total));
    }
  }
  return all;
}

}  // namespace stillpoint
