#pragma once

#include <cstring>
#include <memory>
#include <vector>

#include <pcl/common/io.h>
#include <pcl/point_cloud.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/stage/status.hpp"
#include "stillpoint/stage/survey.hpp"

// Between PCL's clouds and our scans and columns.

namespace stillpoint {

/// The finite ones of a cloud's chosen points.
struct ScanOfCloud {
  std::shared_ptr<Scan> scan = std::make_shared<Scan>();
  /// The cloud's index of each row.
  std::vector<Index> cloud_index;

  /// Without indices, all points are chosen. A sensor origin other than PCL's default of zero is the scanner.
  template <class PointT>
  explicit ScanOfCloud(const pcl::PointCloud<PointT>& cloud, const pcl::Indices* indices = nullptr) {
    const std::size_t count = indices ? indices->size() : cloud.size();
    scan->points.reserve(count);
    cloud_index.reserve(count);
    for (std::size_t k = 0; k < count; ++k) {
      const auto i = static_cast<Index>(indices ? (*indices)[k] : k);
      const Eigen::Vector3d point(cloud[i].x, cloud[i].y, cloud[i].z);
      if (!point.allFinite()) continue;
      scan->points.push_back(point);
      cloud_index.push_back(i);
    }
    const Eigen::Vector3d sensor = cloud.sensor_origin_.template head<3>().template cast<double>();
    if (!sensor.isZero(0)) scan->scanners = {sensor};
  }

  /// For a stage that cannot do without points. PCL's classes would print an error and go on.
  [[nodiscard]] const std::shared_ptr<Scan>& required(const char* role) const {
    if (scan->points.empty()) throw InputError("the {} cloud has no finite point", role);
    return scan;
  }
};

/// Calls visit(T{}) with the C++ type of a field, if it is one that stages use.
template <class Visit>
void with_field_type(const pcl::PCLPointField& field, const Visit& visit) {
  if (field.datatype == pcl::PCLPointField::FLOAT32) visit(float{});
  if (field.datatype == pcl::PCLPointField::UINT8) visit(std::uint8_t{});
  if (field.datatype == pcl::PCLPointField::UINT32) visit(std::uint32_t{});
}

/// One column for each of the cloud's single-valued fields but x, y and z.
template <class PointT>
Columns columns_of(const pcl::PointCloud<PointT>& cloud) {
  Columns columns;
  for (const pcl::PCLPointField& field : pcl::getFields<PointT>()) {
    if (field.count != 1 || field.name == "x" || field.name == "y" || field.name == "z") continue;
    with_field_type(field, [&]<class T>(T) {
      const std::span<T> values = columns.add<T>(field.name, cloud.size());
      for (std::size_t i = 0; i < cloud.size(); ++i) {
        std::memcpy(&values[i], reinterpret_cast<const char*>(&cloud[i]) + field.offset, sizeof(T));
      }
    });
  }
  if constexpr (requires { typename PointT::Working; }) {
    PointT::Working::members([&](auto key, auto member) {
      std::ranges::transform(cloud, columns.add(key, cloud.size()).begin(),
                             [&](const PointT& point) { return point.working.*member; });
    });
  }
  if (columns.contains(keys::kStatus)) columns.set(status_column(columns.take(keys::kStatus).values));
  return columns;
}

/// Fills each field of the cloud that has a column's name, from the given rows. An array field takes the columns whose
/// names start with its own and an underscore, in their order.
template <class PointT>
void fill_fields(pcl::PointCloud<PointT>& cloud, const Columns& columns, std::span<const Index> rows) {
  if constexpr (requires { typename PointT::Working; }) {
    PointT::Working::members([&](auto key, auto member) {
      const auto values = columns.get_or_empty(key);
      parallel_for(values.empty() ? 0 : cloud.size(), [&](std::size_t i) {
        if (rows[i] != kNoIndex) cloud[i].working.*member = values[rows[i]];
      });
    });
  }
  for (const pcl::PCLPointField& field : pcl::getFields<PointT>()) {
    std::size_t element = 0;
    for (const Column& column : columns) {
      if (field.count == 1 ? column.name != field.name : !column.name.starts_with(field.name + "_")) continue;
      if (element == field.count) throw InputError("the field '{}' has room for {} values", field.name, field.count);
      with_field_type(field, [&]<class T>(T) {
        const auto fill = [&](const auto& values) {
          parallel_for(cloud.size(), [&](std::size_t i) {
            const T value = rows[i] == kNoIndex ? column.missing<T>() : static_cast<T>(values[rows[i]]);
            std::memcpy(reinterpret_cast<char*>(&cloud[i]) + field.offset + element * sizeof(T), &value, sizeof(T));
          });
        };
        std::visit(fill, column.values);
      });
      ++element;
    }
  }
}

}  // namespace stillpoint
