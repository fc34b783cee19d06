#pragma once

#include <string_view>

// Extensions by what their files hold, in lower case and separated by spaces.

namespace stillpoint::io {

inline constexpr std::string_view kCloudExtensions = ".las .laz .copc .e57 .ply .pcd .pts .ptx .xyz";
inline constexpr std::string_view kTextExtensions = ".txt .csv .asc .tsv";
inline constexpr std::string_view kRasterExtensions = ".tif .tiff .img .bil .flt .hgt .dt0 .dt1 .dt2 .sdat .rst";
inline constexpr std::string_view kMeshExtensions = ".obj .stl";
inline constexpr std::string_view kPackedExtensions = ".gz .bz2 .xz .zst .zip";

}  // namespace stillpoint::io
