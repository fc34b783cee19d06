#include "store.hpp"

#include <algorithm>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/inputs.hpp"
#include "stillpoint/job/own_files.hpp"

namespace stillpoint::series {
namespace {

namespace fs = std::filesystem;

/// Of the database and of the epochs' files. Version 1 has no hashes of files, and no copies of its areas. Version
/// 2 has no 3D vectors, and no kinds of regions.
constexpr int kFormatVersion = 3;
constexpr std::string_view kUnfinished = ".unfinished-";

[[noreturn]] void fail(const char* action, const fs::path& path) {
  throw std::system_error(errno, std::generic_category(), fmt::format("cannot {} {}", action, path.string()));
}

/// So that it survives a power cut too.
void flush(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool flushed = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor < 0 || close(descriptor) != 0 || !flushed) fail("write", path);
}

/// The arrays are the database's other half: nothing else writes them, and they are made anew from the scans.
bool is_internal(const fs::path& file) { return file.extension() == ".columns"; }

/// `upgrade` adds the rest.
std::string schema() {
  return table_for<EpochRecord>("time") + table_for<RegionRecord>("time, region") +
         table_for<ZoneRecord>("definition, time") +
         "CREATE UNIQUE INDEX epochs_by_name ON epochs (name); CREATE UNIQUE INDEX epochs_by_content ON epochs "
         "(sha256);"
         "CREATE INDEX regions_by_number ON regions (region, time); CREATE TABLE moves (source TEXT, target TEXT);"
         "CREATE TABLE site (metres_per_unit REAL);";
}

}  // namespace

Store::Lock::~Lock() {
  if (descriptor >= 0) close(descriptor);
}

Store::Store(fs::path folder, IfNone if_none) : folder_(std::move(folder)) {
  std::error_code error;
  if (if_none == IfNone::kCreate) fs::create_directories(folder_, error);
  lock_.descriptor = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_.descriptor < 0)
    throw InputError("{}: {}", folder_.string(), error ? error.message() : std::generic_category().message(errno));
  if (flock(lock_.descriptor, LOCK_EX) != 0) fail("lock", folder_);
  // On NFS, a folder's lock holds on this machine alone. A series that cannot be written needs no other.
  if (if_none == IfNone::kCreate || fs::exists(folder_ / kDatabase)) {
    shared_lock_.descriptor = ::open((folder_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (shared_lock_.descriptor >= 0 && flock(shared_lock_.descriptor, LOCK_EX) != 0) fail("lock", folder_);
  }
  try {
    open(if_none);
  } catch (const SQLite::Exception& fault) {
    throw std::runtime_error(fmt::format("{}: {}", (folder_ / kDatabase).string(), fault.what()));
  }
}

void Store::open(IfNone if_none) {
  const auto none = [&] {
    return InputError("{}: it holds no series. Start one with: stillpoint series add DIR SCAN", folder_.string());
  };
  if (!fs::exists(folder_ / kDatabase)) {
    if (if_none == IfNone::kFail) throw none();
    if (fs::exists(folder_ / "epochs") || fs::exists(folder_ / "report.html")) {
      throw InputError("{}: it has files that a series would replace. Choose another folder.", folder_.string());
    }
  }
  // SQLite takes a relative name for a URI if it looks like one.
  database_.emplace(fs::absolute(folder_ / kDatabase).string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, 60000);
  // Otherwise the journal's removal, which is the commit, may not reach the disk before the files are moved.
  database_->exec("PRAGMA synchronous = EXTRA");
  const int version = database_->execAndGet("PRAGMA user_version").getInt();
  if (version > kFormatVersion)
    throw InputError("{}: a newer version of Stillpoint wrote this series", folder_.string());
  if (version == 0 && if_none == IfNone::kCreate) {
    SQLite::Transaction creation(*database_);
    database_->exec(schema());
    upgrade();
    creation.commit();
  } else if (version == 0) {
    throw none();
  }
  finish_moves();
  if (if_none == IfNone::kFail && !first<EpochRecord>("")) throw none();
}

Store::~Store() {
  std::error_code left_to_the_next;
  if (!staging_.empty()) fs::remove_all(staging_, left_to_the_next);
}

void Store::begin() {
  if (!transaction_) transaction_.emplace(*database_, SQLite::TransactionBehavior::IMMEDIATE);
}

std::set<std::string> Store::columns_of(const SQLite::Statement& query) {
  std::set<std::string> names;
  for (int column = 0; column < query.getColumnCount(); ++column) names.emplace(query.getColumnName(column));
  return names;
}

std::set<std::string> Store::columns_of(const char* table) const {
  return columns_of(SQLite::Statement(*database_, fmt::format("SELECT * FROM {}", table)));
}

/// Only a change to the files needs this, so a series that is merely read stays as its version left it.
void Store::upgrade() {
  if (number("PRAGMA user_version") == kFormatVersion) return;
  if (!database_->tableExists("files"))
    database_->exec("CREATE TABLE files (name TEXT PRIMARY KEY, sha256 TEXT); ALTER TABLE moves ADD replaces TEXT");
  const auto add_missing_fields = [&]<class Record>(Record record) {
    const std::set<std::string> columns = columns_of(Record::kTable);
    record.fields([&](const char* name, const auto& member) {
      if (!columns.contains(name))
        database_->exec(fmt::format("ALTER TABLE {} ADD {} {}", Record::kTable, name, type_of(member)));
    });
  };
  add_missing_fields(EpochRecord());
  add_missing_fields(RegionRecord());
  add_missing_fields(ZoneRecord());
  database_->exec(fmt::format("PRAGMA user_version = {}", kFormatVersion));
}

std::string Store::exchange_hash(const fs::path& name, const std::string& hash) {
  SQLite::Statement query(*database_, "SELECT sha256 FROM files WHERE name = ?");
  query.bind(1, name.string());
  std::string before = query.executeStep() ? query.getColumn(0).getString() : "";
  query.reset();
  change("DELETE FROM files WHERE name = ?", name.string());
  if (!hash.empty()) change("INSERT INTO files VALUES (?, ?)", name.string(), hash);
  return before;
}

fs::path Store::file(const EpochRecord& epoch, const std::string& name) const {
  const bool is_new = !staging_.empty() && fs::exists(staging_ / epoch.name / name);
  return (is_new ? staging_ / epoch.name : folder_of(epoch)) / name;
}

fs::path Store::staging(const EpochRecord& epoch) {
  begin();
  if (staging_.empty()) {
    std::string pattern = fmt::format("{}XXXXXX", (folder_ / kUnfinished).string());
    if (mkdtemp(pattern.data()) == nullptr) fail("write into", folder_);
    staging_ = pattern;
  }
  fs::create_directory(staging_ / epoch.name);
  return staging_ / epoch.name;
}

void Store::discard(const EpochRecord& epoch, const std::string& name) {
  begin();
  discarded_.push_back(fs::path(epoch.name) / name);
}

void Store::discard_listed(const EpochRecord& epoch) {
  begin();
  upgrade();
  const std::string folder = fmt::format("epochs/{}/", epoch.name);
  SQLite::Statement files(*database_, "SELECT name FROM files WHERE instr(name, ?) = 1");
  for (files.bind(1, folder); files.executeStep();)
    discard(epoch, files.getColumn(0).getString().substr(folder.size()));
}

void Store::publish(const std::string& name, std::string_view text) {
  begin();
  upgrade();
  const fs::path draft = folder_ / (std::string(kUnfinished) + name);
  write_text(draft, text);
  const std::string replaces = exchange_hash(name, sha256_of_text(text));
  if (is_taken(folder_ / name) && !is_unchanged(folder_ / name, replaces))
    move_aside(folder_ / name, folder_ / kPreviousFolder);
  fs::rename(draft, folder_ / name);
  commit();
}

void Store::list_moves() {
  upgrade();
  change("DELETE FROM moves");
  for (const fs::path& path : discarded_) {
    if (staging_.empty() || !fs::exists(staging_ / path))
      change("INSERT INTO moves VALUES (NULL, ?, ?)", path.string(), exchange_hash("epochs" / path, ""));
  }
  if (staging_.empty()) return;
  for (const fs::path& file : fs::recursive_directory_iterator(staging_)) {
    flush(file);
    if (fs::is_directory(file)) continue;
    const fs::path target = file.lexically_relative(staging_);
    change("INSERT INTO moves VALUES (?, ?, ?)", (staging_.filename() / target).string(), target.string(),
           exchange_hash("epochs" / target, is_internal(file) ? "" : sha256(file)));
  }
  flush(staging_);
  flush(folder_);
}

void Store::commit() {
  if (!staging_.empty() || !discarded_.empty()) list_moves();
  // From here on the files are the series', whether or not this process lives to move them. If the commit fails, the
  // next to open the series finds no moves for them, and removes them.
  staging_.clear();
  discarded_.clear();
  try {
    if (transaction_) transaction_->commit();
  } catch (const SQLite::Exception&) {
    transaction_.reset();
    finish_moves();
    throw;
  }
  transaction_.reset();
  finish_moves();
}

void Store::finish_moves() {
  std::set<fs::path> touched;
  for (SQLite::Statement moves(*database_, "SELECT * FROM moves ORDER BY rowid"); moves.executeStep();) {
    const fs::path source = moves.getColumn(0).getString();
    const fs::path relative = moves.getColumn(1).getString();
    const std::string replaces = moves.getColumnCount() > 2 ? moves.getColumn(2).getString() : "";
    // The database may have come from anywhere.
    const auto is_inside = [](const fs::path& path) {
      return path.is_relative() && std::ranges::count(path, "..") == 0;
    };
    if (relative.empty() || !is_inside(relative) || !is_inside(source))
      throw InputError("{}: its list of moves is damaged", (folder_ / kDatabase).string());
    const fs::path target = folder_ / "epochs" / relative;
    if (!fs::exists(source.empty() ? target : folder_ / source)) continue;
    const bool is_ours = is_internal(target) ? fs::is_regular_file(target) : is_unchanged(target, replaces);
    if (!is_ours && is_taken(target)) move_aside(target, folder_ / kPreviousFolder / relative.parent_path());
    if (source.empty()) {
      fs::remove(target);
      for (fs::path above = relative.parent_path(); !above.empty(); above = above.parent_path())
        rmdir((folder_ / "epochs" / above).c_str());  // Only an empty one goes.
    } else {
      fs::create_directories(target.parent_path());
      fs::rename(folder_ / source, target);
    }
    touched.insert({target.parent_path(), folder_ / "epochs"});
  }
  for (const fs::path& folder : touched) {
    if (fs::exists(folder)) flush(folder);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    std::error_code read_only;
    if (entry.path().filename().string().starts_with(kUnfinished)) fs::remove_all(entry.path(), read_only);
  }
}

}  // namespace stillpoint::series
