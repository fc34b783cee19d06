#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fmt/ranges.h>

#include "records.hpp"

namespace stillpoint::series {

/// The type of the column that holds a record's member.
inline const char* type_of(double /*member*/) { return "REAL"; }
inline const char* type_of(const std::string& /*member*/) { return "TEXT"; }

template <class Record>
std::string table_for(const char* key) {
  std::string columns;
  Record().fields(
      [&](const char* name, const auto& member) { columns += fmt::format("{} {}, ", name, type_of(member)); });
  return fmt::format("CREATE TABLE {} ({}PRIMARY KEY ({}));", Record::kTable, columns, key);
}

/// A record whose table is made with its first row, so that it can be kept in a series of any version.
template <class Record>
concept IsNote = requires { Record::kKey; };

/// A series' database and files, locked against other processes while this lives.
///
/// New files wait in a folder of their own. The transaction that changes the database also lists where they go, and
/// they are moved after it. Whoever opens the series next finishes those moves, so a kill at any moment loses nothing.
/// The database has each file's hash. One that is to go and no longer has it, or never had one, goes to `previous/`.
class Store {
 public:
  static constexpr const char* kDatabase = "series.sqlite";
  enum class IfNone { kFail, kCreate };

  explicit Store(std::filesystem::path folder, IfNone if_none = IfNone::kFail);
  /// Undoes what has not been committed.
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path folder_of(const EpochRecord& epoch) const {
    return folder_ / "epochs" / epoch.name;
  }
  /// `clause` follows "SELECT * FROM table", and has a ? for each value.
  template <class Record, class... Values>
  [[nodiscard]] std::vector<Record> select(std::string_view clause, const Values&... values) const {
    if (IsNote<Record> && !database_->tableExists(Record::kTable)) return {};
    SQLite::Statement query(*database_, fmt::format("SELECT * FROM {} {}", Record::kTable, clause));
    SQLite::bind(query, values...);
    std::vector<Record> records;
    const std::set<std::string> columns = columns_of(query);
    while (query.executeStep()) {
      records.emplace_back().fields([&](const char* name, auto& member) {
        if (columns.contains(name)) read(query.getColumn(name), member);
      });
    }
    return records;
  }
  template <class Record, class... Values>
  [[nodiscard]] std::optional<Record> first(std::string_view clause, const Values&... values) const {
    const std::vector<Record> records = select<Record>(fmt::format("{} LIMIT 1", clause), values...);
    return records.empty() ? std::nullopt : std::optional(records.front());
  }
  /// The one number that a query gives.
  template <class... Values>
  [[nodiscard]] double number(const std::string& sql, const Values&... values) const {
    SQLite::Statement query(*database_, sql);
    SQLite::bind(query, values...);
    query.executeStep();
    return query.getColumn(0).getDouble();
  }
  /// An epoch's file, as this transaction has left it.
  [[nodiscard]] std::filesystem::path file(const EpochRecord& epoch, const std::string& name) const;

  // These start a transaction if none is open.

  /// Adds the record, or replaces the one with its key.
  template <class Record>
  void put(Record record) {
    begin();
    if constexpr (IsNote<Record>) {
      if (!database_->tableExists(Record::kTable)) database_->exec(table_for<Record>(Record::kKey));
    } else if (!std::is_same_v<Record, ZoneRecord>) {  // Whoever only reads a series notes its zones too.
      upgrade();
    }
    const std::set<std::string> columns = columns_of(Record::kTable);
    SQLite::Statement insert(*database_, fmt::format("INSERT OR REPLACE INTO {} ({}) VALUES (:{})", Record::kTable,
                                                     fmt::join(columns, ", "), fmt::join(columns, ", :")));
    record.fields([&](const char* name, const auto& member) {
      if (columns.contains(name)) insert.bind(fmt::format(":{}", name), member);
    });
    insert.exec();
  }
  template <class... Values>
  void change(const std::string& sql, const Values&... values) {
    begin();
    SQLite::Statement statement(*database_, sql);
    SQLite::bind(statement, values...);
    statement.exec();
  }
  /// The folder into which to write an epoch's new files.
  std::filesystem::path staging(const EpochRecord& epoch);
  /// One of its files. A file that this transaction has written anew stays.
  void discard(const EpochRecord& epoch, const std::string& name);
  /// All that were written for it, as far as the database lists them. Its folder goes with the last file in it.
  void discard_listed(const EpochRecord& epoch);

  void commit();
  /// After a failure, for whoever goes on reading.
  void roll_back() { transaction_.reset(); }
  /// Writes a file into the series' own folder, and commits.
  void publish(const std::string& name, std::string_view text);

 private:
  static void read(const SQLite::Column& column, std::string& text) { text = column.getString(); }
  static void read(const SQLite::Column& column, double& value) { value = column.isNull() ? NAN : column.getDouble(); }

  /// An older series lacks some of the records' fields.
  static std::set<std::string> columns_of(const SQLite::Statement& query);
  [[nodiscard]] std::set<std::string> columns_of(const char* table) const;

  void open(IfNone if_none);
  void begin();
  void upgrade();
  /// Lists a file's new hash, and returns the one that it had. Empty is none.
  std::string exchange_hash(const std::filesystem::path& name, const std::string& hash);
  void list_moves();
  void finish_moves();

  std::filesystem::path folder_;
  struct Lock {
    int descriptor = -1;
    ~Lock();
  } lock_, shared_lock_;
  std::optional<SQLite::Database> database_;
  std::optional<SQLite::Transaction> transaction_;
  /// Empty until the transaction has a file.
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> discarded_;
};

}  // namespace stillpoint::series
