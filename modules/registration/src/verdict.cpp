#include "stillpoint/registration/verdict.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "ambiguity.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {
namespace {

using namespace method::verdict;

using Kind = Verdict::Kind;

std::vector<double> numbers(const auto& matrix) {
  const auto flat = matrix.template reshaped<Eigen::RowMajor>().eval();
  return {flat.begin(), flat.end()};
}

class Judge {
 public:
  Judge(const PoseEvidence& evidence, const Frame& frame)
      : evidence_(evidence),
        body_(evidence.body),
        alignment_{.frame = frame,
                   .pose = evidence.pose,
                   .errors = {body_.noise, body_.correlated, evidence.steps},
                   .solution = evidence.solution} {}

  Alignment decide() {
    if (!evidence_.lack_of_current_surface.empty()) {
      refuse("The scans show no common surface, since " + evidence_.lack_of_current_surface);
    } else if (!evidence_.overlaps) {
      refuse(
          fmt::format("The scans do not overlap. Check that they show the same place, in the same unit. If they start "
                      "far apart, they need {}.",
                      evidence_.solution ? "a rough alignment to start from (the stage `pose`)"
                                         : "to be aligned (leave out --no-align)"));
    } else if (evidence_.is_fitted()) {
      judge_fit();
    } else {
      remark_on_offset(*evidence_.nearby);
    }
    if (verdict_.trusted() && body_.correlated > body_.noise) {
      verdict_.reasons.push_back(
          fmt::format("Even stable ground differs by {} between the scans, which is more than their noise. A gentle "
                      "movement of the whole surface would look the same, and is not measured.",
                      readable(body_.correlated)));
    }
    record_figures();
    if (evidence_.is_fitted() && verdict_.trusted()) settle_pose();
    return alignment_;
  }

 private:
  void refuse(std::string reason, Kind kind = Kind::kRefused) {
    verdict_.kind = kind;
    verdict_.reasons.push_back(std::move(reason));
  }

  [[nodiscard]] std::string readable(double length) const {
    return readable_length(length * alignment_.frame.metres_per_unit);
  }
  /// Of what was judged for the first body.
  [[nodiscard]] double percent(const RigidBody& body) const { return 100 * body.share / body_.judged_share(); }

  /// Options stand in brackets, which a report leaves out. Whoever has named firm ground is not told to do so.
  [[nodiscard]] std::string advice() const {
    return fmt::format("{}. Scans that are already in one frame can be compared as they lie (--no-align).",
                       evidence_.anchored ? "That ground is not enough as it is: leave out the parts that the report's "
                                            "map shows not to fit, and add firm ones around the site"
                                          : "Name ground that is known to have stood still (--stable AREA)");
  }

  /// Why a body is not substantial, and what would have been enough.
  [[nodiscard]] std::string on_too_little() {
    const double least = body_.least_share();
    if (body_.stable_share() >= least) {
      return fmt::format("The ground that stood still has too little shape to fix an alignment: it cannot show {}. {}",
                         fmt::join(body_.free.names(), ", "), advice());
    }
    verdict_.figures.record("least_stable_share", least);
    // The map of stable ground keeps the rims that the share leaves out, if little else would be left.
    const double fitting = 100 * static_cast<double>(std::ranges::count(body_.classes, kStable)) /
                           (body_.judged_share() * static_cast<double>(body_.classes.size()));
    const char* whole = evidence_.anchored ? "the ground that was named or last found stable" : "the common surface";
    const bool is_close = percent(body_) < 9.95 || percent(body_) > 100 * least - 1;
    const std::string clear = fmt::format("{:.{}f} %", percent(body_), is_close ? 1 : 0);
    const std::string found =
        fitting >= percent(body_) + 1
            ? fmt::format("{:.0f} % of {} fits one alignment, but only {} lies clear of all change", fitting, whole,
                          clear)
            : fmt::format("only {} of {} fits any one alignment", clear, whole);
    return fmt::format(
        "Too little stood still: {}. {:.0f} % would have been enough{}. {}{}", found, 100 * least,
        least > kLeastStable
            ? fmt::format(", or {:.0f} % if that ground were large and fitted to within its noise", 100 * kLeastStable)
            : "",
        advice(),
        body_.correlated > body_.noise && !body_.has_given_allowance
            ? " Single sweeps from a vehicle need an allowance for its motion (--moving-platform)."
            : "");
  }

  void remark_on_offset(const RigidBody& nearby) {
    const double misfit = nearby.misfit_under(Pose::Identity());
    if (!nearby.solution.converged || nearby.stable_share() <= 0.5 || misfit <= nearby.deviation()) return;
    verdict_.reasons.push_back(fmt::format(
        "{:.0f} % of the surface is off by {} as one rigid body. If that is an error of the scans' frames and no "
        "movement, let the pipeline align them.",
        100 * nearby.stable_share(), readable(misfit)));
  }

  void judge_fit() {
    if (const std::optional<SuspectedWarp>& warp = evidence_.warp) {
      verdict_.figures.record("suspected_warp", warp->names);
      return refuse(
          fmt::format("The current scan seems to have {}: {:.0f} % of the surface fits with that, and not without. If "
                      "the survey is at fault, that can be corrected (--correct {}). A real movement of that shape "
                      "looks the same. {}",
                      warp->sizes, 100 * warp->share, warp->names, advice()),
          Kind::kAmbiguous);
    }
    if (std::ranges::count(body_.classes, kStable) < kFewestStablePoints) {
      return refuse(
          fmt::format("Too little stood still: under {} points fit any one alignment, which so few do by chance. {}",
                      kFewestStablePoints, advice()));
    }
    if (body_.noise > kMostNoise * body_.basis.radius) {
      return refuse(
          fmt::format("The scans show no common surface: their points scatter by {}, as in fog or rain, and that fits "
                      "any alignment.",
                      readable(body_.noise)));
    }
    if (!body_.is_substantial()) return refuse(on_too_little());
    if (!evidence_.solution->converged) {
      const std::string& why = evidence_.solution->termination;
      return refuse(
          why.empty()
              ? "The registration stage does not say that it converged."
              : fmt::format("The registration did not converge: {}. Raise that limit (--set), or start closer.", why));
    }
    if (const std::optional<Eigen::Vector3d>& direction = evidence_.contested_direction) {
      return refuse(
          fmt::format("The alignment along ({:.2f}) rests on a few faces, and most of those moved against the "
                      "others: which of them stood still cannot be told. {}",
                      fmt::join(numbers(*direction), ", "), advice()),
          Kind::kAmbiguous);
    }
    if (evidence_.rival) weigh_rival(*evidence_.rival);
    if (evidence_.fits_as_given && verdict_.trusted() &&
        separation(body_, *evidence_.fits_as_given) > kSamePose * body_.deviation()) {
      const RigidBody& part = *evidence_.fits_as_given;
      if (!evidence_.rival) record_body("first_body", body_), record_body("second_body", part);
      refuse(fmt::format(
                 "{:.1f} % of the surface, around {}, fits where the files put it, while the largest rigid part is {} "
                 "off there. Either could be the one that stood still. {}",
                 percent(part), place(part), readable(body_.misfit_under(part.solution.motion)), advice()),
             Kind::kAmbiguous);
    }
    // Over the whole overlap: a tilt hardly shows on a small stable area.
    const double misfit = body_.difference_under(Pose::Identity(), false);
    if (verdict_.trusted() && evidence_.fits_better_elsewhere) {
      refuse(
          "The surface repeats, and more of the scans would fit if one were shifted by a step of that pattern. Give "
          "a rough alignment to start from (the stage `pose`), or crop both scans to the same outline.",
          Kind::kAmbiguous);
    }
    if (verdict_.trusted() && misfit > kSamePose * body_.deviation()) {
      refuse(fmt::format(
          "The alignment lies {} off the ground that stood still, where the noise is {}: what moved has dragged "
          "it. Use the default pipeline, which aligns on stable ground alone.",
          readable(misfit), readable(body_.deviation())));
    } else if (verdict_.trusted() && misfit > body_.deviation()) {
      verdict_.reasons.push_back(
          fmt::format("The alignment lies {} off the ground that stood still. That widens the level of detection, "
                      "which may then hide a "
                      "change of several times that size. The default pipeline aligns on stable ground alone.",
                      readable(misfit)));
    }
  }

  void weigh_rival(const RigidBody& rival) {
    record_body("first_body", body_);
    record_body("second_body", rival);

    const double first_from_start = body_.misfit_under(evidence_.to_start);
    const double second_from_start = rival.misfit_under(evidence_.to_start);
    const std::string parts = fmt::format(
        "Two parts each moved as a rigid body, {} against each other: {:.0f} % of the surface around {}, and {:.0f} % "
        "around {}.",
        readable(separation(body_, rival)), percent(body_), place(body_), percent(rival), place(rival));
    const bool rival_by_size =
        rival.share > kRivalSize * body_.share && first_from_start > kMuchCloser * second_from_start;
    if (rival_by_size || second_from_start < kMuchCloser * first_from_start) {
      refuse(fmt::format("{} Either could be the one that stood still. {}", parts, advice()), Kind::kAmbiguous);
    } else {
      verdict_.reasons.push_back(parts + " The first was taken to have stood still; --stable AREA overrules that.");
    }
  }

  /// In the files' coordinates.
  [[nodiscard]] Eigen::AlignedBox3d bounds(const RigidBody& body) const {
    Eigen::AlignedBox3d box;
    for (std::size_t i = 0; i < body.classes.size(); ++i) {
      if (body.classes[i] == kStable) box.extend(alignment_.frame.to_file(body.matches[i].target.cast<double>()));
    }
    return box;
  }

  [[nodiscard]] Eigen::Vector3d centre(const RigidBody& body) const {
    const std::vector<Index> stable =
        indices_where(body.classes.size(), [&](Index i) { return body.classes[i] == kStable; });
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (const Index i : stable) sum += body.matches[i].target.cast<double>();
    return alignment_.frame.to_file(sum / static_cast<double>(stable.size()));
  }

  [[nodiscard]] std::string place(const RigidBody& body) const {
    return fmt::format("({})", readable_place(alignment_.frame, centre(body)));
  }

  void record_body(const std::string& name, const RigidBody& body) {
    Findings& figures = verdict_.figures;
    figures.record(name + "/share", percent(body) / 100);
    figures.record(name + "/centre", numbers(centre(body)));
    figures.record(name + "/min", numbers(bounds(body).min()));
    figures.record(name + "/max", numbers(bounds(body).max()));
    figures.record(name + "/current_to_reference",
                   numbers(alignment_.frame.motion_to_file(body.solution.motion * evidence_.pose)));
  }

  void record_figures() {
    Findings& figures = verdict_.figures;
    figures.record("overlap", evidence_.probed_share * body_.overlap);
    figures.record("stable_share", percent(body_) / 100);
    figures.record("stable_share_of", evidence_.anchored ? "named stable area" : "common surface");
    figures.record("point_noise", body_.noise);
    figures.record("correlated_error", body_.correlated);
    figures.record("misfit_on_stable_ground", body_.misfit_under(Pose::Identity()));
    figures.record("free_directions", evidence_.is_fitted() ? body_.free.names() : std::vector<std::string>());
  }

  /// Takes back what the registration did along free directions, and states how well the rest is known.
  void settle_pose() {
    const Matrix6d& free = body_.free.projector();
    Pose back = Pose::Identity();
    for (int round = 0; round < 3 && body_.free.count() > 0; ++round) {
      back = body_.basis.motion(free * body_.basis.step(evidence_.to_start * back.inverse())) * back;
    }
    // A pose that is not the stable ground's own is uncertain by that much more.
    const Twist off = (Matrix6d::Identity() - free) * body_.basis.step(body_.solution.motion);
    Twist to_radians = Twist::Ones();
    to_radians.head<3>() /= body_.basis.radius;
    alignment_.uncertainty.covariance =
        to_radians.asDiagonal() * (body_.covariance + off * off.transpose()) * to_radians.asDiagonal();
    alignment_.uncertainty.pivot = body_.basis.pivot;
    verdict_.figures.record("covariance", numbers(alignment_.uncertainty.covariance));
    verdict_.figures.record("covariance_pivot", numbers(alignment_.frame.to_file(alignment_.uncertainty.pivot)));
    if (body_.free.count() == 0) return;

    alignment_.pose = back * evidence_.pose;
    // Along them, the scans may be as far apart as they were in the others.
    const double doubt = std::max(body_.free_offset, body_.basis.step(evidence_.to_start * back.inverse()).norm());
    alignment_.uncertainty.doubt = doubt * doubt * (to_radians.asDiagonal() * free * to_radians.asDiagonal());
    verdict_.figures.record("doubt_along_free_directions", doubt);
    verdict_.kind = Kind::kPartial;
    verdict_.reasons.push_back(fmt::format(
        "The surface cannot show {}. In those directions the scan stays where it was, and motion is not measured.",
        fmt::join(body_.free.names(), ", ")));
  }

  const PoseEvidence& evidence_;
  const RigidBody& body_;
  Alignment alignment_;
  Verdict& verdict_ = alignment_.verdict;
};

}  // namespace

Alignment judge(const PoseEvidence& evidence, const Frame& frame) { return Judge(evidence, frame).decide(); }

}  // namespace stillpoint
