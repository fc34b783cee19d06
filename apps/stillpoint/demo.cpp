#include <fmt/ranges.h>

#include "commands.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/simulation/scenes.hpp"

namespace stillpoint::cli {
namespace {

/// A faulty build can give plausible numbers, so the demo is a test of the installation too.
void check_against_truth(const ScanPair& pair, const Scan& change) {
  const std::span<const float> displacement = change.attributes.get(keys::kDisplacement);
  const std::span<const float> lod95 = change.attributes.get(keys::kLod95);
  const auto count = [&](const auto& test) {
    return static_cast<double>(indices_where(displacement.size(), test).size());
  };
  const double measured = count([&](Index i) { return !std::isnan(displacement[i]); });
  const double right =
      count([&](Index i) { return std::abs(displacement[i] - pair.displacement[i]) <= lod95[i]; }) / measured;
  fmt::print("\nOf the measured points, {:.1f} % are within their lod95 of the true displacement; 95 % should be.\n",
             100 * right);
  if (!(right > 0.9)) throw std::runtime_error("this installation does not measure correctly");
}

void write_scans(const ScanPair& pair, const CompareArguments& arguments) {
  ResultFolder scans(arguments.folder, {}, {});
  write_scan(pair.reference, scans.stage(arguments.reference.filename()));
  write_scan(pair.current, scans.stage(arguments.current.filename()));
  scans.commit();
  fmt::print("{}", scans.note_on_kept_files());
}

}  // namespace

ExitStatus demo(const std::filesystem::path& folder) {
  Random random(0);
  const ScanPair pair = RetainingWallScene{}.generate(random);
  const std::string scanner = fmt::to_string(fmt::join(pair.reference.scanners.front(), ","));
  const CompareArguments arguments{.reference = folder / "demo-before.laz",
                                   .current = folder / "demo-after.laz",
                                   .folder = folder,
                                   .how = {.assignments = {{"", "unit=m"}, {"", "scanner=" + scanner}}}};
  write_scans(pair, arguments);
  fmt::print(
      "A retaining wall was scanned twice, from places 0.9 m apart, so its buttresses and a pier cast other shadows.\n"
      "In between, two of its three bays bulged by up to 30 mm, and the ground before the third sank by 15 mm.\n\n"
      "  stillpoint compare {} {} -o {} --unit m --scanner {}\n\n",
      arguments.reference.string(), arguments.current.string(), folder.string(), scanner);
  const ExitStatus status = compare(arguments);
  if (status == kResult) check_against_truth(pair, *StoredResult(folder).change_map());
  return status;
}

}  // namespace stillpoint::cli
