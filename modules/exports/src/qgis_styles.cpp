#include "qgis_styles.hpp"

#include <cmath>

#include <fmt/ranges.h>

#include "stillpoint/drawing/svg.hpp"

namespace stillpoint {
namespace {

std::string document(std::string_view attributes, std::string_view body) {
  return fmt::format("<!DOCTYPE qgis>\n<qgis version=\"3.28\" {}>\n{}</qgis>\n", attributes, body);
}

std::string option(std::string_view name, std::string_view value) {
  return fmt::format("<Option name=\"{}\" type=\"QString\" value=\"{}\"/>", name, escaped(value));
}

std::string colour_option(std::string_view name, const Colour& colour, int opacity = 255) {
  return option(name, fmt::format("{},{}", fmt::join(colour, ","), opacity));
}

/// A property that an expression gives for each feature.
std::string by_expression(std::string_view name, std::string_view expression) {
  return fmt::format(
      "<Option name=\"{}\" type=\"Map\"><Option name=\"active\" type=\"bool\" value=\"true\"/>{}"
      "<Option name=\"type\" type=\"int\" value=\"3\"/></Option>",
      name, option("expression", expression));
}

struct Rule {
  std::string label;
  std::string filter;
  /// "fill" or "marker", the class of its one layer, and that layer's options and properties.
  const char* type;
  const char* layer;
  std::string options;
  std::string properties;
};

std::string renderer(const std::vector<Rule>& rules) {
  std::string listed;
  std::string symbols;
  for (std::size_t k = 0; k < rules.size(); ++k) {
    const Rule& rule = rules[k];
    listed += fmt::format("<rule key=\"rule{0}\" symbol=\"{0}\" label=\"{1}\" filter=\"{2}\"/>\n", k,
                          escaped(rule.label), escaped(rule.filter));
    symbols += fmt::format(
        "<symbol name=\"{}\" type=\"{}\"><layer class=\"{}\"><Option type=\"Map\">{}</Option><data_defined_properties>"
        "<Option type=\"Map\"><Option name=\"properties\" type=\"Map\">{}</Option>{}</Option></data_defined_properties>"
        "</layer></symbol>\n",
        k, rule.type, rule.layer, rule.options, rule.properties, option("type", "collection"));
  }
  return fmt::format(
      "<renderer-v2 type=\"RuleRenderer\">\n<rules "
      "key=\"rules\">\n{}</rules>\n<symbols>\n{}</symbols>\n</renderer-v2>\n",
      listed, symbols);
}

}  // namespace

std::string raster_style(double range, const ShownUnit& unit) {
  const Layer::Ramp ramp{-range, range, true, unit.factor};
  constexpr int kSteps = 8;
  std::string items;
  for (int step = 0; step <= kSteps; ++step) {
    const double place = static_cast<double>(step) / kSteps;
    items += fmt::format("<item value=\"{}\" color=\"{}\" alpha=\"255\" label=\"{} {}\"/>\n",
                         std::lerp(-range, range, place), hex(ramp.at(place)), ramp.label(place), escaped(unit.name));
  }
  return document(
      "styleCategories=\"Symbology\"",
      fmt::format(
          "<pipe>\n<rasterrenderer type=\"singlebandpseudocolor\" band=\"1\" opacity=\"1\" classificationMin=\"{}\" "
          "classificationMax=\"{}\">\n<rastershader><colorrampshader colorRampType=\"INTERPOLATED\" clip=\"0\">\n{}"
          "<rampLegendSettings "
          "useContinuousLegend=\"0\"/></colorrampshader></rastershader>\n</rasterrenderer>\n</pipe>\n",
          -range, range, items));
}

std::string outline_style() {
  constexpr int kTint = 40;
  std::vector<Rule> rules;
  const auto add = [&](const char* label, const char* filter, const Colour& colour) {
    rules.push_back({label, filter, "fill", "SimpleFill",
                     colour_option("color", colour, kTint) + colour_option("outline_color", colour) +
                         option("outline_width", "0.5")});
  };
  add("Material lost", "kind = 'lost'", kBlue);
  add("Material gained", "kind = 'gained'", kVermilion);
  add("An object came or went", "kind IN ('appeared', 'removed')", kPurple);
  add("Moved", "kind = 'moved'", kBlack);
  add("Changed", "ELSE", kOrange);
  return document("styleCategories=\"Symbology|Labeling\" labelsEnabled=\"1\"",
                  renderer(rules) +
                      "<labeling type=\"simple\"><settings><text-style fieldName=\"region\" fontSize=\"9\" "
                      "textColor=\"0,0,0,255\" textOpacity=\"1\">"
                      "<text-buffer bufferDraw=\"1\" bufferSize=\"0.8\" bufferColor=\"255,255,255,255\" "
                      "bufferOpacity=\"1\"/></text-style>"
                      "<placement placement=\"0\"/><rendering drawLabels=\"1\"/></settings></labeling>\n");
}

std::string vector_style(double length, double cell, bool is_plan) {
  const double per_length = 0.9 * cell / (length > 0 ? length : cell);
  const std::string size = fmt::format("min(\"length\" * {:.6g}, {:.6g})", per_length, 1.5 * cell);
  return document("styleCategories=\"Symbology\"",
                  renderer({{fmt::format("Motion, drawn {:.3g} times its length", per_length), "status = 'changed'",
                             "marker", "SimpleMarker",
                             option("name", is_plan ? "arrow" : "circle") + colour_option("color", kBlack) +
                                 option("outline_style", "no") + option("size", fmt::to_string(cell)) +
                                 option("size_unit", "MapUnit"),
                             by_expression("size", size) + (is_plan ? by_expression("angle", "bearing") : "")}}));
}

}  // namespace stillpoint
