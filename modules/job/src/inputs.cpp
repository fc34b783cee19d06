#include "stillpoint/job/inputs.hpp"

#include <array>
#include <fstream>

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "stillpoint/core/text.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

std::string sha256(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool works = EVP_DigestInit(hash.get(), EVP_sha256()) == 1;
  std::vector<char> block(1 << 18);
  for (const std::filesystem::path& name : files_of_scan(path)) {
    std::ifstream file(name, std::ios::binary);
    while (works && file)
      works = EVP_DigestUpdate(hash.get(), block.data(), file.read(block.data(), std::ssize(block)).gcount()) == 1;
    works = works && file.eof();
  }
  std::array<unsigned char, 32> digest{};
  if (!works || EVP_DigestFinal(hash.get(), digest.data(), nullptr) != 1)
    throw std::runtime_error("cannot hash " + path.string());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Input read_input(const std::filesystem::path& path, const ReadOptions& reading) {
  const auto scan = std::make_shared<Scan>(read_scan(path, reading));
  return {path, scan, sha256(path), scan->points.size()};
}

void fit_mesh_spacing(const std::array<std::filesystem::path, 2>& paths, std::array<ScanOutline, 2>& outlines,
                      ReadOptions& reading) {
  if (reading.mesh_spacing || outlines[0].faces.area + outlines[1].faces.area == 0) return;
  const auto area_per_vertex = [&](int scan) {
    const ScanOutline& outline = outlines[scan];
    return outline.faces.area / static_cast<double>(outline.records - outline.faces.points);
  };
  const int mesh = area_per_vertex(0) >= area_per_vertex(1) ? 0 : 1;
  const auto records = static_cast<double>(outlines[1 - mesh].records);

  constexpr std::size_t kSample = 100'000;
  const double share = std::min(1.0, kSample / records);
  std::vector<Scan> samples;
  read_pieces(paths[1 - mesh], reading, kSample, [&](Scan piece) {
    piece.attributes = {};
    samples.push_back(piece.select(sample_by_place(piece.points, share)));
  });
  const auto sample = std::make_shared<Scan>(joined(std::move(samples)));
  const double step = sample->points.empty() ? 0 : Survey(sample, nullptr).reference.scale().spacing * std::sqrt(share);

  // A design may reach far beyond the scan, or be a small part of it.
  constexpr double kFewest = 1000;
  const double most = std::max(2e6, 2 * records);
  const double area = outlines[mesh].faces.area;
  const double spacing = std::clamp(step, std::sqrt(area / most), std::sqrt(area / kFewest));
  reading.mesh_spacing = parse_number(fmt::format("{:.3g}", spacing));
  const auto count_again = [&](std::size_t scan) {
    if (outlines[scan].faces.area > 0) outlines[scan] = read_outline(paths[scan], reading);
  };
  parallel_both([&] { count_again(0); }, [&] { count_again(1); });
}

std::map<std::string, std::string> choices_on_content(ReadOptions reading) {
  ReadOptions plain;
  Parameters defaults;
  Parameters chosen;
  plain.declare(defaults);
  reading.declare(chosen);
  std::map<std::string, std::string> choices;
  for (const char* name : {"no_data", "deleted", "mesh", "mesh_spacing", "band"}) {
    if (chosen.at(name).get() != defaults.at(name).get()) choices[name] = chosen.at(name).get();
  }
  return choices;
}

}  // namespace stillpoint
