#include "stillpoint/job/inputs.hpp"

#include <array>
#include <fstream>

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/io/crs.hpp"
#include "stillpoint/io/read.hpp"

namespace stillpoint {
namespace {

std::optional<Units> stated_units(const Input& input) {
  std::optional<double> horizontal = input.scan->horizontal_unit;
  std::optional<double> vertical = input.scan->vertical_unit;
  if (!input.scan->crs.empty()) {
    const CrsFacts crs = describe_crs(input.scan->crs);
    if (crs.geographic) {
      throw InputError("{}: its coordinates are degrees ({}), not lengths. Project it first, to UTM for instance.",
                       input.path.string(), crs.name);
    }
    horizontal = crs.horizontal_unit;
    vertical = crs.vertical_unit;
  }
  if (!horizontal) return std::nullopt;
  Units units{{.metres_per_unit = *horizontal}, input.scan->crs.empty() ? "headings" : "crs"};
  units.frame.height_scale = vertical.value_or(*horizontal) / *horizontal;
  return units;
}

std::string describe(const Units& units) {
  const std::string horizontal = unit_name(units.frame.metres_per_unit);
  const std::string vertical = unit_name(units.frame.metres_per_unit * units.frame.height_scale);
  return horizontal == vertical ? horizontal : fmt::format("{} with heights in {}", horizontal, vertical);
}

}  // namespace

std::string sha256(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::ifstream file(path, std::ios::binary);
  bool works = EVP_DigestInit(hash.get(), EVP_sha256()) == 1;
  for (std::vector<char> block(1 << 18); works && file;) {
    works = EVP_DigestUpdate(hash.get(), block.data(), file.read(block.data(), std::ssize(block)).gcount()) == 1;
  }
  std::array<unsigned char, 32> digest{};
  if (!works || !file.eof() || EVP_DigestFinal(hash.get(), digest.data(), nullptr) != 1) {
    throw std::runtime_error("cannot hash " + path.string());
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Input read_input(const std::filesystem::path& path) {
  const auto scan = std::make_shared<Scan>(read_scan(path));
  return {path, scan, sha256(path), scan->points.size()};
}

Units common_units(const Input& reference, const Input& current, const std::string& unit_setting) {
  const std::string& first = reference.scan->crs;
  const std::string& second = current.scan->crs;
  const std::optional<Units> of_reference = stated_units(reference);
  const std::optional<Units> of_current = stated_units(current);
  if (!first.empty() && !second.empty() && !same_crs(first, second)) {
    throw InputError("{} is in '{}' and {} is in '{}'. Bring both into one coordinate reference system first.",
                     reference.path.string(), describe_crs(first).name, current.path.string(),
                     describe_crs(second).name);
  }
  if (of_reference && of_current && describe(*of_reference) != describe(*of_current)) {
    throw InputError("{} is in {} and {} is in {}. Bring both into one unit first.", reference.path.string(),
                     describe(*of_reference), current.path.string(), describe(*of_current));
  }
  const std::optional<Units>& stated = of_reference ? of_reference : of_current;
  if (unit_setting == "auto") return stated.value_or(Units{{}, "assumed"});
  const double metres = metres_in(unit_setting);
  if (!stated) return {{.metres_per_unit = metres}, "option"};
  // The two kinds of foot differ by 2 parts in a million.
  if (std::abs(stated->frame.metres_per_unit / metres - 1) < 1e-5) return *stated;
  throw InputError("{} says that it is in {}, but the unit is set to {}. Leave --unit out, or correct the file.",
                   (of_reference ? reference : current).path.string(), describe(*stated), unit_setting);
}

}  // namespace stillpoint
