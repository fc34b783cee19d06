#include "records/field.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace stillpoint::io {
namespace {

/// Calls work(T{}) for the C++ type T that `type` stands for.
template <std::size_t kIndex = 0, class Work>
auto with_type(Type type, const Work& work) {
  if constexpr (kIndex + 1 < std::variant_size_v<Column::Values>) {
    if (static_cast<std::size_t>(type) != kIndex) return with_type<kIndex + 1>(type, work);
  }
  return work(typename std::variant_alternative_t<kIndex, Column::Values>::value_type{});
}

template <class T, class Take>
void for_each_stored(const Field& field, Records records, const Take& take) {
  records.data += field.offset;
  if (field.bits != 0) {
    const unsigned mask = (1U << field.bits) - 1;
    const int first_bit = field.first_bit;
    for (std::size_t i = 0; i < records.count; ++i) {
      take(i, static_cast<T>((load<std::uint8_t>(records[i]) >> first_bit) & mask));
    }
  } else if (field.big_endian) {
    for (std::size_t i = 0; i < records.count; ++i) {
      std::array<char, sizeof(T)> reversed;
      std::reverse_copy(records[i], records[i] + sizeof(T), reversed.begin());
      take(i, load<T>(reversed.data()));
    }
  } else {
    for (std::size_t i = 0; i < records.count; ++i) take(i, load<T>(records[i]));
  }
}

/// The lowest value of an integer field, and the first one above its highest. Both are exact as doubles.
std::pair<double, double> integer_range(Type type, int bits = 0) {
  return with_type(type, [bits]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return std::pair(static_cast<double>(Limits::lowest()), std::ldexp(1.0, bits != 0 ? bits : Limits::digits));
  });
}

}  // namespace

std::size_t size_of(Type type) {
  return with_type(type, [](auto value) { return sizeof value; });
}

Column::Values make_values(Type type, std::size_t count) {
  return with_type(type, [count]<class T>(T) { return Column::Values(std::vector<T>(count)); });
}

Type smallest_integer_type(double lowest, double highest) {
  for (const Type type : {Type::u8, Type::i8, Type::u16, Type::i16, Type::u32, Type::i32, Type::i64}) {
    const auto [first, beyond] = integer_range(type);
    if (lowest >= first && highest < beyond) return type;
  }
  return Type::f64;
}

void load_numbers(const Field& field, Records records, double* numbers, std::size_t step) {
  with_type(field.type, [&, scale = field.scale, shift = field.shift]<class T>(T) {
    for_each_stored<T>(field, records, [=](std::size_t i, T stored) {
      numbers[i * step] = static_cast<double>(stored) * scale + shift;
    });
  });
}

void load_column(const Field& field, Records records, Column& column, std::size_t first) {
  if (field.scaled()) {
    load_numbers(field, records, std::get<std::vector<double>>(column.values).data() + first);
    return;
  }
  std::visit(
      [&]<class T>(std::vector<T>& values) {
        for_each_stored<T>(field, records,
                           [rows = values.data() + first](std::size_t i, T stored) { rows[i] = stored; });
      },
      column.values);
}

void store_numbers(const Field& field, const double* numbers, std::size_t step, MutableRecords records) {
  records.data += field.offset;
  if (field.bits != 0) {
    for (std::size_t i = 0; i < records.count; ++i) {
      *records[i] = static_cast<char>(*records[i] | (static_cast<int>(numbers[i * step]) << field.first_bit));
    }
    return;
  }
  with_type(field.type, [&, scale = field.scale, shift = field.shift, scaled = field.scaled()]<class T>(T) {
    for (std::size_t i = 0; i < records.count; ++i) {
      const double number = scaled ? (numbers[i * step] - shift) / scale : numbers[i * step];
      store(records[i], static_cast<T>(scaled && std::is_integral_v<T> ? std::rint(number) : number));
    }
  });
}

void store_column(const Field& field, const Column& column, std::size_t first, MutableRecords records) {
  const bool verbatim = field.type == type_of(column) && field.bits == 0 && !field.scaled();
  std::visit(
      [&]<class T>(const std::vector<T>& values) {
        const T* rows = values.data() + first;
        if (verbatim) {
          for (std::size_t i = 0; i < records.count; ++i) store(records[i] + field.offset, rows[i]);
        } else {
          store_numbers(field, std::vector<double>(rows, rows + records.count).data(), 1, records);
        }
      },
      column.values);
}

bool can_hold(const Field& field, const Column& column) {
  if (field.bits == 0 && !field.scaled() && field.type == type_of(column)) return true;
  const auto [first, beyond] = integer_range(field.type, field.bits);
  const auto fits = [&](auto value) {
    const auto number = static_cast<double>(value);
    if (field.type == Type::f64) return sizeof value < 8 || !is_integer(type_of(column)) || std::abs(number) <= 0x1p53;
    if (field.type == Type::f32) return std::isnan(number) || static_cast<float>(number) == number;
    const double stored = std::rint((number - field.shift) / field.scale);
    return stored >= first && stored < beyond && (field.scaled() || stored == number);
  };
  return std::visit([&](const auto& values) { return std::ranges::all_of(values, fits); }, column.values);
}

void assign_numbers(std::span<const double> numbers, Column& column, std::size_t first) {
  std::visit(
      [&]<class T>(std::vector<T>& values) {
        std::ranges::transform(numbers, values.data() + first, [](double number) { return static_cast<T>(number); });
      },
      column.values);
}

}  // namespace stillpoint::io
