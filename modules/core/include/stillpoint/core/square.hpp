#pragma once

namespace stillpoint {

constexpr float square(float value) { return value * value; }

}  // namespace stillpoint
