#include "stillpoint/report/page.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <inja/inja.hpp>

#include "stillpoint/core/installation.hpp"
#include "stillpoint/drawing/svg.hpp"

namespace stillpoint {
namespace {

void escape_all(nlohmann::json& value) {
  if (value.is_string()) value = boost::replace_all_copy(escaped(value.get<std::string>()), " %", "\u00a0%");
  if (!value.is_structured()) return;
  for (nlohmann::json& item : value) escape_all(item);
}

}  // namespace

std::string render_page(const std::string& name, nlohmann::json text, nlohmann::json figures) {
  text["version"] = version();
  escape_all(text);
  text["figures"] = std::move(figures);
  inja::Environment pages(page_folder() / "");
  pages.set_trim_blocks(true);
  return pages.render_file(name, text);
}

}  // namespace stillpoint
