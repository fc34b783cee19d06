#include "stillpoint/job/review_job.hpp"

#include <fstream>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/drawing/picture.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/job/run_record.hpp"
#include "stillpoint/job/scan_dates.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/job/times.hpp"
#include "stillpoint/maps/views.hpp"
#include "stillpoint/report/report.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// A report should stay small enough to be sent by mail.
constexpr std::uintmax_t kLargestLogo = 2 << 20;

/// From items such as "3,5=text". `needs_text` is for names.
std::map<Index, std::string> by_region(const std::vector<std::string>& items, const char* option, std::size_t regions,
                                       bool needs_text) {
  std::map<Index, std::string> texts;
  for (const std::string& item : items) {
    at_place(fmt::format("{} {}", option, item), [&] {
      const std::size_t equals = std::min(item.find('='), item.size());
      const std::string text = boost::trim_copy(item.substr(std::min(equals + 1, item.size())));
      const std::vector<std::string> numbers = split_list(item.substr(0, equals));
      if (numbers.empty() || (needs_text && text.empty())) throw InputError("write a region's number, '=' and a text");
      for (const std::string& word : numbers) {
        const double number = parse_number(word);
        if (number < 1 || number > static_cast<double>(regions) || number != std::floor(number))
          throw InputError("there is no region {}: the result has {}", word, counted(regions, "region"));
        if (!texts.emplace(static_cast<Index>(number), text).second) throw InputError("region {} is given twice", word);
      }
    });
  }
  return texts;
}

std::string read_logo(const fs::path& file) {
  if (!fs::is_regular_file(file) || !std::ifstream(file))
    throw InputError("{}: the logo is no file that can be read", file.string());
  if (fs::file_size(file) > kLargestLogo)
    throw InputError("{}: a logo may have {} MiB", file.string(), kLargestLogo >> 20);
  std::string bytes = read_bytes(file);
  if (picture_type(bytes).empty()) throw InputError("{}: a logo must be a PNG or a JPEG picture", file.string());
  return bytes;
}

/// All that can be checked before the change map is read.
Review review_of(const ReviewJob& job, const StoredResult& result) {
  Review review{.title = job.title, .author = job.author, .view = boost::to_lower_copy(job.view)};
  if (!job.logo.empty()) review.logo = read_logo(job.logo);
  if (!job.view.empty()) at_place("--view", [&] { direction_named(review.view); });
  if (!job.range.empty()) {
    review.range = at_place(
        "--range", [&] { return Length::parse(job.range).in({result.frame.metres_per_unit, result.spacing}); });
    if (!(*review.range > 0)) throw InputError("--range {}: it must be above 0", job.range);
  }
  if (!job.from.empty()) review.from = at_place("--from", [&] { return parse_time(job.from); });
  if (!job.to.empty()) review.to = at_place("--to", [&] { return parse_time(job.to); });
  review = review_with_dates(std::move(review), result.record);
  if (!(job.from + job.to).empty() && review.to && review.from > review.to) {
    throw InputError("the reference would be of {}, and so later than the current scan of {}. Correct --from or --to.",
                     iso_time(*review.from), iso_time(*review.to));
  }
  return review;
}

/// With what an earlier version left out, and what a reader must know of the result's files themselves.
nlohmann::json completed_record(const StoredResult& result, const Survey& survey) {
  nlohmann::json record = result.record;
  if (!record.contains("median_lod95")) record["median_lod95"] = median_level_of_detection(survey);
  if (!record.contains("cautions"))
    record["cautions"] =
        record.contains("status") ? remarks_on_order(files_in_record(record), {}) : std::vector<std::string>();
  for (const std::string& name : result.edited_files())
    record["cautions"].push_back(
        fmt::format("{} has been changed since the scans were compared. This report shows it as it now is.", name));
  return record;
}

}  // namespace

std::string run_review(const ReviewJob& job) {
  const fs::path page = job.page.empty() ? job.folder / "report.html" : job.page;
  if (page.extension() != ".html") throw InputError("{}: the name of a report must end in .html", page.string());
  const StoredResult result(job.folder);
  try {
    Review review = review_of(job, result);
    Survey survey = result.survey();
    review.struck = by_region(job.struck, "--strike", region_table(survey).rows(), false);
    review.names = by_region(job.names, "--name", region_table(survey).rows(), true);
    const ReportSource source{survey, completed_record(result, survey), std::move(review), job.folder};
    const Report report = make_report(source);

    ResultFolder folder(page.has_parent_path() ? page.parent_path() : ".", {}, {});
    folder.stage_text(page.filename().string(), report.html);
    folder.commit();
    std::string summary = report.headline + ".\n";
    for (const std::string& sentence : report.regions) summary += fmt::format("  {}\n", sentence);
    for (const auto& [region, reason] : source.review.struck)
      summary +=
          fmt::format("  {} is struck out{}{}\n", source.review.name_of(region), reason.empty() ? "." : ": ", reason);
    for (const nlohmann::json& caution : source.record["cautions"]) summary += caution.get<std::string>() + "\n";
    return fmt::format("{}{}Wrote {}\n", summary, folder.note_on_kept_files(), page.string());
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{}: this is no record that a report can be made from: {}", (job.folder / "run.json").string(),
                     error.what());
  }
}

}  // namespace stillpoint
