#include "followed.hpp"

#include "stillpoint/tiles/budget.hpp"

namespace stillpoint::series {
namespace {

// As measured on the default pipeline, with a margin.

/// The program, and the libraries for coordinate systems.
constexpr std::size_t kFixedBytes = 110e6;
/// At the peak of an add, for each point of the reference.
constexpr std::size_t kBytesPerFollowedPoint = 450;
/// While tiles are measured, for each point of either sample: its place, and half of a row of results.
constexpr std::size_t kBytesPerHeldPoint = 55;
constexpr std::size_t kFewestFollowed = 50'000;
constexpr std::size_t kPointsPerPiece = 250'000;

std::size_t memory_of(const Pipeline& pipeline) { return pipeline.settings.memory.value_or(default_memory()); }

}  // namespace

std::size_t most_followed(const Pipeline& pipeline) {
  const std::size_t memory = memory_of(pipeline);
  return std::max((memory - std::min(memory, kFixedBytes)) / kBytesPerFollowedPoint, kFewestFollowed);
}

std::size_t memory_for_tiles(const Pipeline& pipeline, std::size_t held_points) {
  const std::size_t memory = memory_of(pipeline);
  return memory - std::min(kBytesPerHeldPoint * held_points, memory / 2);
}

Held read_followed(const std::filesystem::path& path, const Pipeline& pipeline, double share) {
  if (!(share < 1)) {
    const Input whole = read_input(path, pipeline.settings.reading);
    return {.input = whole, .all_points = whole.points};
  }
  Held followed{.share = share};
  std::vector<Scan> pieces;
  read_pieces(path, pipeline.settings.reading, kPointsPerPiece, [&](const Scan& piece) {
    const std::vector<Index> rows = sample_by_place(piece.points, share);
    for (const Index row : rows) followed.rows.push_back(static_cast<Index>(followed.all_points + row));
    followed.all_points += piece.points.size();
    Scan& sample = pieces.emplace_back(piece.select(rows));
    keep_needed_attributes(sample, pipeline);
    // A zone may be given by its classes at any time.
    if (const Column* classes = piece.attributes.find("Classification")) sample.attributes.set(classes->gather(rows));
  });
  const auto scan = std::make_shared<Scan>(joined(std::move(pieces)));
  scan->drop_unused_attributes();
  followed.input = {path, scan, sha256(path), scan->points.size()};
  return followed;
}

Held read_at_most(const std::filesystem::path& path, const Pipeline& pipeline, std::size_t points) {
  const auto records = static_cast<double>(read_outline(path, pipeline.settings.reading).records);
  return read_followed(path, pipeline, static_cast<double>(points) / records);
}

}  // namespace stillpoint::series
