#pragma once

#include <filesystem>

#include "stillpoint/core/columns.hpp"

// Columns without points, compressed by Blosc. docs/series.md has the layout.

namespace stillpoint {

void write_columns(const Columns& columns, const std::filesystem::path& path);
/// Throws InputError, naming the file, if it is damaged or a column has another number of rows. With names, it unpacks
/// only those.
Columns read_columns(const std::filesystem::path& path, std::size_t rows, std::span<const std::string_view> only = {});

}  // namespace stillpoint
