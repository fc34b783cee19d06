#include "stillpoint/io/read.hpp"

#include <fstream>

#include "backend.hpp"
#include "formats/formats.hpp"
#include "mesh/faces.hpp"
#include "records/names.hpp"
#include "screen.hpp"
#include "stillpoint/io/crs.hpp"
#include "stillpoint/io/scan_files.hpp"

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
const Reader* reader_of(const io::InputFile& file) {
  for (const Reader& reader : kReaders) {
    if (!reader.signature.empty() && file.bytes().starts_with(reader.signature)) return &reader;
  }
  for (const Reader& reader : kReaders) {
    if (io::is_among(file.extension(), reader.extensions)) return &reader;
  }
  return nullptr;
}

/// What has been read so far.
struct Tally {
  std::size_t records = 0;
  std::size_t points = 0;
  std::size_t deleted = 0;
  FaceFacts faces;
};

FaceFacts read_rows(const io::InputFile& file, const ReadOptions& reading, const io::TakeRows& take) {
  const Reader* reader = reader_of(file);
  const bool as_points =
      reader != nullptr && (reader->read != io::read_ply || reading.mesh == ReadOptions::Faces::kVertices);
  if (!as_points && io::is_mesh(file)) return io::read_surface(file, reading, take);
  if (reader != nullptr) {
    reader->read(file, take);
  } else if (io::is_raster(file)) {
    io::read_raster(file, reading, take);
  } else {
    io::read_delimited(file, take);
  }
  return {};
}

void read_file(const io::InputFile& file, const ReadOptions& reading, const std::function<void(Scan)>& take,
               Tally& tally) {
  if (file.bytes().starts_with("\x89PNG")) {
    Scan scan = io::read_depth_image(file, reading);
    tally.records += scan.points.size();
    tally.points += scan.points.size();
    return take(file.piece_rows() > 0 ? std::move(scan) : scan.select({}));
  }
  const auto read_unscreened = [&](const io::TakePiece& take_piece) {
    return read_rows(file, reading, [&](io::ScanRows rows) { take_piece(io::finish_piece(std::move(rows))); });
  };
  io::Screen screen(reading, read_unscreened);
  std::size_t records = 0;
  std::size_t invalid = 0;
  std::size_t no_return = 0;
  const FaceFacts faces = read_unscreened([&](io::Piece piece) {
    records = piece.records;
    // A raster's cells without data are no faulty points, and one tile among others may have nothing else.
    if (piece.cell == 0) invalid += piece.scan.invalid;
    no_return += piece.scan.no_return;
    screen.apply(piece);
    if (piece.cell > 0) piece.scan.invalid = 0;
    tally.points += piece.scan.points.size();
    tally.deleted += piece.scan.deleted;
    take(std::move(piece.scan));
  });
  if (records == 0) throw InputError("the file has no points");
  if (invalid + no_return == records) {
    throw InputError("the file has no valid points: {} are invalid and {} are (0, 0, 0), which means no return",
                     invalid, no_return);
  }
  tally.records += records;
  tally.faces.area += faces.area;
  tally.faces.points += faces.points;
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
    if (units != units_) throw InputError("it names other units than the files before it");
  }

 private:
  std::string crs_;
  std::optional<std::pair<double, double>> units_;
};

/// The user's word overrules the file's. A label that agrees is kept if it says more, as one with heights does.
void give_crs(Scan& piece, const std::string& wkt) {
  if (wkt.empty()) return;
  const CrsFacts given = describe_crs(wkt);
  const bool agrees = same_crs(wkt, piece.crs);
  if (!agrees) {
    piece.remarks.push_back(fmt::format("It says that it is in '{}'. It is taken to be in '{}', as --crs says.",
                                        describe_crs(piece.crs).name, given.name));
  }
  if (piece.crs.empty() || !agrees || given.vertical_unit) piece.crs = wkt;
  // The two kinds of foot differ by 2 parts in a million.
  const auto differ = [](std::optional<double> stated, std::optional<double> set) {
    return stated && set && std::abs(*stated / *set - 1) > 1e-5;
  };
  if (differ(piece.horizontal_unit, given.horizontal_unit) || differ(piece.vertical_unit, given.vertical_unit)) {
    piece.remarks.push_back(fmt::format("It names other units than '{}' has. Those of --crs are taken.", given.name));
    piece.horizontal_unit = piece.vertical_unit = std::nullopt;
  }
}

Tally read_files(const std::filesystem::path& path, const ReadOptions& reading, std::size_t piece_rows,
                 const std::function<void(Scan)>& take) {
  Tally tally;
  CommonSystem system;
  const std::string given_crs = reading.crs == "auto" ? "" : io::backend().crs_from_code(reading.crs);
  for (const std::filesystem::path& file : files_of_scan(path)) {
    const auto take_checked = [&](Scan piece) {
      give_crs(piece, given_crs);
      system.check(piece);
      take(std::move(piece));
    };
    at_place(file.native(), [&] { read_file(io::InputFile(file, piece_rows), reading, take_checked, tally); });
  }
  at_place(path.native(), [&] {
    if (tally.records >= kNoIndex)
      throw InputError("{} points are more than the {} that a scan can have", tally.records, kNoIndex - 1);
    if (piece_rows == 0) return;
    if (tally.points == 0) throw InputError("it has no points: every height stands for no data");
    if (tally.points == tally.deleted)
      throw InputError(
          "every point is withheld or classed as noise. To measure them all the same, give --deleted measure.");
  });
  return tally;
}

}  // namespace

void ReadOptions::declare(Parameters& p) {
  p.add("camera", intrinsics, 4, "For depth images: fx, fy, cx and cy, in pixels.", Range::above(0));
  p.add("depth_unit", depth_unit, "For depth images: the depth of a pixel whose value is 1.");
  p.add("crs", crs, "The system of the scans, as a code such as EPSG:25832. It overrules theirs. Auto: the files'.");
  p.add("no_data", no_data,
        "A height that stands for no data. Auto: a constant far off the ground. None: only what a raster declares.");
  p.add("deleted", deleted, {"mask", "measure"},
        "For withheld points, the noise classes 7 and 18, and strays far from the site.");
  p.add("mesh", mesh, {"surface", "vertices"}, "What a mesh stands for as a scan.");
  p.add("mesh_spacing", mesh_spacing, "auto",
        "Of the points on a mesh's faces, in its unit. Auto: like the other scan's.");
  p.add("band", band, "auto", "The band of a raster that has the heights. Auto: the first.", Range::from(1));
}

ReadOptions ReadOptions::verbatim() const {
  ReadOptions plain = *this;
  plain.no_data = "none";
  plain.deleted = Deleted::kMeasure;
  plain.mesh = Faces::kVertices;
  return plain;
}

std::vector<std::filesystem::path> files_beside(const std::filesystem::path& file) {
  const io::InputFile input(file);
  if (input.path() != file || reader_of(input) != nullptr || io::is_mesh(input) || !io::is_raster(input)) return {};
  std::vector<std::filesystem::path> files = io::backend().files_of_raster(file);
  std::erase_if(files, [&](const std::filesystem::path& other) { return other.filename() == file.filename(); });
  return files;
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
  const Tally tally = read_files(path, reading, 0, [&](Scan piece) { pieces.push_back(std::move(piece)); });
  return {joined(std::move(pieces)), tally.records, tally.faces};
}

void read_pieces(const std::filesystem::path& path, const ReadOptions& reading, std::size_t records,
                 const std::function<void(Scan)>& take) {
  read_files(path, reading, std::max<std::size_t>(records, 1), take);
}

std::string read_bytes(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

}  // namespace stillpoint
