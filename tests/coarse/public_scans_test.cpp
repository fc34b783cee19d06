#include <sstream>

#include "stillpoint/coarse/coarse.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/read.hpp"
#include "support/clouds.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

Survey coarsely_aligned(const std::string& reference, const std::string& current) {
  Survey survey = survey_of(read_scan(public_data(reference)).points, read_scan(public_data(current)).points);
  run<CoarseStage>(survey);
  return survey;
}

/// The numbers that follow `key` in a text file.
std::vector<double> numbers_after(const char* file, const std::string& key, int count) {
  const std::string text = read_file(public_data(file));
  std::istringstream rest(text.substr(text.find(key) + key.size()));
  std::vector<double> numbers(count);
  for (double& number : numbers) rest >> number;
  REQUIRE(rest);
  return numbers;
}

Pose stanford_pose(const std::string& scan) {
  const std::vector<double> row = numbers_after("stanford-bunny/bun.conf", scan + ".ply", 7);
  return Eigen::Translation3d(row[0], row[1], row[2]) * Eigen::Quaterniond(&row[3]).normalized().conjugate();
}

}  // namespace

TEST_CASE("the bunny's scans find Stanford's poses") {
  const std::string scan = GENERATE("bun045", "bun090", "bun315");
  const Survey survey = coarsely_aligned("stanford-bunny/bun000.ply", "stanford-bunny/" + scan + ".ply");
  CHECK(pose_error(survey, stanford_pose(scan)) < 0.001);
}

TEST_CASE("400 points of the bunny are enough") {
  const Survey survey = coarsely_aligned("formats/pcl/bun0.pcd", "formats/pcl/bun4.pcd");
  CHECK(pose_error(survey, stanford_pose("bun045")) < 0.002);
}

TEST_CASE("scans from two stations are aligned, though the dense floor below the scanner fits where it lies") {
  const auto [reference, current, pose] = GENERATE(
      std::array{"pcl-room/room_scan1.pcd", "pcl-room/room_scan2.pcd", "pcl-room/ESTIMATED_T_scan2_to_scan1.txt"},
      std::array{"eth-gazebo/Hokuyo_10.ply", "eth-gazebo/Hokuyo_12.ply", "eth-gazebo/ESTIMATED_T_12_to_10.txt"});
  const Survey survey = coarsely_aligned(reference, current);
  CHECK(pose_error(survey, Pose(read_matrix(public_data(pose)))) < 0.1);
}

TEST_CASE("kitchen fragments that overlap by half are aligned") {
  const std::vector<double> rows = numbers_after("3dmatch-redkitchen/gt.log", "0\t 2\t 60", 16);
  const Survey survey = coarsely_aligned("3dmatch-redkitchen/cloud_bin_0.ply", "3dmatch-redkitchen/cloud_bin_2.ply");
  CHECK(pose_error(survey, Pose(Eigen::Matrix4d(rows.data()).transpose())) < 0.08);
}

TEST_CASE("a scene of which most has moved stays where it is") {
  const std::string epoch = GENERATE("012", "020");
  const Survey survey = coarsely_aligned("piecewise-icp/Epoch_001.pcd", "piecewise-icp/Epoch_" + epoch + ".pcd");
  CHECK(pose_error(survey, Pose::Identity()) == 0);
}

}  // namespace stillpoint::test
