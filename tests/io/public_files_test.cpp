#include <sstream>

#include "helpers.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/io/crs.hpp"

namespace stillpoint::test {
namespace {

const ReadOptions kVertices{.mesh = ReadOptions::Faces::kVertices};

void check_pieces(const std::filesystem::path& path, const Scan& whole) {
  std::vector<Scan> pieces;
  read_pieces(path, kVertices, 1 + whole.points.size() / 5, [&](Scan piece) { pieces.push_back(std::move(piece)); });
  Scan scan = joined(std::move(pieces));
  scan.drop_unused_attributes();
  CHECK((scan.points == whole.points && scan.scanner_of_row == whole.scanner_of_row));
  CHECK(scan.attributes.size() == whole.attributes.size());
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (const Column& column : whole.attributes)
    CHECK(std::ranges::equal(numbers(scan, column.name), numbers(whole, column.name), same));
}

}  // namespace

TEST_CASE("public files give the counts and bounds that are listed with them") {
  std::istringstream lines(read_file(public_data("README.md")));
  std::string line;
  while (std::getline(lines, line) && !line.starts_with("| file | kind")) continue;
  std::getline(lines, line);
  int files = 0;
  for (; std::getline(lines, line) && line.starts_with('|'); ++files) {
    std::istringstream row(line);
    std::string bar, name, kind;
    std::size_t records = 0, valid = 0;
    row >> bar >> name >> bar;
    std::getline(row, kind, '|') >> records >> bar >> valid >> bar;
    CAPTURE(name);
    const auto read = [&] { return read_scan(public_data("formats/" + name), kVertices); };
    if (valid == 0 || name.ends_with("bunny_8.pts")) {
      check_error(read, name, valid == 0 ? "no points" : "declares 8 rows but holds 9");
      continue;
    }
    const Scan scan = read();
    CHECK(scan.points.size() == valid);
    CHECK(read_outline(public_data("formats/" + name), kVertices).records == records);
    check_pieces(public_data("formats/" + name), scan);
    CHECK(scan.points.size() + scan.invalid + scan.no_return == records);
    Eigen::Vector3d low = scan.points.front(), high = low, listed_low, listed_high;
    for (const Eigen::Vector3d& point : scan.points) {
      low = low.cwiseMin(point);
      high = high.cwiseMax(point);
    }
    row >> listed_low[0] >> listed_low[1] >> listed_low[2] >> bar >> listed_high[0] >> listed_high[1] >> listed_high[2];
    CHECK((low - listed_low).norm() + (high - listed_high).norm() < 2e-4);
  }
  CHECK(files > 40);
}

TEST_CASE("a LAZ file equals its LAS twin, read at the same time") {
  const auto folder = public_data("formats/pdal");
  Scan plain, compressed;
  parallel_both([&] { plain = read_scan(folder / "1.2-with-color.las"); },
                [&] { compressed = read_scan(folder / "simple.laz"); });
  CHECK(plain.points == compressed.points);
  CHECK(plain.attributes.size() > 8);
  for (const Column& column : plain.attributes) CHECK(numbers(plain, column.name) == numbers(compressed, column.name));
}

TEST_CASE("GeoTIFF keys become a coordinate system") {
  const Scan scan = read_scan(public_data("formats/pdal/epsg_4326.las"));
  CHECK(describe_crs(scan.crs).geographic);
}

TEST_CASE("public binary files are refused when cut or miscounted") {
  for (const char* name : {"simple.laz", "1.2-with-color.copc.laz", "A_B.e57", "test1_4.las"}) {
    const std::string bytes = read_file(public_data("formats/pdal") / name);
    for (std::size_t cut = 1; cut < bytes.size(); cut += cut < 40 ? 1 : 97) {
      check_refused(name, bytes.substr(0, bytes.size() - cut), "cut off");
    }
  }
  const std::string bytes = read_file(public_data("formats/pdal/simple.laz"));
  for (const int count : {1066, 2130, 60'000})
    check_refused("a.laz", std::string(bytes).replace(107, 4, bytes_of(count)), "holds fewer");
}

}  // namespace stillpoint::test
