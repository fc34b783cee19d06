#pragma once

#include <deque>
#include <optional>

#include "cloud.hpp"
#include "overlay.hpp"
#include "run.hpp"
#include "stillpoint/maps/projection.hpp"
#include "window.hpp"

namespace stillpoint::viewer {

/// What is shown, and how the keys change it.
class Viewer {
 public:
  Viewer(std::vector<Run> runs, Window& window);

  // These throw InputError.
  /// A column's name, or one of the words in the help.
  void choose_layer(const std::string& name);
  void choose_region(std::size_t number);
  /// Of the series that are shown.
  void choose_epoch(const std::string& name);

  /// Of the displacement's colours, in the data's unit.
  void set_range(double range) { displacement_range_ = range; }
  /// Draws what has been chosen.
  void refresh();

 private:
  struct Panel {
    Panel(Run shown, vtkRenderer& viewport) : run(std::move(shown)), cloud(viewport), overlay(viewport) {}

    Run run;
    Cloud cloud;
    Overlay overlay;
    Layer layer;
    Index picked = kNoIndex;
  };

  void press(const std::string& key);
  void step_through(const std::vector<std::string>& layers, int step);
  void step_in_time(std::ptrdiff_t epochs);
  void look_at_region(std::size_t place);
  void save_picture();
  void look_at(const Eigen::AlignedBox3f& in_view, const Eigen::Matrix3f& axes);
  void look_at_all();

  [[nodiscard]] std::vector<std::string> column_names(std::string_view prefix = "") const;
  [[nodiscard]] Layer layer_of(const Run& run) const;
  void paint(Panel& panel);
  void annotate();

  Window& window_;
  std::deque<Panel> panels_;
  Projection projection_;
  /// Around the bulk of the points.
  Eigen::AlignedBox3f bounds_;

  std::string layer_;
  double displacement_range_ = 1;
  /// The user's factors on the range of the colours, and on the size of the dots.
  double stretch_ = 1;
  double dot_factor_ = 1;
  /// The place among the first run's regions, from 1; 0 for none.
  std::size_t region_ = 0;
  bool shows_help_ = false;
  bool shows_labels_ = true;
  bool shows_arrows_ = true;
  /// The answer to the last key.
  std::string message_;
};

}  // namespace stillpoint::viewer
