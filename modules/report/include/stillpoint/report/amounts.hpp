#pragma once

#include <string>

// Amounts as a reader wants them: in a unit that suits their size, and with no more digits than are known.

namespace stillpoint {

/// "21.0 m²", "0.59 m²", "96 cm²".
std::string area_in_words(double square_metres);
/// "20.0 m³", "5.90 litres", without a sign.
std::string volume_in_words(double cubic_metres);
/// "-20.0 ± 1.0 m³", "+5.9 ± 0.3 litres".
std::string volume_in_words(double cubic_metres, double uncertainty);
/// "179 ± 17 mm".
std::string length_in_words(double metres, double uncertainty);
/// "73 %", "0.4 %", "under 0.1 %". It is never rounded to all or nothing.
std::string share_in_words(double share);

/// "From 1 March 2024 to 3 June 2024 (94 days)", for seconds since 1970.
std::string period_in_words(double from, double to);
std::string date_in_words(double time);

}  // namespace stillpoint
