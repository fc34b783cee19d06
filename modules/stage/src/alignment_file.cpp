#include <cstring>
#include <fstream>

#include <nlohmann/json.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/stage/alignment.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;

// Each struct names its members once, for both directions.

void members(Frame& it, const auto& visit) {
  visit("origin", it.origin), visit("height_scale", it.height_scale), visit("metres_per_unit", it.metres_per_unit);
  visit("axes", it.axes), visit("zero_level", it.zero_level), visit("plan_crs", it.plan_crs);
}
void members(Warp& it, const auto& visit) {
  visit("centre", it.centre), visit("stretch", it.stretch), visit("dome", it.dome), visit("dome_axis", it.dome_axis);
  visit("strips_are_stations", it.strips.are_stations), visit("strips", it.strips.names);
  visit("strip_motions", it.strip_motions);
}
void members(Conversion& it, const auto& visit) {
  visit("factors", it.factors), visit("from_crs", it.from_crs), visit("to_crs", it.to_crs), visit("from", it.from);
}
void members(PoseUncertainty& it, const auto& visit) {
  visit("pivot", it.pivot), visit("covariance", it.covariance), visit("doubt", it.doubt);
}
void members(GroundErrors& it, const auto& visit) {
  visit("noise", it.noise), visit("correlated", it.correlated);
  visit("reference_steps", it.steps[0]), visit("current_steps", it.steps[1]);
}
void members(Findings& it, const auto& visit) { visit("values", it.values), visit("notes", it.notes); }
void members(std::pair<std::string, Findings::Value>& it, const auto& visit) {
  visit("name", it.first), visit("value", it.second);
}
void members(StepRecord& it, const auto& visit) {
  visit("name", it.name), visit("seconds", it.seconds), visit("findings", it.findings);
}
void members(Verdict& it, const auto& visit) {
  visit("kind", it.kind), visit("reasons", it.reasons), visit("figures", it.figures);
}
void members(Solution& it, const auto& visit) {
  visit("motion", it.motion.matrix()), visit("converged", it.converged), visit("termination", it.termination);
  visit("iterations", it.iterations), visit("is_start", it.is_start), visit("is_given", it.is_given);
}
void members(Column& it, const auto& visit) {
  visit("name", it.name), visit("values", it.values), visit("words", it.words), visit("missing", it.missing_code);
}

/// An alignment with its ground taken apart, since that is neither writable nor a plain struct.
struct Stored {
  Alignment alignment;
  std::vector<Eigen::Vector3d> points;
  std::vector<Column> columns;
};
void members(Stored& stored, const auto& visit) {
  Alignment& it = stored.alignment;
  visit("frame", it.frame), visit("conversion", it.conversion), visit("pose", it.pose.matrix());
  visit("uncertainty", it.uncertainty), visit("errors", it.errors), visit("verdict", it.verdict);
  visit("solution", it.solution), visit("spacing", it.spacing), visit("reference_points", it.reference_points);
  visit("figures", it.figures), visit("steps", it.steps), visit("warp", it.warp);
  visit("ground_points", stored.points), visit("ground_columns", stored.columns);
}

template <class T>
concept Struct = requires(T& it) { members(it, [](const char*, auto&) {}); };
template <class T>
concept Optional = requires(T& it) { it.has_value(); };
template <class T>
concept Variant = requires(T& it) { it.valueless_by_exception(); };
/// Stored as their bytes, in the little-endian order of the machines that Stillpoint runs on.
template <class T>
concept Numbers =
    std::is_arithmetic_v<typename T::value_type> || std::is_same_v<typename T::value_type, Eigen::Vector3d>;
template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;
template <class T>
concept Matrix = requires(T& it) { it.reshaped(); };

template <class T>
Json encode(T& value) {
  Json json;
  if constexpr (Struct<T>) {
    members(value, [&](const char* name, auto& member) { json[name] = encode(member); });
  } else if constexpr (Optional<T>) {
    if (value) json = encode(*value);
  } else if constexpr (Variant<T>) {
    json = {value.index(), std::visit([](auto& held) { return encode(held); }, value)};
  } else if constexpr (Matrix<T>) {
    json = std::vector<double>(value.data(), value.data() + value.size());
  } else if constexpr (List<T> && Numbers<T>) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(value.data());
    json = Json::binary({bytes, bytes + std::span(value).size_bytes()});
  } else if constexpr (List<T>) {
    json = Json::array();
    for (auto& item : value) json.push_back(encode(item));
  } else {
    json = value;
  }
  return json;
}

template <class T>
void decode(const Json& json, T& value) {
  if constexpr (Struct<T>) {
    members(value, [&](const char* name, auto& member) { decode(json.at(name), member); });
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (Variant<T>) {
    [&]<std::size_t... kKinds>(std::index_sequence<kKinds...>) {
      ((json.at(0) == kKinds ? decode(json.at(1), value.template emplace<kKinds>()) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (Matrix<T>) {
    for (Eigen::Index k = 0; k < value.size(); ++k) value.data()[k] = json.at(k);
  } else if constexpr (List<T> && Numbers<T>) {
    const std::vector<std::uint8_t>& bytes = json.get_binary();
    value.resize(bytes.size() / sizeof value[0]);
    std::copy_n(bytes.begin(), std::span(value).size_bytes(), reinterpret_cast<std::uint8_t*>(value.data()));
  } else if constexpr (List<T>) {
    for (const Json& item : json) decode(item, value.emplace_back());
  } else {
    json.get_to(value);
  }
}

/// Version 1 had neither a warp nor a frame that stretches or turns.
void upgrade(Json& json) {
  if (json.at("format_version") >= 2) return;
  Alignment plain;
  Json frame = encode(plain.frame);
  frame.update(json.at("frame"));
  json["frame"] = frame;
  json["warp"] = encode(plain.warp);
}

}  // namespace

void write_alignment(const Alignment& alignment, const std::filesystem::path& file) {
  const Scan& ground = *alignment.ground;
  Stored stored{alignment, ground.points, {ground.attributes.begin(), ground.attributes.end()}};
  Json json = encode(stored);
  json["format_version"] = Alignment::kFormatVersion;
  std::ofstream out(file, std::ios::binary);
  Json::to_cbor(json, out);
  if (!out.flush()) throw InputError("{}: it cannot be written: {}", file.string(), std::strerror(errno));
}

AlignmentPtr read_alignment(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) throw InputError("{}: it cannot be read: {}", file.string(), std::strerror(errno));
  Stored stored;
  try {
    Json json = Json::from_cbor(in);
    if (json.at("format_version") > Alignment::kFormatVersion)
      throw InputError("{}: a newer version of Stillpoint wrote it", file.string());
    upgrade(json);
    decode(json, stored);
  } catch (const Json::exception& error) {
    throw InputError("{}: it is no alignment, or it is damaged: {}", file.string(), error.what());
  }
  if (const Warp& warp = stored.alignment.warp; warp.strip_motions.size() != warp.strips.names.size())
    throw InputError("{}: its strips are damaged", file.string());
  const auto ground = std::make_shared<Scan>(Scan{std::move(stored.points)});
  for (Column& column : stored.columns) {
    if (column.size() != ground->points.size())
      throw InputError("{}: its column '{}' is damaged", file.string(), column.name);
    ground->attributes.set(std::move(column));
  }
  stored.alignment.ground = ground;
  return std::make_shared<const Alignment>(std::move(stored.alignment));
}

}  // namespace stillpoint
