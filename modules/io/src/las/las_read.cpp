#include <algorithm>
#include <cmath>

#include "backend.hpp"
#include "formats/formats.hpp"
#include "las/layout.hpp"
#include "las/laz_chunks.hpp"
#include "records/names.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint::io {
namespace {

using namespace las_header;

struct LasHeader {
  std::string_view bytes;
  LasRecord record;
  bool compressed = false;
  std::size_t count = 0;
  /// Where the point data starts, and where whatever follows it does.
  std::size_t points_begin = 0;
  std::size_t points_end = 0;
  std::vector<Vlr> vlrs;

  template <class T>
  [[nodiscard]] T at(std::size_t offset) const {
    return offset + sizeof(T) <= bytes.size() ? load<T>(&bytes[offset]) : T{};
  }
  [[nodiscard]] std::string_view find(VlrKind kind) const {
    const auto found = std::ranges::find(vlrs, kind, &Vlr::kind);
    return found == vlrs.end() ? std::string_view() : found->data;
  }
};

std::string_view until_null(std::string_view text) { return text.substr(0, text.find('\0')); }

void read_vlrs(const InputFile& file, std::size_t offset, std::size_t count, bool extended, std::vector<Vlr>& vlrs) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::string what = fmt::format("{}variable-length record {}", extended ? "extended " : "", i + 1);
    const std::string_view head = file.slice(offset, 1, extended ? Vlr::kExtendedHeaderSize : Vlr::kHeaderSize, what);
    const std::size_t length =
        extended ? load<std::uint64_t>(&head[Vlr::kLength]) : load<std::uint16_t>(&head[Vlr::kLength]);
    const VlrKind kind{until_null(head.substr(Vlr::kUser, Vlr::kId - Vlr::kUser)),
                       load<std::uint16_t>(&head[Vlr::kId])};
    vlrs.push_back({kind, file.slice(offset + head.size(), 1, length, what)});
    offset += head.size() + length;
  }
}

LasHeader read_las_header(const InputFile& file) {
  LasHeader header{file.slice(0, 1, kShortestSize, "the header")};
  if (!header.bytes.starts_with("LASF")) throw InputError("byte 0: it is no LAS file, which starts with 'LASF'");
  const int major = header.at<std::uint8_t>(kVersionMajor);
  const int minor = header.at<std::uint8_t>(kVersionMinor);
  if (major != 1 || minor > 5) throw InputError("LAS {}.{} is not supported, only 1.0 to 1.5", major, minor);
  const std::size_t header_size = header.at<std::uint16_t>(kHeaderSize);
  constexpr std::array kSizes{kShortestSize, kShortestSize, kShortestSize, kEvlrOffset, kSize14, kSize15};
  header.bytes = file.slice(0, 1, std::min(header_size, kSizes.at(minor)), "the header");

  const auto format = header.at<std::uint8_t>(kFormat);
  header.compressed = (format & kCompressedFlag) != 0;
  header.record = {format & 63, header.at<std::uint16_t>(kRecordSize)};
  header.points_begin = header.at<std::uint32_t>(kPointOffset);
  if (header_size < kShortestSize || header.points_begin < header_size) throw InputError("the header is damaged");
  if (header.record.format > LasRecord::kLastFormat || header.record.size < header.record.standard_size()) {
    throw InputError("the header is damaged: no point format {} has records of {} bytes", header.record.format,
                     header.record.size);
  }
  header.count = header.at<std::uint64_t>(kCount);
  if (header.count == 0) header.count = header.at<std::uint32_t>(kLegacyCount);

  read_vlrs(file, header_size, header.at<std::uint32_t>(kVlrCount), false, header.vlrs);
  header.points_end = file.bytes().size();
  for (const std::size_t follower :
       {header.at<std::uint64_t>(kWaveformOffset), header.at<std::uint64_t>(kEvlrOffset)}) {
    if (follower > header.points_begin) header.points_end = std::min(header.points_end, follower);
  }
  read_vlrs(file, header.at<std::uint64_t>(kEvlrOffset), header.at<std::uint32_t>(kEvlrCount), true, header.vlrs);
  return header;
}

/// As the field's column will have it. The description holds it in the widest type of its kind.
double no_data_of(const Field& field, const char* bytes) {
  const Type widest = !is_integer(field.type) ? Type::f64 : (is_signed(field.type) ? Type::i64 : Type::u64);
  double stored = 0;
  load_numbers({.type = widest}, {bytes, 0, 1}, &stored);
  return (field.type == Type::f32 ? static_cast<float>(stored) : stored) * field.scale + field.shift;
}

/// Appends the one to three fields of a description, and moves the offset past them.
void describe_extra_bytes(const LasRecord& record, std::string_view description, std::size_t& offset,
                          std::vector<Field>& fields) {
  using namespace extra_bytes;
  const std::size_t code = load<std::uint8_t>(&description[kType]);
  const unsigned options = load<std::uint8_t>(&description[kOptions]);
  std::string name(until_null(description.substr(kName, kNameSize)));
  if (name.starts_with(kNamesakePrefix) && record.has_field_like(name.substr(kNamesakePrefix.size())))
    name.erase(0, kNamesakePrefix.size());
  if (code > 3 * kTypes.size()) throw InputError("the extra bytes '{}' have the unknown type {}", name, code);
  // Type 0 is a run of plain bytes, whose length stands in place of the options.
  const std::size_t parts = code == 0 ? options : (code - 1) / kTypes.size() + 1;
  for (std::size_t part = 0; part < parts; ++part) {
    Field field{parts == 1 ? name : fmt::format("{}_{}", name, part), Type::u8, offset};
    if (field.name.empty()) field.name = "extra";
    if (code != 0) {
      field.type = kTypes[(code - 1) % kTypes.size()];
      if ((options & kScaleFlag) != 0) field.scale = load<double>(&description[extra_bytes::kScale + 8 * part]);
      if ((options & kShiftFlag) != 0) field.shift = load<double>(&description[extra_bytes::kShift + 8 * part]);
      if ((options & kNoDataFlag) != 0) field.no_data = no_data_of(field, &description[kNoData + 8 * part]);
    }
    offset += size_of(field.type);
    fields.push_back(std::move(field));
  }
}

std::vector<Field> fields_of(const LasHeader& header) {
  std::vector<Field> fields = header.record.standard_fields();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Field& field = fields[axis];
    field.scale = header.at<double>(kScale + 8 * axis);
    field.shift = header.at<double>(kShift + 8 * axis);
    if (!std::isnormal(field.scale) || !std::isfinite(field.shift)) {
      throw InputError("the header is damaged: {} has the scale {} and the offset {}", field.name, field.scale,
                       field.shift);
    }
  }
  std::size_t offset = header.record.standard_size();
  // Programs that strip the extra bytes often leave their description behind.
  if (offset == header.record.size) return fields;
  for (const Vlr& vlr : header.vlrs) {
    if (vlr.kind != kExtraBytesVlr) continue;
    for (std::size_t at = 0; at + extra_bytes::kSize <= vlr.data.size(); at += extra_bytes::kSize) {
      describe_extra_bytes(header.record, vlr.data.substr(at, extra_bytes::kSize), offset, fields);
    }
  }
  if (offset > header.record.size) {
    throw InputError("the extra bytes need records of {} bytes, but the header declares {}", offset,
                     header.record.size);
  }
  return fields;
}

GeoKeys keys_of(const LasHeader& header) {
  const std::string_view bytes = header.find({kWktVlr.user, 34735});
  if (bytes.empty()) return {};
  // libgeotiff reads as many keys as the directory declares, however short it is.
  using KeyEntry = std::array<std::uint16_t, 4>;
  if (bytes.size() < sizeof(KeyEntry) ||
      bytes.size() < sizeof(KeyEntry) * (std::size_t{1} + load<KeyEntry>(&bytes.front())[3]))
    throw InputError("the GeoTIFF keys of its coordinate reference system are cut off");
  GeoKeys keys{std::vector<std::uint16_t>(bytes.size() / 2), header.find({kWktVlr.user, 34736}),
               std::string(header.find({kWktVlr.user, 34737}))};
  std::memcpy(keys.directory.data(), &bytes.front(), 2 * keys.directory.size());
  // Some programs count an empty key at the end, or end each text as in C. It would take either for damage.
  for (std::uint16_t& count = keys.directory[3]; count > 0 && keys.directory[4 * std::size_t{count}] == 0;) --count;
  std::ranges::replace(keys.text, '\0', '|');
  return keys;
}

StatedSystem system_of(const LasHeader& header) {
  std::string_view wkt;
  for (const VlrKind kind : {kWktVlr, VlrKind{kWktVlr.user, 4224}, VlrKind{"liblas", kWktVlr.id}}) {
    const std::string_view text = until_null(header.find(kind));
    if (wkt.empty() && text.find('[') != std::string_view::npos) wkt = text;
  }
  const auto of_wkt = [&] {
    const bool may_be_only_units = wkt.find("LOCAL_CS") != std::string_view::npos;
    return may_be_only_units ? backend().with_units(std::string(wkt), {}, {}) : StatedSystem{std::string(wkt)};
  };
  if (!wkt.empty() && (header.at<std::uint16_t>(kGlobalEncoding) & kWktFlag) != 0) return of_wkt();
  const GeoKeys keys = keys_of(header);
  const StatedSystem of_keys = keys.directory.empty() ? StatedSystem() : backend().system_of_keys(keys);
  return of_keys.crs.empty() && !wkt.empty() ? of_wkt() : of_keys;
}

void read_plain(const InputFile& file, const LasHeader& header, const TakeRows& take) {
  const std::vector<Field> fields = fields_of(header);
  const std::size_t end =
      header.points_begin + file.slice(header.points_begin, header.count, header.record.size, "the points").size();
  if (end > header.points_end) {
    throw InputError("the header declares {} points, but they end at byte {}, after {}", header.count,
                     header.points_end, (header.points_end - header.points_begin) / header.record.size);
  }
  file.check_no_records_in(file.bytes().substr(end, header.points_end - end), header.record.size);
  file.decode(fields, header.points_begin, header.count, header.record.size, take);
}

/// In bytes, unpacked. The usual chunk has 50,000 points.
constexpr std::size_t kLargestChunk = 1 << 28;
/// The same point over and over still takes a byte for every 500.
constexpr std::size_t kMostPointsPerByte = 2000;

struct Chunk {
  std::string_view bytes;
  std::size_t first_row = 0;
  std::size_t rows = 0;
};

[[noreturn]] void fail_on_count(const LasHeader& header, std::string_view held) {
  throw InputError("the header declares {} points, but the compressed data holds {}", header.count, held);
}

/// Not with waveforms, or from before LASzip 2.
bool suits_laz_perf(const LasHeader& header) {
  constexpr std::size_t kFirstItemVersionAt = 38;
  const std::string_view laszip = header.find(kLaszipVlr);
  if (laszip.size() < kFirstItemVersionAt + 2) throw InputError("the points are compressed, but no record says how");
  return !header.record.has_waveform() && load<std::uint16_t>(&laszip.front()) >= 2 &&
         load<std::uint16_t>(&laszip[kFirstItemVersionAt]) >= 2;
}

/// The number of points per chunk; 0 if the table gives each chunk's.
std::size_t fixed_chunk_size(const LasHeader& header) {
  constexpr std::size_t kChunkSizeAt = 12;
  const std::string_view laszip = header.find(kLaszipVlr);
  const auto size = load<std::uint32_t>(&laszip[kChunkSizeAt]);
  return size == ~0U ? 0 : size;
}

/// A layered chunk has its first point, its count, the size of each layer and then the layers.
std::size_t layered_count(const LasRecord& record, std::string_view chunk, std::size_t offset) {
  const std::size_t layers = record.layers();
  std::size_t needed = record.size + 4 * (1 + layers);
  for (std::size_t i = 1; i <= layers && needed <= chunk.size(); ++i) {
    needed += load<std::uint32_t>(&chunk[record.size + 4 * i]);
  }
  if (needed > chunk.size()) throw InputError("byte {}: a chunk of the compressed points is damaged", offset);
  return load<std::uint32_t>(&chunk[record.size]);
}

/// The codec trusts the chunk table and the counts, and reads beyond its buffers if they are wrong.
std::vector<Chunk> checked_chunks(const InputFile& file, const LasHeader& header) {
  const std::size_t fixed = fixed_chunk_size(header);
  std::size_t table = load<std::uint64_t>(&file.slice(header.points_begin, 1, 8, "the points").front());
  // A writer that cannot seek puts the table's position at the very end.
  if (table == ~std::uint64_t{0}) table = load<std::uint64_t>(&file.bytes()[file.bytes().size() - 8]);
  std::size_t offset = header.points_begin + 8;
  if (table < offset) throw InputError("byte {}: the chunk table is missing, as when writing is interrupted", offset);
  const auto entries = decode_chunk_table(file.bytes().substr(std::min(table, file.bytes().size())), fixed == 0);
  if (!entries)
    throw InputError("the file is cut off at byte {}, before the end of the compressed points", file.bytes().size());

  std::vector<Chunk> chunks;
  std::size_t row = 0;
  for (const ChunkEntry& entry : *entries) {
    if (fixed == 0 && entry.points == 0) {
      offset += entry.bytes;
      continue;
    }
    if (entry.bytes < header.record.size + 4 || offset + entry.bytes > table) {
      throw InputError("byte {}: the chunk table is damaged", table);
    }
    if (row >= header.count) fail_on_count(header, "more");
    Chunk chunk{file.bytes().substr(offset, entry.bytes), row,
                fixed == 0 ? entry.points : std::min(fixed, header.count - row)};
    if (header.record.extended()) chunk.rows = layered_count(header.record, chunk.bytes, offset);
    if (chunk.rows > kMostPointsPerByte * chunk.bytes.size()) fail_on_count(header, "fewer");
    if (chunk.rows * header.record.size > kLargestChunk)
      throw InputError("byte {}: a chunk declares {} points, too many to unpack at once", offset, chunk.rows);
    chunks.push_back(chunk);
    offset += entry.bytes;
    row += chunk.rows;
  }
  if (row != header.count)
    fail_on_count(header, header.record.extended() || fixed == 0 ? std::to_string(row) : "fewer");
  return chunks;
}

bool within_declared_bounds(const LasHeader& header, Records records) {
  Eigen::AlignedBox3i box;
  for (std::size_t i = 0; i < records.count; ++i)
    box.extend(Eigen::Vector3i(load<std::array<int, 3>>(records[i]).data()));
  for (int axis = 0; axis < 3; ++axis) {
    const auto scale = header.at<double>(kScale + 8 * axis);
    const auto shift = header.at<double>(kShift + 8 * axis);
    const auto [most, least] = header.at<std::array<double, 2>>(kBounds + 16 * axis);
    if ((box.min()[axis] + 1.0) * scale + shift < least || (box.max()[axis] - 1.0) * scale + shift > most) return false;
  }
  return true;
}

void read_with_laszip(const InputFile& file, const LasHeader& header, const TakeRows& take) {
  if (header.count > kMostPointsPerByte * file.bytes().size()) fail_on_count(header, "fewer");
  const auto next_records = backend().open_laszip(file.path(), header.record);
  const std::size_t piece_rows = std::min(file.piece_rows(), kLargestChunk / header.record.size);
  for (std::size_t first = 0; first < header.count; first += piece_rows == 0 ? header.count : piece_rows) {
    const std::size_t count = std::min(piece_rows, header.count - first);
    const std::string records = next_records(count);
    ScanRows rows{first, header.count};
    RecordDecoder(fields_of(header), count, rows).decode({records.data(), header.record.size, count}, 0);
    take(std::move(rows));
  }
}

void read_compressed(const InputFile& file, const LasHeader& header, const TakeRows& take) {
  if (!suits_laz_perf(header)) return read_with_laszip(file, header, take);
  const std::vector<Chunk> all = checked_chunks(file, header);
  // A count that is far beyond the file's size gets its memory only as the points bear it out.
  const std::size_t piece_rows = std::min(file.piece_rows(), 8 * file.bytes().size());
  for (const std::span<const Chunk> chunks : pieces_of<const Chunk>(all, piece_rows)) {
    ScanRows rows{chunks.empty() ? 0 : chunks.front().first_row, header.count};
    const std::size_t end = chunks.empty() ? 0 : chunks.back().first_row + chunks.back().rows;
    const RecordDecoder decoder(fields_of(header), end - rows.first_row, rows);
    const auto decode = [&](std::size_t i) {
      const Chunk& chunk = chunks[i];
      const std::optional<std::string> records = decompress_chunk(header.record, chunk.bytes, chunk.rows);
      // Nothing but the header states the count of the last chunk in formats 0 to 3.
      if (!records && !header.record.extended() && &chunk == &all.back()) fail_on_count(header, "fewer");
      const auto decoded = [&] { return Records{records->data(), header.record.size, chunk.rows}; };
      // Bounds that are merely out of date are common, so they only raise the suspicion.
      if (!records ||
          !(within_declared_bounds(header, decoded()) || coordinates_fill_chunk(header.record, chunk.bytes, decoded())))
        throw InputError("byte {}: a chunk of the compressed points is damaged", file.offset_of(chunk.bytes));
      decoder.decode(decoded(), chunk.first_row - rows.first_row);
      file.release(chunk.bytes);
    };
    parallel_for(chunks.size(), decode, 1);
    take(std::move(rows));
  }
}

/// Black is a colour, but zero in another standard field may mean that it was never filled. One that extra bytes of the
/// same name replace, because it could not hold their values, makes way at once.
void mark_standard_fields(std::vector<Column>& columns, const LasRecord& record) {
  for (std::size_t i = record.standard_fields().size() - 3; i-- > 0;) {
    Column& column = columns[i];
    column.zero_if_unused = std::ranges::count(kColourNames, column.name) == 0;
    if (std::ranges::count(columns, column.name, &Column::name) > 1 && column.is_all_zero())
      columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

/// The earliest of the times that lie within a day before their median. Points that were added later have none, and a
/// receiver without a fix gives wild ones.
std::optional<double> start_of(std::span<const double> times) {
  constexpr std::size_t kSample = 1000;
  std::vector<double> sample = gather(times, even_sample(static_cast<Index>(times.size()), kSample));
  // A header may call seconds of a week adjusted, which would put them into one week of 2011.
  std::erase_if(sample, [](double time) { return std::isnan(time) || (time >= 0 && time <= kSecondsPerWeek); });
  if (sample.empty()) return std::nullopt;
  std::ranges::sort(sample);
  return *std::ranges::lower_bound(sample, sample[sample.size() / 2] - kSecondsPerWeek / 7);
}

/// The header's own date is only that of the file's making.
void read_clock(const LasHeader& header, ScanRows& rows) {
  constexpr double kAdjustment = 1e9;
  const auto encoding = header.at<std::uint16_t>(kGlobalEncoding);
  const auto column = std::ranges::find(rows.columns, "GpsTime", &Column::name);
  auto* times = column != rows.columns.end() ? std::get_if<std::vector<double>>(&column->values) : nullptr;
  if (times == nullptr) return;
  rows.clock = (encoding & kAdjustedGpsTimeFlag) != 0 ? Scan::Clock::kAdjustedGps : Scan::Clock::kGpsWeek;
  if (rows.clock == Scan::Clock::kGpsWeek) return;
  if ((encoding & kTimeOffsetFlag) != 0 && header.bytes.size() == kSize15) {
    // LAS 1.5 may count from any million seconds. The files that we write cannot.
    const double shift = 1e6 * header.at<std::uint16_t>(kTimeOffset) - kAdjustment;
    for (double& time : *times) time += time != 0 ? shift : 0;
  }
  if (const std::optional<double> start = start_of(*times)) rows.gps_time = *start + kAdjustment;
}

}  // namespace

void read_las(const InputFile& file, const TakeRows& take) {
  const LasHeader header = read_las_header(file);
  if (header.compressed && header.count == 0) return;
  const StatedSystem system = system_of(header);
  (header.compressed ? read_compressed : read_plain)(file, header, [&](ScanRows rows) {
    mark_standard_fields(rows.columns, header.record);
    rows.system = system;
    read_clock(header, rows);
    rows.lattice = {Eigen::Vector3d(header.at<std::array<double, 3>>(kScale).data()),
                    Eigen::Vector3d(header.at<std::array<double, 3>>(kShift).data())};
    take(std::move(rows));
  });
}

}  // namespace stillpoint::io
