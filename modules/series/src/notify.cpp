#include "notify.hpp"

#include <csignal>
#include <thread>

#include <boost/scope/scope_exit.hpp>
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace stillpoint::series {
namespace {

constexpr std::string_view kTimedOut = "it did not end within";
constexpr std::chrono::milliseconds kBetweenLooks(5);

std::string last_error() { return std::generic_category().message(errno); }

/// In a group of its own, so that a pipeline can be ended as a whole. What it prints goes to standard error, which
/// keeps the JSON of a status clean. Returns 0 or the error.
int start(const Hook& hook, int input, pid_t& process) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  if (is_directory(hook.folder)) posix_spawn_file_actions_addchdir_np(&actions, hook.folder.c_str());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::array<std::string, 3> words{"sh", "-c", hook.command};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  const int error = posix_spawn(&process, "/bin/sh", &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Runs the hook with that text on its standard input. Returns what went wrong, or nothing.
std::string run_hook(const Hook& hook, std::string_view input) {
  // A file in memory, and no pipe: the command need not read it, and the disk may be full.
  const int file = memfd_create("alarm", MFD_CLOEXEC);
  if (file < 0) return last_error();
  const boost::scope::scope_exit closing([&] { close(file); });
  if (pwrite(file, input.data(), input.size(), 0) != std::ssize(input)) return last_error();
  pid_t process = 0;
  if (const int error = start(hook, file, process); error != 0)
    return "it could not be started: " + std::generic_category().message(error);

  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(hook.timeout);
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(process, &status, WNOHANG)) != process;) {
    if (ended < 0) return last_error();
    if (std::chrono::steady_clock::now() > end) {
      kill(-process, SIGKILL);
      waitpid(process, &status, 0);
      return fmt::format("{} {:g} s", kTimedOut, hook.timeout);
    }
    std::this_thread::sleep_for(kBetweenLooks);
  }
  if (WIFSIGNALED(status)) return fmt::format("it was ended by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("it ended with status {}", WEXITSTATUS(status));
}

/// Without the event's number and time, which it gets anew each time until it is stored.
std::string identity_of(const EventRecord& event) {
  return fmt::format("{} {} {} {} {}", event.alarm, event.event, event.severity, event.epoch, event.message);
}

}  // namespace

std::string tell(const Hook& hook, const EventRecord& event, UnrecordedDeliveries& unrecorded) {
  if (unrecorded.contains(identity_of(event))) return {};
  std::string error = run_hook(hook, event.json);
  if (error.empty()) unrecorded.insert(identity_of(event));
  return error;
}

Delivery deliver(const std::filesystem::path& folder, const AlarmFile& file, double now,
                 UnrecordedDeliveries& unrecorded) {
  const auto due = [&] { return undelivered(Store(folder), file); };
  if (file.hook.command.empty() || due().empty()) return {};
  // Whoever has this lock, be it the process whose hook has called this one, also delivers what comes meanwhile.
  const int lock = open((folder / ".notifying").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) return {due().size(), "the series cannot be written: " + last_error()};
  const boost::scope::scope_exit unlocking([&] { close(lock); });
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) return {};

  // The changes of one alarm keep their order, but one that the command cannot take holds up no other alarm.
  std::set<double> held_up;
  std::string error;
  while (true) {
    std::vector<EventRecord> events = due();
    const auto next =
        std::ranges::find_if(events, [&](const EventRecord& event) { return !held_up.contains(event.alarm); });
    if (next == events.end() || error.starts_with(kTimedOut)) return {events.size(), error};
    const std::string before = std::exchange(next->error, tell(file.hook, *next, unrecorded));
    if (next->error.empty()) {
      next->delivered = now;
    } else {
      held_up.insert(next->alarm);
      error = next->error;
      if (error == before) continue;
    }
    Store store(folder);
    store.put(*next);
    store.commit();
    unrecorded.erase(identity_of(*next));
  }
}

}  // namespace stillpoint::series
