#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/change/deformation_score.hpp"
#include "stillpoint/change/multiscale.hpp"
#include "stillpoint/change/region_motion.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/coarse/coarse.hpp"
#include "stillpoint/coarse/given_pose.hpp"
#include "stillpoint/deliverables/along.hpp"
#include "stillpoint/deliverables/check_points.hpp"
#include "stillpoint/deliverables/control.hpp"
#include "stillpoint/deliverables/rockfall.hpp"
#include "stillpoint/deliverables/tunnel.hpp"
#include "stillpoint/distances/cloud_distance.hpp"
#include "stillpoint/distances/m3c2.hpp"
#include "stillpoint/distances/mesh_distance.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/geometry/filters.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/motion/motion.hpp"
#include "stillpoint/pipeline/catalogue.hpp"
#include "stillpoint/registration/icp.hpp"
#include "stillpoint/registration/stable_icp.hpp"
#include "stillpoint/registration/three_class_icp.hpp"

namespace stillpoint {

Catalogue::Catalogue() {
  table_.add<CropStage, ExcludeStage, VegetationStage, VoxelStage, StatisticalOutlierStage, RadiusOutlierStage>();
  table_.add<StableAreaStage, StablePointStage, NormalStage, ShapeStage, TunnelStage>();
  table_.add<PoseStage, CoarseStage>();
  table_.add<StableIcpStage, IcpStage, ThreeClassIcpStage, ControlStage>();
  table_.add<SurfaceDistanceStage, SignificanceStage, MotionStage>();
  table_.add<ScoreStage, ThresholdStage, PersistenceStage>();
  table_.add<MatchFeatureStage, DeformationScoreStage>();
  table_.add<M3c2Stage, CloudDistanceStage, MeshDistanceStage>();
  table_.add<RegionStage, RegionMotionStage, ChainageStage, AlongStage>();
  table_.add<CheckPointStage, ControlTableStage, ConvergenceStage, RockfallStage>();
  table_.add<GeoTiffStage, OutlineStage, VectorStage, SectionStage, AlignedScanStage>();
}

}  // namespace stillpoint
