#include <cerrno>
#include <system_error>

#include <unistd.h>

#include "commands.hpp"
#include "stillpoint/core/installation.hpp"

namespace stillpoint::cli {

ExitStatus view(const std::vector<std::string>& arguments) {
  const std::string program = program_folder() / "stillpoint-view";
  std::vector<const char*> words{program.c_str()};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  execv(program.c_str(), const_cast<char* const*>(words.data()));
  throw std::system_error(errno, std::generic_category(), "cannot start " + program);
}

}  // namespace stillpoint::cli
