#pragma once

#include "input_file.hpp"
#include "stillpoint/io/mesh.hpp"
#include "stillpoint/io/read.hpp"

namespace stillpoint::io {

/// A mesh as a file states it, not yet checked.
struct Faces {
  std::vector<Eigen::Vector3d> vertices;
  /// The vertex numbers, from 0, of one face after another. A double holds any number that a file may have there.
  std::vector<double> corners;
  /// Where each face ends among them.
  std::vector<std::size_t> ends;

  void end_face() { ends.push_back(corners.size()); }
};

/// Whether it is OBJ or STL, or PLY that has faces.
bool is_mesh(const InputFile& file);
bool ply_has_faces(const InputFile& file);

/// The vertices' attributes go into `columns`, if that is given.
Faces read_faces(const InputFile& file, std::vector<Column>* columns = nullptr);
Faces read_ply_faces(const InputFile& file, std::vector<Column>* columns);
Faces read_obj(const InputFile& file);
Faces read_stl(const InputFile& file);

/// Passes over faces that have under three corners, or one that is not finite. Throws InputError if one is no vertex.
Mesh mesh_of(Faces faces);

/// Hands over a mesh as a scan.
FaceFacts read_surface(const InputFile& file, const ReadOptions& reading, const TakeRows& take);

/// Appends triangles that cover the face, which need not be convex. This uses up the face.
void triangulate(std::vector<Index>& face, Mesh& mesh);

}  // namespace stillpoint::io
