#pragma once

#include "chosen_pipeline.hpp"
#include "exit_status.hpp"
#include "stillpoint/series/series.hpp"

// The subcommands of `series`.

namespace stillpoint::cli {

struct SeriesArguments {
  WatchedSeries series;
  /// The value of --now, which is empty for the clock's time.
  std::string now;
  bool as_json = false;
  bool is_trial = false;

  std::vector<std::filesystem::path> scans;
  std::string time;
  std::filesystem::path manifest;
  DateOrder date_order = DateOrder::kNotGiven;
  PipelineArguments how;
  bool prepare_only = false;

  std::filesystem::path inbox;
  /// Durations.
  std::string settle = "10 s";
  std::string interval = "5 s";
  bool once = false;
  bool writes_report = false;

  Acknowledgement acknowledgement;

  /// To remove.
  std::vector<std::string> epochs;

  SeriesExport wanted;
  /// The values of --at.
  std::vector<std::string> places;
};

ExitStatus series_add(const SeriesArguments& arguments);
ExitStatus series_remove(const SeriesArguments& arguments);
ExitStatus series_status(const SeriesArguments& arguments);
ExitStatus series_watch(const SeriesArguments& arguments);
ExitStatus series_acknowledge(const SeriesArguments& arguments);
ExitStatus series_schema();
ExitStatus series_report(const SeriesArguments& arguments);
ExitStatus series_export(const SeriesArguments& arguments);

}  // namespace stillpoint::cli
