#pragma once

#include "stillpoint/io/crs.hpp"
#include "stillpoint/job/inputs.hpp"
#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint {

/// What one scan says of its coordinates, as far as its numbers bear that out.
struct ScanSystem {
  /// Adds to the remarks. Throws InputError if the numbers contradict the settings' CRS.
  ScanSystem(const Input& input, const Settings& settings, std::vector<std::string>& remarks);

  /// Whether the scan's numbers could be coordinates in that system. Without points, they could.
  [[nodiscard]] bool fits(const CrsFacts& system) const;
  /// For a scan that states nothing: takes degrees and Earth-centred coordinates for those of WGS 84.
  void guess_from_numbers(std::vector<std::string>& remarks);
  /// Keeps only the label, for the results.
  void overrule(double metres_per_unit);

  /// "m with heights in ft"
  [[nodiscard]] std::string unit_text() const;

  std::filesystem::path path;
  /// Around its points, without the strays.
  Eigen::AlignedBox3d bulk;
  /// As in Units.
  std::string label;
  std::string crs;
  CrsFacts facts;
  /// Metres per unit of x and y, or 1 for degrees; and of z, if it says so.
  std::optional<double> horizontal;
  std::optional<double> vertical;
  std::string source;

 private:
  void take_crs(const std::string& wkt);
};

/// Whether it lies about as far from zero as the Earth's surface does from its centre.
bool is_on_earth(const Eigen::Vector3d& metres);

}  // namespace stillpoint
