// The command line's grammar.

#include <cstdio>
#include <functional>
#include <optional>

#include <CLI/CLI.hpp>

#include "completion.hpp"
#include "experiment_commands.hpp"
#include "pipeline_options.hpp"
#include "series_commands.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/installation.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/job/review_job.hpp"

namespace stillpoint::cli {
namespace {

using Path = std::filesystem::path;

void add_examples(CLI::App& command, const std::vector<std::string>& examples, const std::string& then = "") {
  std::string text = "Examples:\n";
  for (const std::string& example : examples) text += fmt::format("  stillpoint {}\n", example);
  command.footer(text + then);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("stillpoint {}", version()));
    app_.require_subcommand(0, 1);
    app_.get_formatter()->enable_footer_formatting(false);
    add_examples(app_,
                 {"demo", "compare march.laz june.laz -o result", "series add slope scans/*.laz", "compare --help"},
                 "\nExit status:\n"
                 "  0  Success\n"
                 "  1  Any failure that is not listed below\n"
                 "  2  An input, an option or the pipeline is wrong\n"
                 "  3  The alignment cannot be trusted\n"
                 "  4  An alarm of a series is raised");
    add_demo();
    add_comparison("compare", "Align two scans on stable ground, and measure what moved", false);
    add_comparison("align", "Align the later scan with the earlier one, and write it out", true);
    add_tile();
    add_series();
    add_report();
    add_view();
    add_info();
    add_stages();
    add_complete();
    add_simulate();
    add_evaluate();
    add_training("train", "Train a model for the three-class method on generated scans", false);
    add_training("calibrate", "Train a model for the three-class method on your own scans", true);
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kResult : kBadInput;
    }
    if (!chosen_) {
      fmt::print(stderr, "{}", app_.help());
      return kBadInput;
    }
    const std::optional<ThreadLimit> limit = threads_ > 0 ? std::optional(ThreadLimit(threads_)) : std::nullopt;
    limit_vectors();
    return chosen_();
  }

 private:
  /// Adds a subcommand that is carried out once the whole line has been parsed.
  CLI::App& add(const char* name, const char* summary, const std::function<ExitStatus()>& work) {
    return *app_.add_subcommand(name, summary)->callback([this, work] { chosen_ = work; });
  }

  void add_threads(CLI::App& command) {
    command
        .add_option("--threads", threads_,
                    "The number of threads, by default one per core. It does not change the result.")
        ->check(CLI::Range(1U, 4096U).description(""))
        ->type_name("N");
  }

  void add_demo() {
    const auto folder = std::make_shared<Path>("stillpoint-demo");
    CLI::App& command = add("demo", "Generate a pair of scans and compare them", [=] { return demo(*folder); });
    command.add_option("-o,--output", *folder, "The folder to write into")->type_name("DIR")->capture_default_str();
    add_examples(command, {"demo -o wall"});
  }

  void add_comparison(const char* name, const char* summary, bool align_only) {
    const auto arguments = std::make_shared<CompareArguments>(CompareArguments{.align_only = align_only});
    CLI::App& command = add(name, summary, [=] { return compare(*arguments); });
    command
        .add_option("REFERENCE", arguments->reference,
                    "The earlier scan, which stays where it is. Give a file, a folder or a quoted pattern.")
        ->required()
        ->type_name("");
    command.add_option("CURRENT", arguments->current, "The later scan, which is moved onto the reference")
        ->required()
        ->type_name("");
    command.add_option("-o,--output", arguments->folder, "The folder to write into")->required()->type_name("DIR");
    add_comparison_options(command, arguments->how, align_only);
    if (!align_only)
      command.add_flag("--prepare", arguments->prepare_only,
                       "Only cut the scans into tiles for `stillpoint tile`, and print how many there are");
    add_threads(command);
    const std::string start = name;
    add_examples(command, {start + " march.laz june.laz -o result",
                           start + " march.e57 june.e57 -o result --stable bedrock.gpkg --exclude class:3,4,5",
                           start + " march/ 'june/*.laz' -o result --memory 4GB"});
  }

  void add_tile() {
    const auto folder = std::make_shared<Path>();
    const auto number = std::make_shared<std::size_t>();
    CLI::App& command =
        add("tile", "Measure one prepared tile, as a job on a cluster", [=] { return tile(*folder, *number); });
    command.add_option("DIR", *folder, "The folder in which `compare` or `series add` has prepared the tiles")
        ->required()
        ->type_name("");
    command.add_option("N", *number, "The number of the tile, counted from 0")->required()->type_name("");
    add_examples(command, {"compare a.laz b.laz -o result --memory 2GB --prepare", "tile result 0"});
    add_threads(command);
  }

  void add_series() {
    CLI::App& series = *app_.add_subcommand("series", "Monitor a site over many scans")->require_subcommand(1);
    const auto arguments = std::make_shared<SeriesArguments>();
    const auto add_verb = [&](const char* name, const char* summary,
                              ExitStatus (*work)(const SeriesArguments&)) -> CLI::App& {
      CLI::App& command =
          *series.add_subcommand(name, summary)->callback([=, this] { chosen_ = [=] { return work(*arguments); }; });
      command.add_option("DIR", arguments->series.folder, "The series' folder")->required()->type_name("");
      add_threads(command);
      return command;
    };

    CLI::App& add =
        add_verb("add", "Add scans to a series. The first scan starts it and is its reference.", series_add);
    add.add_option("SCAN", arguments->scans, "The scans to add. If you give none, all scans in the manifest are added.")
        ->type_name("");
    add.add_option(
           "--time", arguments->time,
           "When the scan was made. By default this is taken from the manifest, the file's name or its contents.")
        ->type_name("TIME");
    add.add_option("--manifest", arguments->manifest, "A table with the columns file and time, which dates the scans")
        ->type_name("FILE");
    const std::map<std::string, DateOrder> orders{
        {"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}, {"ymd", DateOrder::kYearFirst}};
    add.add_flag("--prepare", arguments->prepare_only,
                 "Only cut the scan into tiles for `stillpoint tile`, and print how many there are");

    CLI::App& watch = add_verb("watch", "Add scans as they arrive in a folder, and report alarms", series_watch);
    watch.add_option("INBOX", arguments->inbox, "The folder in which scans arrive")->required()->type_name("");
    watch
        .add_option("--settle", arguments->settle,
                    "Add a file only once it has not changed for this long; 10 s by default")
        ->type_name("DURATION");
    watch
        .add_option("--interval", arguments->interval,
                    "How often to check the inbox and the alarm rules; 5 s by default")
        ->type_name("DURATION");
    watch.add_flag("--once", arguments->once, "Exit when nothing is left to add");
    watch.add_flag("--report", arguments->writes_report, "Update report.html after each scan or alarm");
    add_examples(watch, {"series watch wall inbox --alarms rules.yaml --report"});
    for (CLI::App* command : {&add, &watch}) {
      command
          ->add_option_function<std::string>(
              "--date-order", [=](const std::string& order) { arguments->date_order = orders.at(order); },
              "The order of day, month and year in an ambiguous date such as 03/04/2024")
          ->transform(CLI::IsMember(orders, CLI::ignore_case).description(""))
          ->type_name("dmy|mdy|ymd");
      add_pipeline_options(*command, arguments->how, false);
      add_memory(*command, arguments->how);
    }
    add_examples(add, {"series add wall scans/*.laz --scanner 10,-40,2",
                       "series add wall latest.e57 --time '2024-06-01 12:00'"});

    CLI::App& status = add_verb("status", "Show what has moved, and which alarms are raised", series_status);
    status.add_flag("--dry-run", arguments->is_trial,
                    "Check the rules without storing their alarms or notifying anyone");
    CLI::App& acknowledge = add_verb("acknowledge", "Record that someone is dealing with an alarm", series_acknowledge);
    acknowledge
        .add_option("ALARM", arguments->acknowledgement.alarms,
                    "The alarms' numbers, the names of their rules, or `all`")
        ->required()
        ->type_name("");
    acknowledge
        .add_option("--by", arguments->acknowledgement.by, "Who acknowledges the alarms; your login name by default")
        ->type_name("NAME");
    acknowledge
        .add_option("--reason", arguments->acknowledgement.reason,
                    "Why they are acknowledged, for the history of the alarms")
        ->required()
        ->type_name("TEXT");
    add_examples(acknowledge, {"series acknowledge wall 3 --reason 'The road is closed'"});
    CLI::App& schema = *series.add_subcommand("schema", "Print a JSON Schema of alarms.yaml, for editors");
    add_examples(*schema.callback([this] { chosen_ = series_schema; }), {"series schema > alarms.schema.json"});
    CLI::App& report = add_verb("report", "Write report.html, with time plots and maps", series_report);

    CLI::App& tables = add_verb("export", "Write the epochs, regions and zones as CSV", series_export);
    tables.add_option("-o,--output", arguments->wanted.folder, "The folder to write into")
        ->required()
        ->type_name("DIR");
    tables.add_option("--at", arguments->places, "Also write the history of the point at this place; may be repeated")
        ->type_name("X,Y,Z")
        ->allow_extra_args(false);
    tables
        .add_option("--epoch", arguments->wanted.epochs,
                    "Also write this epoch's change map as a point cloud; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    tables.add_option("--format", arguments->wanted.format, "The file format of the change maps")
        ->transform(CLI::IsMember({"laz", "las", "ply", "pcd", "csv"}, CLI::ignore_case).description(""))
        ->type_name("laz|las|ply|pcd|csv");

    add_examples(series, {"series add wall scans/*.laz", "series status wall", "series report wall"});
    add_examples(status, {"series status wall --json"});
    add_examples(report, {"series report wall"});
    add_examples(tables, {"series export wall -o tables --at 12.5,3,101"});
    CLI::App& remove = add_verb("remove", "Remove epochs from a series", series_remove);
    remove.add_option("EPOCH", arguments->epochs, "The names of the epochs")->required()->type_name("");
    add_examples(remove, {"series remove wall wall_2024-06-01"});

    for (CLI::App* command : {&add, &watch, &status, &acknowledge, &report, &tables}) {
      command
          ->add_option("--alarms", arguments->series.alarms,
                       "The file with the zones and alarm rules; DIR/alarms.yaml by default")
          ->type_name("FILE");
      if (command != &tables && command != &watch)
        command
            ->add_option("--now", arguments->now,
                         "Use this time instead of the clock's to decide whether scans are overdue")
            ->type_name("TIME");
    }
    for (CLI::App* command : {&add, &status})
      command->add_flag("--json", arguments->as_json, "Print the status as JSON");
  }

  void add_report() {
    const auto job = std::make_shared<ReviewJob>();
    CLI::App& command = add("report", "Make a result's report again, with your edits", [=] {
      fmt::print("{}", run_review(*job));
      return kResult;
    });
    command.add_option("DIR", job->folder, "A folder that `compare` or `align` wrote")->required()->type_name("");
    command.add_option("-o,--output", job->page, "The page to write; DIR/report.html by default")
        ->type_name("FILE.html");
    command
        .add_option("--strike", job->struck,
                    "Strike these regions out. The report lists them with your reason. May be repeated.")
        ->type_name("N,N=REASON")
        ->allow_extra_args(false);
    command.add_option("--name", job->names, "Give a region a name; may be repeated")
        ->type_name("N=NAME")
        ->allow_extra_args(false);
    command
        .add_option("--view", job->view,
                    "Draw the first map as seen from above, below, a compass point such as north-east, or a bearing")
        ->type_name("SIDE");
    command.add_option("--range", job->range, "The displacement at the ends of the colour scale, such as 0.02 or 20mm")
        ->type_name("LENGTH");
    command
        .add_option("--from", job->from,
                    "When the reference was scanned. By default this is taken from the file's name or its contents.")
        ->type_name("DATE");
    command.add_option("--to", job->to, "When the current scan was made, with the same default")->type_name("DATE");
    command.add_option("--title", job->title, "The report's title, such as the site, the client and the job number")
        ->type_name("TEXT");
    command.add_option("--author", job->author, "Who is responsible for the report")->type_name("TEXT");
    command.add_option("--logo", job->logo, "A PNG or JPEG picture for the top of the report")->type_name("FILE");
    add_threads(command);
    add_examples(command, {"report result --strike '2=parked lorry' --name '1=North slip'",
                           "report result --from 2024-03-01 --to 2024-06-03 --view south --range 20mm"});
  }

  /// The viewer reads its own options, --help among them.
  void add_view() {
    CLI::App& command = add("view", "Open a result in the 3D viewer, or two side by side",
                            [this] { return view(app_.get_subcommand("view")->remaining()); });
    command.prefix_command()->set_help_flag();
  }

  void add_info() {
    const auto file = std::make_shared<Path>();
    const auto how = std::make_shared<PipelineArguments>();
    const auto as_json = std::make_shared<bool>();
    CLI::App& command = add("info", "Describe a scan", [=] { return info(*file, *how, *as_json); });
    command.add_option("FILE", *file, "The scan to describe")->required()->type_name("");
    command.add_flag("--json", *as_json, "Print the description as JSON");
    add_reading(command, *how);
    add_memory(command, *how);
    add_examples(command, {"info scan.e57", "info depth.png --camera 525,525,319.5,239.5 --json"});
  }

  void add_stages() {
    const auto arguments = std::make_shared<StagesArguments>();
    CLI::App& command = add("stages", "List the stages, or one stage's parameters", [=] { return stages(*arguments); });
    CLI::Option* name =
        command.add_option("STAGE", arguments->name, "The stage whose parameters to list")->type_name("");
    add_plugins(command, arguments->plugins, "Also list the stages of this plugin; may be repeated");
    command.add_flag("--markdown", arguments->as_markdown, "Print all stages and their parameters as Markdown");
    command.add_flag("--schema", arguments->as_schema, "Print a JSON Schema of pipelines, for editors")->excludes(name);
    add_examples(command, {"stages stable_icp", "stages --schema --plugin mine.so > pipeline.schema.json"});
  }

  /// What completion.sh calls.
  void add_complete() {
    const auto line = std::make_shared<std::string>();
    const auto print = [=, this] {
      for (const std::string& word : completions(app_, *line)) fmt::print("{}\n", word);
      return kResult;
    };
    add("complete", "", print).group("")->add_option("LINE", *line);
  }

  void add_simulate() {
    const auto arguments = std::make_shared<SimulateArguments>();
    CLI::App& command =
        add("simulate", "Generate a pair of scans with known displacements", [=] { return simulate(*arguments); });
    command
        .add_option("SCENE", arguments->scene,
                    "ribbed_panel, cylinder, box_beam, corner_frame, dent, retaining_wall, cliff or slide")
        ->type_name("");
    command.add_option("-o,--output", arguments->folder, "The folder to write into")->type_name("DIR");
    add_set(command, arguments->assignments, "Change one of the scene's parameters; may be repeated");
    command.add_option("--seed", arguments->seed, "The seed of the random numbers")->type_name("N");
    command.add_option("--format", arguments->format, "The format of the scans")->type_name("laz|las|ply|pcd|csv");
    command.add_flag("--list", arguments->list, "List the scene's parameters, or those of all scenes");
    add_examples(command, {"simulate cylinder -o pair --set points=100000", "simulate dent --list"});
  }

  void add_evaluate() {
    const auto arguments = std::make_shared<EvaluateArguments>();
    CLI::App& command = add("evaluate", "Run several methods on the same trials, and compare their errors",
                            [=] { return evaluate(*arguments); });
    command
        .add_option("EXPERIMENT", arguments->experiment,
                    "A YAML file, or the name of a shipped experiment such as quick")
        ->required()
        ->type_name("");
    command.add_option("-o,--output", arguments->folder, "The folder to write into")->type_name("DIR");
    command
        .add_option("--data", arguments->data,
                    "The folder of the real scans; by default the one that STILLPOINT_TEST_DATA names")
        ->type_name("DIR");
    command.add_option("--model", arguments->model, "The learned model for the methods that say `model: given`")
        ->type_name("FILE");
    command.add_option("--trials", arguments->trials, "The number of trials for each combination of settings")
        ->type_name("N");
    command.add_option("--methods", arguments->methods, "Run only these methods")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("--variants", arguments->variants, "Run only these variants")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_set(command, arguments->assignments,
            "Change a setting of the trials, or a stage's parameter as STAGE.KEY=VALUE; may be repeated");
    command.add_flag("--check", arguments->check, "Check the experiment without running it");
    add_examples(command, {"evaluate quick -o results", "evaluate mine.yaml -o results --methods mine,default"});
    add_threads(command);
  }

  void add_training(const char* name, const char* summary, bool on_scans) {
    const auto arguments = std::make_shared<TrainArguments>();
    CLI::App& command = add(name, summary, [=] { return train(*arguments); });
    if (on_scans)
      command.add_option("SCAN", arguments->scans, "Scans of things that did not move. They need no labels.")
          ->required()
          ->type_name("");
    command.add_option("-o,--output", arguments->model, "The file to write the model to")
        ->required()
        ->type_name("FILE.json");
    add_set(command, arguments->assignments,
            "Change one of the settings that docs/learned-models.md lists; may be repeated");
    add_examples(command,
                 {on_scans ? "calibrate a.laz b.laz -o mine.json" : "train -o mine.json --set classifier=boosting"});
    add_threads(command);
  }

  static void add_set(CLI::App& command, std::vector<std::string>& assignments, const char* help) {
    command.add_option("--set", assignments, help)->type_name("KEY=VALUE")->allow_extra_args(false);
  }

  CLI::App app_{"Deformation monitoring from repeated 3D scans.", "stillpoint"};
  std::function<ExitStatus()> chosen_;
  unsigned threads_ = 0;
};

}  // namespace
}  // namespace stillpoint::cli

int main(int argc, char** argv) {
  return stillpoint::run_program([&] { return stillpoint::cli::CommandLine().run(argc, argv); });
}
