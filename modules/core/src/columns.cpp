#include "stillpoint/core/columns.hpp"

#include <algorithm>
#include <cstring>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

std::vector<Index> even_sample(Index size, std::size_t most) {
  std::vector<Index> sample(std::min<std::size_t>(size, most));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = static_cast<Index>(i * size / sample.size());
  return sample;
}

std::size_t Column::size() const {
  return std::visit([](const auto& typed) { return typed.size(); }, values);
}

double Column::number(std::size_t row) const {
  return std::visit([row](const auto& typed) { return static_cast<double>(typed[row]); }, values);
}

bool Column::is_all_zero() const {
  const auto bytes = std::visit([](const auto& typed) { return std::as_bytes(std::span(typed)); }, values);
  // If the first is 0, and each is like the next.
  return bytes.empty() ||
         (bytes[0] == std::byte{0} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

Column Column::gather(std::span<const Index> rows) const {
  const auto gather_typed = [&]<class T>(const std::vector<T>& source) -> Values {
    std::vector<T> gathered(rows.size());
    parallel_for(rows.size(),
                 [&](std::size_t i) { gathered[i] = rows[i] == kNoIndex ? missing<T>() : source[rows[i]]; });
    return gathered;
  };
  return {name, std::visit(gather_typed, values), words, missing_code, zero_if_unused, no_data};
}

Column& Columns::set(Column column) {
  const auto existing = std::ranges::find(columns_, column.name, &Column::name);
  return existing == columns_.end() ? columns_.emplace_back(std::move(column)) : *existing = std::move(column);
}

Column Columns::take(std::string_view name) {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end()) fail_to_get(name);
  Column taken = std::move(*found);
  columns_.erase(found);
  return taken;
}

const Column* Columns::find(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

Columns Columns::gather(std::span<const Index> rows) const {
  Columns gathered;
  for (const Column& column : columns_) gathered.set(column.gather(rows));
  return gathered;
}

void Columns::fail_to_get(std::string_view name) const {
  throw InputError("the column '{}' {}", name, contains(name) ? "has another type than the stage needs" : "is missing");
}

}  // namespace stillpoint
