#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/crs.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/simulation/scenes.hpp"
#include "stillpoint/tiles/budget.hpp"
#include "stillpoint/tiles/tiles.hpp"

namespace stillpoint::cli {

namespace {

using Json = nlohmann::ordered_json;

Json triple(const Eigen::Vector3d& point) { return {point.x(), point.y(), point.z()}; }

Json facts_of(const std::filesystem::path& file, const Pipeline& pipeline) {
  ReadOptions reading = pipeline.settings.reading;
  reading.mesh = ReadOptions::Faces::kVertices;
  const ScanOutline outline = read_outline(file, reading);
  const Budget budget(pipeline, {&outline, 1});
  const double share =
      budget.holds_the_scans() ? 1 : static_cast<double>(budget.sample_points()) / static_cast<double>(outline.records);
  ScanFacts whole;
  const ScanSource source = [&](const auto& take) { read_pieces(file, reading, budget.piece_points(), take); };
  const Survey survey(std::make_shared<Scan>(take_sample(source, share, pipeline, whole)), nullptr);
  const Scan& scan = whole.extremes;
  const Eigen::AlignedBox3d bounds = bounds_of(scan);

  Json facts{{"file", file.string()},
             {"points", whole.points},
             {"invalid", scan.invalid},
             {"no_return", scan.no_return},
             {"deleted", scan.deleted},
             {"duplicates", std::llround(static_cast<double>(survey.reference.duplicates()) / std::min(share, 1.0))},
             {"min", triple(bounds.min())},
             {"max", triple(bounds.max())},
             {"spacing", survey.reference.scale().spacing * std::sqrt(std::min(share, 1.0))},
             {"crs", scan.crs.empty() ? Json() : Json(describe_crs(scan.crs).name)},
             {"scanners", Json::array()},
             {"attributes", Json::array()},
             {"remarks", scan.remarks}};
  for (const Eigen::Vector3d& scanner : scan.scanners) facts["scanners"].push_back(triple(scanner));
  for (const Column& column : scan.attributes) facts["attributes"].push_back(column.name);
  return facts;
}

}  // namespace

ExitStatus info(const std::filesystem::path& file, const PipelineArguments& how, bool as_json) {
  Catalogue catalogue;
  Json facts = facts_of(file, chosen_pipeline(how, catalogue));
  if (as_json) {
    fmt::print("{}", json_text(facts));
    return kResult;
  }
  const auto plain = [](const Json& value) {
    if (value.is_number_float()) return fmt::format("{:.12g}", value.get<double>());
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  facts["spacing"] = fmt::format("{:.3g}", facts["spacing"].get<double>());
  for (const auto& [name, value] : facts.items()) {
    std::vector<std::string> items;
    for (const Json& item : value) items.push_back(plain(item));  // A single value iterates as itself.
    fmt::print("{:<11} {}\n", name, items.empty() ? "none" : fmt::to_string(fmt::join(items, ", ")));
  }
  return kResult;
}

}  // namespace stillpoint::cli
