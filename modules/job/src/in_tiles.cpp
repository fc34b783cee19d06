#include <algorithm>

#include <boost/scope/scope_exit.hpp>

#include "overview.hpp"
#include "running_job.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/deliverables/check_points.hpp"
#include "stillpoint/deliverables/tunnel.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/change_map.hpp"
#include "stillpoint/job/followed.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// The report's maps have no more pixels than this.
constexpr std::size_t kEnoughForReport = 2'000'000;

bool writes_scan(const Step& step) { return step.stage->contract().writes_moved_scan; }

template <class Kind>
std::vector<Kind*> stages_of(const Pipeline& pipeline) {
  std::vector<Kind*> stages;
  for (const Step& step : pipeline.steps) {
    if (auto* stage = dynamic_cast<Kind*>(step.stage.get())) stages.push_back(stage);
  }
  return stages;
}

/// Gives a piece the attributes of the whole scan, in their order and types.
Scan conformed(Scan piece, const Scan& whole) {
  const auto same = [](const Column& a, const Column& b) {
    return a.name == b.name && a.values.index() == b.values.index() && a.words == b.words;
  };
  for (Column& column : std::exchange(piece.attributes, {}).release()) {
    if (whole.attributes.contains(column.name)) piece.attributes.set(std::move(column));
  }
  if (std::ranges::equal(piece.attributes, whole.attributes, same)) return piece;
  std::vector<Scan> both{whole.select({})};
  both.push_back(std::move(piece));
  return joined(std::move(both));
}

/// The scan's outline with its first points, against which its label is tested before any piece is converted.
Input glimpse(const RunningJob& running, int scan) {
  constexpr std::size_t kPoints = 50'000;
  struct Enough : std::exception {};
  const Input input{running.paths[scan], std::make_shared<Scan>(running.outlines[scan].empty)};
  std::vector<Eigen::Vector3d>& points = input.scan->points;
  try {
    read_pieces(input.path, running.job.pipeline.settings.reading, kPoints, [&](const Scan& piece) {
      points.insert(points.end(), piece.points.begin(), piece.points.end());
      if (2 * points.size() > kPoints) throw Enough();
    });
  } catch (const Enough&) {
    return input;
  }
  return input;
}

class TiledRun {
 public:
  explicit TiledRun(const RunningJob& running, const Follower* follower = nullptr)
      : running_(running),
        follower_(follower),
        job_(running.job),
        workspace_(job_.folder),
        units_(follower != nullptr ? follower->units : running.units_of({glimpse(running, 0), glimpse(running, 1)})) {}

  JobResult run(const std::string& identity, std::optional<Plan> saved) {
    if (saved) {
      plan_ = std::move(*saved);
      pin_settings();
    } else {
      if (job_.goal == Pipeline::Goal::kCompare) workspace_.remove();
      // Without a plan, nothing there is of use.
      const boost::scope::scope_exit sweep([&] {
        if (!workspace_.has_plan()) workspace_.remove();
      });
      Survey sample = align();
      if (!plan_.outcome.verdict().trusted() || job_.goal == Pipeline::Goal::kAlign) return conclude_with_pose(sample);
      prepare(std::move(sample), identity);
    }
    const std::size_t tiles = plan_.origins.size();
    if (job_.prepares_only) return {.tiles = tiles};

    watch_.lap();
    expect_motion(job_.pipeline, plan_.expected);
    std::size_t found_measured = 0;
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      running_.progress(fmt::format("tile {} of {}", tile + 1, tiles), tile, tiles);
      found_measured += workspace_.is_measured(tile) ? 1 : 0;
      measure_tile(workspace_, job_.pipeline, plan_, tile);
    }
    StepRecord measuring{"tiles", watch_.lap()};
    measuring.findings.record("tiles", static_cast<double>(tiles));
    measuring.findings.record("found_measured", static_cast<double>(found_measured));
    plan_.outcome.steps.push_back(std::move(measuring));
    const JobResult result = gather_results();
    workspace_.remove();
    return result;
  }

 private:
  [[nodiscard]] ScanSource source(int scan) const {
    return [this, scan](const std::function<void(Scan)>& take) {
      read_pieces(running_.paths[scan], job_.pipeline.settings.reading, plan_.piece_points, [&](Scan piece) {
        units_.apply(piece, scan);
        take(std::move(piece));
      });
    };
  }

  [[nodiscard]] Input input(int scan) const {
    const ScanFacts& facts = plan_.scans[scan];
    return {running_.paths[scan], std::make_shared<Scan>(facts.extremes), facts.sha256, facts.points};
  }

  /// So that the resolved pipeline gives this result on any machine.
  void pin_settings() const {
    job_.pipeline.settings.memory = plan_.memory;
    job_.pipeline.settings.sample = static_cast<int>(plan_.sample_points);
  }

  /// Returns the samples' survey.
  Survey align() {
    const Budget& budget = running_.budget;
    plan_.memory = budget.bytes();
    plan_.sample_points = budget.sample_points();
    plan_.piece_points = budget.piece_points();
    const bool has_maps = std::ranges::any_of(job_.pipeline.exports(), draws_map);
    plan_.overview_points = std::min(has_maps ? SIZE_MAX : kEnoughForReport, budget.tile_points() / 3);
    pin_settings();

    running_.progress("reading", 0, 1);
    const PerScan<double> shares = follower_ != nullptr ? PerScan<double>{} : running_.shares(plan_.sample_points);
    PerScan<std::shared_ptr<const Scan>> samples;
    const auto read = [&](int scan) {
      const fs::path kept = job_.goal == Pipeline::Goal::kCompare ? workspace_.uncut(scan) : "";
      samples[scan] =
          std::make_shared<Scan>(take_sample(source(scan), shares[scan], job_.pipeline, plan_.scans[scan], kept));
      plan_.scans[scan].sha256 = sha256(running_.paths[scan]);
    };
    parallel_both([&] { read(0); }, [&] { read(1); });
    plan_.outcome.steps.push_back({"read", watch_.lap()});
    if (follower_ != nullptr)
      return align_sample(follower_->samples, job_.pipeline, follower_->prior, running_.progress, plan_.outcome);
    running_.check_format({&plan_.scans[0].extremes, &plan_.scans[1].extremes});
    units_.centre_on(samples[0]->points);
    return align_sample({std::move(samples), units_.frame, units_.of_current, shares}, job_.pipeline, nullptr,
                        running_.progress, plan_.outcome);
  }

  void prepare(Survey sample, const std::string& identity) {
    watch_.lap();
    prepare_tiles(workspace_, job_.pipeline, std::move(sample), running_.budget.tile_points(), plan_,
                  running_.progress);
    const auto keep = [&]<class T>(ColumnKey<T> key) {
      plan_.kept_columns.emplace_back(key.name);
      plan_.example.add(key, plan_.example.rows());
    };
    // A mean over a surface needs to know how much of its points' error averages out.
    const bool takes_means = plan_.example.contains(kChainage) || !stages_of<CheckPointStage>(job_.pipeline).empty();
    if (follower_ != nullptr || takes_means) keep(keys::kSystematic);
    if (follower_ != nullptr) {
      keep(keys::kMoving), keep(keys::kObject), keep(keys::kEnclosedVolume);
      plan_.expected = follower_->expected;
      for (const NormalStage* normals : stages_of<NormalStage>(job_.pipeline))
        plan_.looks_for_station = normals->looks_for_station;
    }
    plan_.outcome.steps.push_back({"cut", watch_.lap()});
    write_text(workspace_.pipeline(), resolved_yaml(job_.pipeline));
    workspace_.save_plan(identity, plan_);
  }

  void write_moved_scan(const Survey& survey, const fs::path& path) const {
    const ScanFacts& facts = plan_.scans[1];
    // Once they are turned, any corner of their box may be the farthest.
    const Eigen::AlignedBox3d box = bounds_of_measured(facts.extremes);
    std::vector<Index> rows = even_sample(static_cast<Index>(facts.extremes.points.size()), SIZE_MAX);
    rows.insert(rows.begin(), 8, 0);
    Scan extremes = facts.extremes.select(rows);
    for (int k = 0; k < 8; ++k) extremes.points[k] = box.corner(static_cast<Eigen::AlignedBox3d::CornerType>(k));
    if (!extremes.is_deleted.empty()) std::fill_n(extremes.is_deleted.begin(), 8, 0);
    move_scan(extremes, survey);
    const auto for_each = [&](const std::function<void(const Scan&)>& take) {
      source(1)([&](Scan piece) {
        piece = conformed(std::move(piece), facts.extremes);
        move_scan(piece, survey);
        take(piece);
      });
    };
    write_scan({extremes, facts.points, for_each}, path);
  }

  JobResult conclude_with_pose(Survey& sample) {
    const PerScan<Input> inputs{input(0), input(1)};
    RunRecord record{job_, inputs[0], inputs[1], units_, sample, SiteMotion(sample), plan_.outcome};
    if (follower_ != nullptr) return follower_->conclude(sample, record), JobResult();
    running_.write_report(sample, record);
    watch_.lap();
    if (record.outcome.verdict().trusted()) write_moved_scan(sample, running_.folder.stage(running_.cloud_name()));
    record.outcome.steps.push_back({"write", watch_.lap()});
    return running_.conclude(record);
  }

  /// Hands over each piece of the reference with its results.
  void for_each_result(TileResults& results, const std::function<void(Scan, Columns)>& take) const {
    std::size_t done = 0;
    source(0)([&](Scan piece) {
      running_.progress("writing", std::exchange(done, done + piece.points.size()), plan_.scans[0].points);
      Columns columns = results.next_piece();
      if (columns.rows() != piece.points.size()) throw InputError("it has changed during the run");
      take(std::move(piece), std::move(columns));
    });
  }

  /// `also` sees each piece of the reference with its results.
  void write_change_map(TileResults& results, const std::function<void(const Scan&, const Columns&)>& also) const {
    const ScanFacts& facts = plan_.scans[0];
    const auto join = [&, range = displacement_range(plan_.example)](Scan& piece, Columns columns) {
      drop_working_columns(columns);
      if (job_.pipeline.settings.format == Settings::Format::kPcd) add_colours(columns, range);
      add_results(piece, std::move(columns), plan_.outcome.alignment->frame);
    };
    Scan extremes = facts.extremes;
    Columns widest = plan_.example.gather(std::vector<Index>(extremes.points.size(), 0));
    if (widest.contains(keys::kRegion)) widest.edit(keys::kRegion)[0] = static_cast<Index>(results.regions().rows());
    join(extremes, std::move(widest));

    const auto for_each = [&](const std::function<void(const Scan&)>& take) {
      for_each_result(results, [&](Scan piece, Columns columns) {
        also(piece, columns);
        piece = conformed(std::move(piece), facts.extremes);
        join(piece, std::move(columns));
        take(piece);
      });
    };
    write_scan({extremes, facts.points, for_each}, running_.folder.stage(running_.cloud_name()));
  }

  JobResult gather_results() {
    TileResults results(workspace_, job_.pipeline, plan_);
    Overview overview(plan_, job_.pipeline, results.regions());
    decltype(RunRecord::statuses) statuses{};
    const auto take = [&](const Scan& piece, const Columns& columns) {
      for (const std::uint8_t status : columns.get(keys::kStatus)) ++statuses.at(status);
      overview.add(piece, columns);
      if (follower_ != nullptr) follower_->take_piece(columns);
    };
    follower_ != nullptr ? for_each_result(results, take) : write_change_map(results, take);
    Outcome outcome = plan_.outcome;
    outcome.add_measurement(job_.pipeline, results.steps());
    StepRecord writing{"write", watch_.lap()};

    Survey survey = overview.survey(results.overview_of_current(), job_.pipeline.settings);
    writing.findings.notes.push_back(
        fmt::format("Measured in {}. The cloud and the regions have all points; maps and sections are drawn from {}.",
                    counted(plan_.origins.size(), "tile"), counted(survey.reference.size(), "point")));
    outcome.steps.push_back(std::move(writing));
    const PerScan<Input> inputs{input(0), input(1)};
    RunRecord record{job_,     inputs[0], inputs[1],     units_, survey, SiteMotion(survey), std::move(outcome),
                     statuses, {},        results.uses()};
    record.require_measurement();
    for (const Step& step : job_.pipeline.steps) {
      if (writes_scan(step)) {
        const auto& stage = static_cast<const ExportStage&>(*step.stage);
        write_moved_scan(survey, stage.folder / stage.files().front());
      } else if (step.is(StageKind::kExport)) {
        record.outcome.steps.push_back(run_step(step, survey));
      }
    }
    if (follower_ != nullptr) return follower_->conclude(survey, record), JobResult();
    running_.write_report(survey, record);
    return running_.conclude(record);
  }

  const RunningJob& running_;
  const Follower* follower_;
  Job& job_;
  Workspace workspace_;
  Units units_;
  Plan plan_;
  Stopwatch watch_;
};

}  // namespace

JobResult run_in_tiles(const RunningJob& running, const std::string& identity, std::optional<Plan> plan) {
  return TiledRun(running).run(identity, std::move(plan));
}

std::size_t follow_in_tiles(Job& job, const Follower& follower, const Progress& progress) {
  ResultFolder unused(follower.scratch, {}, {});
  const RunningJob running(job, unused, progress);
  for (ExportStage* stage : job.pipeline.exports()) stage->folder = follower.exports;
  return TiledRun(running, &follower).run(follower.identity, Workspace(job.folder).load_plan(follower.identity)).tiles;
}

void expect_motion(const Pipeline& pipeline, const ExpectedMotion& expected) {
  for (MotionStage* motion : stages_of<MotionStage>(pipeline)) motion->expected = expected;
}

void measure_prepared_tile(const fs::path& folder, std::size_t tile) {
  const Workspace workspace(folder);
  const std::optional<Plan> plan = workspace.load_plan();
  if (!plan)
    throw InputError("{}: this version has prepared no tiles there. Run `compare` with --prepare first.",
                     folder.string());
  if (tile >= plan->origins.size())
    throw InputError("{}: its tiles are 0 to {}", folder.string(), plan->origins.size() - 1);
  Catalogue catalogue;
  const Pipeline pipeline = load_pipeline(workspace.pipeline(), catalogue);
  expect_motion(pipeline, plan->expected);
  for (NormalStage* normals : stages_of<NormalStage>(pipeline)) normals->looks_for_station = plan->looks_for_station;
  measure_tile(workspace, pipeline, *plan, tile);
}

}  // namespace stillpoint
