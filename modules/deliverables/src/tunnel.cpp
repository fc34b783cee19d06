#include "stillpoint/deliverables/tunnel.hpp"

#include <fmt/ranges.h>

#include "centre_line.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/io/polygons.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/amendments.hpp"
#include "stillpoint/stage/places.hpp"
#include "tables.hpp"

namespace stillpoint {
namespace {

/// In metres. Nobody sets a scanner up in a narrower tube, so that is a pipe, and was seen from outside.
constexpr double kNarrowest = 1.5;
/// The cosine of 60 degrees. A face that turns away from the centre line by more could not have been scanned.
constexpr float kAverted = -0.5F;
/// Niches and strays take less of a scan than this leaves.
constexpr double kMostlyInside = 0.97;
/// Enough points at a time for all threads, without a place for each point of the scan in memory.
constexpr std::size_t kPointsAtOnce = 1 << 15;

/// Its chainages are NaN where the file has none.
GivenAxis read_axis(const std::filesystem::path& file, const Survey& survey) {
  const Frame& frame = survey.frame;
  GivenAxis axis;
  const auto add = [&](const Eigen::Vector2d& corner, double chainage) {
    if (!axis.corners.empty() && corner == axis.corners.back()) return;
    axis.corners.push_back(corner);
    axis.chainages.push_back(chainage);
  };
  if (is_point_table(file)) {
    for (PointTable::Row& row : read_points_for(frame, file, {"chainage", "station", "stationing"}, false).rows) {
      if (std::isnan(row.place.z())) row.place.z() = frame.origin.z();
      add(frame.to_local(row.place).head<2>(), row.value);
    }
  } else {
    const std::vector<Ring> lines = read_lines(file, crs_of_plan(frame, survey.reference.scan()));
    for (const Ring& line : lines) {
      // A drawing has its axis in pieces, each of which starts where the last one ends.
      const auto local = [&](const Eigen::Vector2d& corner) { return frame.to_plan().inverse() * corner; };
      if (!axis.corners.empty() &&
          (local(line.front()) - axis.corners.back()).norm() > survey.reference.scale().spacing)
        throw InputError("{}: it has {} lines that do not join into one axis", file.string(), lines.size());
      for (const Eigen::Vector2d& corner : line) add(local(corner), NAN);
    }
  }
  if (axis.corners.size() < 2) throw InputError("{}: an axis needs two points that differ in plan", file.string());
  return axis;
}

/// A corner without a chainage goes on from the one before it, by its distance in plan.
void count_chainage(GivenAxis& axis, const std::optional<double>& start) {
  std::vector<double>& chainages = axis.chainages;
  const auto is_known = [](double chainage) { return !std::isnan(chainage); };
  const auto leg = [&](std::size_t k) { return (axis.corners[k] - axis.corners[k - 1]).norm(); };
  if (std::ranges::none_of(chainages, is_known)) chainages[0] = 0;
  for (auto k = std::ranges::find_if(chainages, is_known) - chainages.begin(); k > 0; --k)
    chainages[k - 1] = chainages[k] - leg(k);
  for (std::size_t k = 1; k < chainages.size(); ++k) {
    if (!is_known(chainages[k])) chainages[k] = chainages[k - 1] + leg(k);
  }
  const double shift = start ? *start - chainages[0] : 0;
  for (double& chainage : chainages) chainage += shift;
  if (chainages.back() < chainages.front()) std::ranges::reverse(chainages), std::ranges::reverse(axis.corners);
  const auto back = std::ranges::adjacent_find(chainages, std::greater_equal());
  if (back != chainages.end()) throw InputError("the axis' chainage does not grow from {} to {}", back[0], back[1]);
}

CentreLine follow_given_axis(const TunnelOptions& options, const Survey& survey) {
  GivenAxis axis = read_axis(options.axis, survey);
  count_chainage(axis, options.start);
  if (const std::optional<CentreLine> line = CentreLine::around(axis, survey.reference.points())) return *line;
  const auto in_file = [&](const Eigen::Vector2d& corner) { return Eigen::Vector2d(survey.frame.to_plan() * corner); };
  throw InputError(
      "{}: the reference has no walls and crown around this axis. It runs from ({:.10g}) to ({:.10g}), and the "
      "reference lies around ({:.10g}).",
      options.axis.string(), fmt::join(in_file(axis.corners.front()), ", "),
      fmt::join(in_file(axis.corners.back()), ", "), fmt::join(in_file(Eigen::Vector2d::Zero()), ", "));
}

/// For each leaf of the tree, since that hardly differs between its points.
std::vector<Point> ways_inwards(const Epoch& epoch, const CentreLine& line) {
  std::vector<Point> ways(batch_count(epoch.size()));
  for (std::size_t leaf = 0; leaf < ways.size(); ++leaf) ways[leaf] = epoch.points()[leaf * kLeafSize];
  const std::vector<CentreLine::Place> places = line.places(ways);
  for (std::size_t leaf = 0; leaf < ways.size(); ++leaf)
    ways[leaf] = places[leaf].offset.norm() < line.width() ? places[leaf].inwards() : Point::Zero();
  return ways;
}

/// The verdict names the free directions by the files' axes. On a curve, sliding along the tunnel is a turn about z.
void name_free_directions(const CentreLine& line, Alignment& alignment) {
  Verdict& verdict = alignment.verdict;
  if (verdict.kind != Verdict::Kind::kPartial) return;
  const auto names = std::get<std::vector<std::string>>(verdict.figures.at("free_directions"));
  if (names.size() > 2) return;
  const Matrix6d& doubt = alignment.uncertainty.doubt;
  const Eigen::Vector3d heading(line.heading().x(), line.heading().y(), 0);
  const double lever = std::pow(line.to() - line.from(), 2) / 12;
  const double rolling = lever * heading.dot(doubt.topLeftCorner<3, 3>() * heading);
  const double all = lever * doubt.topLeftCorner<3, 3>().trace() + doubt.bottomRightCorner<3, 3>().trace();
  std::vector<std::string> words{"sliding along the chainage", "rolling about the tunnel's axis"};
  if (names.size() == 1) words.erase(words.begin() + (2 * rolling > all ? 0 : 1));
  const std::string said = fmt::to_string(fmt::join(names, ", "));
  for (std::string& reason : verdict.reasons) {
    if (const std::size_t at = reason.find(said); at != std::string::npos)
      reason.replace(at, said.size(), fmt::to_string(fmt::join(words, " or ")));
  }
  verdict.figures.record("free_directions_in_tunnel", std::move(words));
}

/// In place of what the stage that oriented the normals has said of their side.
void state_inwards(Alignment& alignment) {
  for (StepRecord& step : alignment.steps) {
    for (auto& [name, value] : step.findings.values) {
      if (name != "reference_orientation" || value == Findings::Value("scanner")) continue;
      value = "inwards";
      step.findings.notes = {
          "Positive is inwards, where the tunnel closes. If it was scanned from outside, give --scanner X,Y,Z."};
    }
  }
}

}  // namespace

Contract TunnelStage::contract() const {
  if (is_point_table(options.axis)) read_point_table(options.axis, {.needs_heights = false});
  return {{"normals"}, {}, Reads{}};
}

void TunnelStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  // A part of a site has its sides from the whole.
  if (!reference.site.is_whole || (options.axis.empty() && !options.recognise)) return;
  const bool is_given = !options.axis.empty();
  const std::optional<CentreLine> line =
      is_given ? follow_given_axis(options, survey)
               : CentreLine::recognise(reference.points(), reference.normals, options.start.value_or(0));
  const double metres = survey.frame.metres_per_unit;
  if (!line || (!is_given && line->width() * metres < kNarrowest)) {
    if (options.start)
      findings.notes.emplace_back("No tunnel was recognised, so there is no chainage. Give its --axis.");
    return;
  }

  const std::vector<Point> inwards = ways_inwards(reference, *line);
  const auto facing = [&](std::size_t i) { return reference.normals[i].dot(inwards[i / kLeafSize]); };
  const bool faces_out = median(sample_of(reference.size(), facing)) < 0;
  if (reference.scanners.empty()) {
    parallel_for(reference.size(), [&](std::size_t i) {
      if (faces_out) reference.normals[i] = -reference.normals[i];
      if (facing(i) < kAverted) reference.normals[i] = -reference.normals[i];
    });
  } else if (faces_out) {
    if (!is_given) return;
    throw InputError("the scanner stood outside the tunnel. Give a place inside it, or none.");
  }

  line->record(survey.frame, findings);
  findings.record("axis", is_given ? "given" : "found");
  findings.notes.push_back(
      fmt::format("This is a tunnel, {} wide. Its chainage runs from {:.1f} to {:.1f}, towards the {}{}.",
                  readable_length(line->width() * metres), line->from(), line->to(),
                  compass_point(bearing_of({line->heading().x(), line->heading().y(), 0})),
                  is_given || options.start ? "" : ", and starts where the scan does"));
  if (line->share_inside() < kMostlyInside) {
    findings.notes.push_back(
        fmt::format("{:.0f} % of the reference lies outside that stretch, and is in no table of convergence.",
                    100 * (1 - line->share_inside())));
  }
  survey.products.edit<Amendments>().all.emplace_back([line = *line](Alignment& alignment) {
    state_inwards(alignment);
    name_free_directions(line, alignment);
  });
}

void ChainageStage::run(Survey& survey, Findings& /*findings*/) {
  const std::optional<CentreLine> line = CentreLine::recorded(survey.alignment(), survey.frame);
  if (!line) return;
  Epoch& reference = survey.reference;
  const std::span<float> chainage = reference.columns.add(kChainage, reference.size());
  const std::span<float> angle = reference.columns.add(kAngle, reference.size());
  parallel_blocks(reference.size(), kPointsAtOnce, [&](std::size_t begin, std::size_t end) {
    for (const CentreLine::Place& at : line->places(reference.points().subspan(begin, end - begin))) {
      // Far beyond its ends, the line says nothing of where the tunnel goes.
      const bool is_near = at.chainage > line->from() - line->width() && at.chainage < line->to() + line->width();
      chainage[begin] = is_near ? static_cast<float>(at.chainage) : kUnknown;
      angle[begin++] = at.angle();
    }
  });
}

}  // namespace stillpoint
