#include "backend/parts.hpp"

namespace parts = stillpoint::io::parts;

extern "C" const stillpoint::io::Backend stillpoint_io_backend = {
    .crs_from_geotiff = parts::crs_from_geotiff,
    .crs_from_code = parts::crs_from_code,
    .read_e57 = parts::read_e57,
    .describe_crs = parts::describe_crs,
    .same_crs = parts::same_crs,
    .difference_in_datum = parts::difference_in_datum,
    .reproject = parts::reproject,
    .read_figures = parts::read_figures,
    .write_geotiff = parts::write_geotiff,
    .write_outlines = parts::write_outlines,
    .write_points = parts::write_points,
};
