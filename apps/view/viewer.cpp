#include "viewer.hpp"

#include <map>

#include <vtkCamera.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/geometry/normals.hpp"

namespace stillpoint::viewer {
namespace {

constexpr const char* kHelp = R"( 1     displacement 
 2     displacement, where it counts as change 
 3     level of detection 
 4     status 
 5     stable ground 
 6     class scores, one after another 
 7     both scans, before the alignment 
 8     both scans, after it 
 9     length of the motion in 3D 
 c, C  the next and the previous column 

 Right, Left  the next and the previous epoch of a series 
 Home, End    its first and its last 
 n, p  the next and the previous region 
 a     arrows on and off 
 l     region numbers on and off 
 +, -  wider and narrower colour range 
 ], [  larger and smaller dots 
 r     back to the whole, face-on 
 s     save a picture 
 h     this help 
 q     quit 

 Drag to turn, with Shift to move. Scroll to zoom. 
 Click a point for its values.)";

const std::map<std::string, std::string> kLayerOfKey{{"1", "displacement"}, {"2", "change"}, {"3", "lod95"},
                                                     {"4", "status"},       {"5", "stable"}, {"7", "before"},
                                                     {"8", "after"},        {"9", "motion"}};
constexpr std::size_t kRegionsNumbered = 20;

/// A run without a change map has no normals, so it gets them for a sample.
Projection face_on(const Run& run) {
  if (!run.normals.empty()) return Projection::suiting(run.points, run.normals, run.frame, main_change(run.columns));
  const auto sample = std::make_shared<Scan>();
  for (const Index i : even_sample(static_cast<Index>(run.points.size()), 50000))
    sample->points.emplace_back(run.points[i].cast<double>());
  Epoch epoch(sample, {});
  return Projection::suiting(epoch.points(), ensure_normals(epoch), run.frame);
}

}  // namespace

Viewer::Viewer(std::vector<Run> runs, Window& window) : window_(window), projection_(face_on(runs.front())) {
  double range = 0;
  for (Run& run : runs) {
    if (run.measured()) range = std::max(range, displacement_range(run.columns));
    panels_.emplace_back(std::move(run), window.viewport(panels_.size()));
  }
  displacement_range_ = range;
  layer_ = range > 0 ? "displacement" : "after";
  look_at_all();
  window.listen({.on_key = [this](const std::string& key) { press(key); },
                 .on_click =
                     [this](std::size_t viewport, int x, int y) {
                       Panel& panel = panels_[viewport];
                       panel.picked = panel.cloud.pick(x, y);
                       if (panel.picked != kNoIndex) fmt::print("{}\n\n", panel.run.describe(panel.picked));
                       std::fflush(stdout);
                       annotate();
                     },
                 .on_camera =
                     [this](bool moving) {
                       for (Panel& panel : panels_) moving ? panel.cloud.camera_moves() : panel.cloud.camera_rests();
                       if (!moving) annotate();
                     },
                 .before_drawing =
                     [this] {
                       for (Panel& panel : panels_) panel.cloud.size_dots(dot_factor_ * panel.run.spacing);
                     }});
}

std::vector<std::string> Viewer::column_names(std::string_view prefix) const {
  std::vector<std::string> names;
  for (const Panel& panel : panels_) {
    for (const Column& column : panel.run.columns) {
      if (column.name.starts_with(prefix) && std::ranges::count(names, column.name) == 0) names.push_back(column.name);
    }
  }
  return names;
}

void Viewer::choose_layer(const std::string& name) {
  std::vector<std::string> known = column_names();
  if (!known.empty()) known.emplace_back("change");
  if (std::ranges::count(known, keys::kMotionLod95.name) > 0) known.emplace_back("motion");
  // A series keeps only the aligned scans.
  if (panels_.front().run.epochs.empty()) known.emplace_back("before");
  known.emplace_back("after");
  if (std::ranges::count(known, name) == 0) throw InputError("There is no layer '{}'. {}", name, suggest(name, known));
  if (name == "before" || name == "after") {
    for (Panel& panel : panels_) panel.run.current();
  }
  layer_ = name;
  stretch_ = 1;
}

void Viewer::step_through(const std::vector<std::string>& layers, int step) {
  const auto count = std::ssize(layers);
  const auto now = std::ranges::find(layers, layer_) - layers.begin();
  choose_layer(layers[now == count ? 0 : (now + count + step) % count]);
}

void Viewer::look_at(const Eigen::AlignedBox3f& in_view, const Eigen::Matrix3f& axes) {
  vtkRenderer& viewport = window_.viewport(0);
  vtkCamera& camera = *viewport.GetActiveCamera();
  // With a parallel projection the distance shows nowhere, and only has to keep everything between the clipping planes.
  const double distance = 20.0 * bounds_.sizes().norm() + panels_.front().run.spacing;
  const Eigen::Vector3d centre = (axes.transpose() * in_view.center()).cast<double>();
  const Eigen::Vector3d position = centre + distance * axes.row(2).transpose().cast<double>();
  camera.ParallelProjectionOn();
  camera.SetFocalPoint(centre.data());
  camera.SetPosition(position.data());
  camera.SetViewUp(axes(1, 0), axes(1, 1), axes(1, 2));
  camera.SetClippingRange(0.01 * distance, 2 * distance);
  const double aspect = static_cast<double>(viewport.GetSize()[0]) / viewport.GetSize()[1];
  camera.SetParallelScale(
      0.6 * std::max({double{in_view.sizes().y()}, in_view.sizes().x() / aspect, 30 * panels_.front().run.spacing}));
}

void Viewer::look_at_all() {
  region_ = 0;
  const std::span<const Point> places = panels_.front().run.points;
  const Eigen::Matrix3f axes = projection_.camera();
  bounds_ = bulk_of<3>(places.size(), [&](std::size_t i) -> Point { return axes * places[i]; }).cast<float>();
  Eigen::AlignedBox3f with_legend = bounds_;
  with_legend.min().x() -= 0.16F * bounds_.sizes().x();
  look_at(with_legend, projection_.camera());
}

void Viewer::choose_region(std::size_t number) {
  const std::vector<Run::Region>& regions = panels_.front().run.regions;
  const auto found = std::ranges::find(regions, number, &Run::Region::number);
  if (found == regions.end())
    throw InputError("There is no region {}. The result has {}.", number, counted(regions.size(), "region"));
  look_at_region(found - regions.begin() + 1);
}

void Viewer::choose_epoch(const std::string& name) {
  bool is_known = false;
  for (Panel& panel : panels_) {
    const std::vector<EpochMaps::Entry>& epochs = panel.run.epochs;
    const auto found = std::ranges::find(epochs, name, &EpochMaps::Entry::name);
    if (found == epochs.end()) continue;
    panel.run.show_epoch(found - epochs.begin());
    is_known = true;
  }
  if (!is_known) throw InputError("There is no measured epoch '{}'.", name);
}

// The camera and the colour range stay, so that epochs can be compared.
void Viewer::step_in_time(std::ptrdiff_t epochs) {
  if (std::ranges::all_of(panels_, [](const Panel& panel) { return panel.run.epochs.empty(); }))
    throw InputError("It is not a series.");
  region_ = 0;
  for (Panel& panel : panels_) {
    Run& run = panel.run;
    if (run.epochs.empty()) continue;
    run.show_epoch(
        std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(run.epoch) + epochs, 0, std::ssize(run.epochs) - 1));
  }
  if (layer_ != "after") return;
  layer_ = "displacement";  // Which stays if a scan cannot be read.
  for (Panel& panel : panels_) panel.run.current();
  layer_ = "after";
}

void Viewer::look_at_region(std::size_t place) {
  const std::vector<Run::Region>& regions = panels_.front().run.regions;
  if (regions.empty()) throw InputError("The result has no regions.");
  region_ = place;
  const Run::Region& region = regions[place - 1];
  Eigen::Matrix3f axes = projection_.camera();
  if (region.facing.norm() > 0.3F * static_cast<float>(region.points)) {
    // From outside a tunnel or a room, or its other side would be in the way.
    const Point outwards = region.box.center() - axes.transpose() * bounds_.center();
    const bool behind = projection_.is_closed() && region.facing.dot(outwards) < 0;
    axes = Projection::looking_from(behind ? -region.facing : region.facing);
  }
  Eigen::AlignedBox3f in_view = region.box.transformed(Eigen::Isometry3f(axes));
  const Point room = 0.25F * in_view.sizes();
  look_at({in_view.min() - room, in_view.max() + room}, axes);
}

void Viewer::save_picture() {
  int number = 1;
  const auto name = [&] { return fmt::format("stillpoint-{}.png", number); };
  while (std::filesystem::exists(name())) ++number;
  annotate();
  window_.save_png(name());
  message_ = "Saved " + name();
}

void Viewer::press(const std::string& key) {
  const auto is_either = [&](const char* one, const char* other) { return key == one || key == other; };
  const std::size_t regions = std::max<std::size_t>(1, panels_.front().run.regions.size());
  message_.clear();
  try {
    if (is_either("q", "Escape")) return window_.close();
    if (kLayerOfKey.contains(key)) {
      choose_layer(kLayerOfKey.at(key));
    } else if (key == "6") {
      if (column_names("p_").empty())
        throw InputError("It has no class scores. Run with --set stable_icp.scores=true.");
      step_through(column_names("p_"), 1);
    } else if (is_either("c", "C") && !column_names().empty()) {
      step_through(column_names(), key == "c" ? 1 : -1);
    } else if (is_either("n", "p")) {
      look_at_region(key == "n" ? region_ % regions + 1 : (region_ <= 1 ? regions : region_ - 1));
    } else if (is_either("Right", "Left") || is_either("End", "Home")) {
      const int sign = is_either("Right", "End") ? 1 : -1;
      step_in_time(is_either("Right", "Left") ? sign : sign * INT_MAX);
    } else if (is_either("+", "=") || key == "-") {
      stretch_ *= key == "-" ? 0.5 : 2;
    } else if (is_either("]", "[")) {
      dot_factor_ *= key == "]" ? 1.5 : 1 / 1.5;
    } else if (key == "r") {
      look_at_all();
    } else if (key == "s") {
      save_picture();
    } else if (is_either("h", "l") || key == "a") {
      (key == "h" ? shows_help_ : (key == "l" ? shows_labels_ : shows_arrows_)) ^= true;
      return annotate();
    } else {
      return;
    }
  } catch (const std::exception& error) {
    message_ = error.what();
  }
  refresh();
}

Layer Viewer::layer_of(const Run& run) const {
  if (layer_ == "before" || layer_ == "after" || !run.measured()) {
    return {fmt::format("Both scans, {} the alignment", layer_ == "before" ? "before" : "after"),
            {},
            {{"Reference", kSkyBlue}, {"Current", kOrange}}};
  }
  const ShownUnit unit = ShownUnit::of_data(run.frame.metres_per_unit);
  if (layer_ == "displacement" || layer_ == "change") {
    return displacement_layer(run.columns, displacement_range_, unit,
                              layer_ == "change" ? Showing::kChangedOnly : Showing::kAllMeasured);
  }
  if (layer_ == "motion" && Vectors(run.columns).exist()) return motion_layer(run.columns, unit);
  const Column* column = run.columns.find(layer_);
  if (column == nullptr)
    return {layer_, {}, {{"Not in this result", from_hex(0x808080)}}, [](Index /*point*/) {
              return Layer::Paint{.key = 0};
            }};
  if (layer_ == "lod95") return detection_layer(run.columns, unit);
  if (layer_ == "status") return status_layer(run.columns);
  return layer_ == "stable" ? stable_layer(run.columns) : column_layer(*column);
}

void Viewer::paint(Panel& panel) {
  Run& run = panel.run;
  panel.layer = layer_of(run);
  // Runs side by side share one scale.
  if (const Layer& first = panels_.front().layer; &panel != &panels_.front() && first.ramp && panel.layer.ramp) {
    panel.layer.ramp = first.ramp;
  } else if (std::optional<Layer::Ramp>& ramp = panel.layer.ramp) {
    ramp->high = ramp->diverging ? stretch_ * ramp->high : std::lerp(ramp->low, ramp->high, stretch_);
    if (ramp->diverging) ramp->low = -ramp->high;
  }
  // A lamp by the first camera shows the relief, and leaves what faces it in the legend's own colours.
  const auto lit = [&run, lamp = Point(projection_.camera().transpose() * Point(-0.2F, 0.1F, 0.975F))](
                       const Colour& colour, Index i) {
    return run.normals.empty() ? colour
                               : darkened(colour, std::fmin(1, 0.66 + 0.42 * std::abs(run.normals[i].dot(lamp))));
  };
  if (panel.layer.paint) {
    const auto colour = [&layer = panel.layer, palette = panel.layer.palette(), lit](Index i) {
      return lit(palette[layer.code(i)], i);
    };
    return panel.cloud.show({{run.points, colour}});
  }
  panel.cloud.show({{run.points, [lit](Index i) { return lit(kSkyBlue, i); }},
                    {run.current(), [](Index /*point*/) { return kOrange; },
                     (layer_ == "before" ? Pose::Identity() : run.pose).cast<float>()}});
}

void Viewer::annotate() {
  std::string title = panels_.front().layer.title;
  if (!panels_.front().run.epochs.empty()) title += " - " + panels_.front().run.heading;
  for (Panel& panel : panels_) {
    const Run& run = panel.run;
    const bool first = &panel == &panels_.front();
    const std::size_t letters = window_.viewport(0).GetSize()[0] / 10 + 10;
    panel.overlay.clear();
    if (shows_arrows_ && (layer_ == "displacement" || layer_ == "change" || layer_ == "motion"))
      panel.overlay.add_arrows(Arrows(run.columns), run.points, unit_name(run.frame.metres_per_unit));
    for (std::size_t r = 1; shows_labels_ && r <= run.regions.size(); ++r) {
      const bool chosen = first && r == region_;
      if (chosen || r <= kRegionsNumbered)
        panel.overlay.add_label(std::to_string(run.regions[r - 1].number), run.regions[r - 1].box.center(),
                                chosen ? kGreen : kBackground);
    }
    panel.overlay.add_legend(panel.layer);
    std::string heading = run.heading;
    if (first && region_ > 0) {
      const Run::Region& region = run.regions[region_ - 1];
      const std::string which = run.epochs.empty() ? fmt::format("Region {} of {}", region_, run.regions.size())
                                                   : fmt::format("Region {}", region.number);
      heading += fmt::format("\n{}: {}, median displacement {:+.3g} {}", which, counted(region.points, "point"),
                             region.median_displacement, unit_name(run.frame.metres_per_unit));
      title += " - " + which;
    }
    for (const std::string& sentence : {run.refusal, first ? message_ : ""})
      heading += sentence.empty() ? "" : "\n" + wrapped(sentence, letters);
    panel.overlay.add_text(heading, Overlay::Corner::kTopLeft);
    if (panel.picked != kNoIndex) {
      panel.overlay.add_label("+", run.points[panel.picked], kGreen);
      panel.overlay.add_text(run.describe(panel.picked), Overlay::Corner::kTopRight);
    }
    if (&panel == &panels_.back()) {
      vtkRenderer& viewport = window_.viewport(0);
      const double across =
          2 * viewport.GetActiveCamera()->GetParallelScale() * viewport.GetSize()[0] / viewport.GetSize()[1];
      panel.overlay.add_text(
          fmt::format("{} {} across{}", readable_number(across), unit_name(run.frame.metres_per_unit),
                      window_.is_hidden() ? "" : "     h: help"),
          Overlay::Corner::kBottomRight);
    }
    if (first && shows_help_) panel.overlay.add_text(kHelp, Overlay::Corner::kCentre);
  }
  window_.draw();
  window_.set_title("Stillpoint - " + title);
}

void Viewer::refresh() {
  for (Panel& panel : panels_) paint(panel);
  annotate();
}

}  // namespace stillpoint::viewer
