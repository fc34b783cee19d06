#pragma once

#include "arrays.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/stage/stage.hpp"

namespace stillpoint::python {

/// A registration stage that calls a `FunctionStage` of pipelines.py, on whichever thread runs it.
class FunctionStage : public RegistrationStage {
 public:
  /// The function must outlive the stage, which is made and destroyed without the GIL.
  FunctionStage(nb::handle function, bool needs_normals) : function_(function), needs_normals_(needs_normals) {}

  void declare(Parameters& /*parameters*/) override {}

 private:
  static std::vector<Eigen::Vector3d> as_doubles(std::span<const Point> points) {
    std::vector<Eigen::Vector3d> doubles(points.size());
    std::ranges::transform(points, doubles.begin(), [](const Point& point) { return point.cast<double>().eval(); });
    return doubles;
  }

  Solution solve(Survey& survey, Findings& /*findings*/) override {
    if (needs_normals_) ensure_normals(survey.reference);
    auto reference = as_doubles(survey.reference.points());
    auto current = as_doubles(survey.current.points());
    auto normals = as_doubles(needs_normals_ ? survey.reference.normals : std::span<const Point>());

    const nb::gil_scoped_acquire gil;
    try {
      const nb::object found = function_(array_of(std::move(reference)), array_of(std::move(current)),
                                         array_of(std::move(normals)), survey.reference.scale().spacing);
      if (found.is_none()) return {.termination = "the function found no pose"};
      const auto matrix = nb::cast<nb::ndarray<const double, nb::shape<4, 4>, nb::f_contig>>(found);
      return {
          .motion = Pose(Eigen::Matrix4d(matrix.data())), .converged = true, .termination = "the function returned"};
    } catch (const nb::python_error& error) {
      throw std::runtime_error(nb::repr(error.value()).c_str());
    }
  }

  nb::handle function_;
  bool needs_normals_;
};

}  // namespace stillpoint::python
