#pragma once

#include <any>
#include <map>
#include <memory>
#include <optional>
#include <typeindex>

#include "stillpoint/stage/alignment.hpp"
#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// What stages hand on that is no column: one value of each type, which only those who know the type can read.
class Products {
 public:
  /// A default one if no stage has made it.
  template <class T>
  [[nodiscard]] const T& get() const {
    static const T kNone{};
    const auto found = values_.find(typeid(T));
    return found == values_.end() ? kNone : std::any_cast<const T&>(found->second);
  }
  template <class T>
  T& edit() {
    return std::any_cast<T&>(values_.try_emplace(typeid(T), T{}).first->second);
  }

 private:
  std::map<std::type_index, std::any> values_;
};

/// Two epochs of one object, on which the stages of a pipeline work. What they find out about the pose ends up in an
/// Alignment, and not here.
struct Survey {
  Survey() = default;
  /// Without an origin, it is placed amid the reference. A stage that works on one scan needs no current one.
  Survey(std::shared_ptr<const Scan> reference_scan, std::shared_ptr<const Scan> current_scan, Frame units = {},
         const std::optional<Eigen::Vector3d>& origin = {});

  /// Throws InputError if there is no current scan.
  void require_current() const;

  /// Gives the current scan the alignment's warp and pose. If that was found on another survey, each reference point
  /// also takes the columns of the nearest point of its ground.
  void adopt(AlignmentPtr found);
  /// The one that was adopted. Throws InputError if there is none.
  [[nodiscard]] const Alignment& alignment() const;

  Frame frame;
  /// What has been done to the current scan's file.
  Conversion conversion;
  Epoch reference;
  Epoch current;
  /// How much of each whole scan these are an even sample of.
  PerScan<double> shares{1, 1};

  /// The smallest displacement that matters, in the data's unit.
  double tolerance = 0;
  std::uint64_t seed = 0;

  /// The last registration stage's, for the next one and for the verdict.
  std::optional<Solution> solution;
  /// Where the current scan stays along directions that the geometry cannot fix.
  Pose start_pose = Pose::Identity();
  /// How many of the pipeline's steps have been run on it.
  std::size_t steps_done = 0;

  Products products;

 private:
  AlignmentPtr alignment_;
};

/// The normals of the alignment's ground in and around the survey's reference.
std::shared_ptr<const Sides> sides_of(const Alignment& alignment, const Survey& survey);
/// An even sample of the reference, with its normals and those of these columns that it has.
Scan ground_of(const Epoch& reference, std::span<const std::string> columns);

}  // namespace stillpoint
