#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "stillpoint/core/columns.hpp"

namespace stillpoint::io {

static_assert(std::endian::native == std::endian::little, "records are copied to and from memory as they are");

/// In the order of Column::Values.
enum class Type : std::uint8_t { f32, f64, u8, i8, u16, i16, u32, i32, u64, i64 };

inline Type type_of(const Column& column) { return static_cast<Type>(column.values.index()); }
inline bool is_integer(Type type) { return type > Type::f64; }
inline bool is_signed(Type type) { return !is_integer(type) || static_cast<int>(type) % 2 == 1; }
std::size_t size_of(Type type);
Column::Values make_values(Type type, std::size_t count);
Type smallest_integer_type(double lowest, double highest);

/// Where one number lies in a fixed-size binary record, and how it is stored there.
struct Field {
  std::string name;
  Type type = Type::f64;
  std::size_t offset = 0;
  /// A field narrower than a byte; 0 bits means the whole type.
  int bits = 0;
  int first_bit = 0;
  /// The value is stored * scale + shift.
  double scale = 1;
  double shift = 0;
  bool big_endian = false;
  /// Where a file is stored field by field, not record by record: the distance from one point's value to the next.
  std::size_t plane_stride = 0;
  /// The value that stands for none.
  std::optional<double> no_data;

  [[nodiscard]] bool scaled() const { return scale != 1 || shift != 0; }
  [[nodiscard]] Type column_type() const { return scaled() ? Type::f64 : type; }
};

/// Consecutive records of one size.
template <class Byte>
struct RecordsOf {
  Byte* data = nullptr;
  std::size_t stride = 0;
  std::size_t count = 0;

  Byte* operator[](std::size_t i) const { return data + i * stride; }
  operator RecordsOf<const char>() const { return {data, stride, count}; }
};
using Records = RecordsOf<const char>;
using MutableRecords = RecordsOf<char>;

/// Decodes the field of each record to numbers[i * step].
void load_numbers(const Field& field, Records records, double* numbers, std::size_t step = 1);
/// Decodes into the rows from `first` on of a column whose type is field.column_type().
void load_column(const Field& field, Records records, Column& column, std::size_t first);

/// The reverse, little-endian only. The numbers must fit the field, and bit fields must start as zero.
void store_numbers(const Field& field, const double* numbers, std::size_t step, MutableRecords records);
void store_column(const Field& field, const Column& column, std::size_t first, MutableRecords records);
/// Whether the field keeps every value of the column: exactly, or to the nearest step if it is scaled.
bool can_hold(const Field& field, const Column& column);

/// Copies numbers, which must fit the column's type, into its rows from `first` on.
void assign_numbers(std::span<const double> numbers, Column& column, std::size_t first);

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store(char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

template <class T>
void append_bytes(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace stillpoint::io
