#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace stillpoint {

inline constexpr std::size_t kDefaultBlock = 4096;

/// Calls work(begin, end) for consecutive blocks of [0, count), on all threads.
/// The blocks do not depend on the number of threads, so neither does anything computed per block.
void parallel_blocks(std::size_t count, std::size_t block, const std::function<void(std::size_t, std::size_t)>& work);

/// Runs both, at the same time if a thread is free. If both throw, the first one's exception is the one passed on.
void parallel_both(const std::function<void()>& first, const std::function<void()>& second);

template <class Work>
void parallel_for(std::size_t count, const Work& work, std::size_t block = kDefaultBlock) {
  parallel_blocks(count, block, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) work(i);
  });
}

/// Sums add(sum, i) over [0, count) in a fixed order: the same bits on any number of threads.
template <class Sum, class Add>
Sum parallel_sum(std::size_t count, const Sum& zero, const Add& add, std::size_t block = kDefaultBlock) {
  std::vector<Sum> partial((count + block - 1) / block, zero);
  parallel_blocks(count, block, [&](std::size_t begin, std::size_t end) {
    Sum sum = zero;
    for (std::size_t i = begin; i < end; ++i) add(sum, i);
    partial[begin / block] = sum;
  });
  Sum total = zero;
  for (const Sum& sum : partial) total += sum;
  return total;
}

/// values[chosen[0]], values[chosen[1]], ...
template <class T>
std::vector<T> gather(std::span<const T> values, std::span<const std::uint32_t> chosen) {
  std::vector<T> gathered(chosen.size());
  parallel_for(chosen.size(), [&](std::size_t i) { gathered[i] = values[chosen[i]]; });
  return gathered;
}

/// What the blocks of a parallel loop found, in their order.
template <class T>
std::vector<T> concatenated(std::vector<std::vector<T>> blocks) {
  if (blocks.size() == 1) return std::move(blocks.front());
  std::size_t size = 0;
  for (const std::vector<T>& block : blocks) size += block.size();
  std::vector<T> all;
  all.reserve(size);
  for (std::vector<T>& block : blocks) {
    all.insert(all.end(), block.begin(), block.end());
    block = std::vector<T>();
  }
  return all;
}

/// Caps the number of threads in the process while it lives.
class ThreadLimit {
 public:
  explicit ThreadLimit(unsigned threads);

 private:
  std::shared_ptr<void> control_;
};

}  // namespace stillpoint
