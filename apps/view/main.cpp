// `stillpoint view`. It is a program of its own, so that the main one needs neither VTK nor a display.

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "display.hpp"
#include "exit_status.hpp"
#include "stillpoint/core/length.hpp"
#include "viewer.hpp"

namespace stillpoint::viewer {
namespace {

struct Arguments {
  std::vector<std::filesystem::path> folders;
  std::filesystem::path screenshot;
  std::string layer;
  std::string range;
  std::string epoch;
  std::size_t region = 0;
  std::array<int, 2> size{1280, 800};

  void declare(CLI::App& app) {
    app.add_option("DIR", folders, "A folder of results or a series, or two to see side by side")
        ->required()
        ->expected(1, 2)
        ->type_name("");
    app.add_option("--screenshot", screenshot, "Write the picture to this file, and exit")->type_name("PNG");
    app.add_option("--layer", layer, "Start with this: a column's name, change, motion, before or after")
        ->type_name("NAME");
    app.add_option("--range", range, "The displacement at the ends of the colour scale: 0.01 or 10mm")
        ->type_name("LENGTH");
    app.add_option("--epoch", epoch, "Start at this epoch of a series; the last by default")->type_name("NAME");
    app.add_option("--region", region, "Start at this region")->type_name("N");
    app.add_option("--size", size, "Of the window, in pixels")
        ->delimiter('x')
        ->check(CLI::Range(200, 8000).description(""))
        ->type_name("WxH");
    app.get_formatter()->enable_footer_formatting(false);
    app.footer(
        "Examples:\n  stillpoint view result\n  stillpoint view result --region 1 --screenshot bulge.png\n\nPress h in "
        "the window for its keys.");
  }
};

void view(const Arguments& arguments) {
  if (!arguments.screenshot.empty() && !boost::iequals(arguments.screenshot.extension().string(), ".png")) {
    throw InputError("--screenshot {}: the name must end in .png", arguments.screenshot.string());
  }
  require_display();
  std::vector<Run> runs;
  runs.reserve(arguments.folders.size());
  for (const std::filesystem::path& folder : arguments.folders) {
    runs.emplace_back(folder, runs.empty() ? std::nullopt : std::optional(runs.front().frame));
  }
  const Scale scale{runs.front().frame.metres_per_unit, runs.front().spacing};
  const double range = arguments.range.empty() ? 1 : Length::parse(arguments.range).in(scale);
  if (!(range > 0)) throw InputError("--range {}: it must be above 0", arguments.range);

  Window window(runs.size(), arguments.size[0], arguments.size[1], !arguments.screenshot.empty());
  Viewer viewer(std::move(runs), window);
  if (!arguments.range.empty()) viewer.set_range(range);
  if (!arguments.epoch.empty()) viewer.choose_epoch(arguments.epoch);
  if (!arguments.layer.empty()) viewer.choose_layer(arguments.layer);
  if (arguments.region > 0) viewer.choose_region(arguments.region);
  viewer.refresh();
  if (arguments.screenshot.empty()) return window.run();
  window.save_png(arguments.screenshot);
}

}  // namespace
}  // namespace stillpoint::viewer

int main(int argc, char** argv) {
  using namespace stillpoint;
  return run_program([&] {
    CLI::App app{"Look at a result.", "stillpoint view"};
    viewer::Arguments arguments;
    arguments.declare(app);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? kResult : kBadInput;
    }
    viewer::view(arguments);
    return kResult;
  });
}
