#include "stillpoint/core/parallel.hpp"

#include <algorithm>
#include <exception>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

namespace stillpoint {

void parallel_blocks(std::size_t count, std::size_t block, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t blocks = (count + block - 1) / block;
  const auto run = [&](std::size_t i) { work(i * block, std::min(count, (i + 1) * block)); };
  if (blocks == 1) {
    run(0);
  } else if (blocks > 1) {
    // Isolated, so that a waiting thread takes up no outer task, which might need a lock that it holds.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, blocks, run); });
  }
}

void parallel_both(const std::function<void()>& first, const std::function<void()>& second) {
  // Caught here because TBB would pass on whichever came sooner, and cancel the other task's loops half done.
  std::exception_ptr failures[2];
  const auto guarded = [](const std::function<void()>& work, std::exception_ptr& failure) {
    return [&work, &failure] {
      try {
        work();
      } catch (...) {
        failure = std::current_exception();
      }
    };
  };
  tbb::parallel_invoke(guarded(first, failures[0]), guarded(second, failures[1]));
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

ThreadLimit::ThreadLimit(unsigned threads)
    : control_(std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism, threads)) {}

}  // namespace stillpoint
