// stillpoint._core. Keep _core.pyi in step. It is one translation unit, since nanobind and Eigen are slow to parse.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "change_map.hpp"
#include "commands.hpp"
#include "function_stage.hpp"
#include "pipeline_options.hpp"
#include "stillpoint/core/installation.hpp"
#include "stillpoint/evaluation/run.hpp"
#include "stillpoint/job/job.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/pipeline/earlier_alignment.hpp"
#include "stillpoint/series/series.hpp"
#include "watch.hpp"

namespace stillpoint::python {
namespace {

namespace fs = std::filesystem;
using Options = std::vector<cli::Option>;
using Words = std::vector<std::string>;
using Texts = std::vector<Text>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A stage's name, its function, and whether that needs normals.
using Functions = std::vector<std::tuple<std::string, nb::handle, bool>>;

Catalogue catalogue_with(const Functions& functions) {
  Catalogue catalogue;
  for (const auto& one : functions) {
    catalogue.add({std::get<0>(one), "A Python function",
                   [one] { return std::make_unique<FunctionStage>(std::get<1>(one), std::get<2>(one)); }});
  }
  return catalogue;
}

/// Returns the summary, and the change map if that is in memory.
/// `earlier` is the folder of an alignment to measure under, or empty.
std::pair<Text, std::optional<ChangeMap>> run(bool align_only, const fs::path& reference, const fs::path& current,
                                              const fs::path& folder, const Options& options,
                                              const Functions& functions, const fs::path& earlier, Watch& watch) {
  Catalogue catalogue = catalogue_with(functions);
  Job job{align_only ? Pipeline::Goal::kAlign : Pipeline::Goal::kCompare, reference, current, folder,
          cli::chosen_pipeline(cli::parse_options(options, align_only), catalogue)};
  if (!earlier.empty()) use_earlier_alignment(job.pipeline, read_alignment(earlier / kAlignmentFile));
  const JobResult result = run_job(job, watch.listener());
  if (!result.change_map) return {Text{result.summary}, std::nullopt};
  return {Text{result.summary}, ChangeMap(folder, result.change_map)};
}

nb::dict read(const fs::path& path, const Options& options) {
  const auto scan = [&] {
    const nb::gil_scoped_release release;
    Catalogue catalogue;
    const Pipeline pipeline = cli::chosen_pipeline(cli::parse_options(options, true), catalogue);
    return std::make_shared<const Scan>(read_scan(path, pipeline.settings.reading));
  }();
  return fields_of(scan);
}

/// Copies files by the rules for results. They replace an earlier run's only if they are a whole run's, with run.json
/// last. Returns a line on what was moved out of the way.
Text copy_into(const fs::path& folder, const std::vector<fs::path>& files, const std::vector<fs::path>& inputs) {
  Words names;
  if (files.back().filename() == "run.json")
    std::ranges::transform(files, std::back_inserter(names),
                           [](const fs::path& file) { return file.filename().string(); });
  ResultFolder into(folder, names, inputs);
  for (const fs::path& file : files) fs::copy_file(file, into.stage(file.filename()));
  into.commit();
  return {into.note_on_kept_files()};
}

/// Returns why methods were skipped.
Words evaluate(const fs::path& name_or_path, const fs::path& folder, const fs::path& data, const fs::path& model,
               const Words& methods, const Words& variants, const Words& assignments, const Functions& functions,
               Watch& watch) {
  ExperimentRequest request{name_or_path, data, model, methods, variants};
  std::ranges::transform(assignments, std::back_inserter(request.assignments), Assignment::from_option);
  Catalogue catalogue = catalogue_with(functions);
  Experiment experiment = load_experiment(request, catalogue);
  evaluate_into(folder, experiment, watch.listener());
  return experiment.skipped;
}

nb::list stages(const std::vector<fs::path>& plugins) {
  Catalogue catalogue;
  catalogue.load_installed_plugins();
  for (const fs::path& plugin : plugins) catalogue.load_plugin(plugin);
  nb::list all;
  for (const StageTable::Entry& entry : catalogue.table()) {
    const std::unique_ptr<Stage> stage = entry.make();
    nb::list parameters;
    for (const Parameter& one : stage->parameters())
      parameters.append(nb::make_tuple(one.name, one.get(), one.accepts, one.help));
    all.append(nb::make_tuple(entry.name, entry.summary, parameters));
  }
  return all;
}

std::pair<bool, Text> series_add(const WatchedSeries& series, const fs::path& scan, const std::string& time,
                                 const Options& options, Watch& watch) {
  Catalogue catalogue;
  Pipeline pipeline = cli::chosen_pipeline(cli::parse_options(options, false), catalogue);
  const TimedScan timed{scan, time.empty() ? find_time(scan.stem().string()) : parse_time(time)};
  const Added added =
      add_to_series(series.folder, timed, pipeline,
                    {.is_chosen = !options.empty(), .alarms = series.alarms, .progress = watch.listener()});
  link_alarms(series);
  return {added.refused, Text{added.summary}};
}

/// As JSON and as text, the faults, and a line for each alarm.
std::tuple<std::string, Text, Texts, Texts> status_of(const WatchedSeries& series, bool is_dry_run) {
  const SeriesStatus status =
      series_status(series, clock_time(), is_dry_run ? Consequences::kNone : Consequences::kStoreAndNotify);
  return {status.json, Text{status.text}, as_texts(status.faults), as_texts(status.alarms)};
}

/// Returns the faults.
Texts acknowledge(const WatchedSeries& series, const Words& alarms, const std::string& by, const std::string& reason) {
  return as_texts(acknowledge_alarms(series, {alarms, by, reason}, clock_time()).faults);
}

Text export_tables(const WatchedSeries& series, const fs::path& folder, const Points& places, const Words& epochs,
                   const std::string& format) {
  SeriesExport wanted{.folder = folder, .epochs = epochs, .format = format};
  for (std::size_t k = 0; k < places.shape(0); ++k) wanted.places.emplace_back(&places(k, 0));
  return {export_series(series, wanted)};
}

void bind_series(nb::module_& module) {
  const auto remove = [](const WatchedSeries& series, const std::string& name) {
    return Text{remove_from_series(series.folder, name)};
  };
  const auto write_report = [](const WatchedSeries& series) { write_series_report(series, clock_time()); };
  nb::class_<WatchedSeries>(module, "Series")
      .def(nb::init<fs::path, fs::path>())
      .def("add", series_add, WithoutGil())
      .def("remove", remove, WithoutGil())
      .def("status", status_of, WithoutGil())
      .def("acknowledge", acknowledge, WithoutGil())
      .def("write_report", write_report, WithoutGil())
      .def("export", export_tables, WithoutGil());
}

/// As the program's exit statuses tell them apart.
void raise_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetObject(nb::module_::import_("stillpoint.errors").attr("InputError").ptr(), text(error.what()).ptr());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "there is not enough memory for this job");
  } catch (const std::exception& error) {
    PyErr_SetObject(PyExc_RuntimeError, text(error.what()).ptr());
  }
}

void bind(nb::module_& module) {
  cli::limit_vectors();
  nb::set_leak_warnings(false);  // A notebook keeps its results until the very end.
  nb::register_exception_translator(raise_error);
  module.attr("version") = text(version());
  module.attr("ALIGNMENT_FILE") = kAlignmentFile;

  nb::class_<Watch>(module, "Watch")
      .def(nb::init<unsigned>())
      .def("stop", &Watch::stop)
      .def("end", &Watch::end)
      .def("take_events", &Watch::take_events);
  nb::class_<ChangeMap>(module, "ChangeMap")
      .def(nb::init<const fs::path&>(), WithoutGil())
      .def("fields", &ChangeMap::fields)
      .def("flattened", &ChangeMap::flattened);

  module.def("run", run, WithoutGil());
  module.def("read", read);
  module.def("write_array", write_array, WithoutGil());
  module.def("copy_into", copy_into, WithoutGil());
  module.def("sha256", sha256, WithoutGil());
  module.def("check_result", [](const fs::path& folder) { static_cast<void>(StoredResult(folder)); });
  module.def("evaluate", evaluate, WithoutGil());
  module.def("stages", stages);
  bind_series(module);
}

}  // namespace
}  // namespace stillpoint::python

NB_MODULE(_core, module) { stillpoint::python::bind(module); }  // NOLINT(performance-unnecessary-value-param)
