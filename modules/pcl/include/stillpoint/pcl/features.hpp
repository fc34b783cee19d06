#pragma once

#include <optional>

#include <pcl/features/feature.h>

#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/change/deformation_score.hpp"
#include "stillpoint/change/multiscale.hpp"
#include "stillpoint/change/region_motion.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/distances/cloud_distance.hpp"
#include "stillpoint/distances/m3c2.hpp"
#include "stillpoint/distances/mesh_distance.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/motion/motion.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/pcl/point_types.hpp"
#include "stillpoint/pcl/shell.hpp"
#include "stillpoint/registration/verdict.hpp"

namespace stillpoint {

/// A stage that adds columns, as a pcl::Feature. The input cloud is the reference, and each output field takes the
/// column of its name.
///
/// setKSearch and setRadiusSearch set the stage's `count` and `radius`, and are an error if it has none. The stage
/// always searches with our tree. With a search surface, it runs on that, and an input point takes its nearest surface
/// point's values.
template <class PointInT, class PointOutT, class StageT>
class PclFeature : public pcl::Feature<PointInT, PointOutT>, public StageShell<StageT> {
 public:
  PclFeature() { this->feature_name_ = StageT::kName; }

  /// The later scan, already aligned, for a stage that compares.
  void setCurrentCloud(const typename pcl::PointCloud<PointInT>::ConstPtr& cloud) { current_ = cloud; }
  /// That of the registration which moved the current cloud. Without it, a stage that needs the stable ground and the
  /// uncertainty of the pose finds them from the two clouds.
  void setAlignment(AlignmentPtr alignment) { alignment_ = std::move(alignment); }
  /// What earlier stages computed, one point for each of the reference's: normals, or the last stage's output.
  template <class PointT>
  void setInputFields(const pcl::PointCloud<PointT>& cloud) {
    fields_ = columns_of(cloud);
    if constexpr (std::is_same_v<PointT, Change>) {
      if (std::ranges::all_of(cloud, [](const Change& point) { return std::isnan(point.motion[3]); })) return;
      const EditedVectors vectors(fields_, cloud.size());
      for (std::size_t i = 0; i < cloud.size(); ++i) vectors.set(i, Point(cloud[i].motion), cloud[i].motion[3]);
    }
  }
  /// Where the scanner stood. Otherwise it is the cloud's sensor origin, unless that is zero.
  void setViewPoint(float x, float y, float z) { scanner_ = Eigen::Vector3d(x, y, z); }
  /// The smallest displacement that matters.
  void setTolerance(double tolerance) { tolerance_ = tolerance; }

  /// The region table of the last run.
  [[nodiscard]] const Columns& regions() const { return regions_; }

 protected:
  /// The base class would build a FLANN tree, and insist on a count or a radius.
  bool initCompute() override {
    if (!pcl::PCLBase<PointInT>::initCompute()) throw InputError("{} has no input cloud", StageT::kName);
    return true;
  }

 private:
  void computeFeature(pcl::PointCloud<PointOutT>& output) override {
    const pcl::PointCloud<PointInT>& surface = this->surface_ ? *this->surface_ : *this->input_;
    const ScanOfCloud reference(surface);
    if (scanner_) reference.scan->scanners = {*scanner_};
    Survey survey(reference.required("input"), current_ ? ScanOfCloud(*current_).required("current") : nullptr);
    survey.tolerance = tolerance_;
    if (fields_.size() > 0 && fields_.begin()->size() != surface.size()) {
      throw InputError("{} got fields for {} points, and {} points", StageT::kName, fields_.begin()->size(),
                       surface.size());
    }
    survey.reference.set_columns(fields_.gather(gather<Index>(reference.cloud_index, survey.reference.rows())));
    StageT stage = this->stage_with({{"setKSearch", "count", this->k_ != 0, static_cast<double>(this->k_)},
                                     {"setRadiusSearch", "radius", this->search_radius_ != 0, this->search_radius_}});
    if constexpr (requires { stage.options.count, stage.options.radius; }) {
      if (this->k_ != 0 && this->search_radius_ == 0) stage.options.radius.reset();
    }
    const Contract contract = stage.contract();
    if (contract.adds_column(keys::kSystematic)) {
      const bool has_normals = !survey.reference.normals.empty();
      this->keep_hard_surface(survey);
      if (has_normals) refit_normals(survey.reference);
    } else if (std::ranges::any_of(fields_.get_or_empty(keys::kSystematic), [](float value) { return value >= 0; })) {
      this->keep_hard_surface(survey);  // As the stage that measured did.
    }
    if (contract.needs_column(keys::kStable)) adopt_for_aligned_clouds(survey, alignment_);
    require_contract(contract, survey);
    this->run_stage(stage, survey);

    regions_ = region_table(survey);
    fill_fields(output, survey.reference.by_row(survey.reference.take_columns()),
                row_of_each_output(survey, reference, surface));
    output.is_dense = false;  // Whatever could not be computed is NaN.
  }

  static void require_contract(const Contract& contract, const Survey& survey) {
    for (const std::string& need : contract.needs) {
      if (need == "normals" ? !survey.reference.normals.empty() : survey.reference.columns.contains(need)) continue;
      throw InputError("{} needs '{}'. Pass the output of the stage before it to setInputFields.", StageT::kName, need);
    }
  }

  std::vector<Index> row_of_each_output(const Survey& survey, const ScanOfCloud& reference,
                                        const pcl::PointCloud<PointInT>& surface) const {
    std::vector<Index> row_of_input(this->input_->size(), kNoIndex);
    if (&surface == this->input_.get()) {
      for (Index row = 0; row < reference.cloud_index.size(); ++row) row_of_input[reference.cloud_index[row]] = row;
    } else {
      const ScanOfCloud input(*this->input_);
      const Epoch queries(input.scan, survey.frame);
      const std::vector<Nearest> nearest = find_nearest(survey.reference.tree(), queries.points());
      const std::vector<Index> points = queries.point_of_each_row();
      for (std::size_t row = 0; row < points.size(); ++row)
        row_of_input[input.cloud_index[row]] = survey.reference.rows()[nearest[points[row]].index];
    }
    return gather<Index>(row_of_input, std::vector<Index>(this->indices_->begin(), this->indices_->end()));
  }

  typename pcl::PointCloud<PointInT>::ConstPtr current_;
  AlignmentPtr alignment_;
  Columns fields_;
  Columns regions_;
  std::optional<Eigen::Vector3d> scanner_;
  double tolerance_ = 0;
};

template <class PointInT, class PointOutT = pcl::Normal>
using NormalEstimation = PclFeature<PointInT, PointOutT, NormalStage>;
template <class PointInT>
using ShapeEstimation = PclFeature<PointInT, MultiscaleShape, ShapeStage>;
template <class PointInT>
using StableArea = PclFeature<PointInT, Change, StableAreaStage>;
template <class PointInT>
using SurfaceDistance = PclFeature<PointInT, Change, SurfaceDistanceStage>;
template <class PointInT>
using ChangeSignificance = PclFeature<PointInT, Change, SignificanceStage>;
template <class PointInT>
using DisplacementField = PclFeature<PointInT, Change, MotionStage>;
template <class PointInT>
using MatchFeatureEstimation = PclFeature<PointInT, MatchFeatures, MatchFeatureStage>;
template <class PointInT>
using DeformationScore = PclFeature<PointInT, Change, DeformationScoreStage>;
template <class PointInT>
using M3c2 = PclFeature<PointInT, Change, M3c2Stage>;
template <class PointInT>
using CloudDistance = PclFeature<PointInT, Change, CloudDistanceStage>;
template <class PointInT>
using MeshDistance = PclFeature<PointInT, Change, MeshDistanceStage>;
template <class PointInT>
using RegionMotion = PclFeature<PointInT, Change, RegionMotionStage>;
template <class PointInT>
using ChangeScore = PclFeature<PointInT, Change, ScoreStage>;
template <class PointInT>
using ChangeThreshold = PclFeature<PointInT, Change, ThresholdStage>;
template <class PointInT>
using ChangePersistence = PclFeature<PointInT, Change, PersistenceStage>;
template <class PointInT>
using ChangeRegions = PclFeature<PointInT, Change, RegionStage>;

// These write their files, relative to the working folder, and pass the fields on.
template <class PointInT>
using GeoTiffExport = PclFeature<PointInT, Change, GeoTiffStage>;
template <class PointInT>
using OutlineExport = PclFeature<PointInT, Change, OutlineStage>;
template <class PointInT>
using VectorExport = PclFeature<PointInT, Change, VectorStage>;
template <class PointInT>
using SectionExport = PclFeature<PointInT, Change, SectionStage>;

}  // namespace stillpoint
