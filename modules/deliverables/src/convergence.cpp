#include "centre_line.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/deliverables/tunnel.hpp"
#include "stillpoint/drawing/svg.hpp"
#include "stillpoint/stage/status.hpp"
#include "surface_mean.hpp"
#include "tables.hpp"

namespace stillpoint {
namespace {

/// The places that are read in each interval, a quarter of a turn apart.
enum : std::uint8_t { kCrown, kRight, kInvert, kLeft };
constexpr std::array kGauges{"crown", "right", "invert", "left"};
/// In degrees to either side. A ring that turns oval has lost 2 % of its displacement over that arc.
constexpr float kGaugeArc = 10;
constexpr int kSectionDegrees = 5;
/// Of the distance to the centre line. What stands off the lining by more is a pipe, a lamp or a cable tray.
constexpr double kOffLining = 0.05;
/// With fewer points, one stray value would be the reading.
constexpr std::size_t kFewestPerReading = 5;
/// More would only take longer, since the errors that they share are larger than what is left of their noise.
constexpr std::size_t kMostPerReading = 600;
constexpr double kMostIntervals = 1e6;

/// A stretch of lining around one chainage and one angle.
struct Reading {
  /// Inwards.
  SurfaceMean mean;
  /// From the centre line.
  float radius = kUnknown;
  bool has_changed = false;
};

class Lining {
 public:
  Lining(const Survey& survey, const CentreLine& line)
      : reference_(survey.reference),
        line_(line),
        tolerance_(survey.tolerance),
        measurements_(reference_.normals, reference_.columns),
        chainage_(reference_.columns.get(kChainage)),
        angle_(reference_.columns.get(kAngle)),
        status_(reference_.columns.get(keys::kStatus)),
        region_(reference_.columns.get_or_empty(keys::kRegion)),
        kinds_(region_table(survey).get_or_empty(kKindColumn)) {}

  /// The points of each cell. `cell_of` takes a chainage and an angle, and gives kNoIndex for none.
  template <class CellOf>
  [[nodiscard]] std::vector<std::vector<Index>> cells(std::size_t count, const CellOf& cell_of) const {
    std::vector<std::vector<Index>> found(count);
    for (const Index i :
         indices_where(angle_.size(), [&](Index j) { return cell_of(chainage_[j], angle_[j]) < count; }))
      found[cell_of(chainage_[i], angle_[i])].push_back(i);
    return found;
  }

  /// At the middle of a cell.
  [[nodiscard]] Reading read(std::span<const Index> cell, double chainage, double angle) const {
    const auto turn = [&](Index i) { return std::remainder(angle_[i] - angle, 360); };
    const std::vector<Index> near = gather(cell, even_sample(static_cast<Index>(cell.size()), kMostPerReading));
    if (near.size() < kFewestPerReading) return {};
    const std::vector<CentreLine::Place> places = line_.places(gather(reference_.points(), near));
    const auto radius_of = [&](std::size_t k) { return places[k].offset.norm(); };
    // What hangs before the lining is nearer, so that is the outer part of the points.
    const double lining = quantile(sample_of(near.size(), radius_of), 0.75);
    std::vector<SurfaceMean::Sample> samples;
    std::vector<float> radii;
    std::size_t changed = 0;
    for (std::size_t k = 0; k < near.size(); ++k) {
      const Index i = near[k];
      if (std::abs(radius_of(k) - lining) > kOffLining * lining) continue;
      radii.push_back(static_cast<float>(radius_of(k)));
      const Measurement measured = measurements_.along(places[k].inwards(), i);
      if (std::isnan(measured.displacement) || is_object(i)) continue;
      samples.push_back({i, {chainage_[i] - chainage, turn(i) * kRadiansPerDegree * lining}, measured});
      changed += status_[i] == kChanged ? 1 : 0;
    }
    Reading reading{.radius = static_cast<float>(median(std::move(radii)))};
    if (samples.size() < kFewestPerReading) return reading;
    reading.mean = SurfaceMean(samples);
    reading.has_changed = 2 * changed > samples.size() || reading.mean.is_clear_change(tolerance_);
    return reading;
  }

 private:
  /// A parked vehicle is no convergence.
  [[nodiscard]] bool is_object(Index i) const {
    if (region_.empty() || region_[i] == 0 || kinds_.empty()) return false;
    const RegionKind kind{kinds_[region_[i] - 1]};
    return kind == RegionKind::kAppeared || kind == RegionKind::kRemoved;
  }

  const Epoch& reference_;
  const CentreLine& line_;
  double tolerance_;
  Measurements measurements_;
  std::span<const float> chainage_, angle_;
  std::span<const std::uint8_t> status_;
  std::span<const Index> region_;
  std::span<const std::uint8_t> kinds_;
};

const char* status_of(std::span<const Reading> readings) {
  const auto has_value = [](const Reading& reading) { return !std::isnan(reading.mean.displacement); };
  if (std::ranges::any_of(readings, &Reading::has_changed)) return kStatusWords[kChanged];
  return kStatusWords[std::ranges::any_of(readings, has_value) ? kUnchanged : kUnobserved];
}

struct Interval {
  double chainage = 0;
  std::array<Reading, kGauges.size()> readings;

  [[nodiscard]] float convergence() const {
    return readings[kLeft].mean.displacement + readings[kRight].mean.displacement;
  }
  /// The pose's error cancels between the walls, but an error of range adds up. So what they share is taken to add up.
  [[nodiscard]] double convergence_lod95() const {
    const SurfaceMean& left = readings[kLeft].mean;
    const SurfaceMean& right = readings[kRight].mean;
    return std::hypot(left.lod95, right.lod95, kSigmasAt95 * std::sqrt(2 * left.systematic * right.systematic));
  }
  /// Without the floor, which is driven on and filled.
  [[nodiscard]] std::array<Reading, 3> of_lining() const {
    return {readings[kCrown], readings[kLeft], readings[kRight]};
  }
  [[nodiscard]] float largest_change() const {
    float largest = 0;
    for (const Reading& reading : of_lining())
      largest = std::max(largest, reading.has_changed ? std::abs(reading.mean.displacement) : 0);
    return largest;
  }
};

Columns tabulate(const std::vector<Interval>& rows, double interval) {
  using Row = const Interval&;
  Columns table;
  add_column<double>(table, "chainage", rows, &Interval::chainage);
  add_column(table, "from", rows, [&](Row row) { return row.chainage - interval / 2; });
  add_column(table, "to", rows, [&](Row row) { return row.chainage + interval / 2; });
  for (const std::size_t k : {kCrown, kLeft, kRight, kInvert}) {
    const std::string name = kGauges[k];
    add_column(table, name, rows, [&](Row row) { return row.readings[k].mean.displacement; });
    add_column(table, name + "_lod95", rows, [&](Row row) { return row.readings[k].mean.lod95; });
  }
  add_column(table, "convergence", rows, &Interval::convergence);
  add_column(table, "convergence_lod95", rows, &Interval::convergence_lod95);
  add_column(table, "width", rows, [](Row row) { return row.readings[kLeft].radius + row.readings[kRight].radius; });
  add_text(table, keys::kStatus, rows, [](Row row) { return status_of(row.of_lining()); });
  return table;
}

/// One in each third of the tunnel: where that moved most, or else in its middle.
std::vector<double> usual_sections(std::span<const Interval> rows) {
  std::vector<double> chainages;
  for (std::size_t k = 0; k < 3; ++k) {
    const auto third = rows.first(rows.size() * (k + 1) / 3).subspan(rows.size() * k / 3);
    if (third.empty()) continue;
    const Interval worst = std::ranges::max(third, {}, &Interval::largest_change);
    chainages.push_back((worst.largest_change() > 0 ? worst : third[third.size() / 2]).chainage);
  }
  return chainages;
}

Columns tabulate_sections(const Lining& lining, std::span<const double> chainages, double interval) {
  struct Row {
    double chainage;
    double angle;
    Reading reading;
  };
  constexpr std::size_t kAngles = 360 / kSectionDegrees;
  std::vector<Row> rows(chainages.size() * kAngles);
  const auto read_section = [&](std::size_t section) {
    const double chainage = chainages[section];
    const auto cells = lining.cells(kAngles, [&](float along, float angle) {
      if (!(std::abs(along - chainage) <= interval / 2)) return kNoIndex;
      return static_cast<Index>(static_cast<std::size_t>((angle + 540) / kSectionDegrees - 0.5F) % kAngles);
    });
    for (std::size_t k = 0; k < kAngles; ++k) {
      const double angle = static_cast<double>((k + 1) * kSectionDegrees) - 180;
      rows[section * kAngles + k] = {chainage, angle, lining.read(cells[k], chainage, angle)};
    }
  };
  parallel_for(chainages.size(), read_section, 1);
  const auto radians = [](const Row& row) { return row.angle * kRadiansPerDegree; };
  Columns table;
  add_column<double>(table, "chainage", rows, &Row::chainage);
  add_column(table, "angle", rows, &Row::angle);
  add_column(table, "offset", rows, [&](const Row& row) { return row.reading.radius * std::sin(radians(row)); });
  add_column(table, "height", rows, [&](const Row& row) { return row.reading.radius * std::cos(radians(row)); });
  add_column(table, keys::kDisplacement, rows, [](const Row& row) { return row.reading.mean.displacement; });
  add_column(table, keys::kLod95, rows, [](const Row& row) { return row.reading.mean.lod95; });
  add_text(table, keys::kStatus, rows, [](const Row& row) { return status_of({&row.reading, 1}); });
  return table;
}

std::string in_words(const std::vector<Interval>& rows, double metres) {
  const Interval worst = std::ranges::max(rows, {}, &Interval::largest_change);
  if (worst.largest_change() == 0) {
    const auto gaps = std::ranges::count_if(rows, [](const Interval& row) {
      return std::isnan(row.readings[kCrown].mean.displacement + row.convergence());
    });
    return fmt::format("At the crown and the springlines, no interval has changed{}.",
                       gaps == 0 ? "" : fmt::format(", but {} of {} could not be measured in full", gaps, rows.size()));
  }
  const auto stated = [&](float length) {
    return std::isnan(length) ? "not measured" : signed_length(length * metres);
  };
  return fmt::format("The lining moved most at chainage {}: the crown {}, and the convergence of the walls {}.",
                     worst.chainage, stated(worst.readings[kCrown].mean.displacement), stated(worst.convergence()));
}

}  // namespace

Contract ConvergenceStage::contract() const {
  return {{"normals", keys::kDisplacement, keys::kLod95, keys::kStatus}, {}, Reads{}};
}

void ConvergenceStage::run(Survey& survey, Findings& findings) {
  const std::optional<CentreLine> line = CentreLine::recorded(survey.alignment(), survey.frame);
  if (!line) return;
  if (!survey.reference.columns.contains(kChainage)) ChainageStage().run(survey, findings);
  const double interval =
      options.interval ? options.interval->in(survey.reference.scale()) : round_step(line->width() / 10);
  // A row is read at its middle, so the scan must reach well beyond that.
  const double first = std::ceil(line->from() / interval + 0.25);
  const double count = std::floor(line->to() / interval - 0.25) - first + 1;
  if (count < 1)
    throw InputError("the scan runs from chainage {:.1f} to {:.1f}, which holds no interval of {}", line->from(),
                     line->to(), interval);
  if (count > kMostIntervals) throw InputError("an interval of {} gives over a million rows", interval);
  for (const double chainage : options.sections) {
    if (chainage < line->from() - interval / 2 || chainage > line->to() + interval / 2)
      throw InputError("chainage {} is outside the scan, which runs from {:.1f} to {:.1f}", chainage, line->from(),
                       line->to());
  }

  const Lining lining(survey, *line);
  std::vector<Interval> rows(static_cast<std::size_t>(count));
  const auto cells = lining.cells(rows.size() * kGauges.size(), [&](float chainage, float angle) {
    const auto quarter = static_cast<Index>((angle + 405) / 90);
    if (std::abs(angle + 360 - 90 * static_cast<float>(quarter)) > kGaugeArc) return kNoIndex;
    const double row = chainage / interval - first + 0.5;
    return row >= 0 && row < count ? static_cast<Index>(row) * 4 + quarter % 4 : kNoIndex;
  });
  const auto read_ring = [&](std::size_t r) {
    constexpr double kDigits = 1e9;  // Three times 0.1 is to read as 0.3.
    rows[r].chainage = std::round((first + static_cast<double>(r)) * interval * kDigits) / kDigits + 0.0;
    for (std::size_t k = 0; k < kGauges.size(); ++k)
      rows[r].readings[k] = lining.read(cells[r * kGauges.size() + k], rows[r].chainage, 90 * static_cast<double>(k));
  };
  parallel_for(rows.size(), read_ring, 1);

  findings.record("convergence_file", files()[0]);
  findings.record("sections_file", files()[1]);
  findings.record("interval", interval);
  findings.notes.push_back(
      fmt::format("{} The table is {}.", in_words(rows, survey.frame.metres_per_unit), files()[0]));
  hand_over(tabulate(rows, interval), files()[0], survey);
  hand_over(tabulate_sections(lining, options.sections.empty() ? usual_sections(rows) : options.sections, interval),
            files()[1], survey);
}

}  // namespace stillpoint
