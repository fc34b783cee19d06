#pragma once

#include <cmath>

#include "stillpoint/stage/status.hpp"

namespace stillpoint {

/// The three columns that every distance adds, and `regions` needs.
class ChangeColumns {
 public:
  static std::vector<std::string> names() { return {keys::kDisplacement, keys::kLod95, keys::kStatus}; }

  ChangeColumns(Columns& columns, std::size_t size, double tolerance)
      : displacement_(columns.add(keys::kDisplacement, size, kUnknown)),
        lod95_(columns.add(keys::kLod95, size, kUnknown)),
        status_(add_status(columns, size)),
        tolerance_(tolerance) {}

  void set(std::size_t row, double displacement, double lod95) const {
    displacement_[row] = static_cast<float>(displacement);
    lod95_[row] = static_cast<float>(lod95);
    const float size = std::abs(displacement_[row]);
    status_[row] = size > lod95_[row] && size >= tolerance_ ? kChanged : kUnchanged;
  }

  void set_unmeasured(std::size_t row, Status reason) const { status_[row] = reason; }

 private:
  std::span<float> displacement_;
  std::span<float> lod95_;
  std::span<std::uint8_t> status_;
  double tolerance_;
};

/// The reference points that the verdict found to have stood still. None if there was no verdict.
inline std::vector<Index> stable_points(const Columns& reference) {
  if (!reference.contains(keys::kStable)) return {};
  const std::span<const std::uint8_t> stable = reference.get(keys::kStable);
  return indices_where(stable.size(), [&](Index i) { return stable[i] == 1; });
}

}  // namespace stillpoint
