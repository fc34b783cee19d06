#include "stillpoint/geometry/orientation.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <Eigen/Eigenvalues>
#include <fmt/format.h>

#include "stillpoint/core/disjoint_sets.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::sides;

/// Splits each leaf into facets that face one way, and turns their normals alike. A facet is named by its first point.
/// Most leaves are one facet, which leaves a sixteenth of the work for the serial step.
std::vector<Index> form_facets(std::span<const Point> points, std::span<Point> normals) {
  std::vector<Index> facet(points.size(), kNoIndex);
  const auto split_leaf = [&](std::size_t leaf) {
    const auto first = static_cast<Index>(leaf * kLeafSize);
    const Index end = std::min<Index>(first + kLeafSize, points.size());
    for (Index seed = first; seed < end; ++seed) {
      if (facet[seed] != kNoIndex || normals[seed].hasNaN()) continue;
      for (Index i = seed; i < end; ++i) {
        const float cosine = normals[seed].dot(normals[i]);
        const Point offset = points[i] - points[seed];
        const bool coplanar = std::abs(offset.dot(normals[seed])) <= kCoplanar * offset.norm();
        if (facet[i] != kNoIndex || !(std::abs(cosine) > kAlike) || !coplanar) continue;
        facet[i] = seed;
        normals[i] *= std::copysign(1.0F, cosine);
      }
    }
  };
  parallel_for(batch_count(points.size()), split_leaf, kBatchesPerTask);
  return facet;
}

/// Positive if two facets' normals point to the same side of the surface as they are, and the larger the surer.
struct Vote {
  Index from;
  Index to;
  float agreement;
};

/// Mirroring one normal in the plane halfway between the points follows the surface around an edge or a thin rim,
/// where the plain product of the normals is zero or has the wrong sign.
float agreement(const Point& offset, const Point& first, const Point& second) {
  const float mirrored =
      first.dot(second) - 2 * first.dot(offset) * second.dot(offset) / (offset.squaredNorm() + 1e-30F);
  // Noise makes the offset between close points steep, so a step that leaves both planes counts for little.
  const float steepness = std::abs(first.dot(offset) * second.dot(offset)) / (offset.squaredNorm() + 1e-30F);
  return mirrored * std::abs(mirrored) * (1 - steepness);
}

std::vector<Vote> collect_votes(const Epoch& epoch, const NeighbourGraph& graph, std::span<const Index> facet) {
  const std::span<const Point> points = epoch.points();
  const std::size_t batches = batch_count(points.size());
  // Whether the leaf that starts there is one facet.
  const auto is_whole = [&](Index first) {
    return first + kLeafSize <= facet.size() && std::ranges::count(facet.subspan(first, kLeafSize), first) == kLeafSize;
  };
  std::vector<std::vector<Vote>> per_task((batches + kBatchesPerTask - 1) / kBatchesPerTask);
  parallel_blocks(batches, kBatchesPerTask, [&](std::size_t begin, std::size_t end) {
    std::vector<Vote>& votes = per_task[begin / kBatchesPerTask];
    for (std::size_t leaf = begin; leaf < end; ++leaf) {
      const NeighbourBatch batch = graph.batch_with(static_cast<Index>(leaf * kLeafSize));
      for (const Link& link : batch.links) {
        const std::size_t first_vote = votes.size();
        if (is_whole(batch.first_query) && is_whole(link.leaf * kLeafSize)) {
          // Two flat leaves side by side, as nearly all are, need only one look.
          const Index i = batch.first_query;
          const Index j = link.leaf * kLeafSize;
          const float each = i == j ? 1 : agreement(points[j] - points[i], epoch.normals[i], epoch.normals[j]);
          const auto linked = static_cast<float>(kLeafSize - std::ranges::count(link.members, 0));
          if (std::abs(each) > 0.8F && i != j) votes.push_back({i, j, linked * each});
          if (std::abs(each) > 0.8F) continue;
        }
        for (Index lane = 0; lane < batch.queries; ++lane) {
          // One neighbour per point and leaf is evidence enough.
          if (link.members[lane] == 0) continue;
          const Index i = batch.first_query + lane;
          const Index j = link.leaf * kLeafSize + std::countr_zero(link.members[lane]);
          if (facet[i] == facet[j] || facet[i] == kNoIndex || facet[j] == kNoIndex) continue;
          auto vote = std::find_if(votes.begin() + first_vote, votes.end(),
                                   [&](const Vote& known) { return known.from == facet[i] && known.to == facet[j]; });
          if (vote == votes.end()) vote = votes.insert(vote, {facet[i], facet[j], 0});
          vote->agreement += agreement(points[j] - points[i], epoch.normals[i], epoch.normals[j]);
        }
      }
    }
  });
  return concatenated(std::move(per_task));
}

bool is_open(DisjointSets& sides, const Vote& vote) {
  return sides.root(2 * vote.from) / 2 != sides.root(2 * vote.to) / 2;
}

void join_as_voted(DisjointSets& sides, const Vote& vote) {
  if (!is_open(sides, vote)) return;
  const Index turned = vote.agreement < 0 ? 1 : 0;
  sides.join(2 * vote.from, 2 * vote.to + turned);
  sides.join(2 * vote.from + 1, 2 * vote.to + 1 - turned);
}

/// The sum of the votes between two faces. Any one of them may be wrong, and would turn a whole face over.
struct Seam : Vote {
  /// The agreement if the votes were unanimous.
  float turnout;
};

/// One seam for each pair of the faces that have formed so far.
std::vector<Seam> summed(std::vector<Seam> seams, DisjointSets& sides) {
  std::erase_if(seams, [&](const Seam& seam) { return !is_open(sides, seam); });
  for (Seam& seam : seams) {
    const auto [from, to] = std::minmax({sides.root(2 * seam.from), sides.root(2 * seam.to)});
    seam = {{from / 2, to / 2, from % 2 == to % 2 ? seam.agreement : -seam.agreement}, seam.turnout};
  }
  const auto faces = [](const Seam& seam) { return std::uint64_t{seam.from} << 32 | seam.to; };
  std::ranges::stable_sort(seams, {}, faces);
  std::vector<Seam> sums;
  for (const Seam& seam : seams) {
    if (sums.empty() || faces(sums.back()) != faces(seam)) sums.push_back({{seam.from, seam.to, 0}, 0});
    sums.back().agreement += seam.agreement;
    sums.back().turnout += seam.turnout;
  }
  return sums;
}

/// Joins the faces along the seams that have that much agreement, the surest first.
void join_along(std::vector<Seam> seams, float at_least, DisjointSets& sides) {
  std::erase_if(
      seams, [&](const Seam& seam) { return std::abs(seam.agreement) < std::max(at_least, kMajority * seam.turnout); });
  std::ranges::stable_sort(seams, {}, [](const Seam& seam) { return -std::abs(seam.agreement); });
  for (const Seam& seam : seams) join_as_voted(sides, seam);
}

/// From this agreement down, the outcome may depend on which votes a tile holds.
constexpr float kDoubtful = 1.5F;

/// Turns the faces that have formed so far as the sample of the whole site has them, and makes them one piece.
void join_by_site(const Epoch& epoch, std::span<const Index> facet, DisjointSets& sides) {
  if (!epoch.site.sides) return;
  const Sides& of_site = *epoch.site.sides;
  std::map<Index, float> votes;
  for (std::size_t k = 0; const Nearest& same : find_nearest(epoch.tree(), of_site.places.points(),
                                                             static_cast<float>(epoch.scale().spacing))) {
    const Point& wanted = of_site.normals[k++];
    if (same.index == kNoIndex || facet[same.index] == kNoIndex || wanted.hasNaN()) continue;
    const Index side = sides.root(2 * facet[same.index]);
    votes[side / 2] += (side % 2 == 0 ? 1.0F : -1.0F) * std::pow(wanted.dot(epoch.normals[same.index]), 3.0F);
  }
  Index positive = kNoIndex;
  for (const auto& [face, vote] : votes) {
    if (std::abs(vote) < 0.3F) continue;
    const Index side = 2 * face + (vote < 0 ? 1 : 0);
    if (positive == kNoIndex) positive = side;
    sides.join(side, positive);
    sides.join(side ^ 1, positive ^ 1);
  }
}

/// Sums over a connected piece of surface.
struct Piece {
  double count = 0;
  Eigen::Vector3d points = Eigen::Vector3d::Zero();
  Eigen::Vector3d normals = Eigen::Vector3d::Zero();
  double products = 0;
  double squares = 0;
  float sign = 1;

  void add(const Eigen::Vector3d& point, const Eigen::Vector3d& normal) {
    count += 1;
    points += point;
    normals += normal;
    products += point.dot(normal);
    squares += point.squaredNorm();
  }

  void operator+=(const Piece& other) {
    count += other.count;
    points += other.points;
    normals += other.normals;
    products += other.products;
    squares += other.squares;
  }

  [[nodiscard]] bool is_closed() const { return normals.norm() < kClosed * count; }

  /// 1 for a sphere whose normals point outwards, -1 if they point inwards, 0 for a plane.
  [[nodiscard]] double convexity() const {
    const double radius = std::sqrt(std::max(0.0, squares / count - points.squaredNorm() / (count * count)));
    return radius > 0 ? (products / count - points.dot(normals) / (count * count)) / radius : 0;
  }
};

struct Pieces : std::map<Index, Piece> {
  void operator+=(const Pieces& other) {
    for (const auto& [name, piece] : other) (*this)[name] += piece;
  }
};

const SignRule kOutwards{
    "outwards", "Positive is outwards. If this was scanned from inside, as a tunnel is, give --scanner X,Y,Z."};

/// Sets each piece's sign, and returns the rule that applied to most of the scene.
SignRule choose_sides(Pieces& pieces) {
  // Open pieces, such as separate parts of one cliff, follow one common direction: the main axis of their normals.
  Eigen::Matrix3d tensor = Eigen::Matrix3d::Zero();
  double closed_surplus = 0;
  for (const auto& [name, piece] : pieces) {
    closed_surplus += piece.is_closed() ? piece.count : -piece.count;
    if (!piece.is_closed()) tensor += piece.normals * piece.normals.transpose() / piece.count;
  }
  Eigen::Vector3d facing = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(tensor).eigenvectors().col(2);
  double convexity = 0;
  double count = 0;
  for (const auto& [name, piece] : pieces) {
    if (piece.is_closed()) continue;
    convexity += std::copysign(piece.count, piece.normals.dot(facing)) * piece.convexity();
    count += piece.count;
  }

  constexpr double kSteep = 0.3;
  SignRule rule{"upwards", "Positive is upwards, on the open side of the ground."};
  if (std::abs(facing.z()) > kNotVertical) {
    facing *= std::copysign(1.0, facing.z());
    if (facing.z() < kSteep) rule.sentence += " The face is steep: if it overhangs, give --scanner X,Y,Z.";
  } else if (std::abs(convexity) > kClearlyCurved * count) {
    facing *= std::copysign(1.0, convexity);
    rule = kOutwards;
  } else {
    const int axis = std::abs(facing.x()) > std::abs(facing.y()) ? 0 : 1;
    facing *= std::copysign(1.0, facing[axis]);
    rule = {"arbitrary", fmt::format("The front of a vertical face cannot be told from its back: positive is towards "
                                     "+{}. Give --scanner X,Y,Z to make it towards the scanner.",
                                     "xy"[axis])};
  }

  for (auto& [name, piece] : pieces) {
    // A piece at right angles to the others, such as a floor before a wall, has only its own upper side to go by.
    const Eigen::Vector3d mean = piece.normals.normalized();
    const double open_side = std::abs(mean.dot(facing)) > 0.3 ? mean.dot(facing) : mean.z();
    piece.sign = (piece.is_closed() ? piece.convexity() : open_side) < 0 ? -1 : 1;
  }
  return closed_surplus > 0 ? kOutwards : rule;
}

/// What the nearest points whose side is known say of a piece's normals: weighted sums of figures from -1 to 1.
struct Hints {
  double weight = 0;
  double parallel = 0;
  double around_edge = 0;

  void operator+=(const Hints& other) {
    weight += other.weight;
    parallel += other.parallel;
    around_edge += other.around_edge;
  }

  /// Positive if the piece faces the right way as it is.
  [[nodiscard]] double verdict(const Piece& piece) const {
    if (std::abs(parallel) > kClearHint * weight) return parallel;
    // It stands across its surroundings, as a ledge on a wall does, or lies among leaves.
    if (std::abs(piece.normals.z()) > kClearHint * piece.count) return piece.normals.z();
    if (std::abs(piece.convexity()) > kClearHint) return piece.convexity();
    return around_edge;
  }
};

/// Sets the sign of each piece that has voters by the known sides around them.
void follow_sides(const Epoch& epoch, const Sides& known, std::span<const Index> voters,
                  std::span<const Index> piece_of, Pieces& pieces) {
  constexpr int kAsked = 8;  // Enough that leaves, which face all ways, cancel.
  const std::vector<Point> places = gather(epoch.points(), voters);
  std::vector<Hints> of_voter(voters.size());
  search_batches(known.places, places, Neighbourhood::nearest(kAsked), [&](const NeighbourBatch& batch) {
    for (Index lane = 0; lane < batch.queries; ++lane) {
      const Index k = batch.first_query + lane;
      const Point& own = epoch.normals[voters[k]];
      batch.for_each(lane, [&](Index j) {
        if (known.normals[j].hasNaN()) return;
        const Point offset = known.places.points()[j] - places[k];
        const double weight = 1 / (offset.squaredNorm() + std::pow(epoch.scale().spacing, 2));
        of_voter[k] += {weight, weight * own.dot(known.normals[j]), weight * agreement(offset, own, known.normals[j])};
      });
    }
  });
  std::map<Index, Hints> of_piece;
  for (std::size_t k = 0; k < voters.size(); ++k) of_piece[piece_of[voters[k]]] += of_voter[k];
  for (const auto& [name, hints] : of_piece) pieces.at(name).sign = hints.verdict(pieces.at(name)) < 0 ? -1 : 1;
}

/// Turns the loose pieces as the main ones around them are turned. A tile of a closed surface looks open, so there all
/// pieces are loose, and follow the sample of the whole site.
void settle_loose_pieces(const Epoch& epoch, std::span<const Index> piece_of, Pieces& pieces) {
  // One for each leaf, and at least one for each piece.
  std::vector<Index> voters = indices_where(
      epoch.size(), [&](Index i) { return piece_of[i] == i || (piece_of[i] != kNoIndex && i % kLeafSize == 0); });
  if (epoch.site.sides) return follow_sides(epoch, *epoch.site.sides, voters, piece_of, pieces);

  double largest = 0;
  for (const auto& [name, piece] : pieces) largest = std::max(largest, piece.count);
  const auto loose = std::ranges::stable_partition(
      voters, [&](Index i) { return pieces.at(piece_of[i]).count >= kLoosePiece * largest; });
  if (loose.empty()) return;
  const std::span<const Index> settled(voters.begin(), loose.begin());
  Sides known{KdTree(gather(epoch.points(), settled))};
  for (const Index i : gather(settled, known.places.input_index()))
    known.normals.emplace_back(pieces.at(piece_of[i]).sign * epoch.normals[i]);
  follow_sides(epoch, known, loose, piece_of, pieces);
}

/// Where the beam grazes the surface, noise decides which side a normal shows to the scanner. So such ground is
/// oriented as a whole, by all its points and by the ground around it.
void face_scanner(Epoch& epoch, int neighbours, const std::optional<Eigen::Vector3d>& station) {
  const std::span<Point> normals = epoch.normals;
  const auto facing = [&](Index i) {
    const Point scanner = (station ? *station : epoch.scanners[epoch.station(i)]).cast<float>();
    // A station without a place follows the ground around it, and failing that looks from above.
    return scanner.hasNaN() ? 1e-6F * normals[i].z() : normals[i].dot((scanner - epoch.points()[i]).normalized());
  };
  enum class Side : std::uint8_t { kSettled, kOpen, kInArea };
  std::vector<Side> sides(epoch.size());
  parallel_for(sides.size(), [&](std::size_t i) {
    if (facing(i) < 0) normals[i] = -normals[i];
    sides[i] = facing(i) < kGrazing ? Side::kOpen : Side::kSettled;
  });
  if (std::ranges::count(sides, Side::kOpen) == 0) return;

  const NeighbourGraph& graph = epoch.neighbours(neighbours);
  std::vector<Index> area;
  for (Index seed = 0; seed < epoch.size(); ++seed) {
    if (sides[seed] != Side::kOpen) continue;
    area.assign(1, seed);
    sides[seed] = Side::kInArea;
    double vote = 0;
    for (std::size_t next = 0; next < area.size(); ++next) {
      const Index i = area[next];
      vote += facing(i);
      graph.for_each(i, [&](Index j) {
        const float agreement = normals[i].dot(normals[j]);
        if (sides[j] == Side::kInArea || !(std::abs(agreement) > kSameFace)) return;
        if (sides[j] == Side::kSettled) {
          vote += kGrazing * agreement;
        } else {
          if (agreement < 0) normals[j] = -normals[j];
          sides[j] = Side::kInArea;
          area.push_back(j);
        }
      });
    }
    for (const Index i : area) {
      if (vote < 0) normals[i] = -normals[i];
      sides[i] = Side::kSettled;
    }
  }
}

}  // namespace

std::vector<Index> orient_consistently(Epoch& epoch, const NeighbourGraph& graph) {
  std::vector<Index> facet = form_facets(epoch.points(), epoch.normals);
  std::vector<Vote> votes = collect_votes(epoch, graph, facet);

  // Item 2 p is the facet as it is and 2 p + 1 the facet turned over, so joining the items also carries the sign.
  DisjointSets sides(2 * std::size_t{epoch.size()});
  for (const Vote& vote : votes) {
    if (std::abs(vote.agreement) >= kSure) join_as_voted(sides, vote);
  }
  // The rest is serial, so all threads first leave out the votes that are settled.
  std::vector<Seam> seams;
  for (const Index k : indices_where(votes.size(), [&](Index vote) { return is_open(sides, votes[vote]); }))
    seams.push_back({votes[k], std::abs(votes[k].agreement)});
  for (const float at_least : {kSure, 3.0F, kDoubtful, 0.75F, 0.375F}) {
    if (at_least == kDoubtful) join_by_site(epoch, facet, sides);
    seams = summed(std::move(seams), sides);
    join_along(seams, at_least, sides);
  }
  parallel_for(epoch.size(), [&](std::size_t i) {
    if (facet[i] == kNoIndex) return;
    const Index side = sides.root(2 * facet[i]);
    if (side % 2 == 1) epoch.normals[i] = -epoch.normals[i];
    facet[i] = side / 2;
  });
  return facet;
}

SignRule orient_normals(Epoch& epoch, int neighbours, const std::optional<Eigen::Vector3d>& station) {
  const std::span<const Point> points = epoch.points();
  const std::span<Point> normals = epoch.normals;
  if (station || !epoch.scanners.empty()) {
    face_scanner(epoch, neighbours, station);
    return {"scanner", "Positive is towards the scanner."};
  }

  const std::vector<Index> piece_of = orient_consistently(epoch, epoch.neighbours(neighbours));
  Pieces pieces = parallel_sum(
      batch_count(points.size()), Pieces{},
      [&](Pieces& sums, std::size_t leaf) {
        auto piece = sums.end();
        for (std::size_t i = leaf * kLeafSize; i < std::min(points.size(), (leaf + 1) * kLeafSize); ++i) {
          if (piece_of[i] == kNoIndex) continue;
          if (piece == sums.end() || piece->first != piece_of[i]) piece = sums.try_emplace(piece_of[i]).first;
          piece->second.add(points[i].cast<double>(), normals[i].cast<double>());
        }
      },
      2048);
  SignRule rule = choose_sides(pieces);
  settle_loose_pieces(epoch, piece_of, pieces);
  parallel_for(points.size(), [&](std::size_t i) {
    if (piece_of[i] != kNoIndex) normals[i] *= pieces.at(piece_of[i]).sign;
  });
  return rule;
}

}  // namespace stillpoint
