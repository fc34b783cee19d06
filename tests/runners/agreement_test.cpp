// Every way of running is `align` and `measure`, so all must give one answer.

#include <fstream>

#include <nlohmann/json.hpp>

#include "pcl/pcl_clouds.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/job.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/pcl/features.hpp"
#include "stillpoint/pcl/registration.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/series/series.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

namespace fs = std::filesystem;
using Xyz = pcl::PointXYZ;

struct Answer {
  Eigen::Matrix4d transform;
  /// Per row of the reference.
  Columns columns;
  std::size_t regions = 0;
};

Pipeline default_pipeline() {
  Catalogue catalogue;
  return load_pipeline("default", catalogue);
}

nlohmann::json stage_record(const fs::path& folder, const char* name) {
  const nlohmann::json record = nlohmann::json::parse(std::ifstream(folder / "run.json"));
  for (const nlohmann::json& stage : record["stages"]) {
    if (stage["name"] == name) return stage;
  }
  return {};
}

Answer by_compare(const PerScan<fs::path>& files, const fs::path& folder, const char* memory) {
  Job job{Pipeline::Goal::kCompare, files[0], files[1], folder, default_pipeline()};
  job.pipeline.set(std::string("memory=") + memory);
  REQUIRE(run_job(job).verdict.trusted());
  return {read_matrix(folder / "transform.txt"), StoredResult(folder).change_map()->attributes,
          stage_record(folder, "regions")["regions"]};
}

Answer by_series(const PerScan<fs::path>& files, const fs::path& folder, std::size_t rows) {
  for (const fs::path& file : files) {
    Pipeline pipeline = default_pipeline();
    REQUIRE_FALSE(add_to_series(folder, {file}, pipeline, {}).refused);
  }
  const fs::path epoch = folder / "epochs" / files[1].stem();
  return {read_matrix(epoch / "transform.txt"), read_columns(epoch / "cumulative.columns", rows),
          stage_record(epoch, "regions")["regions"]};
}

template <class Out>
pcl::PointCloud<Out> computed(pcl::Feature<Xyz, Out>& feature, const Cloud::Ptr& reference) {
  pcl::PointCloud<Out> output;
  feature.setInputCloud(reference);
  feature.compute(output);
  return output;
}

/// The program of the manual, after a coarse search and with the stages that make regions.
Answer by_pcl_classes(const PerScan<Scan>& scans, bool hands_alignment_on) {
  PerScan<Cloud::Ptr> clouds{pcl::make_shared<Cloud>(), pcl::make_shared<Cloud>()};
  for (int scan = 0; scan < 2; ++scan) {
    for (const Vector3d& point : scans[scan].points) clouds[scan]->emplace_back(point.x(), point.y(), point.z());
  }
  const auto aligned = pcl::make_shared<Cloud>();
  CoarseAlignment<Xyz, Xyz, double> coarse;
  StableIcp<Xyz, Xyz, double> icp;
  for (pcl::Registration<Xyz, Xyz, double>* step : std::array<pcl::Registration<Xyz, Xyz, double>*, 2>{&coarse, &icp}) {
    step->setInputSource(clouds[1]);
    step->setInputTarget(clouds[0]);
    step->align(*aligned, coarse.getFinalTransformation());
  }
  REQUIRE(icp.hasConverged());

  NormalEstimation<Xyz> normals;
  SurfaceDistance<Xyz> distance;
  distance.setCurrentCloud(aligned);
  if (hands_alignment_on) distance.setAlignment(icp.alignment());
  distance.setInputFields(computed(normals, clouds[0]));
  ChangeSignificance<Xyz> significance;
  significance.setCurrentCloud(aligned);
  significance.setInputFields(computed(distance, clouds[0]));
  ChangeRegions<Xyz> regions;
  regions.options() = {.min_points = 5, .clear_small = false};
  regions.setInputFields(computed(significance, clouds[0]));
  Columns columns = columns_of(computed(regions, clouds[0]));
  return {icp.getFinalTransformation(), std::move(columns), regions.regions().rows()};
}

void check_agreement(const Answer& found, const Answer& expected, const Scan& current, double spacing) {
  const auto gap = [&](std::size_t i) {
    return ((found.transform - expected.transform) * current.points[i].homogeneous()).norm();
  };
  CHECK(median(sample_of(current.points.size(), gap)) < 0.02 * spacing);

  const auto lod95 = [](const Answer& answer, std::size_t row) { return answer.columns.get(keys::kLod95)[row]; };
  const std::size_t rows = expected.columns.rows();
  REQUIRE(found.columns.rows() == rows);
  const std::vector<float> ratios =
      sample_of(rows, [&](std::size_t i) { return lod95(found, i) / lod95(expected, i); });
  CHECK(quantile(ratios, 0.1) > 0.9);
  CHECK(quantile(ratios, 0.9) < 1.1);

  const auto differs = [&](Index i) {
    return found.columns.get(keys::kStatus)[i] != expected.columns.get(keys::kStatus)[i];
  };
  CHECK(static_cast<double>(indices_where(rows, differs).size()) < 0.01 * static_cast<double>(rows));
  CHECK(found.regions == expected.regions);
}

}  // namespace

TEST_CASE("compare, tiles, a series and the PCL classes agree on real scans", "[public]") {
  const auto [first, second] = GENERATE(std::pair("stanford-bunny/bun000.ply", "stanford-bunny/bun045.ply"),
                                        std::pair("pcl-room/room_scan1.pcd", "pcl-room/room_scan2.pcd"));
  CAPTURE(first);
  const ScratchFolder folder;
  const PerScan<fs::path> sources{public_data(first), public_data(second)};
  const PerScan<fs::path> files{folder / "scan_1.ply", folder / "scan_2.ply"};
  PerScan<Scan> scans;
  for (int scan = 0; scan < 2; ++scan) {
    // A small scan would never be cut. Repeated points take up memory, and change nothing else.
    const Points points = read_scan(sources[scan]).points;
    while (scans[scan].points.size() < 110'000) {
      for (const Vector3d& point : points) scans[scan].points.emplace_back(point.cast<float>().cast<double>());
    }
    write_scan(scans[scan], files[scan]);
  }
  const Answer whole = by_compare(files, folder / "whole", "auto");
  const double spacing = StoredResult(folder / "whole").spacing;
  const auto check = [&](const char* way, const Answer& answer) {
    CAPTURE(way);
    check_agreement(answer, whole, scans[1], spacing);
  };
  check("tiles", by_compare(files, folder / "tiles", "100MB"));
  CHECK(stage_record(folder / "tiles", "tiles")["tiles"] > 1);
  check("series", by_series(files, folder / "series", scans[0].points.size()));
  check("PCL classes", by_pcl_classes(scans, false));
  check("PCL classes with the alignment", by_pcl_classes(scans, true));
}

}  // namespace stillpoint::test
