#include "stillpoint/io/write.hpp"

#include <cmath>

#include "helpers.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/io/crs.hpp"

namespace stillpoint::test {
namespace {

std::string local_crs(std::string_view unit) {
  return fmt::format(R"(LOCAL_CS["site",UNIT[{}],AXIS["X",EAST],AXIS["Y",NORTH]])", unit);
}

Scan survey(std::size_t count) {
  Scan scan{.crs = local_crs(R"("metre",1)")};
  const auto displacement = scan.attributes.add<float>("displacement", count);
  const auto width = scan.attributes.add<std::int16_t>("Pulse width", count);
  const auto time = scan.attributes.add<double>("GpsTime", count);
  for (const char* name : {"Classification", "Red", "Green", "Blue"})
    scan.attributes.add<std::uint8_t>(name, count, name[0]);
  scan.attributes.add<float>("Intensity", count, 0.25F);
  for (std::size_t i = 0; i < count; ++i) {
    const auto t = static_cast<double>(i);
    scan.points.emplace_back(500000 + 20 * std::sin(t), 5300000 + 20 * std::cos(t / 7), 800 + t / 1e4);
    displacement[i] = static_cast<float>(i % 1000) / 64;
    width[i] = static_cast<std::int16_t>(i % 100 - 50);
    time[i] = 3e8 + t / 3;
  }
  return scan;
}

double largest_error(const Scan& first, const Scan& second) {
  REQUIRE(first.points.size() == second.points.size());
  double largest = 0;
  for (std::size_t i = 0; i < first.points.size(); ++i)
    largest = std::max(largest, (first.points[i] - second.points[i]).norm());
  return largest;
}

}  // namespace

TEST_CASE("every format keeps a survey, doubles no field and repeats its bytes") {
  const ScratchFolder folder;
  const Scan scan = survey(110'000);
  for (const std::string& format : writable_formats()) {
    CAPTURE(format);
    const bool is_las = format.starts_with("la");
    const auto path = folder / ("a." + format);
    write_scan(scan, path);
    const std::string bytes = read_file(path);
    const Scan back = read_scan(path);
    CHECK(largest_error(scan, back) <= (is_las ? 1e-6 : (format == "pcd" ? 2e-6 : 0)));
    CHECK(back.crs == (is_las || format == "pcd" ? scan.crs : ""));
    for (const Column& column : scan.attributes) {
      const bool renamed = format.starts_with('p') && column.name == "Pulse width";
      CAPTURE(column.name);
      Numbers expected = numbers(scan, column.name);
      if (is_las && (column.name == "Red" || column.name == "Green" || column.name == "Blue"))
        for (double& value : expected) value *= 257;
      CHECK((numbers(back, renamed ? "Pulse_width" : column.name) == expected));
    }
    write_scan(back, path);
    CHECK(read_scan(path).attributes.size() == back.attributes.size());

    const ThreadLimit one_thread(1);
    write_scan(scan, path);
    CHECK((read_file(path) == bytes));
  }
}

TEST_CASE("LAS chooses its scale by the extent") {
  const ScratchFolder folder;
  const Scan small{{{0.01234567, 0.1, 0}, {0.16, 0.2, 0.1}}};
  write_scan(small, folder / "a.las");
  CHECK(largest_error(small, read_scan(folder / "a.las")) < 1e-8);
  const Scan wide{{{1.00012, 1, 1}, {400000.00018, 1, 1}}};
  write_scan(wide, folder / "a.las");
  CHECK(largest_error(wide, read_scan(folder / "a.las")) < 5e-5);
  check_error([&] { write_scan({{{1, 1, 1}, {5e5, 1, 1}}}, folder / "a.las"); }, "a.las", "spans");
}

TEST_CASE("LAS and LAZ are refused when cut at any byte or miscounted") {
  const ScratchFolder folder;
  for (const char* name : {"a.las", "a.laz"}) {
    write_scan(survey(5), folder / name);
    const std::string bytes = read_file(folder / name);
    for (std::size_t size = 1; size < bytes.size(); ++size) check_refused(name, bytes.substr(0, size), "cut off");
    for (const std::uint64_t count : {4ULL, 6ULL, 1ULL << 60}) {
      check_refused(name, std::string(bytes).replace(247, 8, bytes_of(count)), "declare");
    }
  }
}

TEST_CASE("a LAZ chunk whose layers exceed it is refused") {
  const ScratchFolder folder;
  write_scan({{{1, 2, 3}, {4, 5, 6}}}, folder / "a.laz");
  // After the header, the LASzip record, the table's position, the first point and the count.
  constexpr std::size_t kFirstLayerSizeAt = 375 + 94 + 8 + 30 + 4;
  check_refused("a.laz", read_file(folder / "a.laz").replace(kFirstLayerSizeAt, 4, bytes_of(1 << 30)), "damaged");
}

TEST_CASE("CSV quotes text, disarms formulas and leaves unknown numbers empty") {
  const ScratchFolder folder;
  Scan scan{{{500000, 0.1, -3}, {1, 2, 3}}};
  scan.attributes.set({"=a,\"b\"", std::vector<float>{0.1F, kUnknown}});
  scan.attributes.set({"status", std::vector<std::uint8_t>{1, 0}, {"changed", "@risk"}});
  write_scan(scan, folder / "a.CSV");
  CHECK(read_file(folder / "a.CSV") == "x,y,z,\"'=a,\"\"b\"\"\",status\n500000,0.1,-3,0.1,'@risk\n1,2,3,,changed\n");
  const Scan back = read_scan(folder / "a.CSV");
  CHECK(back.attributes.contains("=a,\"b\""));
  CHECK(back.attributes.find("status")->words == std::vector<std::string>{"@risk", "changed"});

  Columns empty;
  empty.add<float>("area", 0);
  write_csv(empty, folder / "regions.csv");
  CHECK(read_file(folder / "regions.csv") == "area\n");
}

TEST_CASE("a failure to write names the file") {
  const ScratchFolder folder;
  check_error([&] { write_scan(survey(1), folder / "none/a.ply"); }, "a.ply", "cannot be written");
  check_error([&] { write_scan(survey(1), folder / "a.obj"); }, "a.obj", "laz, las");
  std::filesystem::create_symlink("/dev/full", folder / "full.laz");
  CHECK_THROWS_AS(write_scan(survey(1), folder / "full.laz"), std::system_error);
}

TEST_CASE("coordinate systems differ only in what both state") {
  const std::string metres = local_crs(R"("metre",1)");
  const std::string feet = local_crs(R"("foot",0.3048)");
  CHECK(describe_crs(feet).horizontal_unit == 0.3048);
  CHECK((same_crs(metres, "") && !same_crs(metres, feet)));

  const std::string flat = R"(GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],)"
                           R"(PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]])";
  const auto with_heights = [&](std::string_view datum) {
    return fmt::format(R"(COMPD_CS["both",{},VERT_CS["h",VERT_DATUM["{}",2005],UNIT["metre",1]]])", flat, datum);
  };
  CHECK((describe_crs(flat).geographic && !describe_crs(flat).vertical_unit));
  CHECK(describe_crs(with_heights("Amsterdam")).vertical_unit == 1);
  CHECK(same_crs(flat, with_heights("Amsterdam")));
  CHECK(!same_crs(with_heights("Trieste"), with_heights("Amsterdam")));
}

}  // namespace stillpoint::test
