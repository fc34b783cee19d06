#include "alarms.hpp"

#include <regex>

#include <boost/algorithm/string.hpp>

#include "area_copies.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/paths.hpp"
#include "stillpoint/job/own_files.hpp"
#include "stillpoint/pipeline/yaml_file.hpp"

namespace stillpoint::series {
namespace {

namespace fs = std::filesystem;

/// Beside the relative link to the rules, an absolute one.
constexpr const char* kAlarmsLastSeen = ".alarms-last-seen";

/// Where the series' link to its rules leads.
fs::path linked_alarms(const fs::path& folder) {
  fs::path path = follow_move(folder / fs::read_symlink(folder / kAlarmFile), folder);
  if (fs::exists(path) || !fs::is_symlink(folder / kAlarmsLastSeen)) return path;
  const fs::path seen = fs::read_symlink(folder / kAlarmsLastSeen);
  return seen.filename() == path.filename() && fs::exists(seen) ? seen : path;
}

/// At no moment is there none.
void put_link(const fs::path& target, const fs::path& link) {
  if (fs::is_symlink(link) && fs::read_symlink(link) == target) return;
  const fs::path draft = link.parent_path() / ".unfinished-link";
  fs::create_symlink(target, draft);
  fs::rename(draft, link);
}

Zone read_zone(const YamlFile& file, const YamlFile::Entry& entry) {
  Zone zone{entry.key};
  Parameters parameters;
  zone.area.declare(parameters);
  for (const YamlFile::Entry& key : file.entries(entry.value, "a zone")) file.set(parameters, key);
  file.at(entry.key_node, [&] {
    zone.area.check();
    for (const Parameter& parameter : parameters) zone.definition += parameter.get() + ";";
    if (zone.area.file.empty()) return;
    if (!fs::exists(zone.area.file)) throw InputError("there is no file {}", zone.area.file.string());
    if (fs::is_regular_file(zone.area.file) || fs::is_directory(zone.area.file))
      zone.definition += hash_of_area(zone.area.file);
  });
  return zone;
}

/// "2 mm/day", "2 mm per day"
void set_velocity(Rule& rule, const std::string& given) {
  const std::string text = boost::ireplace_first_copy(given, " per ", "/");
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) throw InputError("'{}' is not a velocity, such as 2 mm/day or 0.5 mm/h", given);
  rule.velocity = Length::parse(boost::trim_copy(text.substr(0, slash)));
  rule.per = parse_duration(text.substr(slash + 1));
}

/// Of the square or the cube of "0.5", "2 m2" or "0.5 m³".
Length side_of(const std::string& given, int power) {
  const std::regex exponent(power == 2 ? R"(([a-zA-Z])\^?(2|²)$)" : R"(([a-zA-Z])\^?(3|³)$)");
  const Length stated = Length::parse(std::regex_replace(given.substr(0, 100), exponent, "$1"));
  if (!(stated.value() > 0)) throw InputError("a limit must be above 0");
  const std::string text = stated.text();
  if (text.ends_with("spacings")) throw InputError("a limit needs a unit of length, not spacings");
  return Length::parse(
      fmt::format("{}{}", std::pow(stated.value(), 1.0 / power), text.substr(std::min(text.find(' '), text.size()))));
}

void check(const Rule& rule, const std::vector<Zone>& zones) {
  const bool of_zone = !rule.zone.empty();
  const bool of_regions = rule.regions != Rule::Regions::kNone;
  const bool on_motion = rule.displacement || rule.velocity || rule.failure_within;
  if (of_zone && of_regions) throw InputError("a rule watches a `zone` or `regions`, not both");
  if ((rule.area || rule.volume) && !of_regions)
    throw InputError("`area` and `volume` need `regions: confirmed` or `regions: any`");
  if (on_motion && !of_zone && !of_regions)
    throw InputError("it must say what it watches: a `zone`, or `regions: confirmed` or `any`");
  if ((rule.missing || rule.refused) && (of_zone || of_regions))
    throw InputError("`missing` and `refused` need a rule of their own");
  if (!of_regions && !on_motion && !rule.coverage && !rule.missing && !rule.refused)
    throw InputError("the rule has no condition");
  if (of_zone && std::ranges::count(zones, rule.zone, &Zone::name) == 0) {
    std::vector<std::string> names(zones.size());
    std::ranges::transform(zones, names.begin(), &Zone::name);
    throw InputError("there is no zone '{}'. {}", rule.zone,
                     names.empty() ? "List it under `zones:`." : suggest(rule.zone, names));
  }
}

Rule read_rule(const YamlFile& file, const YAML::Node& item, const AlarmFile& so_far) {
  Rule rule{fmt::format("rule {}", so_far.rules.size() + 1)};
  Parameters parameters;
  parameters.add("name", rule.name, "");
  parameters.add("zone", rule.zone, "");
  parameters.add("regions", rule.regions, {"none", "confirmed", "any"}, "");
  parameters.add("displacement", rule.displacement, "none", "");
  parameters.add("coverage", rule.coverage, "none", "", Range::above(0, 1));
  parameters.add("refused", rule.refused, "none", "");
  for (const YamlFile::Entry& entry : file.entries(item, "a rule")) {
    if (entry.key == "velocity") {
      file.at(entry.value, [&] { set_velocity(rule, file.text(entry.value)); });
    } else if (entry.key == "area" || entry.key == "volume") {
      file.at(entry.value, [&] {
        (entry.key == "area" ? rule.area : rule.volume) = side_of(file.text(entry.value), entry.key == "area" ? 2 : 3);
      });
    } else if (entry.key == "missing" || entry.key == "failure_within") {
      file.at(entry.value, [&] {
        (entry.key == "missing" ? rule.missing : rule.failure_within) = parse_duration(file.text(entry.value));
      });
    } else {
      file.set(parameters, entry, {"velocity", "area", "volume", "missing", "failure_within"});
    }
  }
  file.at(item, [&] {
    for (const std::optional<Length>& length : {rule.displacement, rule.velocity}) {
      if (length && (!is_length_unit(length->text().substr(length->text().find(' ') + 1)) || !(length->value() > 0)))
        throw InputError("a limit must be above 0 and have a unit, such as 5 mm");
    }
    check(rule, so_far.zones);
  });
  return rule;
}

}  // namespace

AlarmFile::AlarmFile(const WatchedSeries& series) {
  fs::path path = series.alarms.empty() ? series.folder / kAlarmFile : series.alarms;
  if (series.alarms.empty() && fs::is_symlink(path)) {
    path = linked_alarms(series.folder);
  } else if (series.alarms.empty() && !fs::exists(path)) {
    // Rules that silently do nothing would be the worst of faults.
    std::error_code no_folder;
    for (const fs::path& other : fs::directory_iterator(series.folder, no_folder)) {
      const std::string name = boost::to_lower_copy(other.filename().string());
      if (name.starts_with("alarm") && name.find(".y") != std::string::npos)
        throw InputError("{}: call it {}", other.string(), kAlarmFile);
    }
    return;
  }
  const YamlFile file(path);
  Parameters parameters;
  parameters.add("window", window, "", Range::from(1, 1000));
  std::vector<YAML::Node> listed;
  for (const YamlFile::Entry& entry : file.entries(file.root(), "a file of alarms, with `zones:` and `rules:`,")) {
    if (entry.key == "zones") {
      for (const YamlFile::Entry& zone : file.entries(entry.value, "zones")) zones.push_back(read_zone(file, zone));
    } else if (entry.key == "rules") {
      listed = file.items(entry.value, "rules");
    } else {
      file.set(parameters, entry, {"zones", "rules"});
    }
  }
  for (const YAML::Node& item : listed) rules.push_back(read_rule(file, item, *this));
}

}  // namespace stillpoint::series

namespace stillpoint {

void link_alarms(const WatchedSeries& series) {
  using namespace series;
  const Store lock(series.folder);
  const fs::path link = series.folder / kAlarmFile;
  if (is_taken(link) && !fs::is_symlink(link)) return;
  fs::path rules = fs::is_symlink(link) ? linked_alarms(series.folder) : series.alarms;
  if (!fs::is_regular_file(rules)) rules = series.alarms;
  if (!fs::is_regular_file(rules)) return;
  put_link(full_path(rules), series.folder / kAlarmsLastSeen);
  put_link(path_from(series.folder, rules), link);
}

}  // namespace stillpoint
