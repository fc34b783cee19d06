#include "stillpoint/tiles/workspace.hpp"

#include <random>

#include "archive.hpp"
#include "stillpoint/core/installation.hpp"

namespace stillpoint {

namespace fs = std::filesystem;

STILLPOINT_ARCHIVED(Findings, it.values, it.notes)
STILLPOINT_ARCHIVED(StepRecord, it.name, it.seconds, it.findings)
STILLPOINT_ARCHIVED(ScanFacts, it.extremes, it.points, it.pieces, it.sha256)
STILLPOINT_ARCHIVED(Plan, it.scans, it.outcome.steps, it.memory, it.sample_points, it.piece_points, it.overview_points,
                    it.origins, it.piece_starts, it.steps, it.example, it.kept_columns, it.expected.places,
                    it.expected.vectors, it.looks_for_station)

void write_whole(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  // A task that is tried again may meet its first try, still running on another machine.
  const fs::path draft = fmt::format("{}.{:08x}", path.string(), std::random_device()());
  write(draft);
  fs::rename(draft, path);
}

std::optional<Plan> Workspace::load_plan(const std::optional<std::string>& job) const {
  if (!has_plan()) return std::nullopt;
  RecordReader file(folder_ / "plan");
  std::string its_version;
  std::string its_job;
  file.read(its_version, its_job);
  if (its_version != version() || (job && its_job != job)) return std::nullopt;
  Plan plan;
  file.read(plan);
  plan.outcome.alignment = read_alignment(alignment());
  return plan;
}

void Workspace::save_plan(const std::string& job, const Plan& plan) const {
  write_whole(alignment(), [&](const fs::path& draft) { write_alignment(*plan.outcome.alignment, draft); });
  write_whole(folder_ / "plan", [&](const fs::path& draft) {
    append_record(draft, std::string(version()), job);
    append_record(draft, plan);
  });
}

void Workspace::remove() const {
  std::error_code left_for_the_next_run;
  fs::remove(folder_ / "plan", left_for_the_next_run);  // First, since it vouches for the rest.
  fs::remove_all(folder_, left_for_the_next_run);
}

fs::path Workspace::points(std::size_t tile, int scan) const {
  return folder_ / fmt::format("{}.{}", tile, scan == 0 ? "reference" : "current");
}

fs::path Workspace::result(std::size_t tile) const { return folder_ / fmt::format("{}.result", tile); }

}  // namespace stillpoint
