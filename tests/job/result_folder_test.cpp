#include "stillpoint/job/result_folder.hpp"

#include <fstream>
#include <map>

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/outputs.hpp"
#include "support/clouds.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

const std::vector<std::string> kNames{"run.json", "map.txt", "table.txt"};

void finish(ResultFolder& folder, const Files& files, const char* command = "compare") {
  for (const auto& [name, text] : files) folder.stage_text(name, text);
  const fs::path record = folder.stage("run.json");
  std::ofstream(record) << fmt::format(R"({{"command": "{}", "outputs": {}}})", command, folder.staged());
  folder.commit();
}

void succeed(const fs::path& path, const Files& files, const char* command = "compare") {
  ResultFolder folder(path, kNames, {});
  finish(folder, files, command);
}

void fail(const fs::path& path) { ResultFolder(path, kNames, {}).stage_text("map.txt", "half"); }

void refuse(const fs::path& path) {
  ResultFolder folder(path, kNames, {});
  folder.keep_earlier_results();
  finish(folder, {{"pipeline.yaml", "refused"}});
}

/// All but the records and the list of what waits.
Files files_in(const fs::path& folder) {
  Files files;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_directory(file) && file.extension() != ".json")
      files[file.lexically_relative(folder)] = read_file(file);
  }
  return files;
}

}  // namespace

TEST_CASE("a record has the SHA-256 of each result") {
  const ScratchFolder scratch;
  succeed(scratch / "out", {{"map.txt", "abc"}});
  // The first example of FIPS 180.
  CHECK(outputs_in(scratch / "out").hashes.at("map.txt") ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("results appear at the commit, and a run without one leaves no folder") {
  const ScratchFolder scratch;
  fail(scratch / "out");
  CHECK_FALSE(fs::exists(scratch / "out"));
  ResultFolder folder(scratch / "out", kNames, {});
  folder.stage_text("map.txt", "1");
  CHECK_FALSE(fs::exists(scratch / "out/map.txt"));
  finish(folder, {});
  CHECK(files_in(scratch / "out") == Files{{"map.txt", "1"}});
}

TEST_CASE("a result waits through any failures, and goes with the next success") {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  succeed(out, {{"map.txt", "1"}, {"export.txt", "1"}, {"pipeline.yaml", "1"}});
  for (const char step : GENERATE(as<std::string>(), "", "f", "r", "ff", "rr", "frf", "rfr")) {
    step == 'f' ? fail(out) : refuse(out);
    CHECK_FALSE(fs::exists(out / "map.txt"));
    CHECK(read_file(out / "previous/map.txt") == "1");
    CHECK(read_file(out / "previous/export.txt") == "1");
  }
  succeed(out, {{"map.txt", "2"}, {"pipeline.yaml", "2"}});
  CHECK(files_in(out) == Files{{"map.txt", "2"}, {"pipeline.yaml", "2"}});
  CHECK_FALSE(fs::exists(out / "previous"));
}

TEST_CASE("an edit of the same size is kept, even one that is made while the run lasts") {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  succeed(out, {{"map.txt", "1"}, {"table.txt", "1"}, {"export.txt", "1"}});
  scratch.write("out/map.txt", "a");
  ResultFolder folder(out, kNames, {});
  scratch.write("out/previous/table.txt", "b");
  scratch.write("out/table.txt", "c");
  finish(folder, {{"table.txt", "2"}});
  CHECK(
      files_in(out) ==
      Files{{"table.txt", "2"}, {"previous/map.txt", "a"}, {"previous/table.txt", "b"}, {"previous/2-table.txt", "c"}});
  CHECK_THAT(folder.note_on_kept_files(), Catch::Matchers::EndsWith("kept: map.txt, table.txt, 2-table.txt\n"));
}

TEST_CASE("another command's results are kept for good") {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  succeed(out, {{"map.txt", "compared"}});
  if (GENERATE(false, true)) fail(out);
  succeed(out, {{"table.txt", "aligned"}}, "align");
  succeed(out, {{"map.txt", "2"}});
  succeed(out, {{"map.txt", "3"}});
  CHECK(files_in(out) == Files{{"map.txt", "3"}, {"previous/map.txt", "compared"}, {"previous/table.txt", "aligned"}});
}

TEST_CASE("an input is neither replaced, moved nor removed") {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  succeed(out, {{"map.txt", "1"}, {"export.txt", "1"}});
  CHECK_THROWS_AS(ResultFolder(out, kNames, std::vector{out / "../out/map.txt"}), InputError);
  {
    const ResultFolder failing(out, kNames, std::vector{out / "export.txt"});
  }
  ResultFolder folder(out, kNames, std::vector{out / "export.txt", out / "previous/map.txt"});
  finish(folder, {});
  CHECK(files_in(out) == Files{{"export.txt", "1"}, {"previous/map.txt", "1"}});
}

TEST_CASE("a link is kept, and so is what a record names outside its folder") {
  const ScratchFolder scratch;
  const fs::path out = scratch / "out";
  succeed(out, {{"map.txt", "1"}});
  const std::string hash = outputs_in(out).hashes.at("map.txt");
  fs::rename(out / "map.txt", scratch / "mine.txt");
  fs::create_symlink(scratch / "mine.txt", out / "map.txt");
  fs::create_symlink("nowhere", out / "table.txt");
  scratch.write("out/run.json", fmt::format(R"({{"command": "compare", "outputs": ["map.txt", "../mine.txt"],
                                                 "output_sha256": {{"map.txt": "{0}", "../mine.txt": "{0}"}}}})",
                                            hash));
  succeed(out, {{"table.txt", "2"}});
  CHECK(read_file(out / "previous/map.txt") == "1");
  CHECK(fs::is_symlink(out / "previous/table.txt"));
}

}  // namespace stillpoint::test
