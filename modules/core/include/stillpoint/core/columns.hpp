#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

/// Numbers a point within one scan.
using Index = std::uint32_t;
inline constexpr Index kNoIndex = std::numeric_limits<Index>::max();

/// The indices below `size` that pass the test, in ascending order. It is called on all threads.
template <class Test>
std::vector<Index> indices_where(std::size_t size, const Test& passes) {
  constexpr std::size_t kBlock = 1 << 15;
  std::vector<std::vector<Index>> blocks(size / kBlock + 1);
  parallel_blocks(size, kBlock, [&](std::size_t begin, std::size_t end) {
    std::vector<Index> passed(end - begin);
    std::size_t count = 0;
    for (auto i = static_cast<Index>(begin); i < end; ++i) {
      passed[count] = i;
      count += passes(i) ? 1 : 0;
    }
    blocks[begin / kBlock].assign(passed.data(), passed.data() + count);
  });
  return concatenated(std::move(blocks));
}

/// At most `most` evenly spaced indices below `size`. In tree order, they are spread evenly over the surface.
std::vector<Index> even_sample(Index size, std::size_t most);

/// What a floating-point column holds where nothing was measured.
inline constexpr float kUnknown = std::numeric_limits<float>::quiet_NaN();

/// One named value per point, in the type that its file or stage gave it.
struct Column {
  using Values =
      std::variant<std::vector<float>, std::vector<double>, std::vector<std::uint8_t>, std::vector<std::int8_t>,
                   std::vector<std::uint16_t>, std::vector<std::int16_t>, std::vector<std::uint32_t>,
                   std::vector<std::int32_t>, std::vector<std::uint64_t>, std::vector<std::int64_t>>;

  std::string name;
  Values values;
  /// For a column of codes, the word that text formats write for each: words[code].
  std::vector<std::string> words;
  /// The value of a row that has no source, in an integer column. Floating-point columns use NaN.
  std::uint8_t missing_code = 0;
  /// Its file's format cannot leave it out, so if it is zero throughout, it was never filled.
  bool zero_if_unused = false;
  /// The value by which its file marks a row as unknown.
  std::optional<double> no_data;

  template <class T>
  [[nodiscard]] T missing() const {
    return std::is_floating_point_v<T> ? std::numeric_limits<T>::quiet_NaN() : static_cast<T>(missing_code);
  }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] double number(std::size_t row) const;
  [[nodiscard]] bool is_all_zero() const;
  /// The column whose i-th value is this one's at rows[i], or missing where that is kNoIndex.
  [[nodiscard]] Column gather(std::span<const Index> rows) const;
};

/// The name of a column together with the type of its values, so that no reader can get either wrong.
template <class T>
struct ColumnKey {
  const char* name;

  operator std::string_view() const { return name; }
  operator std::string() const { return name; }
};

/// Columns of equal length, in the order of their addition. Spans into a column survive the addition of others.
class Columns {
 public:
  /// Adds the column, or replaces the one of the same name.
  Column& set(Column column);
  /// Removes the column and returns it. Throws InputError if there is none.
  Column take(std::string_view name);
  std::vector<Column> release() && { return std::move(columns_); }

  template <class T>
  std::span<T> add(std::string name, std::size_t size, std::type_identity_t<T> fill = {}) {
    return std::get<std::vector<T>>(set({std::move(name), std::vector<T>(size, fill)}).values);
  }

  [[nodiscard]] const Column* find(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Throws InputError if there is no such column of that type.
  template <class T>
  [[nodiscard]] std::span<const T> get(std::string_view name) const {
    const Column* column = find(name);
    const auto* values = column ? std::get_if<std::vector<T>>(&column->values) : nullptr;
    if (!values) fail_to_get(name);
    return *values;
  }
  template <class T>
  [[nodiscard]] std::span<T> edit(std::string_view name) {
    const std::span<const T> values = get<T>(name);
    return {const_cast<T*>(values.data()), values.size()};
  }
  template <class T>
  [[nodiscard]] std::span<T> edit_or_add(const std::string& name, std::size_t size, T fill = {}) {
    return contains(name) ? edit<T>(name) : add<T>(name, size, fill);
  }

  template <class T>
  std::span<T> add(ColumnKey<T> key, std::size_t size, std::type_identity_t<T> fill = {}) {
    return add<T>(key.name, size, fill);
  }
  template <class T>
  [[nodiscard]] std::span<const T> get(ColumnKey<T> key) const {
    return get<T>(key.name);
  }
  template <class T>
  [[nodiscard]] std::span<T> edit(ColumnKey<T> key) {
    return edit<T>(key.name);
  }
  /// Empty if there is no such column.
  template <class T>
  [[nodiscard]] std::span<const T> get_or_empty(ColumnKey<T> key) const {
    return contains(key) ? get(key) : std::span<const T>();
  }

  [[nodiscard]] Columns gather(std::span<const Index> rows) const;

  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  [[nodiscard]] std::size_t rows() const { return columns_.empty() ? 0 : columns_.front().size(); }
  [[nodiscard]] auto begin() const { return columns_.begin(); }
  [[nodiscard]] auto end() const { return columns_.end(); }

 private:
  [[noreturn]] void fail_to_get(std::string_view name) const;

  std::vector<Column> columns_;
};

}  // namespace stillpoint
