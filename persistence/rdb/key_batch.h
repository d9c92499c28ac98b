#pragma once

#include <string>
#include <vector>

#include "persistence/rdb/file_reader.h"
#include "persistence/rdb/value_reader.h"

namespace cellar::rdb {

// Such as "key 'k' of database 0", safe to print.
std::string show_key(std::string_view name, uint64_t database);
// Words a fault at that byte to follow its file's name. It lies in `key` or else after it, unless that is empty.
Status explain_fault(const Status& cause, uint64_t offset, std::string_view key, bool is_in_key);

// Some keys of a file. One thread takes them from the file, and another may then do the slow part.
class KeyBatch {
 public:
  // What comes before a key and applies only to that.
  struct Prefix {
    Deadline deadline = kNever;
    KeyUsage usage;
  };

  explicit KeyBatch(Version version) : version_(version) {}

  // Takes the value that comes next in the file, unless that fails. The database must exist.
  void take(Input& in, Tag tag, std::string_view name, uint64_t database, const Prefix& prefix);
  // Builds the values and, if there is an engine, adds the keys to it without logging them. It takes the locks that it
  // needs. A failure is worded by explain_fault().
  Status load(Engine* engine, const FileOptions& options);

 private:
  // A part of one of the buffers, which may move as it grows.
  struct Extent {
    std::string_view in(const Buffer& buffer) const { return {buffer.data() + start, size}; }

    size_t start = 0;
    size_t size = 0;
  };
  struct Entry {
    Tag tag;
    uint64_t database;
    uint64_t offset;  // of the value, in the file
    Prefix prefix;
    Extent name;
    size_t bytes_at;                 // where the value is, as the file has it, if it has yet to be built
    std::unique_ptr<Object> object;  // this or the next, once it has been
    Extent string;
  };

  // A row stays where it is, since nothing changes it while the file loads.
  struct Added {
    TableId database;
    uint32_t bucket;
    const Row* row;
  };

  Status build_all();
  Status add_all(Engine& engine, bool keeps_expired);
  Status describe_all(Timestamp now, const FileOptions& options) const;
  Status fault_in(const Entry& entry, const Status& cause, uint64_t offset) const;

  Version version_;
  std::vector<Entry> entries_;
  std::vector<Added> added_;  // each bucket's together
  Buffer taken_;              // names and bytes
  Buffer strings_;            // the values that are strings
};

}  // namespace cellar::rdb
