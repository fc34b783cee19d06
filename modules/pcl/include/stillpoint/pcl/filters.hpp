#pragma once

#include <pcl/filters/filter_indices.h>

#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/geometry/filters.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/pcl/shell.hpp"

namespace stillpoint {

/// A filter stage as a pcl::Filter. The points that stay keep their order and all their fields.
template <class PointT, class StageT>
class PclFilter : public pcl::FilterIndices<PointT>, public StageShell<StageT> {
 public:
  explicit PclFilter(bool extract_removed_indices = false) : pcl::FilterIndices<PointT>(extract_removed_indices) {
    this->filter_name_ = StageT::kName;
  }

 protected:
  using pcl::FilterIndices<PointT>::applyFilter;

  void applyFilter(pcl::Indices& kept) override {
    const ScanOfCloud input(*this->input_, this->indices_.get());
    Survey survey(input.scan, nullptr);
    this->run_stage(this->stage_, survey);

    const std::vector<Index> points = survey.reference.point_of_each_row();
    std::vector<std::uint8_t> stays(this->input_->size(), 0);
    for (Index row = 0; row < points.size(); ++row) {
      bool selected = points[row] != kNoIndex;
      if constexpr (requires { StageT::kDropsDuplicates; })
        selected = selected && survey.reference.rows()[points[row]] == row;
      stays[input.cloud_index[row]] = selected != this->negative_ ? 1 : 0;
    }
    kept.clear();
    this->removed_indices_->clear();
    for (const pcl::index_t i : *this->indices_) {
      if (stays[i] != 0) {
        kept.push_back(i);
      } else if (this->extract_removed_indices_) {
        this->removed_indices_->push_back(i);
      }
    }
  }
};

template <class PointT>
using VoxelThinning = PclFilter<PointT, VoxelStage>;
template <class PointT>
using StatisticalOutlierRemoval = PclFilter<PointT, StatisticalOutlierStage>;
template <class PointT>
using RadiusOutlierRemoval = PclFilter<PointT, RadiusOutlierStage>;
template <class PointT>
using Crop = PclFilter<PointT, CropStage>;
template <class PointT>
using Exclude = PclFilter<PointT, ExcludeStage>;
template <class PointT>
using VegetationRemoval = PclFilter<PointT, VegetationStage>;

}  // namespace stillpoint
