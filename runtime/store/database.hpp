#pragma once

// A thin layer over SQLite. It reports failure by throwing `DatabaseFailure`, which `guarded` turns into a
// `Result` at each way into the store.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "messages/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace kettle {

struct DatabaseFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One run of a prepared statement.
class Rows {
 public:
  /// Moves to the next row, at first to the first. False if there is none.
  bool next();
  [[nodiscard]] std::int64_t integer(int column) const;
  /// Valid until `next`.
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  friend class Database;
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view blob);

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// One connection, for one thread at a time.
class Database {
 public:
  /// `peek` reads with no locks, and so leaves no trace in or beside the file.
  enum class Access : std::uint8_t { read, write, peek };

  /// The file must exist.
  Database(const std::filesystem::path& file, Access access);

  /// Runs any number of statements.
  void run_script(const std::string& sql);

  /// `sql` is a string literal, which is prepared once. The arguments are integers and blobs.
  template <class... Arguments>
  [[nodiscard]] Rows query(const char* sql, const Arguments&... arguments) {
    Rows rows(prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, arguments), ...);
    return rows;
  }

  template <class... Arguments>
  void run(const char* sql, const Arguments&... arguments) {
    query(sql, arguments...).next();
  }

  /// The one value that a query gives.
  std::int64_t integer(const char* sql);

  /// Closing the last connection moves the write-ahead log into the file, unless this is turned off.
  void set_checkpoint_on_close(bool enabled);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  friend class Transaction;
  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Release>> statements_;
};

/// Rolls back unless it is committed.
class Transaction {
 public:
  Transaction(Database& database, Database::Access access);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  Database& database_;
};

/// Calls `work`, which returns a `Result`. A failure of the database becomes an error that names `file`.
template <class Work>
auto guarded(const std::filesystem::path& file, Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const DatabaseFailure& failure) {
    return fail(ErrorCode::unavailable, file.native() + ": " + failure.what());
  }
}

}  // namespace kettle
