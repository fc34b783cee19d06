#pragma once

#include "input_file.hpp"
#include "output_file.hpp"
#include "records/scan_rows.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/io/write.hpp"

namespace stillpoint::io {

void read_e57(const InputFile& file, const TakeRows& take);
void read_las(const InputFile& file, const TakeRows& take);
void read_ply(const InputFile& file, const TakeRows& take);
void read_pcd(const InputFile& file, const TakeRows& take);
void read_pts(const InputFile& file, const TakeRows& take);
void read_ptx(const InputFile& file, const TakeRows& take);
void read_delimited(const InputFile& file, const TakeRows& take);
/// Also true for what is no text, once the signatures of the other formats have been ruled out.
bool is_raster(const InputFile& file);
void read_raster(const InputFile& file, const ReadOptions& reading, const TakeRows& take);
/// A 16-bit greyscale PNG of depths along the optical axis, in which 0 means no return.
Scan read_depth_image(const InputFile& file, const ReadOptions& reading);

void write_las(const ScanInPieces& scan, OutputFile& file);
void write_laz(const ScanInPieces& scan, OutputFile& file);
void check_las_extent(const Scan& scan);
void write_ply(const ScanInPieces& scan, OutputFile& file);
void write_pcd(const ScanInPieces& pieces, OutputFile& file);
void write_scan_csv(const ScanInPieces& scan, OutputFile& file);
void write_table_csv(const Columns& table, OutputFile& file);

inline void write_records(const ScanInPieces& scan, const RecordEncoder& encoder, OutputFile& file) {
  scan.for_each([&](const Scan& piece) {
    file.append_rows(piece.points.size(), std::bind_front(&RecordEncoder::encode, &encoder, std::cref(piece)));
  });
}

}  // namespace stillpoint::io
