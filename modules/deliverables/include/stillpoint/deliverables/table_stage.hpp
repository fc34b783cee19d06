#pragma once

#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// An export that reads figures off the change map into a table. Unlike a map, it gains little from a denser sample of
/// a run in tiles, except around some places. It writes nothing if the site has nothing for it.
class TableStage : public ExportStage {
 public:
  struct Places {
    /// In the frame.
    std::vector<Point> centres;
    float radius = 0;
  };

  /// Where it needs every point.
  [[nodiscard]] virtual Places places(const Frame& /*frame*/, double /*spacing*/) const { return {}; }

 protected:
  /// Writes it if the stage has a folder, and leaves it for the report.
  void hand_over(Columns table, const std::string& file, Survey& survey) const;
};

}  // namespace stillpoint
