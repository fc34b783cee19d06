#pragma once

#include <string>

namespace stillpoint {

/// What a stage says to whoever runs it, for a reader who has no command line: without the brackets, clauses and
/// sentences that name an option, and with a column's name spelt out. It may end up empty.
std::string in_plain_words(const std::string& sentences);

}  // namespace stillpoint
