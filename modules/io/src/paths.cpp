#include "stillpoint/io/paths.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

fs::path real_folder(const fs::path& folder) {
  const fs::path absolute = fs::absolute(folder.empty() ? "." : folder);
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(absolute, unreadable);
  return ((unreadable ? absolute.lexically_normal() : real) / "").parent_path();
}

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

}  // namespace

fs::path full_path(const fs::path& file) {
  const bool ends_in_name = file.has_filename() && file.filename() != "." && file.filename() != "..";
  return ends_in_name ? real_folder(file.parent_path()) / file.filename() : real_folder(file);
}

fs::path path_from(const fs::path& folder, const fs::path& file) {
  const fs::path relative = full_path(file).lexically_relative(real_folder(folder));
  return relative.has_parent_path() ? relative : "." / relative;
}

fs::path follow_move(const fs::path& file, const fs::path& folder) {
  if (file.is_relative() || is_there(file)) return file;
  for (fs::path gone = file.parent_path(); gone.has_relative_path() && !is_there(gone); gone = gone.parent_path()) {
    const fs::path old_place = real_folder(gone.parent_path());
    for (fs::path here = real_folder(folder); here.has_relative_path(); here = here.parent_path()) {
      const bool is_renamed = here.parent_path() == old_place;
      const bool is_moved = here.filename() == gone.filename();
      fs::path found = here / file.lexically_relative(gone);
      if ((is_renamed || is_moved) && is_there(found)) return found;
    }
  }
  return file;
}

}  // namespace stillpoint
