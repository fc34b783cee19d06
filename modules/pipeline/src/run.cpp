#include "stillpoint/pipeline/run.hpp"

#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/digits.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/geometry/viewpoint.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/pipeline/earlier_alignment.hpp"
#include "stillpoint/registration/verdict.hpp"
#include "stillpoint/stage/amendments.hpp"

namespace stillpoint {
namespace {

void tell(const Progress& progress, const Pipeline& pipeline, const std::string& activity, std::size_t step) {
  if (progress) progress(activity, step, pipeline.steps.size() + 1);
}

Survey survey_with_settings(PerScan<std::shared_ptr<const Scan>> scans, const Settings& settings, const Frame& units,
                            const std::optional<Eigen::Vector3d>& origin) {
  Survey survey(std::move(scans[0]), std::move(scans[1]), units, origin);
  if (!settings.scanner.empty())
    survey.reference.scanners = {survey.frame.to_local(Eigen::Vector3d(settings.scanner.data()))};
  survey.seed = settings.seed;
  return survey;
}

/// The epochs that have their stations from their files.
std::vector<Epoch*> with_file_stations(Survey& survey, const Settings& settings) {
  std::vector<Epoch*> epochs;
  if (!survey.reference.scan().scanners.empty() && settings.scanner.empty()) epochs.push_back(&survey.reference);
  if (!survey.current.scan().scanners.empty()) epochs.push_back(&survey.current);
  return epochs;
}

std::vector<std::string> notes_on_stations(Survey& survey, const Settings& settings) {
  const auto placed = [](const std::vector<Eigen::Vector3d>& stations) {
    return std::ranges::count_if(stations, [](const Eigen::Vector3d& station) { return !station.hasNaN(); });
  };
  std::vector<std::string> notes;
  for (const Epoch* epoch : with_file_stations(survey, settings)) {
    if (placed(epoch->scanners) == placed(epoch->scan().scanners)) continue;
    notes.push_back(
        fmt::format("The {} scan's file has a pose from which no scanner could have seen the ground. It is taken for a "
                    "shift of the "
                    "coordinates, and not for a station.",
                    epoch == &survey.reference ? "reference" : "current"));
  }
  return notes;
}

/// Those of the whole scans.
PerScan<double> spacings_of(const Survey& survey) {
  return {survey.reference.scale().spacing * std::sqrt(survey.shares[0]),
          survey.current.scale().spacing * std::sqrt(survey.shares[1])};
}

StepRecord follow(Survey& survey, const Pipeline& pipeline, const Prior& prior) {
  Stopwatch watch;
  StepRecord record{"guide"};
  const auto register_pair = [&](Survey& pair) {
    for (const Step& step : pipeline.steps) {
      if (step.is(StageKind::kRegistration)) run_step(step, pair);
    }
  };
  const bool corrects =
      std::ranges::any_of(pipeline.steps, [](const Step& step) { return step.stage->contract().corrects; });
  follow_prior(survey, prior, register_pair, corrects, record.findings);
  record.seconds = watch.lap();
  return record;
}

/// These digits would make up a quarter of a LAZ file. They go before any report or export, so that all agree with it.
void drop_meaningless_digits(Epoch& reference) {
  for (const Column& column : reference.columns) {
    const bool is_rough = column.name == "curvature" || std::ranges::count(kVectorColumns, column.name) > 0;
    if (is_rough && std::holds_alternative<std::vector<float>>(column.values))
      drop_last_byte(reference.columns.edit<float>(column.name));
  }
  if (!reference.normals.empty()) drop_last_byte({reference.normals.front().data(), 3 * reference.normals.size()});
}

/// On a part, lengths in spacings must go on meaning what they do on the whole site.
StepRecord run_step_on_part(const Pipeline& pipeline, std::size_t number, Survey& part) {
  const Step& step = pipeline.steps[number];
  const PerScan<Epoch*> epochs{&part.reference, &part.current};
  const PerScan<double> of_site{part.reference.scale().spacing, part.current.scale().spacing};
  const auto of_mosaic = [&](const Epoch& epoch, const char* name) {
    return step.is(StageKind::kFilter) ? epoch.site_wide(name, [&] { return point_spacing(epoch.tree()); }) : 1;
  };
  for (Epoch* epoch : epochs) epoch->site.scope = fmt::format("{}/", number);
  const PerScan<double> before{of_mosaic(part.reference, "spacing_before"), of_mosaic(part.current, "spacing_before")};
  StepRecord record = run_step(step, part);
  for (int scan = 0; Epoch* epoch : epochs) {
    // The mosaic may be denser or sparser than the site. Only a filter that thins gives both the same spacing.
    constexpr double kThins = 1.25;
    const double after = of_mosaic(*epoch, "spacing");
    epoch->set_spacing(after > kThins * before[scan] || before[scan] == 0 ? after
                                                                          : of_site[scan] * after / before[scan]);
    ++scan;
  }
  return record;
}

}  // namespace

StepRecord run_step(const Step& step, Survey& survey) {
  Stopwatch watch;
  StepRecord record{step.name};
  try {
    step.stage->run(survey, record.findings);
    if ((survey.reference.size() == 0 || survey.current.size() == 0) && survey.reference.site.is_whole) {
      throw InputError("it leaves no point of the {} scan", survey.reference.size() == 0 ? "reference" : "current");
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}: {}", step.place, step.description(), error.what());
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{} failed: {}", step.description(), error.what()));
  } catch (...) {
    throw std::runtime_error(
        fmt::format("{} failed: it threw something that is no std::exception", step.description()));
  }
  record.seconds = watch.lap();
  return record;
}

Survey start_survey(Scans scans, const Settings& settings) {
  Survey survey = survey_with_settings(std::move(scans.both), settings, scans.units, {});
  survey.conversion = std::move(scans.conversion);
  survey.shares = scans.shares;
  survey.tolerance = settings.tolerance.value_or(0).in({survey.frame.metres_per_unit, spacings_of(survey)[0]});
  for (Epoch* epoch : with_file_stations(survey, settings))
    drop_blind_stations(*epoch, Pose::Identity(), gather(epoch->points(), even_sample(epoch->size(), kViewedPoints)));
  return survey;
}

void check_scanner(const Survey& survey, const Settings& settings) {
  if (!settings.scanner.empty())
    check_scanner(survey.reference, survey.frame, Eigen::Vector3d(settings.scanner.data()));
}

Survey start_part(PerScan<std::shared_ptr<const Scan>> scans, const Alignment& alignment, const Settings& settings,
                  const std::optional<Eigen::Vector3d>& origin) {
  const double weight = static_cast<double>(alignment.reference_points) / static_cast<double>(scans[0]->points.size());
  Survey part =
      survey_with_settings(std::move(scans), settings, alignment.frame, origin.value_or(alignment.frame.origin));
  part.tolerance = settings.tolerance.value_or(0).in({part.frame.metres_per_unit, alignment.spacing[0]});
  for (int scan = 0; Epoch* epoch : {&part.reference, &part.current}) {
    epoch->set_spacing(alignment.spacing[scan]);
    epoch->site = {.is_whole = false, .weight = weight, .figures_are_settled = alignment.figures.has_value()};
    if (alignment.figures) epoch->site.figures = (*alignment.figures)[scan];
    ++scan;
  }
  part.reference.site.sides = sides_of(alignment, part);
  for (Epoch* epoch : with_file_stations(part, settings)) {
    // By the whole site, so that all parts drop the same.
    std::vector<Point> ground;
    for (const Index i : even_sample(alignment.ground->points.size(), kViewedPoints))
      ground.emplace_back(part.frame.to_local(alignment.ground->points[i]).cast<float>());
    drop_blind_stations(*epoch, epoch == &part.current ? alignment.pose_in(part.frame) : Pose::Identity(), ground);
  }
  return part;
}

AlignmentPtr align(Survey& survey, const Pipeline& pipeline, const Prior* prior, const Progress& progress) {
  const PerScan<double> spacing = spacings_of(survey);
  const std::span<const Step> steps = pipeline.before_verdict();
  const auto first_fit = std::ranges::find_if(steps, &Step::fits);
  if (first_fit == steps.end()) prior = nullptr;
  std::vector<StepRecord> records;
  std::vector<std::string> columns;
  for (const Step& step : steps) {
    const Contract contract = step.stage->contract();
    if (prior != nullptr && contract.finds_start) continue;
    tell(progress, pipeline, step.name, &step - steps.data());
    if (prior != nullptr && &step == &*first_fit) records.push_back(follow(survey, pipeline, *prior));
    records.push_back(run_step(step, survey));
    if (step.is(StageKind::kRegistration)) std::ranges::copy(contract.adds, std::back_inserter(columns));
  }
  tell(progress, pipeline, "verdict", steps.size());
  Stopwatch watch;
  const auto& earlier = survey.products.get<EarlierAlignment>();
  std::ranges::move(earlier.registration_records(), std::back_inserter(records));
  const auto alignment = std::make_shared<Alignment>(
      earlier.alignment ? *earlier.alignment : conclude_alignment(survey, std::move(columns)));
  alignment->spacing = spacing;
  records.emplace_back().name = "verdict";
  records.back().findings.notes = notes_on_stations(survey, pipeline.settings);
  records.back().seconds = watch.lap();
  alignment->steps = std::move(records);
  for (const auto& amend : std::exchange(survey.products.edit<Amendments>().all, {})) amend(*alignment);

  survey.steps_done = steps.size();
  survey.adopt(alignment);
  return alignment;
}

std::vector<StepRecord> measure(Survey& part, const Pipeline& pipeline, const AlignmentPtr& alignment,
                                const Progress& progress) {
  const std::size_t verdict = pipeline.steps_before_verdict();
  std::vector<StepRecord> records(pipeline.steps.size());
  for (std::size_t& k = part.steps_done; k < records.size() && part.reference.size() > 0 && part.current.size() > 0;
       ++k) {
    const Step& step = pipeline.steps[k];
    tell(progress, pipeline, step.name, k + 1);
    if (k == verdict) {
      part.adopt(alignment);
      // The measurement needs the most memory.
      if (!pipeline.reads_doubles_after_verdict())
        part.current.forget_file(attributes_read_by(std::span(pipeline.steps).subspan(verdict)));
    }
    if (step.is(StageKind::kRegistration)) {
      part.current.correct(alignment->warp);
      part.current.place(alignment->pose_in(part.frame));
    } else if (!step.is(StageKind::kExport)) {
      records[k] = part.reference.site.is_whole ? run_step(step, part) : run_step_on_part(pipeline, k, part);
    }
  }
  drop_meaningless_digits(part.reference);
  return records;
}

std::vector<std::string> attributes_read_by(std::span<const Step> steps) {
  std::vector<std::string> names;
  for (const Step& step : steps) std::ranges::copy(step.stage->reads().attributes, std::back_inserter(names));
  return names;
}

void drop_working_columns(Columns& columns) {
  const auto drop = [&](const char* name) {
    if (columns.contains(name)) columns.take(name);
  };
  std::ranges::for_each(keys::kWorkingColumns, drop);
  std::ranges::for_each(keys::kBodyColumns, drop);
  drop(keys::kUnexplained.name);
  drop(kWarpVariance.name);
}

void Outcome::add_alignment(AlignmentPtr found) {
  alignment = std::move(found);
  std::ranges::copy(alignment->steps, std::back_inserter(steps));
}

void Outcome::add_measurement(const Pipeline& pipeline, std::vector<StepRecord> measured) {
  for (std::size_t k = 0; k < measured.size(); ++k) {
    if (measured[k].name.empty()) continue;
    if (k >= pipeline.steps_before_verdict()) {
      steps.push_back(std::move(measured[k]));
    } else if (const auto same = std::ranges::find(steps, measured[k].name, &StepRecord::name); same != steps.end()) {
      same->seconds += measured[k].seconds;
      // The sample may have been too thin to show the station.
      const auto is_station = [](const auto& finding) { return finding.first == NormalStage::kFoundStation; };
      if (std::ranges::any_of(measured[k].findings.values, is_station))
        same->findings = std::move(measured[k].findings);
    }
  }
}

}  // namespace stillpoint
