#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <pcl/common/point_tests.h>
#include <pcl/search/kdtree.h>

#include "stillpoint/search/batch_search.hpp"

namespace stillpoint {

/// Our tree behind PCL's search interface, for any PCL class that takes a search method.
/// Results are always sorted. The overloads for many queries are the fast ones: they search in batches, on all threads.
/// The tree is built at the first search.
template <class PointT>
class PclSearch : public pcl::search::KdTree<PointT> {
  using Base = pcl::search::KdTree<PointT>;
  using Distances = std::vector<float>;

 public:
  using Base::nearestKSearch;
  using Base::radiusSearch;
  using typename Base::PointCloud;

  /// The base class's own tree stays empty. Its methods that cannot be overridden go to that without looking.
  PclSearch() : Base("stillpoint::PclSearch", true) { this->tree_ = pcl::make_shared<pcl::KdTreeFLANN<PointT>>(); }

  void setSortedResults(bool /*sorted*/) override {}

  bool setInputCloud(const typename Base::PointCloudConstPtr& cloud,
                     const pcl::IndicesConstPtr& indices = {}) override {
    this->input_ = cloud;
    this->indices_ = indices;
    lazy_ = std::make_shared<Lazy>();
    return !cloud->empty();
  }

  int nearestKSearch(const PointT& point, int k, pcl::Indices& indices, Distances& squared_distances) const override {
    return search_one(point, nearest(k), indices, squared_distances);
  }

  int radiusSearch(const PointT& point, double radius, pcl::Indices& indices, Distances& squared_distances,
                   unsigned max_nn = 0) const override {
    return search_one(point, within(radius, max_nn), indices, squared_distances);
  }

  void nearestKSearch(const PointCloud& cloud, const pcl::Indices& queries, int k, std::vector<pcl::Indices>& indices,
                      std::vector<Distances>& squared_distances) const override {
    search_many(cloud, queries, nearest(k), indices, squared_distances);
  }

  void radiusSearch(const PointCloud& cloud, const pcl::Indices& queries, double radius,
                    std::vector<pcl::Indices>& indices, std::vector<Distances>& squared_distances,
                    unsigned max_nn = 0) const override {
    search_many(cloud, queries, within(radius, max_nn), indices, squared_distances);
  }

 private:
  /// The finite ones of the chosen points (all, if none is chosen) in tree order, and each one's place among the
  /// chosen.
  struct Sorted {
    KdTree tree;
    pcl::Indices place;

    Sorted() = default;
    Sorted(const PointCloud& cloud, const pcl::Indices& chosen) {
      std::vector<Point> finite;
      pcl::Indices finite_place;
      for (std::size_t i = 0; i < (chosen.empty() ? cloud.size() : chosen.size()); ++i) {
        const PointT& point = cloud[chosen.empty() ? i : chosen[i]];
        if (!pcl::isXYZFinite(point)) continue;
        finite.emplace_back(point.x, point.y, point.z);
        finite_place.push_back(static_cast<pcl::index_t>(i));
      }
      tree = KdTree(finite);
      for (const Index i : tree.input_index()) place.push_back(finite_place[i]);
    }
  };

  struct Lazy {
    std::once_flag once;
    Sorted points;
  };

  /// With the cloud's own index as each point's place.
  const Sorted& points() const {
    std::call_once(lazy_->once, [this] {
      if (!this->input_) return;
      const pcl::Indices chosen = this->indices_ ? *this->indices_ : pcl::Indices();
      lazy_->points = Sorted(*this->input_, chosen);
      for (pcl::index_t& place : lazy_->points.place) place = chosen.empty() ? place : chosen[place];
    });
    return lazy_->points;
  }

  using Request = std::optional<Neighbourhood>;

  [[nodiscard]] Request nearest(int k) const {
    const int count = std::min(k, static_cast<int>(points().tree.size()));
    return count > 0 ? Request(Neighbourhood::nearest(count)) : std::nullopt;
  }

  [[nodiscard]] Request within(double radius, unsigned most) const {
    return Neighbourhood{most < points().tree.size() ? most : 0, static_cast<float>(radius)};
  }

  void list(const NeighbourBatch& batch, Index lane, const Point& query, pcl::Indices& indices,
            Distances& squared_distances) const {
    thread_local std::vector<std::pair<float, pcl::index_t>> found;
    found.clear();
    const Sorted& sorted = points();
    batch.for_each(
        lane, [&](Index i) { found.emplace_back((sorted.tree.points()[i] - query).squaredNorm(), sorted.place[i]); });
    std::ranges::sort(found);
    indices.resize(found.size());
    squared_distances.resize(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) std::tie(squared_distances[i], indices[i]) = found[i];
  }

  int search_one(const PointT& point, const Request& request, pcl::Indices& indices,
                 Distances& squared_distances) const {
    const Point query(point.x, point.y, point.z);
    BatchSearch search(points().tree);
    NeighbourBatch batch{0, 1, {}};
    if (request && query.allFinite()) {
      search.find({&query, 1}, *request);
      batch.links = search.links(*request);
    }
    list(batch, 0, query, indices, squared_distances);
    return static_cast<int>(indices.size());
  }

  void search_many(const PointCloud& cloud, const pcl::Indices& chosen, const Request& request,
                   std::vector<pcl::Indices>& indices, std::vector<Distances>& squared_distances) const {
    indices.assign(chosen.empty() ? cloud.size() : chosen.size(), {});
    squared_distances.assign(indices.size(), {});
    if (!request) return;
    const Sorted queries(cloud, chosen);
    search_batches(points().tree, queries.tree.points(), *request, [&](const NeighbourBatch& batch) {
      for (Index lane = 0; lane < batch.queries; ++lane) {
        const Index query = batch.first_query + lane;
        const pcl::index_t place = queries.place[query];
        list(batch, lane, queries.tree.points()[query], indices[place], squared_distances[place]);
      }
    });
  }

  std::shared_ptr<Lazy> lazy_ = std::make_shared<Lazy>();
};

}  // namespace stillpoint
