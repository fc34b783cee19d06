#include "duplicates.hpp"

#include <algorithm>
#include <tuple>

#include <hwy/contrib/sort/vqsort.h>

#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

std::vector<std::pair<Index, Index>> find_duplicates(std::span<const Eigen::Vector3d> points) {
  // Sorting (hash, row) as one integer brings equal points together several times faster than sorting the points.
  std::vector<std::uint64_t> keys(points.size());
  parallel_for(points.size(), [&](std::size_t row) { keys[row] = hash_of(points[row]) << 32 | row; });
  hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());

  std::vector<std::pair<Index, Index>> duplicates;
  const auto row = [](std::uint64_t key) { return static_cast<Index>(key); };
  for (auto run = keys.begin(); run != keys.end();) {
    const auto end = std::find_if(run + 1, keys.end(), [&](std::uint64_t key) { return key >> 32 != *run >> 32; });
    if (end - run > 1) {
      std::ranges::sort(run, end, {}, [&](std::uint64_t key) {
        const Eigen::Vector3d& point = points[row(key)];
        return std::tuple(point.x(), point.y(), point.z(), key);
      });
      for (auto first = run, key = run + 1; key != end; ++key) {
        if (points[row(*key)] == points[row(*first)]) {
          duplicates.emplace_back(row(*key), row(*first));
        } else {
          first = key;
        }
      }
    }
    run = end;
  }
  return duplicates;
}

}  // namespace stillpoint
