#pragma once

#include <string>

#include "stillpoint/maps/layer.hpp"

namespace stillpoint {

/// The layer's colour scale and keys as a piece of an SVG that wide, from `top` on, which it moves below them.
/// `id` tells it from the other legends of a page.
std::string draw_legend(const Layer& layer, const std::string& id, double width, double& top);

}  // namespace stillpoint
