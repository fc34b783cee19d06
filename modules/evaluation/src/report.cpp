// What an experiment leaves in its folder.

#include <algorithm>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "stillpoint/core/installation.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/drawing/chart.hpp"
#include "stillpoint/io/table.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "summary.hpp"
#include "text_table.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;
using Rows = std::vector<std::vector<std::string>>;

constexpr std::string_view kPlotPrefix = "plot-";

std::vector<std::string> result_names(const fs::path& folder) {
  std::vector<std::string> names{"tables.md", "trials.csv", "summary.csv", "tests.csv", "run.json"};
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(kPlotPrefix) && name.ends_with(".svg")) names.push_back(name);
  }
  return names;
}

CsvRows trial_rows(const Experiment& experiment, std::span<const TrialResult> results) {
  std::vector<std::string> names{"variant", "block", "trial", "method", "verdict", "failure"};
  for (const MetricInfo& metric : kMetrics) names.emplace_back(metric.name);
  CsvRows rows(names);
  for (const TrialResult& trial : results) {
    std::vector<std::string> levels;
    levels.reserve(trial.block->levels.size());
    for (const Assignment& level : trial.block->levels) levels.push_back(level.key + "=" + level.value);
    const std::string block = fmt::to_string(fmt::join(levels, " "));
    for (std::size_t i = 0; i < trial.runs.size(); ++i) {
      const Run& run = trial.runs[i];
      std::vector<CsvRows::Cell> row{trial.block->variant,       block,       static_cast<double>(trial.number),
                                     experiment.methods[i].name, run.verdict, run.failure};
      row.insert(row.end(), run.scores.begin(), run.scores.end());
      rows.add(std::move(row));
    }
  }
  return rows;
}

/// Sentences on what the figures lack.
std::vector<std::string> caveats(const Experiment& experiment, std::span<const TrialResult> results) {
  std::vector<std::string> sentences = experiment.skipped;
  for (std::size_t i = 0; i < experiment.methods.size(); ++i) {
    const auto failed = [&](const TrialResult& trial) { return trial.runs[i].scores[Metric::kFailed] > 0; };
    const auto first = std::ranges::find_if(results, failed);
    if (first == results.end()) continue;
    sentences.push_back(fmt::format("The method '{}' failed on {} of {} trials. The first time: {}",
                                    experiment.methods[i].name, std::ranges::count_if(results, failed), results.size(),
                                    first->runs[i].failure));
  }
  return sentences;
}

std::string run_record(Experiment& experiment, const std::vector<std::string>& outputs) {
  nlohmann::ordered_json record{{"version", version()}};
  for (const Parameter& parameter : experiment.parameters()) record["experiment"][parameter.name] = parameter.get();
  for (const Block& block : experiment.blocks) {
    nlohmann::ordered_json settings{{"variant", block.variant}};
    for (Scene scene : block.scenes) {
      nlohmann::ordered_json& values = settings["scenes"].emplace_back();
      for (const Parameter& parameter : parameters_of(scene)) values[parameter.name] = parameter.get();
    }
    for (const Assignment& setting : block.stage_settings) settings["stages"][setting.key] = setting.value;
    record["blocks"].push_back(settings);
  }
  for (Method& method : experiment.methods) record["methods"][method.name] = resolved_yaml(method.pipeline);
  record["skipped"] = experiment.skipped;
  record["command"] = "evaluate";
  record["outputs"] = outputs;
  return json_text(record);
}

/// One table of one variant.
struct Section {
  const TableSpec& table;
  std::string variant;
  std::vector<Group> groups;

  [[nodiscard]] std::string title() const {
    return table.title + (table.by.empty() ? "" : ", by " + table.by) + (variant.empty() ? "" : " (" + variant + ")");
  }
};

class Report {
 public:
  Report(const Experiment& experiment, ResultFolder& folder) : experiment_(experiment), folder_(folder) {}

  /// Returns the section as Markdown.
  std::string add(const Section& section) {
    std::string text = fmt::format("## {}\n\n", markdown_text(section.title())) + add_figures(section);
    for (const Figure& figure : section.table.figures) text += add_plot(section, figure);
    for (const Group& group : section.groups) {
      for (const Metric metric : section.table.tests) text += add_tests(section, group, metric);
    }
    return text;
  }

  void stage_tables() {
    summaries_.write(folder_.stage("summary.csv"));
    tests_.write(folder_.stage("tests.csv"));
  }

 private:
  [[nodiscard]] const std::string& name_of(std::size_t method) const { return experiment_.methods[method].name; }

  std::string add_figures(const Section& section) {
    const TableSpec& table = section.table;
    Rows rows{{table.by, "Method", "Trials"}};
    for (const Figure& figure : table.figures) rows[0].push_back(figure.heading());
    for (const Group& group : section.groups) {
      for (std::size_t method = 0; method < group.scores.size(); ++method) {
        rows.push_back({group.level, name_of(method), fmt::to_string(group.scores[method].size())});
        for (const Figure& figure : table.figures) {
          const MetricInfo& info = info_of(figure.metric);
          const Summary summary = group.summary(method, figure.metric);
          std::string& cell = rows.back().emplace_back(cell_number(info.shown(summary.centre(figure.statistic))));
          if (figure.statistic == Figure::Statistic::kMeanAndDeviation && !std::isnan(summary.deviation)) {
            cell += " ± " + cell_number(info.shown(summary.deviation));
          }
          summaries_.add({table.title, section.variant, table.by, group.level, name_of(method), info.name,
                          summary.count, summary.mean, summary.deviation, summary.median});
        }
      }
    }
    if (!table.by.empty()) return markdown_table(rows, 2);
    for (std::vector<std::string>& row : rows) row.erase(row.begin());
    return markdown_table(rows, 1);
  }

  std::string add_plot(const Section& section, const Figure& figure) {
    if (section.groups.size() < 2) return "";
    const MetricInfo& info = info_of(figure.metric);
    const bool by_edge = section.table.by == TableSpec::kByEdgeDistance;
    Chart plot{.title = section.title(),
               .x = {by_edge ? "Distance from the core's edge, in standard deviations of the bulge" : section.table.by,
                     {-0.5, static_cast<double>(section.groups.size()) - 0.5}},
               .y = {figure.heading(), {0}, {}, std::ranges::count(kPoseErrors, figure.metric) > 0}};
    for (const Method& method : experiment_.methods) plot.series.push_back({method.name, Chart::Mark::kMarkedLine});
    for (const Group& group : section.groups) {
      const auto level = static_cast<double>(plot.x.ticks.size());
      plot.x.ticks.push_back({level, group.level});
      for (std::size_t method = 0; method < plot.series.size(); ++method) {
        // Side by side, so that equal values stay visible.
        plot.series[method].x.push_back(level + 0.15 * ((method + 0.5) / plot.series.size() - 0.5));
        plot.series[method].y.push_back(info.shown(group.summary(method, figure.metric).centre(figure.statistic)));
      }
    }
    const std::string name = fmt::format("{}{:02}-{}.svg", kPlotPrefix, ++plots_, info.name);
    folder_.stage_text(name, plot.svg());
    return fmt::format("![{}]({})\n\n", plot.y.label, name);
  }

  std::string add_tests(const Section& section, const Group& group, Metric metric) {
    const Comparison comparison = compare_methods(experiment_, group, metric);
    if (comparison.pairs.empty()) return "";
    const MetricInfo& info = info_of(metric);
    const auto record = [&](const char* test, const std::string& method, const std::string& against,
                            const TestResult& result, double difference, double holm_p) {
      tests_.add({section.table.title, section.variant, section.table.by, group.level, info.name, test, method, against,
                  static_cast<double>(comparison.trials), difference, result.statistic, result.p, holm_p});
    };
    const auto readable_p = [](double p) { return p < 1e-300 ? "below 1e-300" : fmt::format("{:.2g}", p); };
    record("friedman", "", "", comparison.friedman, kUnknown, kUnknown);
    Rows rows{{"Method", "Against", fmt::format("Median difference in {}", info.heading), "Wilcoxon p, after Holm"}};
    for (const PairedTest& pair : comparison.pairs) {
      record("wilcoxon", name_of(pair.method), name_of(pair.against), pair.result, pair.median_difference, pair.holm_p);
      rows.push_back({name_of(pair.method), name_of(pair.against), cell_number(info.shown(pair.median_difference)),
                      readable_p(pair.holm_p)});
    }
    return fmt::format("Friedman test of `{}`{} on {} trials: χ² {}, p {}.\n\n{}", info.name,
                       group.level.empty() ? "" : " at " + markdown_text(group.level), comparison.trials,
                       cell_number(comparison.friedman.statistic), readable_p(comparison.friedman.p),
                       markdown_table(rows, 2));
  }

  const Experiment& experiment_;
  ResultFolder& folder_;
  int plots_ = 0;
  CsvRows summaries_{{"table", "variant", "by", "level", "method", "metric", "trials", "mean", "sd", "median"}};
  CsvRows tests_{{"table", "variant", "by", "level", "metric", "test", "method", "against", "trials",
                  "median_difference", "statistic", "p", "holm_p"}};
};

}  // namespace

std::string evaluate_into(const fs::path& folder, Experiment& experiment, const Progress& progress) {
  ResultFolder files(folder, result_names(folder), {});
  const std::vector<TrialResult> results = run_experiment(experiment, progress);

  std::string text = fmt::format("# {}\n\n", markdown_text(experiment.title));
  for (const std::string& caveat : caveats(experiment, results)) text += markdown_text(caveat) + "\n\n";
  Report report(experiment, files);
  for (const TableSpec& table : experiment.tables) {
    for (const std::string& variant : experiment.variants) {
      text += report.add({table, variant, group_trials(experiment, results, table, variant)});
    }
  }
  text.pop_back();
  report.stage_tables();
  trial_rows(experiment, results).write(files.stage("trials.csv"));
  files.stage_text("tables.md", text);
  const fs::path record = files.stage("run.json");
  write_text(record, run_record(experiment, files.staged()));
  files.commit();
  return text + files.note_on_kept_files();
}

}  // namespace stillpoint
