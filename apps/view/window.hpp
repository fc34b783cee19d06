#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <vtkRenderer.h>

namespace pcl::visualization {
class PCLVisualizer;
}

namespace stillpoint::viewer {

/// A PCLVisualizer with viewports side by side that share one camera. It keeps PCL's mouse, and passes on the keys.
class Window {
 public:
  struct Listener {
    /// A character, or a name such as "Left".
    std::function<void(const std::string& key)> on_key;
    std::function<void(std::size_t viewport, int x, int y)> on_click;
    std::function<void(bool moving)> on_camera;
    std::function<void()> before_drawing;
  };

  Window(std::size_t viewports, int width, int height, bool hidden);
  ~Window();

  [[nodiscard]] vtkRenderer& viewport(std::size_t number) const { return *viewports_[number]; }
  [[nodiscard]] bool is_hidden() const;
  void listen(Listener listener);
  void set_title(const std::string& title);
  void draw();
  void save_png(const std::filesystem::path& path);
  /// Until `close`, or until the user closes it.
  void run();
  void close();

 private:
  class Controls;

  Controls* controls_;
  std::unique_ptr<pcl::visualization::PCLVisualizer> visualizer_;
  std::vector<vtkRenderer*> viewports_;
};

}  // namespace stillpoint::viewer
