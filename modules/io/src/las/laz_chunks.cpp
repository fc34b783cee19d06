#include "las/laz_chunks.hpp"

#include <algorithm>

#include <lazperf/lazperf.hpp>

namespace stillpoint::io {
namespace {

struct Damaged {};

/// Takes from the front of the bytes, and throws Damaged at their end.
lazperf::InputCb reading(std::string_view& bytes) {
  return [&bytes](unsigned char* to, std::size_t count) {
    if (count > bytes.size()) throw Damaged{};
    std::copy_n(bytes.begin(), count, to);
    bytes.remove_prefix(count);
  };
}

lazperf::OutputCb appending(std::string& bytes) {
  return [&bytes](const unsigned char* from, std::size_t count) {
    bytes.append(reinterpret_cast<const char*>(from), count);
  };
}

/// No encoder starts a stream with all bits set. The decoder would take them as an index beyond its tables.
void check_start(std::string_view stream) {
  if (stream.starts_with("\xff\xff\xff\xff")) throw Damaged{};
}

/// laz-perf copies each layer of a chunk, and then reads it without looking for its end, as it does four of them even
/// if they are empty. Damage must not lead it beyond, so each gets as many more bytes as its points could take.
std::string with_padded_layers(const LasRecord& record, std::string_view chunk, std::size_t count) {
  // x and y, z, class, flags, intensity, angle, user data, source, time, and then colours or extra bytes.
  constexpr std::array<std::size_t, 9> kMostBytes{16, 6, 2, 2, 4, 4, 2, 4, 16};
  const std::size_t sizes_at = record.size + 4;
  std::string padded(chunk.substr(0, sizes_at + 4 * record.layers()));
  std::string_view rest = chunk.substr(padded.size());
  for (std::size_t layer = 0; layer < record.layers(); ++layer) {
    const std::size_t size = load<std::uint32_t>(&chunk[sizes_at + 4 * layer]);
    if (size == 0 && layer != 0 && layer != 5 && layer != 7 && layer != 8) continue;
    const bool is_colour = layer < kMostBytes.size() + record.format - 6;
    const std::size_t padding = 8 + count * (layer < kMostBytes.size() ? kMostBytes[layer] : (is_colour ? 14 : 2));
    check_start(rest.substr(0, size));
    padded.append(rest.substr(0, size)).append(padding, '\0');
    rest.remove_prefix(size);
    store<std::uint32_t>(&padded[sizes_at + 4 * layer], size + padding);
  }
  return padded;
}

std::string compress(int format, std::size_t extra_bytes, Records records) {
  std::string chunk;
  const auto codec = lazperf::build_las_compressor(appending(chunk), format, extra_bytes);
  for (std::size_t i = 0; i < records.count; ++i) codec->compress(records[i]);
  codec->done();
  return chunk;
}

/// The places of the extra bytes that are not the same in all records.
std::vector<std::size_t> varying_bytes(const LasRecord& record, Records records) {
  std::vector<char> differences(record.size, 0);
  for (std::size_t i = 1; i < records.count; ++i) {
    const char* const first = records[0];
    const char* const other = records[i];
    char* const seen = differences.data();
    for (std::size_t at = 0, size = differences.size(); at < size; ++at)
      seen[at] = static_cast<char>(seen[at] | (first[at] ^ other[at]));
  }
  std::vector<std::size_t> varying;
  for (std::size_t at = record.standard_size(); at < record.size; ++at) {
    if (differences[at] != 0) varying.push_back(at);
  }
  return varying;
}

}  // namespace

// From format 6 on, each extra byte is a layer of its own, which is empty if the byte never changes. laz-perf codes
// such a layer before it drops it. So it gets only the others, and the empty ones are put into the chunk's list of
// sizes here.
std::string compress_chunk(const LasRecord& record, Records records) {
  const std::size_t standard = record.standard_size();
  if (!record.extended()) return compress(record.format, record.size - standard, records);
  const std::vector<std::size_t> varying = varying_bytes(record, records);
  const std::size_t size = standard + varying.size();
  std::string packed(records.count * size, '\0');
  for (std::size_t i = 0; i < records.count; ++i) {
    const char* const from = records[i];
    std::ranges::transform(varying, std::copy_n(from, standard, &packed[i * size]),
                           [from](std::size_t at) { return from[at]; });
  }
  const std::string few = compress(record.format, varying.size(), {packed.data(), size, records.count});

  // The first record, the count, the sizes of the standard layers and of the extra ones, and the layers.
  const std::size_t of_standard = 4 + 4 * (record.layers() - (record.size - standard));
  std::string chunk = std::string(records[0], record.size) + few.substr(size, of_standard);
  const std::size_t sizes_at = chunk.size();
  chunk.resize(sizes_at + 4 * (record.size - standard), '\0');
  for (std::size_t k = 0; k < varying.size(); ++k)
    few.copy(&chunk[sizes_at + 4 * (varying[k] - standard)], 4, size + of_standard + 4 * k);
  return chunk.append(few, size + of_standard + 4 * varying.size());
}

std::optional<std::string> decompress_chunk(const LasRecord& record, std::string_view chunk, std::size_t count) try {
  const std::string roomy = record.extended() ? with_padded_layers(record, chunk, count) : "";
  if (record.extended()) {
    chunk = roomy;
  } else {
    check_start(chunk.substr(std::min(record.size, chunk.size())));
  }
  std::string records(count * record.size, '\0');
  const auto codec =
      lazperf::build_las_decompressor(reading(chunk), record.format, record.size - record.standard_size());
  for (std::size_t i = 0; i < count; ++i) codec->decompress(&records[i * record.size]);
  return records;
} catch (const Damaged&) {
  return std::nullopt;
}

bool coordinates_fill_chunk(const LasRecord& record, std::string_view chunk, Records records) {
  const auto coordinate_bytes = [&](std::string_view bytes) {
    if (!record.extended()) return std::ssize(bytes);
    const auto [xy, z] = load<std::array<std::uint32_t, 2>>(&bytes[record.size + 4]);
    return std::ptrdiff_t{xy} + z;
  };
  constexpr std::ptrdiff_t kClosingBytes = 8;
  return std::abs(coordinate_bytes(chunk) - coordinate_bytes(compress_chunk(record, records))) <= kClosingBytes;
}

std::string encode_chunk_table(std::span<const std::size_t> chunk_bytes) {
  std::string table;
  append_bytes<std::uint32_t>(table, 0);  // The version
  append_bytes<std::uint32_t>(table, chunk_bytes.size());
  if (!chunk_bytes.empty())
    lazperf::compress_chunk_table(appending(table), std::vector<std::uint32_t>(chunk_bytes.begin(), chunk_bytes.end()));
  return table;
}

std::optional<std::vector<ChunkEntry>> decode_chunk_table(std::string_view table, bool with_counts) try {
  std::array<std::uint32_t, 2> version_and_count{};
  reading(table)(reinterpret_cast<unsigned char*>(version_and_count.data()), sizeof version_and_count);
  check_start(table);
  std::vector<ChunkEntry> entries;
  for (const lazperf::chunk& entry :
       lazperf::decompress_chunk_table(reading(table), version_and_count[1], with_counts)) {
    entries.push_back({entry.count, entry.offset});
  }
  return entries;
} catch (const Damaged&) {
  return std::nullopt;
}

}  // namespace stillpoint::io
