#pragma once

#include <cellar/v1/error.h>
#include <cellar/v1/table.h>

#include <filesystem>
#include <functional>

namespace cellar::v1 {

// Which rows of cache tables go at the memory limit. Other tables never lose a row.
enum class Eviction { kNone, kLeastRecentlyUsed, kLeastOftenUsed, kRandom, kSoonestToExpire };

// What a write has survived by the time that it returns. What survives is always a prefix of the history.
enum class Durability {
  kBuffered,  // the fastest: a crash of the program loses about the last tenth of a second
  kWritten,   // a crash of the program; a power cut loses about the last second
  kSynced,    // a power cut
};

struct Options {
  std::size_t memory_limit = 0;  // bytes of rows and indexes; 0 is no limit
  Eviction eviction = Eviction::kLeastRecentlyUsed;
  std::size_t max_tables = 4096;
  // Hears of trouble that no call reports, such as a failed background snapshot. It is called on any thread, and must
  // neither throw nor use the database.
  std::function<void(std::string_view)> on_warning = {};
};

// A family to add or change. What is not given stays as it is, or in a new family takes the default.
struct FamilyOptions {
  std::string name;
  // Kept of each column, or kAllVersions. A new family keeps 3, or all if it has a ttl; in a cache table, 1.
  std::optional<std::uint64_t> versions = {};
  std::optional<std::uint64_t> min_versions = {};  // that outlive the ttl; 0
  std::optional<std::chrono::seconds> ttl = {};    // the age at which a version goes; 0s, which is never
  std::optional<bool> compress = {};               // large values, with zstd; false
};

// The part of a row key that chooses its bucket. Rows that share it are scanned fastest together.
struct Salt {
  enum class Source { kRow, kPrefix, kFields };

  static Salt row() { return {}; }
  static Salt prefix(std::uint64_t bytes) { return {Source::kPrefix, bytes}; }
  // What precedes the key's `count`-th byte that is one of `delimiters`.
  static Salt fields(std::uint64_t count, std::string_view delimiters) {
    return {Source::kFields, count, std::string(delimiters)};
  }

  Source source = Source::kRow;
  std::uint64_t count = 0;
  std::string delimiters = {};
};

struct TableOptions {
  std::vector<FamilyOptions> families = {};
  bool cache = false;          // its rows may be evicted
  bool strict = false;         // to use a family that it lacks is an error
  std::uint32_t buckets = 16;  // 1 to 256; each has its own lock
  Salt salt = {};
  std::chrono::seconds history = {};  // how long its changes are kept, for changes() and as_of; it needs a folder
};

struct TableChange {
  std::vector<FamilyOptions> families = {};
  std::vector<std::string> drop_families = {};  // with their data and indexes
  std::optional<bool> cache = {};
  std::optional<bool> strict = {};
  std::optional<std::uint32_t> buckets = {};  // with these two, rows move while other threads go on
  std::optional<Salt> salt = {};
  std::optional<std::chrono::seconds> history = {};
};

struct CopyOptions {
  std::optional<std::uint32_t> buckets = {};
  std::optional<Salt> salt = {};
  std::optional<Timestamp> as_of = {};  // a moment within the table's history, even if it has since been dropped
};

// Tables in this process's memory, and optionally in a folder. Thread-safe. Databases share nothing with each other.
// Once it is closed, its functions and those of its Tables and Scans throw Error::Code::kClosed.
class Database {
 public:
  // It touches no file.
  static Database in_memory(const Options& options = {});
  // Creates the folder if need be, locks it and loads it. The files are those of `cellar-server --dir`.
  static Database open(const std::filesystem::path& folder, Durability durability = Durability::kWritten,
                       const Options& options = {});

  // What is moved from behaves as if closed, and what is assigned to is closed first.
  Database(Database&& other) noexcept = default;
  Database& operator=(Database&& other) noexcept;
  // Closes, and gives a failure to Options::on_warning.
  ~Database();

  // The table need not exist yet.
  Table table(std::string_view name) const;
  // Returns false, and leaves the table as it is, if it exists.
  bool create_table(std::string_view name, const TableOptions& options = {});
  // Returns once the new limits hold in every row.
  void alter_table(std::string_view name, const TableChange& change);
  // With `replace`, a table that has the new name is dropped in the same step, and hands on its history setting.
  void rename_table(std::string_view name, std::string_view new_name, bool replace = false);
  // Makes a new table from this one at one instant, with its indexes but no history. Other threads go on meanwhile.
  void copy_table(std::string_view name, std::string_view new_name, const CopyOptions& options = {});
  // These two return whether the table existed. The second keeps its definition and indexes.
  bool drop_table(std::string_view name);
  bool truncate_table(std::string_view name);
  // Sorted.
  std::vector<std::string> table_names() const;

  // What counts toward Options::memory_limit.
  std::size_t memory_used() const;

  // Makes every write so far survive a power cut. In memory, it does nothing.
  void sync();
  // Writes all the data to cellar.snapshot in the folder, which is then a backup. Other threads go on meanwhile.
  void snapshot();
  // Stops its Server, waits for calls under way, syncs, unlocks the folder and frees the data. It may be repeated.
  void close();

 private:
  friend class Server;
  explicit Database(std::shared_ptr<detail::Core> core) : core_(std::move(core)) {}

  std::shared_ptr<detail::Core> core_;
};

// The library's release, such as "0.1.0".
std::string_view version();

}  // namespace cellar::v1
