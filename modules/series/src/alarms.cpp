#include "alarms.hpp"

#include <regex>

#include <boost/algorithm/string.hpp>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <unistd.h>

#include "area_copies.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/paths.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/job/own_files.hpp"
#include "stillpoint/pipeline/schema.hpp"
#include "stillpoint/pipeline/yaml_file.hpp"

namespace stillpoint {
namespace series {
namespace {

namespace fs = std::filesystem;

/// Beside the relative link to the rules, an absolute one.
constexpr const char* kAlarmsLastSeen = ".alarms-last-seen";
/// The rules as they could last be read.
constexpr const char* kAlarmsLastRead = ".alarms-last-read";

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

/// The paths in a file of rules start at `home`, also in its copy.
void set_entry(const YamlFile& file, const fs::path& home, const Parameters& parameters, const YamlFile::Entry& entry,
               std::vector<std::string> other_keys = {}) {
  file.set(parameters, entry, std::move(other_keys));
  const Parameter& parameter = parameters.at(entry.key);
  if (parameter.form != Parameter::Form::kPath || parameter.get() == "none" || fs::exists(parameter.get())) return;
  if (const fs::path at_home = home / file.text(entry.value); fs::exists(at_home)) parameter.set(at_home.string());
}

Zone read_zone(const YamlFile& file, const fs::path& home, const YamlFile::Entry& entry) {
  Zone zone{entry.key};
  Parameters parameters;
  zone.area.declare(parameters);
  for (const YamlFile::Entry& key : file.entries(entry.value, "a zone")) set_entry(file, home, parameters, key);
  file.at(entry.key_node, [&] {
    // A rule that names no zone would watch it.
    if (zone.name.empty()) throw InputError("a zone needs a name");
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

void check(const Rule& rule, const std::vector<std::string>& zones) {
  for (const std::optional<Length>& length : {rule.displacement, rule.velocity}) {
    if (length && (!is_length_unit(length->text().substr(length->text().find(' ') + 1)) || !(length->value() > 0)))
      throw InputError("a limit must be above 0 and have a unit, such as 5 mm");
  }
  const bool of_zone = !rule.zone.empty();
  const bool of_regions = rule.regions != Rule::Regions::kNone;
  if (std::ranges::count(std::array{of_zone, of_regions, !rule.point.empty()}, true) > 1)
    throw InputError("a rule watches only one of a `zone`, a `point` and `regions`");
  if ((rule.area || rule.volume) && !of_regions)
    throw InputError("`area` and `volume` need `regions: confirmed` or `regions: any`");
  if (rule.is_on_motion() && rule.is_on_data())
    throw InputError("it must say what it watches: a `zone`, a `point`, or `regions: confirmed` or `any`");
  if ((rule.missing || rule.refused) && !rule.is_on_data())
    throw InputError("`missing` and `refused` need a rule of their own");
  if (!of_regions && !rule.is_on_motion() && !rule.coverage && !rule.missing && !rule.refused)
    throw InputError("the rule has no condition");
  if (of_zone && std::ranges::count(zones, rule.zone) == 0) {
    throw InputError("there is no zone '{}'. {}", rule.zone,
                     zones.empty() ? "List it under `zones:`." : suggest(rule.zone, zones));
  }
}

/// The keys of a rule, for reading it and for the schema. Those with a unit that is no length are read as text.
struct RuleKeys {
  enum class Stated { kAuto, kNotice, kWarning, kCritical };

  Rule rule;
  Stated severity = Stated::kAuto;
  std::string velocity, area, volume, failure_within, missing;

  void declare(Parameters& p) {
    p.add("name", rule.name, "What its alarms are called, and known by in their history.");
    p.add("severity", severity, {"auto", "notice", "warning", "critical"},
          "Auto: critical for failure_within, a notice for coverage alone, and else a warning.");
    p.add("zone", rule.zone, "The zone that it watches.");
    p.add("parts", rule.parts, "Whether a zone's moving parts and a region's peak count, as well as the mean.");
    p.add("point", rule.point, "The check point that it watches, or all.");
    p.add("regions", rule.regions, {"none", "confirmed", "any"}, "The regions that it watches, each by itself.");
    p.add("displacement", rule.displacement, "none", "The limit since the reference, either way: 10 mm.");
    p.add("velocity", velocity, "The limit, either way: 2 mm/day.");
    p.add("area", area, "The limit on a region's area: 2 m2.");
    p.add("volume", volume, "The limit on a region's volume: 0.5 m3.");
    p.add("failure_within", failure_within, "The least time until the inverse velocity reaches zero: 7 days.");
    p.add("coverage", rule.coverage, "none", "The least share that must be measured.", Range::above(0, 1));
    p.add("missing", missing, "The longest time without a measured scan: 6 h.");
    p.add("refused", rule.refused, "none", "So many scans in a row were refused.");
  }

  /// After that key has been set.
  void convert(const std::string& key) {
    if (key == "velocity") set_velocity(rule, velocity);
    if (key == "area") rule.area = side_of(area, 2);
    if (key == "volume") rule.volume = side_of(volume, 3);
    if (key == "failure_within") rule.failure_within = parse_duration(failure_within);
    if (key == "missing") rule.missing = parse_duration(missing);
    if (severity != Stated::kAuto) rule.severity = static_cast<Severity>(static_cast<int>(severity) - 1);
  }
};

Rule read_rule(const YamlFile& file, const YAML::Node& item, std::size_t number,
               const std::vector<std::string>& zones) {
  RuleKeys keys{{fmt::format("rule {}", number)}};
  Parameters parameters;
  keys.declare(parameters);
  for (const YamlFile::Entry& entry : file.entries(item, "a rule")) {
    file.set(parameters, entry);
    file.at(entry.value, [&] { keys.convert(entry.key); });
  }
  file.at(item, [&] { check(keys.rule, zones); });
  for (const Parameter& parameter : parameters) {
    if (parameter.name != "severity") keys.rule.terms += parameter.get() + ";";
  }
  return keys.rule;
}

/// The keys of the file, but for `zones` and `rules`.
void declare_file(Parameters& p, AlarmFile& alarms, std::string& timeout) {
  p.add("window", alarms.window, "The increments that a velocity is taken over.", Range::from(1, 1000));
  p.add("points", alarms.points, "A table of check points to follow: name, x, y, z.");
  p.add("notify", alarms.hook.command, "A shell command that gets each change of an alarm as JSON on standard input.");
  p.add("notify_from", alarms.hook.least_severity, {"notice", "warning", "critical"},
        "The least severity that it is told of.");
  p.add("notify_timeout", timeout, "How long it may take: 60 s.");
}

/// Each entry, zone and rule stands or falls by itself. Returns whether the file's own keys are all sound.
bool read_entries(const YamlFile& file, const fs::path& home, AlarmFile& alarms) {
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const InputError& error) {
      alarms.faults.emplace_back(error.what());
    }
  };
  std::string timeout;
  Parameters parameters;
  declare_file(parameters, alarms, timeout);
  std::vector<YamlFile::Entry> zones;
  std::vector<YAML::Node> rules;
  for (const YamlFile::Entry& entry : file.entries(file.root(), "a file of alarms, with `zones:` and `rules:`,")) {
    attempt([&] {
      if (entry.key == "zones") {
        zones = file.entries(entry.value, "zones");
      } else if (entry.key == "rules") {
        rules = file.items(entry.value, "rules");
      } else if (entry.key == "notify" && entry.value.IsSequence()) {
        throw InputError("{}: `notify` is one line for the shell, and no list", file.place(entry.value));
      } else {
        set_entry(file, home, parameters, entry, {"zones", "rules"});
        if (entry.key == "notify_timeout") file.at(entry.value, [&] { alarms.hook.timeout = parse_duration(timeout); });
      }
    });
  }
  const bool has_sound_keys = alarms.faults.empty();
  if (alarms.hook.command == "none") alarms.hook.command.clear();
  alarms.hook.folder = home;

  std::vector<std::string> zone_names;
  for (const YamlFile::Entry& entry : zones) {
    zone_names.push_back(entry.key);
    attempt([&] { alarms.zones.push_back(read_zone(file, home, entry)); });
  }
  for (std::size_t k = 0; k < rules.size(); ++k) {
    attempt([&] {
      Rule rule = read_rule(file, rules[k], k + 1, zone_names);
      const auto namesakes = std::ranges::count(alarms.rules, rule.name, &Rule::name);
      rule.key = namesakes == 0 ? rule.name : fmt::format("{} ({})", rule.name, namesakes + 1);
      // Otherwise its zone has a fault, which is told.
      if (rule.zone.empty() || std::ranges::count(alarms.zones, rule.zone, &Zone::name) > 0)
        alarms.rules.push_back(std::move(rule));
    });
  }
  return has_sound_keys;
}

/// Where the series' own rules are, or should be.
fs::path own_alarms(const fs::path& folder) {
  return fs::is_symlink(folder / kAlarmFile) ? linked_alarms(folder) : folder / kAlarmFile;
}

/// Rules that silently do nothing would be the worst of faults.
std::vector<std::string> misnamed_alarms(const fs::path& folder) {
  std::vector<std::string> faults;
  std::error_code no_folder;
  for (const fs::path& other : fs::directory_iterator(folder, no_folder)) {
    const std::string name = boost::to_lower_copy(other.filename().string());
    if (name.starts_with("alarm") && name.find(".y") != std::string::npos)
      faults.push_back(fmt::format("{}: call it {}", other.string(), kAlarmFile));
  }
  return faults;
}

/// Whether no stranger can have written it.
bool is_trusted(const fs::path& file) {
  struct stat facts{};
  return stat(file.c_str(), &facts) == 0 && (facts.st_uid == geteuid() || facts.st_uid == 0) &&
         (facts.st_mode & S_IWOTH) == 0;
}

}  // namespace

AlarmFile::AlarmFile(const WatchedSeries& series) {
  const fs::path own = own_alarms(series.folder);
  const bool is_named = !series.alarms.empty();
  // By the paths too, since the file may have gone.
  if (std::error_code missing;
      is_named && !fs::equivalent(series.alarms, own, missing) && full_path(series.alarms) != full_path(own))
    source = series.alarms.filename();
  if (!is_named && !is_taken(series.folder / kAlarmFile)) {
    faults = misnamed_alarms(series.folder);
    return;
  }
  const fs::path wanted = is_named ? series.alarms : own;
  const fs::path last_read = series.folder / kAlarmsLastRead;
  const bool has_copy = source.empty() && fs::exists(last_read);
  bool has_sound_keys = true;
  const auto read = [&](const fs::path& from, AlarmFile& into) {
    try {
      has_sound_keys = read_entries(YamlFile(from), full_path(wanted).parent_path(), into);
    } catch (const InputError& error) {
      faults.emplace_back(error.what());
      return false;
    }
    if (!into.hook.command.empty() && !is_named && !is_trusted(from)) {
      into.hook.command.clear();
      faults.push_back(fmt::format(
          "{}: its `notify` is not run, since the file is another user's or anyone may write it. Mend that, or name "
          "it with --alarms.",
          from.string()));
    }
    return true;
  };
  if (read(wanted, *this)) {
    // The faulty key may be `notify` itself, and then nobody would hear of that fault or of any alarm.
    AlarmFile earlier;
    if (has_sound_keys || !hook.command.empty() || !has_copy || !read(last_read, earlier) ||
        earlier.hook.command.empty()) {
      path = wanted;
    } else {
      hook = earlier.hook;
    }
  } else if (has_copy && read(last_read, *this)) {
    faults.resize(1);
    faults[0] += fmt::format("{} The rules go on as they were last read.", faults[0].ends_with('.') ? "" : ".");
  }
}

void AlarmFile::keep_copy(const fs::path& folder) const {
  if (path.empty() || !source.empty() || !is_trusted(path)) return;
  const std::string text = read_bytes(path);
  if (text == read_bytes(folder / kAlarmsLastRead)) return;
  const fs::path draft = folder / ".unfinished-rules";
  std::error_code read_only;
  // With its permissions, since a command may hold a secret.
  if (fs::copy_file(path, draft, read_only)) fs::rename(draft, folder / kAlarmsLastRead, read_only);
}

}  // namespace series

std::string alarm_schema() {
  using namespace series;
  using Json = nlohmann::ordered_json;
  Parameters of_zone;
  AreaOptions area;
  area.declare(of_zone);
  Parameters of_rule;
  RuleKeys keys;
  keys.declare(of_rule);
  Parameters of_file;
  AlarmFile alarms;
  std::string timeout = fmt::format("{} s", alarms.hook.timeout);
  declare_file(of_file, alarms, timeout);

  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "Stillpoint alarms"}};
  schema.update(Json::parse(mapping_schema(of_file)));
  schema["type"] = "object";
  schema["properties"]["zones"] = {{"type", {"object", "null"}},
                                   {"description", "Parts of the site, by name."},
                                   {"additionalProperties", Json::parse(mapping_schema(of_zone))}};
  schema["properties"]["rules"] = {{"type", {"array", "null"}},
                                   {"description", "Each raises an alarm when all its conditions hold."},
                                   {"items", Json::parse(mapping_schema(of_rule))}};
  return json_text(schema);
}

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
