#include "plain_words.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

namespace stillpoint {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

/// Where the text first names an option or a key of the pipeline.
std::size_t find_option(const std::string& text) {
  return std::min({text.starts_with("--") ? 0 : kNowhere, text.find(" --"), text.find("(--"), text.find('`')});
}

std::string without_options(std::string sentence) {
  for (std::size_t option = find_option(sentence); option != kNowhere; option = find_option(sentence)) {
    const std::size_t open = sentence.rfind(" (", option);
    const std::size_t close = open == kNowhere ? kNowhere : sentence.find(')', open);
    if (close != kNowhere && close > option) {
      sentence.erase(open, close + 1 - open);
      continue;
    }
    std::size_t clause = 0;
    for (const char* joint : {"; ", ": ", ", as "}) {
      if (const std::size_t found = sentence.rfind(joint, option); found != kNowhere) clause = std::max(clause, found);
    }
    return clause == 0 ? "" : sentence.substr(0, clause) + ". ";
  }
  return sentence;
}

}  // namespace

std::string in_plain_words(const std::string& sentences) {
  std::string plain;
  for (std::size_t start = 0, end = 0; start < sentences.size(); start = end) {
    end = std::min(sentences.find(". ", start), sentences.size()) + 2;
    plain += without_options(sentences.substr(start, end - start));
  }
  return boost::trim_copy(boost::replace_all_copy(plain, " lod95", " the level of detection"));
}

}  // namespace stillpoint
