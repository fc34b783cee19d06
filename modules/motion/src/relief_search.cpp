#include "relief_search.hpp"

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/search/batch_search.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

/// In spacings. Four points per pixel leave few pixels empty, and a fit resolves no finer shape.
constexpr float kPixel = 2;
/// In pixels: the cutout's picture, and the square whose mean is taken off each height.
constexpr int kCutoutWidth = 20;
constexpr int kBlurRadius = 2;
/// A wider search takes larger pixels.
constexpr int kMostPixelsInReach = 200;

using Picture = Eigen::ArrayXXf;

/// Heights over a square of pixels, NaN where there is no point. Of several sheets, it has the one nearest to 0.
Picture picture_of(std::span<const Point> in_pixels, int width) {
  const auto for_each_inside = [&](const auto& visit) {
    for (const Point& point : in_pixels) {
      const Eigen::Array2f place = point.head<2>().array() + static_cast<float>(width) / 2;
      if (place.minCoeff() >= 0 && place.maxCoeff() < static_cast<float>(width))
        visit(static_cast<int>(place.x()), static_cast<int>(place.y()), point.z());
    }
  };
  Picture nearest = Picture::Constant(width, width, kUnbounded);
  for_each_inside([&](int x, int y, float height) {
    nearest(x, y) = std::abs(height) < std::abs(nearest(x, y)) ? height : nearest(x, y);
  });
  Picture sum = Picture::Zero(width, width);
  Picture count = Picture::Zero(width, width);
  for_each_inside([&](int x, int y, float height) {
    if (std::abs(height - nearest(x, y)) > 2) return;
    sum(x, y) += height;
    ++count(x, y);
  });
  return sum / count;
}

/// The sum over each square of that width that lies within the picture.
Picture square_sums(const Picture& picture, int width) {
  const Eigen::Index size = picture.rows() - width + 1;
  Picture strips = Picture::Zero(picture.rows(), size);
  for (int k = 0; k < width; ++k) strips += picture.middleCols(k, size);
  Picture sums = Picture::Zero(size, size);
  for (int k = 0; k < width; ++k) sums += strips.middleRows(k, size);
  return sums;
}

/// Each height above the mean of the opposite pairs of pixels around it, and 0 where there are none. Pairs leave no
/// trace of a slope, not even beside a shadow.
Picture relief_of(const Picture& heights) {
  const Eigen::Index size = heights.rows();
  Picture padded = Picture::Constant(size + 2 * kBlurRadius, size + 2 * kBlurRadius, kUnknown);
  padded.block(kBlurRadius, kBlurRadius, size, size) = heights;
  Picture sum = Picture::Zero(size, size);
  Picture count = Picture::Constant(size, size, 1);
  for (int x = 0; x <= kBlurRadius; ++x) {
    for (int y = x == 0 ? 1 : -kBlurRadius; y <= kBlurRadius; ++y) {
      const Picture above = 2 * heights - padded.block(kBlurRadius + x, kBlurRadius + y, size, size) -
                            padded.block(kBlurRadius - x, kBlurRadius - y, size, size);
      sum += above.isNaN().select(0, above);
      count += (!above.isNaN()).cast<float>();
    }
  }
  return sum / count;
}

/// The normalised correlation of the cutout with each part of the scene.
Picture correlate(const Picture& cutout, const Picture& scene) {
  const Eigen::Index size = scene.rows() - kCutoutWidth + 1;
  const Eigen::Array<float, kCutoutWidth, kCutoutWidth> fixed = cutout;
  Picture products(size, size);
  for (Eigen::Index y = 0; y < size; ++y) {
    for (Eigen::Index x = 0; x < size; ++x) {
      Eigen::Array<float, kCutoutWidth, 1> sums = Eigen::Array<float, kCutoutWidth, 1>::Zero();
      for (int k = 0; k < kCutoutWidth; ++k) sums += fixed.col(k) * scene.col(y + k).segment<kCutoutWidth>(x);
      products(x, y) = sums.sum();
    }
  }
  // A nearly empty part must not win with the few pixels that it has.
  const float own = cutout.square().sum();
  return products / (own * square_sums(scene.square(), kCutoutWidth).max(own / 2)).sqrt();
}

/// Where the parabola through three values peaks, from the middle one.
float peak_between(float before, float at, float after) {
  const float bend = 2 * at - before - after;
  return bend > 0 ? (after - before) / (2 * bend) : 0;
}

void gather_within(const KdTree& tree, const KdTree::Node& node, const Point& centre, float radius,
                   std::vector<Point>& points) {
  const KdTree::Box& box = tree.box(node);
  if ((centre.cwiseMax(box.low).cwiseMin(box.high) - centre).norm() > radius) return;
  if (node.leaves > 1) {
    gather_within(tree, node.left(), centre, radius, points);
    gather_within(tree, node.right(), centre, radius, points);
    return;
  }
  const std::span<const Point> leaf = batch_of(tree.points(), node.first_leaf);
  points.insert(points.end(), leaf.begin(), leaf.end());
}

}  // namespace

std::optional<Point> search_for_relief(const Cutout& cutout, const KdTree& current, float reach) {
  const float pixel = std::max(kPixel * cutout.spacing, reach / kMostPixelsInReach);
  const int steps = static_cast<int>(std::ceil(reach / pixel)) + 1;
  const int width = kCutoutWidth + 2 * steps;
  Eigen::Matrix3f axes;
  axes << cutout.normal.unitOrthogonal(), cutout.normal.cross(cutout.normal.unitOrthogonal()), cutout.normal;
  const auto heights_of = [&](std::vector<Point> points, int pixels) {
    const Eigen::Matrix3f to_pixels = axes.transpose() / pixel;
    for (Point& point : points) point = to_pixels * (point - cutout.centre);
    return picture_of(points, pixels);
  };
  const Picture own_heights = heights_of(cutout.points, kCutoutWidth);
  const Picture own = relief_of(own_heights);
  std::vector<float> sizes;
  for (const float height : own.reshaped()) sizes.push_back(height == 0 ? kUnknown : std::abs(height));
  const float tallest = kTallest * static_cast<float>(median(std::move(sizes)));
  if (!(tallest > 0)) return {};

  std::vector<Point> around;
  gather_within(current, current.root(), cutout.centre, pixel * static_cast<float>(width) / 2, around);
  const Picture heights = heights_of(std::move(around), width);
  Picture scores = correlate(own.min(tallest).max(-tallest), relief_of(heights).min(tallest).max(-tallest));

  int x = 0;
  int y = 0;
  const float best = scores.maxCoeff(&x, &y);
  if (!(best > kLeastCorrelation) || std::min(x, y) == 0 || std::max(x, y) == 2 * steps) return {};
  const Eigen::Vector2f along(static_cast<float>(x - steps) + peak_between(scores(x - 1, y), best, scores(x + 1, y)),
                              static_cast<float>(y - steps) + peak_between(scores(x, y - 1), best, scores(x, y + 1)));
  for (int column = std::max(0, y - kBlurRadius); column <= std::min(2 * steps, y + kBlurRadius); ++column) {
    for (int row = std::max(0, x - kBlurRadius); row <= std::min(2 * steps, x + kBlurRadius); ++row)
      scores(row, column) = 0;
  }
  if (scores.maxCoeff() > kMostOfRival * best) return {};

  const Picture rise = heights.block<kCutoutWidth, kCutoutWidth>(x, y) - own_heights;
  const auto height = static_cast<float>(median({rise.data(), rise.data() + rise.size()}));
  return pixel * axes * Point(along.x(), along.y(), height);
}

}  // namespace stillpoint
