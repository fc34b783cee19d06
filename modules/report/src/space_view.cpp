#include "space_view.hpp"

#include <numeric>

#include "stillpoint/core/statistics.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;

/// A browser draws this many smoothly without a graphics card, and they take 1.4 MB.
constexpr std::size_t kDotsOfSite = 85'000;
/// Shared among the regions, on top of those.
constexpr std::size_t kDotsOfRegions = 20'000;
/// Places are 16-bit numbers of steps, and the site's diagonal has this many.
constexpr float kSteps = 32000;

struct Dot {
  Point place;
  /// From its neighbours among the dots.
  float spacing;
  std::uint8_t code;
  /// Of the reference, or kNoIndex.
  Index point;
};

/// Denser where the scan is sparse, but not evenly: where it is dense is usually where the interest lies.
std::vector<Dot> sample_of_site(const Epoch& epoch, std::span<const float> spacings, std::size_t wanted) {
  const double share_per_spacing =
      static_cast<double>(wanted) / kLeafSize / std::accumulate(spacings.begin(), spacings.end(), 0.0);
  std::vector<Dot> dots;
  double owed = 0;
  for (Index first = 0; first < epoch.size(); first += kLeafSize) {
    const float spacing = spacings[first / kLeafSize];
    const double share = wanted >= epoch.size() ? 1 : std::fmin(1, share_per_spacing * spacing);
    const Index size = std::min<Index>(kLeafSize, epoch.size() - first);
    owed += share * size;
    const Index count = std::min(size, static_cast<Index>(owed));
    owed -= count;
    for (Index k = 0; k < count; ++k) {
      const Index point = first + (2 * k + 1) * size / (2 * count);
      dots.push_back({epoch.points()[point], spacing / static_cast<float>(std::sqrt(share)), 0, point});
    }
  }
  return dots;
}

std::array<float, 3> numbers(const Point& vector) { return {vector.x(), vector.y(), vector.z()}; }

/// The dots in whole steps from their centre.
class PackedView {
 public:
  explicit PackedView(std::vector<Dot> dots) : dots_(std::move(dots)) {
    // Without the few strays, which would leave the rest a speck.
    const Eigen::AlignedBox3f box(bulk_of<3>(dots_.size(), [&](std::size_t i) { return dots_[i].place; }, 0.002, 5000));
    centre_ = box.center();
    step_ = std::max({box.sizes().norm(), dots_.front().spacing, 1e-20F}) / kSteps;
    std::erase_if(dots_, [&](const Dot& dot) { return scaled(dot.place).norm() > kSteps; });
  }

  [[nodiscard]] Json json(const Frame& frame, const MapSheet& sheet, const std::vector<Colour>& palette,
                          const Readings& readings) const {
    struct Packed {
      std::array<std::int16_t, 3> place;
      std::uint8_t code;
      /// Eight times the logarithm of the spacing, to base 2.
      std::uint8_t size;
    };
    std::vector<Packed> packed(dots_.size());
    std::vector<Index> points(dots_.size());
    parallel_for(dots_.size(), [&](std::size_t k) {
      const Dot& dot = dots_[k];
      const Eigen::Vector<std::int16_t, 3> whole = scaled(dot.place).array().round().cast<std::int16_t>();
      packed[k] = {{whole.x(), whole.y(), whole.z()},
                   dot.code,
                   static_cast<std::uint8_t>(std::fmin(std::fmax(8 * std::log2(dot.spacing / step_), 0), 120))};
      points[k] = dot.point;
    });
    Json view{{"dots", base64(std::as_bytes(std::span(packed)))},
              {"palette", palette},
              {"readings", readings.of(points)},
              {"towards", numbers(sheet.projection().camera().row(2))},
              {"metres", step_ * frame.metres_per_unit},
              {"regions", Json::array()}};
    // Each of the files' coordinates, as a function of the steps.
    for (int axis = 0; axis < 3; ++axis) {
      const auto along = [&](int k) { return frame.step_to_file(step_ * Eigen::Vector3d::Unit(k))[axis]; };
      const Eigen::Vector3d factors(along(0), along(1), along(2));
      view["coordinates"].push_back({{"start", frame.to_file(centre_.cast<double>())[axis]},
                                     {"factors", {factors.x(), factors.y(), factors.z()}},
                                     {"decimals", decimals_of_step(10 * factors.norm())}});
    }
    return view;
  }

  /// Where it is, how large, and from where it is best seen. What lies more than `depth` before it would hide it.
  [[nodiscard]] Json region(const Change& change, const Epoch& reference, const MapSheet& sheet) const {
    const std::vector<Point> places =
        gather(reference.points(), gather<Index>(change.points, even_sample(change.points.size(), 1000)));
    const Point mean = std::accumulate(places.begin(), places.end(), Point(0, 0, 0)) / places.size();
    const Point heart = std::ranges::min(places, {}, [&](const Point& place) { return (place - mean).squaredNorm(); });
    const Point facing =
        change.normal.norm() > 0.1F ? change.normal.normalized() : Point(sheet.projection().camera().row(2));
    float radius = 4 * sheet.spacings()[change.points.front() / kLeafSize];
    float depth = 0;
    for (const Point& place : places) {
      radius = std::max(radius, (place - heart).norm());
      depth = std::max(depth, (place - heart).dot(facing));
    }
    return {{"number", change.number},
            {"place", numbers(scaled(heart))},
            {"facing", numbers(facing)},
            {"radius", radius / step_},
            {"depth", (depth + 0.15F * radius) / step_}};
  }

 private:
  [[nodiscard]] Point scaled(const Point& place) const { return (place - centre_) / step_; }

  std::vector<Dot> dots_;
  Point centre_;
  float step_;
};

}  // namespace

Json space_view_of(const Survey& survey, const MapSheet& sheet, const Layer& layer, const Readings& readings,
                   std::span<const Change* const> regions) {
  const Epoch& reference = survey.reference;
  std::vector<Dot> dots = sample_of_site(reference, sheet.spacings(), kDotsOfSite);
  for (const Change* change : dots.size() < reference.size() ? regions : regions.first(0)) {
    const std::vector<Index> sample = even_sample(change->points.size(), kDotsOfRegions / regions.size());
    const float thinning = std::sqrt(static_cast<float>(change->points.size()) / static_cast<float>(sample.size()));
    // Those of a large region would be coarser than the site's, and only blur them.
    if (thinning * thinning * kDotsOfSite > static_cast<float>(reference.size())) continue;
    for (const Index point : gather<Index>(change->points, sample))
      dots.push_back({reference.points()[point], thinning * sheet.spacings()[point / kLeafSize], 0, point});
  }
  parallel_for(dots.size(), [&](std::size_t k) { dots[k].code = layer.code(dots[k].point); });
  const PackedView packed(std::move(dots));
  Json view = packed.json(survey.frame, sheet, layer.palette(), readings);
  for (const Change* change : regions) {
    if (!change->points.empty()) view["regions"].push_back(packed.region(*change, reference, sheet));
  }
  return view;
}

Json space_view_of_both(const Survey& survey, const MapSheet& sheet, const Readings& readings) {
  std::vector<Dot> dots;
  for (const Epoch* epoch : {&survey.reference, &survey.current}) {
    const bool is_current = epoch == &survey.current;
    const std::vector<Index> sample = even_sample(epoch->size(), kDotsOfSite / 2);
    const auto spacing =
        static_cast<float>(std::sqrt(epoch->size() / static_cast<double>(sample.size())) * epoch->scale().spacing);
    for (const Index i : sample)
      dots.push_back({epoch->points()[i], spacing, static_cast<std::uint8_t>(is_current), is_current ? kNoIndex : i});
  }
  return PackedView(std::move(dots)).json(survey.frame, sheet, {kSkyBlue, kOrange}, readings);
}

}  // namespace stillpoint
