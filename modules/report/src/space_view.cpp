#include "space_view.hpp"

#include <nlohmann/json.hpp>

#include "stillpoint/core/statistics.hpp"

namespace stillpoint {
namespace {

/// A browser draws this many smoothly without a graphics card, and they take 1.3 MB.
constexpr std::size_t kMostDots = 120000;
constexpr Index kRegionsNumbered = 12;

class SpaceView {
 public:
  void add(const Point& place, double spacing, std::uint8_t code) {
    dots_.push_back({place, static_cast<float>(spacing), code});
  }
  void label(const Point& place) { labels_.push_back(place); }

  [[nodiscard]] std::string json(const MapSheet& sheet, const std::vector<Colour>& palette) const {
    // Without the few strays, which would leave the rest a speck.
    const Eigen::AlignedBox3f box(bulk_of<3>(dots_.size(), [&](std::size_t i) { return dots_[i].place; }));
    const float step = std::max(box.sizes().norm(), dots_.front().spacing) / 32000;
    const auto scaled = [&](const Point& place) -> Point { return (place - box.center()) / step; };
    struct Packed {
      std::array<std::int16_t, 3> place;
      std::uint8_t code;
      /// Eight times the logarithm of the spacing, to base 2.
      std::uint8_t size;
    };
    std::vector<Packed> packed;
    for (const Dot& dot : dots_) {
      const Point place = scaled(dot.place);
      if (place.norm() > 32000) continue;
      const Eigen::Matrix<std::int16_t, 3, 1> whole = place.array().round().cast<std::int16_t>();
      packed.push_back({{whole.x(), whole.y(), whole.z()},
                        dot.code,
                        static_cast<std::uint8_t>(std::clamp(8 * std::log2(dot.spacing / step), 0.0F, 120.0F))});
    }
    const auto numbers = [](const Point& vector) { return std::array{vector.x(), vector.y(), vector.z()}; };
    nlohmann::json view{{"dots", base64(std::as_bytes(std::span(packed)))},
                        {"palette", palette},
                        {"towards", numbers(sheet.projection().camera().row(2))},
                        {"labels", nlohmann::json::array()}};
    for (const Point& place : labels_) view["labels"].push_back(numbers(scaled(place)));
    return view.dump();
  }

 private:
  struct Dot {
    Point place;
    float spacing;
    std::uint8_t code;
  };

  std::vector<Dot> dots_;
  std::vector<Point> labels_;
};

/// By how much a sample's points lie further apart than all.
double thinning(const Epoch& epoch, std::size_t sample) {
  return std::sqrt(epoch.size() / static_cast<double>(sample));
}

}  // namespace

std::string space_view_of(const Epoch& reference, const MapSheet& sheet, const Layer& layer) {
  SpaceView view;
  const std::vector<Index> sample = even_sample(reference.size(), kMostDots);
  for (const Index i : sample) {
    view.add(reference.points()[i], thinning(reference, sample.size()) * sheet.spacings()[i / kLeafSize],
             layer.code(i));
  }
  if (reference.columns.contains(keys::kRegion)) {
    const std::span<const Index> regions = reference.columns.get(keys::kRegion);
    std::array<Eigen::Vector4d, kRegionsNumbered + 1> sums;
    sums.fill(Eigen::Vector4d::Zero());
    for (Index i = 0; i < reference.size(); ++i) {
      if (regions[i] != 0 && regions[i] <= kRegionsNumbered)
        sums[regions[i]] += reference.points()[i].cast<double>().homogeneous();
    }
    for (Index r = 1; r <= kRegionsNumbered && sums[r].w() > 0; ++r) view.label(sums[r].hnormalized().cast<float>());
  }
  return view.json(sheet, layer.palette());
}

std::string space_view_of(const Epoch& reference, const MapSheet& sheet, const Epoch& current) {
  SpaceView view;
  for (const Epoch* epoch : {&reference, &current}) {
    const std::vector<Index> sample = even_sample(epoch->size(), kMostDots / 2);
    const double spacing = thinning(*epoch, sample.size()) * epoch->scale().spacing;
    for (const Index i : sample) view.add(epoch->points()[i], spacing, epoch == &current ? 1 : 0);
  }
  return view.json(sheet, {kSkyBlue, kOrange});
}

}  // namespace stillpoint
