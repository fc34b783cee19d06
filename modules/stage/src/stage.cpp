#include "stillpoint/stage/stage.hpp"

#include <algorithm>

#include "stillpoint/core/error.hpp"

namespace stillpoint {

Parameters Stage::parameters() {
  Parameters declared;
  declare(declared);
  return declared;
}

void Stage::check() {
  parameters().check();
  static_cast<void>(contract());
}

Reads Stage::reads() {
  if (const std::optional<Reads> stated = contract().reads) return *stated;
  Reads all{.attributes = {Reads::kEveryAttribute}, .doubles = true};
  for (const Parameter& parameter : parameters()) {
    if (const std::optional<Length> length = parameter.length()) all.reach.push_back(*length);
  }
  return all;
}

void PerScanStage::declare(Parameters& parameters) {
  parameters.add("scans", scans, {"both", "reference", "current"}, "The scans to work on.");
}

std::vector<std::string> PerScanStage::on_chosen_scans(const std::vector<std::string>& columns) const {
  std::vector<std::string> names;
  for (const std::string& column : columns) {
    if (scans != Scans::kCurrent) names.push_back(column);
    if (scans != Scans::kReference) names.push_back("current." + column);
  }
  return names;
}

void PerScanStage::run(Survey& survey, Findings& findings) {
  Scale scale = survey.reference.scale();
  scale.stretch = 1 / std::sqrt(std::ranges::min(survey.shares));
  const auto apply_to = [&](Epoch& epoch, const std::string& role) {
    if (epoch.size() == 0) return;
    Findings own;
    apply(epoch, survey.frame, scale, own);
    for (auto& [name, value] : own.values) findings.record(fmt::format("{}_{}", role, name), std::move(value));
    // The notes are about how to read the result, which lies on the reference.
    if (&epoch == &survey.reference) findings.notes = own.notes;
  };
  if (scans != Scans::kCurrent) apply_to(survey.reference, "reference");
  if (scans != Scans::kReference) apply_to(survey.current, "current");
}

void FilterStage::apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) {
  const Index before = epoch.size();
  epoch.keep(select(epoch, frame, scale));
  findings.record("points_removed", static_cast<double>(before - epoch.size()));
}

void RegistrationStage::run(Survey& survey, Findings& findings) {
  survey.require_current();
  Solution solution = solve(survey, findings);
  // Loose enough for a product of a few hundred float matrices, which is what PCL's own classes return.
  constexpr double kRounding = 1e-3;
  const Eigen::Matrix4d& matrix = solution.motion.matrix();
  if (!is_rigid(matrix, kRounding)) {
    throw std::runtime_error(matrix.allFinite() ? "it returned a pose that is not rigid: it scales, shears or mirrors"
                                                : "it returned a pose that is not finite");
  }
  solution.motion = nearest_rigid(matrix);
  survey.current.move(solution.motion);
  if (solution.is_start) survey.start_pose = survey.current.pose();
  findings.record("termination", solution.termination);
  findings.record("iterations", static_cast<double>(solution.iterations));
  survey.solution = std::move(solution);
}

}  // namespace stillpoint
