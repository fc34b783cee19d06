#include "stillpoint/core/installation.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "support/clouds.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

Pipeline checked(std::string_view yaml) {
  const ScratchFolder folder;
  Catalogue catalogue;
  Pipeline pipeline = load_pipeline(folder.write("chain.yaml", yaml), catalogue);
  pipeline.check(Pipeline::Goal::kCompare);
  return pipeline;
}

}  // namespace

TEST_CASE("every shipped pipeline is valid, and its resolved form resolves to itself") {
  int shipped = 0;
  for (const auto& entry : std::filesystem::directory_iterator(config_folder())) {
    if (entry.path().extension() != ".yaml") continue;
    CAPTURE(entry.path());
    Pipeline pipeline = checked(read_file(entry.path()));
    const std::string resolved = resolved_yaml(pipeline);
    Pipeline again = checked(resolved);
    CHECK(resolved_yaml(again) == resolved);
    ++shipped;
  }
  CHECK(shipped >= 2);
}

TEST_CASE("a fault in a pipeline is named with its file and line") {
  const auto [yaml, place, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"stages:\n  - normals\n  - scor\n", ":3:", "Did you mean 'score'?"},
      {"stages:\n  - normals:\n      count: 9\n      raduis: 1\n", ":4:", "Did you mean 'radius'?"},
      {"stages:\n  - normals: {scale: 1}\n", ":2:", "unknown key 'scale'"},
      {"stages:\n  - normals:\n      count: 2\n", ":3:", "from 3"},
      {"stages:\n  - normals:\n    count: 9\n", ":3:", "Indent a parameter further"},
      {"stages:\n  - normals:\n      count: 9\n      count: 8\n", ":4:", "given twice"},
      {"stages:\n  - normals\n  - score\n  - persistence\n",
       ":4:", "needs 'candidate', which no stage before it adds. Put 'threshold'"},
      {"stages:\n  - normals: {scans: current}\n  - score\n", ":3:", "needs 'normals'"},
      {"stages:\n  - normals\n  - score\n  - icp\n", ":3:", "before the scans are aligned"},
      {"stages:\n  - crop: {min: [1, 2]}\n", ":2:", "a list of 3 numbers"},
      {"\ntolerence: 2mm\nstages: [normals]\n", ":2:", "Did you mean 'tolerance'?"},
      {"version: 3\nstages: [normals]\n", ":1:", "version 2"},
      {"- normals\n", ":1:", "`stages:`"},
      {"stages: normals\n", ":1:", "must be a list"},
      {"stages: [normals\n", ":2:", "not valid YAML"},
      {"stages: [normals]\n---\nstages: [score]\n", ":3:", "second document"},
      {"stages: " + std::string(5000, '['), ":1:", "nested too deeply"},
      {"# nothing\n", ":", "empty"},
      {std::string(300000, '#'), ":", "at most 256 KiB"},
  }));
  CHECK_THROWS_WITH(checked(yaml), ContainsSubstring("chain.yaml" + place) && ContainsSubstring(cause));
}

TEST_CASE("an assignment reaches a stage by its name, or a setting") {
  Pipeline pipeline = checked("stages: [normals, icp, {icp: {name: fine}}, crop, crop, score]");
  pipeline.set("fine.loss=trimmed");
  pipeline.set("score.counts=[5, 6]");
  pipeline.set("tolerance=2mm");
  CHECK(pipeline.steps[1].stage->parameters().at("loss").get() == "cauchy");
  CHECK(pipeline.steps[2].stage->parameters().at("loss").get() == "trimmed");
  CHECK_THAT(resolved_yaml(pipeline), ContainsSubstring("counts: [5, 6]") && ContainsSubstring("tolerance: 2 mm"));
  CHECK_THROWS_WITH(pipeline.set("crop.keep=outside"), ContainsSubstring("2 stages"));
  CHECK_THROWS_WITH(pipeline.set("normal.count=9"), ContainsSubstring("Did you mean 'normals'?"));
  CHECK_THROWS_WITH(pipeline.set("icp.loss"), ContainsSubstring("STAGE.KEY=VALUE"));
}

}  // namespace stillpoint::test
