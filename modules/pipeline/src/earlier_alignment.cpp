#include "stillpoint/pipeline/earlier_alignment.hpp"

#include "stillpoint/core/error.hpp"

namespace stillpoint {
namespace {

bool mean_the_same(const Frame& a, const Frame& b) {
  // The axes of a stretched frame are taken amid whichever points were read, so they differ a little between runs.
  constexpr double kRounding = 1e-4;
  return a.metres_per_unit == b.metres_per_unit && a.height_scale == b.height_scale &&
         a.axes.isApprox(b.axes, kRounding);
}

class EarlierAlignmentStage : public RegistrationStage {
 public:
  explicit EarlierAlignmentStage(AlignmentPtr alignment) : alignment_(std::move(alignment)) {}

  void declare(Parameters& /*parameters*/) override {}

 private:
  /// The scan is moved when the survey adopts the alignment.
  Solution solve(Survey& survey, Findings& /*findings*/) override {
    const Conversion& conversion = alignment_->conversion;
    if (!mean_the_same(survey.frame, alignment_->frame) || survey.conversion.factors != conversion.factors ||
        survey.conversion.from_crs != conversion.from_crs)
      throw InputError("the scans were aligned under another --unit, --crs or --up. Give the same here.");
    survey.products.edit<EarlierAlignment>().alignment = alignment_;
    return {.converged = true, .termination = "it was found earlier"};
  }

  AlignmentPtr alignment_;
};

}  // namespace

std::vector<StepRecord> EarlierAlignment::registration_records() const {
  std::vector<StepRecord> records;
  if (!alignment) return records;
  const auto is_termination = [](const auto& finding) { return finding.first == "termination"; };
  for (const StepRecord& step : alignment->steps) {
    if (std::ranges::any_of(step.findings.values, is_termination)) records.push_back({step.name, 0, step.findings});
  }
  return records;
}

void use_earlier_alignment(Pipeline& pipeline, const AlignmentPtr& alignment) {
  const StageTable::Entry entry{"earlier_alignment", "Takes the alignment that an earlier run found",
                                [alignment] { return std::make_unique<EarlierAlignmentStage>(alignment); }};
  const std::size_t after_verdict = pipeline.steps.size() - pipeline.steps_before_verdict();
  pipeline.drop_registration();
  pipeline.steps.insert(pipeline.steps.end() - static_cast<std::ptrdiff_t>(after_verdict),
                        {entry.name, entry, entry.make(), kAlignmentFile});
}

}  // namespace stillpoint
