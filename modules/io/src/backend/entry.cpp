#include "backend/parts.hpp"

namespace parts = stillpoint::io::parts;

extern "C" const stillpoint::io::Backend stillpoint_io_backend = {
    .system_of_keys = parts::system_of_keys,
    .with_units = parts::with_units,
    .crs_from_code = parts::crs_from_code,
    .read_e57 = parts::read_e57,
    .read_raster = parts::read_raster,
    .files_of_raster = parts::files_of_raster,
    .open_laszip = parts::open_laszip,
    .unpack = parts::unpack,
    .describe_crs = parts::describe_crs,
    .same_crs = parts::same_crs,
    .difference_in_datum = parts::difference_in_datum,
    .reproject = parts::reproject,
    .stretch_to_ground = parts::stretch_to_ground,
    .tangent_map = parts::tangent_map,
    .read_figures = parts::read_figures,
    .write_geotiff = parts::write_geotiff,
    .write_outlines = parts::write_outlines,
    .write_points = parts::write_points,
};
