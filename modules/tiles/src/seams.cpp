#include "seams.hpp"

#include <algorithm>

#include "stillpoint/core/disjoint_sets.hpp"

namespace stillpoint {

JoinedRegions join_regions(std::size_t tiles, const std::function<TileSummary(std::size_t)>& summary_of,
                           const Columns& measured) {
  // The pieces of all tiles are numbered in one run.
  std::vector<RegionSums> pieces;
  std::vector<Index> first_piece;
  std::vector<Membership> touched;
  std::vector<Scan> tables;
  RegionOptions options;
  Untold untold;
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    TileSummary summary = summary_of(tile);
    const Index first = first_piece.emplace_back(pieces.size());
    for (const auto& [row, piece] : summary.touched) touched.emplace_back(row, first + piece);
    Regions& own = summary.regions;
    if (own.table.size() > 0) options = own.rules;
    for (std::size_t scan = 0; scan < untold.only.size(); ++scan) untold.only[scan] += own.untold.only[scan];
    pieces.insert(pieces.end(), own.sums.begin(), own.sums.end());
    tables.push_back({std::vector(own.sums.size(), Eigen::Vector3d::Zero().eval()), std::move(own.table)});
  }
  first_piece.push_back(static_cast<Index>(pieces.size()));
  std::ranges::sort(touched);

  DisjointSets sets(pieces.size());
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    for (const auto& [row, piece] : summary_of(tile).shared) {
      for (const Membership& from : std::ranges::equal_range(touched, row, {}, &Membership::first))
        sets.join(from.second, first_piece[tile] + piece);
    }
  }

  std::vector<RegionSums> wholes(pieces.size());
  std::vector<Index> largest(pieces.size());
  for (Index piece = 0; piece < pieces.size(); ++piece) {
    const Index root = sets.root(piece);
    wholes[root] += pieces[piece];
    if (root == piece || pieces[piece].area > pieces[largest[root]].area) largest[root] = piece;
  }
  std::vector<Index> roots = indices_where(wholes.size(), [&](Index root) { return options.admit(wholes[root]); });
  std::ranges::stable_sort(roots, std::greater(), [&](Index root) { return wholes[root].area; });

  JoinedRegions regions{tabulate_regions(gather<RegionSums>(wholes, roots), measured), untold};
  // What a plugin added does not add up. The largest piece speaks for the region.
  for (const Scan all = joined(std::move(tables)); const Column& column : all.attributes) {
    if (!regions.table.contains(column.name)) regions.table.set(column.gather(gather<Index>(largest, roots)));
  }
  std::vector<Index> number(pieces.size(), 0);
  for (Index k = 0; k < roots.size(); ++k) number[roots[k]] = k + 1;
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    std::vector<Fate>& fates = regions.fates.emplace_back();
    for (Index piece = first_piece[tile]; piece < first_piece[tile + 1]; ++piece) {
      const Index root = sets.root(piece);
      fates.push_back({number[root], number[root] != 0 || (wholes[root].is_sure && !options.clear_small)});
    }
  }
  return regions;
}

}  // namespace stillpoint
