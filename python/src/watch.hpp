#pragma once

#include <atomic>
#include <mutex>
#include <tuple>

#include "stillpoint/pipeline/run.hpp"

namespace stillpoint::python {

/// Links work that runs on another thread to the Python thread that waits for it.
class Watch {
 public:
  /// The arguments of a call to Progress.
  using Event = std::tuple<std::string, std::size_t, std::size_t>;
  /// No runtime_error, which an experiment takes for the failure of a method.
  struct Stopped : std::exception {};

  /// With 0 threads, the work gets all. A limit holds until `end`.
  explicit Watch(unsigned threads) {
    if (threads > 0) limit_.emplace(threads);
  }
  void end() { limit_.reset(); }

  /// The work ends when it next tells of its progress.
  void stop() { is_stopped_ = true; }
  /// Those since the last call.
  std::vector<Event> take_events() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(events_, {});
  }

  Progress listener() {
    return [this](const std::string& activity, std::size_t done, std::size_t total) {
      if (is_stopped_) throw Stopped();
      const std::scoped_lock lock(mutex_);
      events_.emplace_back(activity, done, total);
    };
  }

 private:
  std::optional<ThreadLimit> limit_;
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace stillpoint::python
