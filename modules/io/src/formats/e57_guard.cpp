// What must be known of an E57 file before libE57Format may open it.

#include <regex>

#include "backend.hpp"
#include "formats/formats.hpp"

namespace stillpoint::io {
namespace {

constexpr std::size_t kE57HeaderSize = 48, kFileLengthAt = 16, kXmlOffsetAt = 24, kXmlLengthAt = 32;
/// Each page ends in a checksum.
constexpr std::size_t kPageSize = 1024, kPageContent = 1020;

std::string xml_of(const InputFile& file, std::string_view header) {
  std::string xml;
  const auto length = load<std::uint64_t>(&header[kXmlLengthAt]);
  for (auto at = load<std::uint64_t>(&header[kXmlOffsetAt]); xml.size() < length; at += kPageSize - at % kPageSize) {
    xml += file.slice(at, 1, std::min(kPageContent - std::min(at % kPageSize, kPageContent), length - xml.size()),
                      "its XML");
  }
  return xml;
}

/// The library's XML parser would fetch a DTD or a schema from wherever the file says, and E57 has a use for neither.
void check_self_contained(const std::string& xml) {
  const std::string start = xml.substr(0, std::min<std::size_t>(xml.find('>'), 200) + 1);
  const std::regex utf8(
      R"((\xEF\xBB\xBF)?\s*<(e57Root[^]*|\?xml\s+version=\S+(\s+encoding=.utf-8.)?(\s+standalone=\S+)?\s*\?>))",
      std::regex::icase);
  if (!std::regex_match(start, utf8)) throw InputError("its XML is damaged, or not in UTF-8");
  for (const char* word : {"<!DOCTYPE", "chemaLocation"}) {
    if (xml.find(word) != std::string::npos)
      throw InputError("its XML refers to a DTD or a schema, which is not fetched");
  }
}

}  // namespace

void read_e57(const InputFile& file, const TakeRows& take) {
  const std::string_view header = file.slice(0, 1, kE57HeaderSize, "the header");
  if (!header.starts_with("ASTM-E57")) throw InputError("byte 0: it is no E57 file, which starts with 'ASTM-E57'");
  const auto length = load<std::uint64_t>(&header[kFileLengthAt]);
  if (length > file.bytes().size())
    throw InputError("the file is cut off at byte {} of {}", file.bytes().size(), length);
  check_self_contained(xml_of(file, header));
  backend().read_e57(file.path(), file.piece_rows(), take);
}

}  // namespace stillpoint::io
