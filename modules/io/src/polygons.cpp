#include "stillpoint/io/polygons.hpp"

#include "backend.hpp"
#include "input_file.hpp"

namespace stillpoint {
namespace {

std::vector<Polygon> read_figures(const std::filesystem::path& path, const std::string& crs,
                                  const FeatureFilter& filter, io::Figures figures) {
  return at_place(path.native(), [&] {
    // Some formats are folders. Anything else must be a local file that can be read.
    std::error_code ignored;
    if (!std::filesystem::is_directory(path, ignored)) io::InputFile::open(path);
    std::vector<Polygon> found = io::backend().read_figures(path, crs, filter, figures);
    if (found.empty()) {
      throw InputError("it has no {}line{}", figures == io::Figures::kLines ? "" : "polygon or closed ",
                       filter.where.empty() ? "" : " with " + filter.where);
    }
    return found;
  });
}

}  // namespace

std::vector<Polygon> read_polygons(const std::filesystem::path& path, const std::string& crs,
                                   const FeatureFilter& filter) {
  return read_figures(path, crs, filter, io::Figures::kPolygons);
}

std::vector<Ring> read_lines(const std::filesystem::path& path, const std::string& crs, const FeatureFilter& filter) {
  std::vector<Ring> lines;
  for (Polygon& line : read_figures(path, crs, filter, io::Figures::kLines)) lines.push_back(std::move(line.front()));
  return lines;
}

}  // namespace stillpoint
