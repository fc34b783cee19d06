#include "stillpoint/series/times.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_all.hpp>

namespace stillpoint {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("every spelling of a time gives the same one") {
  const char* name = GENERATE("wall_2024-04-23_14-30", "20240423T143000Z", "202404231430", "240423_143000",
                              "23.04.2024 14:30", "4/23/2024 2:30 PM", "23 April 2024 14h30", "Apr 23, 2024 14:30",
                              "2024-04-23T16:30:00+02:00", "pos3_2024_04_23_1430_v2", "23-APR-2024 14:30",
                              "decline_01_2024-04-23_1430-0001", "2024-04-23_02-30-00_PM", "2024-04-23 at 14.30.00",
                              "23-Apr-24 2.30pm", "20240423T093000-0500", "2024-04-23 16:30 UTC+2");
  CAPTURE(name);
  CHECK(find_time(name) == 1713882600);
}

TEST_CASE("an hour alone is a time only if it is marked as one") {
  CHECK(find_time(GENERATE("2024042314", "2024-04-23_14h", "2024-04-23 2pm", "2024-04-23T14")) == 1713880800);
  CHECK(find_time("2024-04-23_14") == 1713830400);
}

TEST_CASE("a serial number is no date") {
  CHECK(!find_time(GENERATE("Epoch_001", "scan12", "tile_500000_5300000", "00012345", "000123", "market 12")));
}

TEST_CASE("a model from old photographs has a date too") {
  CHECK(iso_time(find_time("glacier_1956-08-14").value_or(0)) == "1956-08-14T00:00:00Z");
}

TEST_CASE("a date that can be read in two ways needs an order") {
  CHECK_THROWS_WITH(find_time("03-04-2024"), ContainsSubstring("ambiguous"));
  CHECK_THROWS_WITH(find_time("slope_240530"), ContainsSubstring("ambiguous"));
  CHECK_THROWS_WITH(find_time("10.11.12"), ContainsSubstring("ambiguous"));
  CHECK(iso_time(parse_time("03/04/2024", DateOrder::kDayFirst)) == "2024-04-03T00:00:00Z");
  CHECK(iso_time(parse_time("03/04/2024", DateOrder::kMonthFirst)) == "2024-03-04T00:00:00Z");
  CHECK(iso_time(parse_time("2024-04-03", DateOrder::kMonthFirst)) == "2024-04-03T00:00:00Z");
  CHECK(iso_time(parse_time("04/04/2024")) == "2024-04-04T00:00:00Z");
}

TEST_CASE("impossible times are errors") {
  CHECK_THROWS_WITH(find_time("2023-02-29"), ContainsSubstring("exists"));
  CHECK_THROWS_WITH(find_time("2024-01-01_vs_2024-02-01"), ContainsSubstring("two dates"));
  CHECK_THROWS_WITH(parse_time("23/04/2024", DateOrder::kMonthFirst), ContainsSubstring("order"));
  CHECK_THROWS_WITH(parse_time("2024-04-03 25:00"), ContainsSubstring("not a time"));
}

TEST_CASE("a date is later only if it is so in every reading") {
  CHECK(has_later_date("wall_2024-06-01", "wall_2024-03-01"));
  CHECK(has_later_date("140712_064332", "140712_003331"));
  CHECK(has_later_date("01-02-2024", "25-01-2024"));
  CHECK(has_later_date("01-02-2025", "02-01-2024"));
  CHECK_FALSE(has_later_date("01-02-2024", "02-01-2024"));
  CHECK_FALSE(has_later_date("2024-03-01", "2024-03-01_b"));
  CHECK_FALSE(has_later_date("2024-03-01", "scan_0002"));
  CHECK_FALSE(has_later_date("2024-02-30", "2024-01-01"));
}

TEST_CASE("durations") {
  CHECK(parse_duration("90 min") == 5400);
  CHECK(parse_duration("1.5Days") == 129600);
  CHECK_THROWS(parse_duration("5"));
}

}  // namespace
}  // namespace stillpoint
