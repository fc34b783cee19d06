#include "screen.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/classes.hpp"

namespace stillpoint::io {
namespace {

/// Measured heights do not repeat this often away from all others.
constexpr std::size_t kFewestRepeats = 10;
/// No ground falls by this many cells without one height on the way: that is 89.4 degrees all round.
constexpr double kFarInCells = 100;

/// In the file's unit: a little less than LAS can hold. Up to there a stray does no harm.
constexpr double kWidestSite = 400'000;
/// A stray lies this many times the size of the site away from it.
constexpr double kFarInSites = 100;
/// Beyond this it is no stray but a damaged number, which an Epoch refuses.
constexpr double kAbsurd = 1e15;

/// -999, rows of nines, -10000 and its like, and the ends of the types of numbers.
bool is_customary_mark(double height) {
  const double size = std::abs(height);
  if (size < 9999) return std::trunc(height) == -999 && (size == 999 || size >= 999.89);
  const double power = std::pow(10, std::round(std::log10(size)));
  if (size > 1e30 || std::trunc(size) == power - 1 || height == -power) return true;
  return std::ranges::any_of(std::array{0x1p15, 0x1p16, 0x1p31, 0x1p32},
                             [&](double end) { return size == end || size == end - 1; });
}

/// The heights that lie so far from all others that they are no surface. `cell` is 0 unless the points are a
/// raster's.
std::vector<double> marks_in(const Extremes& extremes, double cell, std::size_t fewest_repeats) {
  const double relief = extremes.relief();
  double far = std::hypot(extremes.bounds.sizes().head<2>().norm(), relief);
  // The relief counts too, since cells may be in degrees.
  if (cell > 0) far = std::min(far, std::max(kFarInCells * cell, relief / 4));
  std::vector<double> found;
  for (const int end : {0, 1}) {
    const auto& levels = extremes.ends[end].levels;
    std::vector<double> outermost;
    for (std::size_t k = 0; k < kMostMarks && levels[k].count > 0; ++k) {
      const double height = outermost.emplace_back(end == 0 ? levels[k].value : 0 - levels[k].value);
      const double gap = levels[k + 1].value - levels[k].value;
      const bool repeats = levels[k].count >= fewest_repeats;
      const bool is_customary = is_customary_mark(height);
      if (!is_customary && (!repeats || relief < 0)) break;
      // Resampling blends a raster's mark with the ground, and so fills the gap.
      if (is_customary ? gap > std::abs(height) / 10 || (repeats && cell > 0 && std::abs(height) >= 9999) : gap > far)
        std::ranges::copy(std::exchange(outermost, {}), std::back_inserter(found));
    }
  }
  return found;
}

/// The distance between the first two points, if they could be neighbours in a raster that was saved as points. Else 0.
double first_step(std::span<const Eigen::Vector3d> points) {
  const Eigen::Vector2d step = (points[1] - points[0]).head<2>().cwiseAbs();
  return step.minCoeff() == 0 ? step.maxCoeff() : 0;
}

bool fill_grid(const Eigen::AlignedBox3d& bounds, double step, std::size_t records) {
  const double cells = (bounds.sizes().head<2>().array() / step + 1).prod();
  return std::abs(cells / static_cast<double>(records) - 1) < 0.05;
}

}  // namespace

Screen::Screen(const ReadOptions& reading, ReadAgain read_again)
    : reading_(reading), read_again_(std::move(read_again)) {
  if (reading.no_data != "auto" && reading.no_data != "none")
    given_mark_ = at_place("no_data is auto, none or a height", [&] { return parse_number(reading.no_data); });
}

void Screen::apply(Piece& piece) {
  const std::span<const Eigen::Vector3d> points = piece.scan.points;
  if (!is_judged_ && !points.empty()) {
    if (!step_) step_ = piece.cell > 0 || points.size() < 2 ? piece.cell : first_step(points);
    const Extremes& extremes = piece.extremes;
    bounds_.extend(extremes.bounds);
    // A piece has fewer repeats, a lower relief and wider gaps than its file.
    if (extremes.relief() < 0 || !marks_in(extremes, *step_, 1).empty() || bounds_.sizes().maxCoeff() > kWidestSite)
      judge_file(piece);
  }
  leave_out_no_data(piece.scan);
  if (reading_.deleted == ReadOptions::Deleted::kMask) mark_deleted(piece.scan);
}

void Screen::judge_file(const Piece& piece) {
  constexpr std::size_t kSample = 20'000;
  is_judged_ = true;
  Extremes extremes;
  std::vector<Eigen::Vector3d> sample;
  std::size_t row = 0;
  const auto add = [&](const Piece& part) {
    extremes += part.extremes;
    for (const Eigen::Vector3d& point : part.scan.points) {
      if (row++ % (piece.records / kSample + 1) == 0) sample.push_back(point);
    }
  };
  if (piece.scan.points.size() + piece.scan.invalid + piece.scan.no_return == piece.records) {
    add(piece);
  } else {
    read_again_(add);
  }

  const bool is_grid = piece.cell > 0 || fill_grid(extremes.bounds, *step_, piece.records);
  if (reading_.no_data != "none") found_marks_ = marks_in(extremes, is_grid ? *step_ : 0, kFewestRepeats);
  std::erase_if(sample, [&](const Eigen::Vector3d& point) { return std::ranges::count(found_marks_, point.z()) > 0; });
  if (sample.empty() || extremes.bounds.sizes().maxCoeff() <= kWidestSite) return;
  // The sample's first point, from which bulk_of measures in floats, must not be the stray.
  std::ranges::nth_element(sample, sample.begin() + std::ssize(sample) / 2, {},
                           [](const auto& at) { return at.sum(); });
  std::swap(sample.front(), sample[sample.size() / 2]);
  const Eigen::AlignedBox3d bulk = bulk_of<3>(sample.size(), [&](std::size_t i) { return sample[i]; });
  const double reach = std::max(kWidestSite / 2, kFarInSites * bulk.diagonal().norm());
  site_ = {bulk.center().array() - reach, bulk.center().array() + reach};
}

void Screen::leave_out_no_data(Scan& scan) const {
  if (found_marks_.empty() && !given_mark_) return;
  for (const double mark : found_marks_) {
    scan.remarks.push_back(fmt::format(
        "The height {:.9g} lies far off the ground, and is taken to mean no data (--no-data none keeps it).", mark));
  }
  const std::vector<Index> kept = indices_where(scan.points.size(), [&](Index i) {
    const double height = scan.points[i].z();
    // A file of floats has the given number rounded.
    const bool is_given = given_mark_ && (height == *given_mark_ || height == static_cast<float>(*given_mark_));
    return !is_given && std::ranges::count(found_marks_, height) == 0;
  });
  scan.invalid += scan.points.size() - kept.size();
  if (kept.size() < scan.points.size()) scan = scan.select(kept);
}

void Screen::mark_deleted(Scan& scan) const {
  const auto mark = [&](const auto& is_deleted) {
    std::vector<Index> rows = indices_where(scan.points.size(), is_deleted);
    if (!rows.empty()) scan.is_deleted.resize(scan.points.size());
    for (const Index row : rows) scan.deleted += 1 - std::exchange(scan.is_deleted[row], 1);
    return rows;
  };
  const auto mark_by = [&](std::string_view attribute, const auto& test) {
    const Column* column = scan.attributes.find(attribute);
    if (column == nullptr || !column->words.empty() || column->is_all_zero()) return;
    // LAS has bytes, and a search for one is many times faster than a test of each.
    if (const auto* bytes = std::get_if<std::vector<std::uint8_t>>(&column->values)) {
      const auto occurs = [&](int code) { return std::memchr(bytes->data(), code, bytes->size()) != nullptr; };
      if (std::ranges::none_of(std::views::iota(0, 256) | std::views::filter(test), occurs)) return;
    }
    std::visit([&](const auto& values) { mark([&](Index i) { return test(static_cast<double>(values[i])); }); },
               column->values);
  };
  mark_by("Withheld", [](double flag) { return flag == 1; });
  mark_by("Classification", is_noise_class);
  if (site_.isEmpty()) return;
  const std::vector<Index> strays = mark([&](Index i) {
    const double distance = site_.exteriorDistance(scan.points[i]);
    return distance > 0 && distance < kAbsurd;
  });
  if (strays.empty()) return;
  scan.remarks.push_back(
      fmt::format("It has strays far from the site, as at ({:.9g}). They are not measured, and LAS holds them only as "
                  "withheld points at the edge of its range.",
                  fmt::join(scan.points[strays.front()], ", ")));
}

}  // namespace stillpoint::io
