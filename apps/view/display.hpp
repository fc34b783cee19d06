#pragma once

namespace stillpoint::viewer {

/// Throws InputError if there is no display that can draw with OpenGL. VTK would crash without one.
void require_display();

}  // namespace stillpoint::viewer
