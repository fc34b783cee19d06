#include <algorithm>
#include <cmath>

#include "formats/kinds.hpp"
#include "mesh/faces.hpp"
#include "records/names.hpp"

namespace stillpoint {
namespace {

bool is_ply(const io::InputFile& file) { return file.extension() == ".ply" || file.bytes().starts_with("ply\n"); }

/// A scanned mesh may have such flaws, and a design may not.
void check_design(const io::Faces& faces) {
  if (faces.ends.empty()) throw InputError("the file has no faces, so it is no mesh");
  for (std::size_t i = 0; i < faces.vertices.size(); ++i) {
    if (!faces.vertices[i].allFinite()) throw InputError("vertex {} has a coordinate that is not finite", i + 1);
  }
  for (std::size_t face = 0, start = 0; face < faces.ends.size(); start = faces.ends[face++]) {
    if (faces.ends[face] - start < 3)
      throw InputError("face {} has only {} corners", face + 1, faces.ends[face] - start);
  }
}

}  // namespace

bool io::is_mesh(const InputFile& file) {
  return is_ply(file) ? ply_has_faces(file) : is_among(file.extension(), kMeshExtensions);
}

io::Faces io::read_faces(const InputFile& file, std::vector<Column>* columns) {
  if (is_ply(file)) return read_ply_faces(file, columns);
  if (file.extension() == ".obj") return read_obj(file);
  if (file.extension() == ".stl") return read_stl(file);
  throw InputError("a mesh must be a .ply, .obj or .stl file");
}

Mesh io::mesh_of(Faces faces) {
  if (faces.vertices.size() >= kNoIndex) throw InputError("a mesh may have at most {} vertices", kNoIndex - 1);
  Mesh mesh{std::move(faces.vertices), {}};
  mesh.triangles.reserve(faces.ends.size());
  std::vector<Index> corners;
  for (std::size_t face = 0, next = 0; face < faces.ends.size(); ++face) {
    corners.clear();
    for (; next < faces.ends[face]; ++next) {
      const double vertex = faces.corners[next];
      if (vertex < 0 || vertex >= static_cast<double>(mesh.vertices.size()) || vertex != std::floor(vertex)) {
        throw InputError("face {} has a corner that is none of the {} vertices", face + 1, mesh.vertices.size());
      }
      corners.push_back(static_cast<Index>(vertex));
    }
    const auto is_finite = [&](Index corner) { return mesh.vertices[corner].allFinite(); };
    if (std::ranges::all_of(corners, is_finite)) triangulate(corners, mesh);
  }
  return mesh;
}

Mesh read_mesh(const std::filesystem::path& path) {
  return at_place(path.native(), [&] {
    io::Faces faces = io::read_faces(io::InputFile(path));
    check_design(faces);
    return io::mesh_of(std::move(faces));
  });
}

}  // namespace stillpoint
