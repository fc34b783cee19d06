#pragma once

#include <functional>
#include <vector>

#include "stillpoint/stage/alignment.hpp"

namespace stillpoint {

/// Among a survey's products: what stages know about the alignment that the surfaces cannot tell the verdict, such as
/// how well targets fix the pose. `align` applies them in their order, before it hands the alignment out.
struct Amendments {
  std::vector<std::function<void(Alignment&)>> all;
};

}  // namespace stillpoint
