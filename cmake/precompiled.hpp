// What nearly every file includes. Parsing it once takes about a third off the build.
#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <Eigen/Core>
// Unless it inlines Transform::inverse, GCC warns of the branch for an invalid hint, which no caller takes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <Eigen/Geometry>
#pragma GCC diagnostic pop
#include <fmt/format.h>
