#include "stillpoint/io/polygons.hpp"

#include "helpers.hpp"

namespace stillpoint::test {
namespace {

std::string utm_32_on(std::string_view datum) {
  return fmt::format(R"(PROJCS["Zone 32",GEOGCS["Earth",DATUM[{}],PRIMEM["Greenwich",0],)"
                     R"(UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],)"
                     R"(PARAMETER["latitude_of_origin",0],PARAMETER["central_meridian",9],)"
                     R"(PARAMETER["scale_factor",0.9996],PARAMETER["false_easting",500000],)"
                     R"(PARAMETER["false_northing",0],UNIT["metre",1]])",
                     datum);
}

const std::string kUtm32 = utm_32_on(R"("WGS_1984",SPHEROID["WGS 84",6378137,298.257223563])");
constexpr std::string_view kInDegrees =
    R"({"type": "Polygon", "coordinates": [[[9, 45], [9.1, 45], [9, 45.1], [9, 45]]]})";

}  // namespace

TEST_CASE("polygons come with their holes, and closed lines and curves count") {
  const ScratchFolder folder;
  const auto file = folder.write("site.csv",
                                 "WKT,kind\n"
                                 "\"POLYGON Z((0 0 1,9 0 1,0 9 1,0 0 1),(1 1 1,2 1 1,1 2 1,1 1 1))\",rock\n"
                                 "\"LINESTRING(0 0,1 0,1 1,0 0)\",wall\n"
                                 "\"CURVEPOLYGON(CIRCULARSTRING(0 0,2 0,0 0))\",pond\n"
                                 "\"LINESTRING(0 0,1 0,1 1)\",path\n");
  const std::vector<Polygon> all = read_polygons(file);
  REQUIRE(all.size() == 3);
  CHECK(all[0] == Polygon{{{0, 0}, {9, 0}, {0, 9}}, {{1, 1}, {2, 1}, {1, 2}}});
  CHECK(all[2][0].size() > 20);
  CHECK(read_polygons(file, "", {"site", "kind = 'wall'"}) == std::vector(1, all[1]));
  check_error([&] { read_polygons(file, "", {"sight", ""}); }, "site.csv", "Known: site");
  check_error([&] { read_polygons(file, "", {"", "sort = 1"}); }, "site.csv", "does not fit the layer");
  check_error([&] { read_polygons(file, "", {"", "kind = 'path'"}); }, "site.csv", "no polygon");
}

TEST_CASE("polygons are transformed into the scan's system, or refused by its name") {
  const ScratchFolder folder;
  const auto degrees = folder.write("degrees.geojson", kInDegrees);
  CHECK((read_polygons(degrees, kUtm32)[0][0][0] - Eigen::Vector2d(500000, 4982950.400)).norm() < 1e-3);
  CHECK(read_polygons(degrees)[0][0][0] == Eigen::Vector2d(9, 45));
  const std::string unrelated = utm_32_on(R"("Island",SPHEROID["Island",6378000,300])");
  check_error([&] { read_polygons(degrees, unrelated); }, "degrees.geojson", "'WGS 84' to the scan's 'Zone 32'");

  const auto metres = folder.write("metres.geojson", R"({"type": "Polygon", "coordinates":
      [[[500000, 5300000], [500004, 5300000], [500000, 5300004], [500000, 5300000]]]})");
  CHECK(read_polygons(metres, kUtm32)[0][0][0] == Eigen::Vector2d(500000, 5300000));
}

TEST_CASE("one damaged polygon among good ones is an error, and a feature without one is not") {
  const ScratchFolder folder;
  const auto table = [](std::string_view odd) {
    return fmt::format("WKT,n\n{0},1\n{1},2\n{0},3\n", R"wkt("POLYGON((0 0,9 0,0 9,0 0))")wkt", odd);
  };
  CHECK(read_polygons(folder.write("a.csv", table(""))).size() == 2);
  check_error([&] { read_polygons(folder.write("b.csv", table(R"wkt("POLYGON((0 0,9 0,0")wkt"))); }, "b.csv",
              "cut off");

  const auto feature = [](std::string_view geometry) {
    return fmt::format(R"({{"type": "Feature", "properties": {{}}, "geometry": {}}})", geometry);
  };
  const std::string good = feature(kInDegrees);
  const auto collection = [&](std::string_view odd) {
    return fmt::format(R"({{"type": "FeatureCollection", "features": [{0}, {1}, {0}]}})", good, feature(odd));
  };
  CHECK(read_polygons(folder.write("c.geojson", collection("null"))).size() == 2);
  for (const char* odd : {R"({"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [0]]]})",
                          R"({"type": "Polygon", "coordinates": [[[0, 0], [9, 0]]]})"})
    check_error([&] { read_polygons(folder.write("d.geojson", collection(odd))); }, "d.geojson", "cut off");
  const auto lines = folder.write("e.geojsonl", fmt::format("{0}\n{0:.80}\n{0}\n", good));
  check_error([&] { read_polygons(lines); }, "e.geojsonl", "cut off");
}

TEST_CASE("only vector files that hold their own data are read") {
  const ScratchFolder folder;
  const auto source = folder.write("source.geojson", kInDegrees);
  const auto link = folder.write("link.vrt", "<OGRVRTDataSource><OGRVRTLayer name=\"source\"><SrcDataSource>" +
                                                 source.string() + "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>");
  check_error([&] { read_polygons(link); }, "link.vrt", "holds its own data");
  check_error([&] { read_polygons("/vsimem/area.shp"); }, "area.shp", "only local files");
  check_error([&] { read_polygons(folder / "missing.shp"); }, "missing.shp", "cannot be read");
  check_error([&] { read_polygons(folder.write("cut.geojson", kInDegrees.substr(0, 60))); }, "cut.geojson",
              "cannot be read");
}

}  // namespace stillpoint::test
