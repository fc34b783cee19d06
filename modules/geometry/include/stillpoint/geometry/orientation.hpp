#pragma once

#include <optional>
#include <string>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// Which side of the surface became the positive one.
struct SignRule {
  /// "scanner", "upwards", "outwards" or "arbitrary".
  std::string name;
  /// The same for a surveyor to read.
  std::string sentence;
};

/// Makes the normals agree over each connected piece, along the surest votes first.
/// Returns each point's piece, named by one of its points, or kNoIndex where there is no normal.
std::vector<Index> orient_consistently(Epoch& epoch, const NeighbourGraph& graph);

/// Turns the epoch's normals towards that station, or else its scanner. Without either, makes them agree along the
/// surface, and turns each large piece as a whole: outwards if it closes around something, and otherwise to the scene's
/// upper side. Loose pieces then follow their surroundings.
SignRule orient_normals(Epoch& epoch, int neighbours, const std::optional<Eigen::Vector3d>& station = {});

}  // namespace stillpoint
