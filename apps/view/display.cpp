#include "display.hpp"

#include "stillpoint/core/error.hpp"

// Last, because Xlib defines macros such as Status and Success.
#include <GL/glx.h>

namespace stillpoint::viewer {

void require_display() {
  constexpr const char* kWayOut =
      "Open the result's report.html instead, or take a picture with: xvfb-run stillpoint view DIR --screenshot PNG";
  Display* display = XOpenDisplay(nullptr);
  const std::string name = XDisplayName(nullptr);
  if (display == nullptr) {
    throw InputError("the viewer needs a display, and {}. {}",
                     name.empty() ? "DISPLAY is not set" : name + " does not answer", kWayOut);
  }
  int configurations = 0;
  XFree(static_cast<void*>(glXGetFBConfigs(display, DefaultScreen(display), &configurations)));
  // Left open: an X server resets when its last client leaves, and may then refuse the next.
  if (configurations == 0)
    throw InputError("the display {} has no OpenGL. Install a driver, such as Mesa. {}", name, kWayOut);
}

}  // namespace stillpoint::viewer
