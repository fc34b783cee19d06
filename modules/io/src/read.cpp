#include "stillpoint/io/read.hpp"

#include "backend.hpp"
#include "formats/formats.hpp"
#include "records/names.hpp"
#include "stillpoint/io/crs.hpp"

namespace stillpoint {
namespace {

struct Reader {
  std::string_view extensions;
  std::string_view signature;
  void (*read)(const io::InputFile&, const io::TakeRows&);
};

constexpr Reader kReaders[] = {
    {".las .laz .copc", "LASF", io::read_las}, {".e57", "ASTM-E57", io::read_e57}, {".ply", "ply\n", io::read_ply},
    {".pcd", "# .PCD", io::read_pcd},          {".pts", "", io::read_pts},         {".ptx", "", io::read_ptx},
};

/// A signature outranks the extension, so that a misnamed file still reads.
void read_rows(const io::InputFile& file, const io::TakeRows& take) {
  for (const Reader& reader : kReaders) {
    if (!reader.signature.empty() && file.bytes().starts_with(reader.signature)) return reader.read(file, take);
  }
  const std::string extension = io::lower_case(file.path().extension().string());
  for (const Reader& reader : kReaders) {
    if (io::is_among(extension, reader.extensions)) return reader.read(file, take);
  }
  io::read_delimited(file, take);
}

/// Returns the number of its records.
std::size_t read_file(const io::InputFile& file, const ReadOptions& reading, const std::function<void(Scan)>& take) {
  if (file.bytes().starts_with("\x89PNG")) {
    Scan scan = io::read_depth_image(file, reading);
    const std::size_t records = scan.points.size();
    take(file.piece_rows() > 0 ? std::move(scan) : scan.select({}));
    return records;
  }
  std::size_t records = 0;
  std::size_t invalid = 0;
  std::size_t no_return = 0;
  read_rows(file, [&](io::ScanRows rows) {
    records = rows.rows_in_file;
    Scan piece = io::finish_scan(std::move(rows));
    invalid += piece.invalid;
    no_return += piece.no_return;
    take(std::move(piece));
  });
  if (records == 0) throw InputError("the file has no points");
  if (invalid + no_return == records) {
    throw InputError("the file has no valid points: {} are invalid and {} are (0, 0, 0), which means no return",
                     invalid, no_return);
  }
  return records;
}

/// What the files of one scan have said about their coordinates so far.
class CommonSystem {
 public:
  void check(const Scan& piece) {
    if (crs_.empty()) crs_ = piece.crs;
    if (!same_crs(crs_, piece.crs)) {
      throw InputError("it is in '{}', and the files before it are in '{}'", describe_crs(piece.crs).name,
                       describe_crs(crs_).name);
    }
    if (!piece.horizontal_unit) return;
    const std::pair units(*piece.horizontal_unit, piece.vertical_unit.value_or(*piece.horizontal_unit));
    if (!units_) units_ = units;
    if (units != units_) throw InputError("its headings name other units than those of the files before it");
  }

 private:
  std::string crs_;
  std::optional<std::pair<double, double>> units_;
};

void give_crs(Scan& piece, const std::string& wkt) {
  if (wkt.empty()) return;
  if (!same_crs(wkt, piece.crs)) {
    throw InputError("it is in '{}', but the CRS is set to '{}'. Leave --crs out, or correct the file.",
                     describe_crs(piece.crs).name, describe_crs(wkt).name);
  }
  if (!piece.crs.empty()) return;
  if (piece.horizontal_unit) {
    // The two kinds of foot differ by 2 parts in a million.
    const CrsFacts facts = describe_crs(wkt);
    const auto differ = [](double stated, double given) { return std::abs(stated / given - 1) > 1e-5; };
    const double in_plan = facts.horizontal_unit.value_or(*piece.horizontal_unit);
    if (differ(*piece.horizontal_unit, in_plan) ||
        differ(piece.vertical_unit.value_or(in_plan), facts.vertical_unit.value_or(in_plan)))
      throw InputError("its headings name other units than '{}' has", facts.name);
  }
  piece.crs = wkt;
}

std::size_t read_files(const std::filesystem::path& path, const ReadOptions& reading, std::size_t piece_rows,
                       const std::function<void(Scan)>& take) {
  std::size_t records = 0;
  CommonSystem system;
  const std::string given_crs = reading.crs == "auto" ? "" : io::backend().crs_from_code(reading.crs);
  for (const std::filesystem::path& file : files_of_scan(path)) {
    records += at_place(file.native(), [&] {
      return read_file(io::InputFile(file, piece_rows), reading, [&](Scan piece) {
        give_crs(piece, given_crs);
        system.check(piece);
        take(std::move(piece));
      });
    });
  }
  if (records >= kNoIndex)
    throw InputError("{}: {} points are more than the {} that a scan can have", path.string(), records, kNoIndex - 1);
  return records;
}

}  // namespace

void ReadOptions::declare(Parameters& p) {
  p.add("camera", intrinsics, 4, "For depth images: fx, fy, cx and cy, in pixels.", Range::above(0));
  p.add("depth_unit", depth_unit, "For depth images: the depth of a pixel whose value is 1.");
  p.add("crs", crs, "The system of scans that name none, as a code such as EPSG:25832. Auto: the files'.");
}

ReadOptions ReadOptions::verbatim() const {
  ReadOptions plain = *this;
  plain.no_data = "none";
  plain.deleted = Deleted::kMeasure;
  plain.mesh = Faces::kVertices;
  return plain;
}

Scan read_scan(const std::filesystem::path& path, const ReadOptions& reading) {
  std::vector<Scan> pieces;
  read_files(path, reading, kNoIndex, [&](Scan piece) { pieces.push_back(std::move(piece)); });
  Scan scan = joined(std::move(pieces));
  scan.drop_unused_attributes();
  return scan;
}

ScanOutline read_outline(const std::filesystem::path& path, const ReadOptions& reading) {
  std::vector<Scan> pieces;
  const std::size_t records = read_files(path, reading, 0, [&](Scan piece) { pieces.push_back(std::move(piece)); });
  return {joined(std::move(pieces)), records};
}

void read_pieces(const std::filesystem::path& path, const ReadOptions& reading, std::size_t records,
                 const std::function<void(Scan)>& take) {
  read_files(path, reading, std::max<std::size_t>(records, 1), take);
}

}  // namespace stillpoint
