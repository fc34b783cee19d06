#pragma once

#include <numeric>

#include "arrays.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/maps/projection.hpp"
#include "stillpoint/stage/status.hpp"

// An array's way into a job, and the change map's way out.

namespace stillpoint::python {

/// The reader leaves out rows that are no points. With this column, the result gets them back.
inline constexpr ColumnKey<Index> kInputRow{"input_row"};

using Points = nb::ndarray<const double, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;

inline void write_array(const Points& points, const std::filesystem::path& file) {
  const auto* first = reinterpret_cast<const Eigen::Vector3d*>(points.data());
  Scan scan{{first, first + points.shape(0)}};
  const std::span<Index> rows = scan.attributes.add(kInputRow, scan.points.size());
  std::iota(rows.begin(), rows.end(), 0);
  write_scan(scan, file);
}

class ChangeMap {
 public:
  /// Of the result in that folder. It is read from there unless the job has handed it over.
  explicit ChangeMap(const std::filesystem::path& folder, std::shared_ptr<const Scan> in_memory = nullptr)
      : scan_(std::move(in_memory)) {
    const StoredResult result(folder);
    frame_ = result.frame;
    if (scan_) return;
    std::optional<Scan> map = result.change_map();
    if (!map) throw InputError("{}: this result has no change map", folder.string());
    scan_ = std::make_shared<const Scan>(std::move(*map));
  }

  /// If the reference was an array of that many rows, the map gets as many. Otherwise give 0.
  [[nodiscard]] nb::dict fields(std::size_t array_rows) const {
    if (array_rows <= scan_->points.size()) return fields_of(scan_);
    std::vector<Index> sources(array_rows, kNoIndex);
    Scan whole = scan_->select({});
    whole.points.assign(array_rows, Eigen::Vector3d::Constant(kUnknown));
    const Column& rows = column(kInputRow);
    for (Index i = 0; i < scan_->points.size(); ++i) {
      const auto row = static_cast<std::size_t>(rows.number(i));
      sources.at(row) = i;
      whole.points[row] = scan_->points[i];
    }
    whole.attributes = scan_->attributes.gather(sources);
    return fields_of(std::make_shared<const Scan>(std::move(whole)));
  }

  /// The points that are not masked, laid flat as in the report.
  [[nodiscard]] nb::dict flattened() const {
    const std::span<const std::uint8_t> status = scan_->attributes.get(keys::kStatus);
    const auto shown = std::make_shared<const Scan>(
        scan_->select(indices_where(status.size(), [&](Index i) { return status[i] != kMasked; })));
    std::vector<Point> points(shown->points.size());
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = frame_.to_local(shown->points[i]).cast<float>();
    const std::vector<Point> motions = vectors_in_frame(*shown, {keys::kMotion[0], keys::kMotion[1], keys::kMotion[2]});
    const Projection projection = Projection::suiting(points, vectors_in_frame(*shown, kNormalAttributes), frame_,
                                                      main_change(shown->attributes));
    std::vector<Eigen::Vector3d> places(points.size());
    std::vector<Eigen::Vector3d> arrows(motions.size());
    parallel_for(points.size(), [&](std::size_t i) {
      places[i] = projection(points[i]);
      if (!arrows.empty()) arrows[i] = projection.turned(motions[i], points[i]).cast<double>();
    });

    nb::dict map;
    map["scan"] = fields_of(shown);
    map["places"] = array_of(std::move(places));
    map["arrows"] = array_of(std::move(arrows));
    map["axes"] = nb::make_tuple(projection.axis_name(0), projection.axis_name(1));
    map["description"] = text(projection.description());
    map["displacement_range"] = displacement_range(shown->attributes);
    return map;
  }

 private:
  [[nodiscard]] const Column& column(std::string_view name) const {
    if (!scan_->attributes.contains(name)) throw InputError("the change map has no column '{}'", name);
    return *scan_->attributes.find(name);
  }

  /// Empty if the scan lacks one of these columns.
  [[nodiscard]] std::vector<Point> vectors_in_frame(const Scan& scan,
                                                    const std::array<std::string_view, 3>& names) const {
    std::array<const Column*, 3> parts{};
    std::ranges::transform(names, parts.begin(), [&](std::string_view name) { return scan.attributes.find(name); });
    if (std::ranges::count(parts, nullptr) > 0) return {};
    const Eigen::Matrix3d turn = frame_.turn_to_file().transpose();
    std::vector<Point> vectors(scan.points.size());
    parallel_for(vectors.size(), [&](std::size_t i) {
      vectors[i] =
          (turn * Eigen::Vector3d(parts[0]->number(i), parts[1]->number(i), parts[2]->number(i))).cast<float>();
    });
    return vectors;
  }

  Frame frame_;
  std::shared_ptr<const Scan> scan_;
};

}  // namespace stillpoint::python
