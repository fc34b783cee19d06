#pragma once

#include <fstream>
#include <system_error>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/optional.hpp>
#include <boost/serialization/std_variant.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <fmt/format.h>

#include "stillpoint/tiles/workspace.hpp"

// The workspace's files are rows of Boost's binary archives. They are scratch, so they have no format version.

BOOST_IS_BITWISE_SERIALIZABLE(Eigen::Vector3d)

namespace boost::serialization {

template <class Archive, class Number, int kRows, int kColumns>
void serialize(Archive& archive, Eigen::Matrix<Number, kRows, kColumns>& matrix, unsigned /*version*/) {
  archive& make_array(matrix.data(), matrix.size());
}

}  // namespace boost::serialization

/// Declares the members by which a struct is saved and loaded. They are those of `it`.
#define STILLPOINT_ARCHIVED(Type, ...)                                                       \
  template <class Archive>                                                                   \
  void serialize(Archive& archive, Type& it, unsigned /*version*/) {                         \
    std::apply([&](auto&... members) { (archive & ... & members); }, std::tie(__VA_ARGS__)); \
  }

namespace stillpoint {

STILLPOINT_ARCHIVED(Column, it.name, it.values, it.words, it.missing_code, it.zero_if_unused, it.no_data)
STILLPOINT_ARCHIVED(Scan::Lattice, it.step, it.origin)
STILLPOINT_ARCHIVED(Scan, it.points, it.attributes, it.crs, it.scanners, it.scanner_of_row, it.time, it.lattice,
                    it.invalid, it.no_return, it.horizontal_unit, it.vertical_unit, it.is_deleted, it.deleted, it.clock,
                    it.remarks)

template <class Archive>
void serialize(Archive& archive, Columns& columns, unsigned /*version*/) {
  std::size_t count = columns.size();
  archive & count;
  for (std::size_t k = 0; k < count; ++k) {
    if constexpr (Archive::is_saving::value) {
      archive << columns.begin()[static_cast<std::ptrdiff_t>(k)];
    } else {
      Column column;
      archive >> column;
      columns.set(std::move(column));
    }
  }
}

template <class... Items>
void append_record(const std::filesystem::path& path, const Items&... items) {
  std::ofstream file(path, std::ios::binary | std::ios::app);
  try {
    boost::archive::binary_oarchive archive(file, boost::archive::no_header);
    (archive << ... << items);
    file.flush();
  } catch (const boost::archive::archive_exception&) {
    file.setstate(std::ios::badbit);
  }
  if (!file) throw std::system_error(errno, std::generic_category(), path.string() + ": cannot be written");
}

/// Takes the records in their order. It holds no file open, so that there can be thousands.
class RecordReader {
 public:
  explicit RecordReader(std::filesystem::path path)
      : path_(std::move(path)), size_(std::filesystem::file_size(path_)) {}

  [[nodiscard]] bool at_end() const { return offset_ == size_; }

  template <class... Items>
  void read(Items&... items) {
    std::ifstream file(path_, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset_));
    try {
      boost::archive::binary_iarchive archive(file, boost::archive::no_header);
      (archive >> ... >> items);
      offset_ = file.tellg();
    } catch (const boost::archive::archive_exception&) {
      throw std::runtime_error(fmt::format("{}: it is damaged. Remove its folder, and start again.", path_.string()));
    }
  }

 private:
  std::filesystem::path path_;
  std::size_t size_;
  std::size_t offset_ = 0;
};

/// Lets `write` fill a file of another name, which then takes this one at once.
void write_whole(const std::filesystem::path& path, const std::function<void(const std::filesystem::path&)>& write);

}  // namespace stillpoint
