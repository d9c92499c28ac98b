#include "persistence/rdb/file_reader.h"

#include <charconv>
#include <deque>
#include <future>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "persistence/rdb/key_batch.h"
#include "persistence/rdb/value_reader.h"

namespace cellar::rdb {
namespace {

// How much of the file a thread is given at once. Less would not repay starting it, and more would leave the cache.
constexpr uint64_t kBatchBytes = 512 * limits::kKiB;
// More would only wait for the buckets' locks.
constexpr unsigned kMostThreads = 8;

// The digits after the magic word; empty if that is missing.
std::string_view version_in(std::string_view start) {
  for (const std::string_view magic : {kRedisMagic, kValkeyMagic}) {
    if (start.starts_with(magic)) return start.substr(magic.size(), kMagicSize - magic.size());
  }
  return {};
}

// Walks the file on the calling thread, and hands its keys to others in batches.
class FileReader {
 public:
  FileReader(Input& in, Engine* engine, const FileOptions& options) : in_(in), engine_(engine), options_(options) {}

  Result<FileContents> read(FunctionRef<Status()> go_on) {
    CELLAR_TRY(read_version());
    while (in_.ok() && !has_ended_) {
      CELLAR_TRY(go_on());
      CELLAR_TRY(launch(read_batch()));
    }
    // A fault in one of these comes earlier in the file than any that this thread has met.
    for (std::future<Status>& outcome : running_) CELLAR_TRY(outcome.get());
    if (in_.ok() && version_ >= kFirstWithChecksum) {
      const uint64_t computed = in_.checksum();
      // A server with rdbchecksum off writes 0.
      if (const auto stored = in_.fixed<uint64_t>(); options_.verifies_checksum && stored != 0 && stored != computed) {
        return error("is damaged: its checksum is wrong");
      }
    }
    if (in_.ok()) return std::move(contents_);
    const std::string key = show_key(name_, database_);
    return explain_fault(in_.status(), in_.offset(), is_in_key_ || contents_.keys > 0 ? key : "", is_in_key_);
  }

 private:
  Status read_version() {
    const std::string_view digits = version_in(in_.bytes(kMagicSize));
    if (digits.empty() || std::from_chars(digits.begin(), digits.end(), version_).ptr != digits.end()) {
      return error("is not an RDB file");
    }
    if (version_ > 0 && is_readable(version_)) return {};
    return error("is in version {} of RDB, which this Cellar cannot read", version_);
  }

  KeyBatch read_batch() {
    KeyBatch batch(version_);
    for (const uint64_t end = in_.offset() + kBatchBytes; in_.ok() && !has_ended_ && in_.offset() < end;) {
      const uint8_t first = in_.byte();
      if (!in_.ok()) break;
      first < static_cast<uint8_t>(Opcode::kKeyMetadata) ? read_key(Tag{first}, batch) : read_part(Opcode{first});
    }
    return batch;
  }

  Status launch(KeyBatch batch) {
    const size_t threads = std::min(options_.threads, kMostThreads);
    auto load = [this, batch = std::move(batch)]() mutable { return batch.load(engine_, options_); };
    if (threads <= 1) return load();
    running_.push_back(std::async(std::launch::async, std::move(load)));
    if (running_.size() <= threads) return {};
    Status oldest = running_.front().get();
    running_.pop_front();
    return oldest;
  }

  void read_part(Opcode opcode) {
    switch (opcode) {
      case Opcode::kEnd: has_ended_ = true; break;
      case Opcode::kSelectDatabase: selected_ = in_.length(); break;
      case Opcode::kDeadlineSeconds: prefix_.deadline = int64_t{in_.fixed<int32_t>()} * 1000; break;
      case Opcode::kDeadlineMillis: prefix_.deadline = in_.fixed<int64_t>(); break;
      case Opcode::kIdleSeconds: prefix_.usage.idle_seconds = in_.length(); break;
      case Opcode::kFrequency: prefix_.usage.frequency = in_.byte(); break;
      case Opcode::kSlotSizes: in_.length(); [[fallthrough]];
      case Opcode::kDatabaseSizes:
        in_.length();
        in_.length();
        break;
      case Opcode::kProperty: read_property(); break;
      case Opcode::kLibrary: read_library(); break;
      case Opcode::kModuleData: skip_module_data(); break;
      case Opcode::kDraftFunction:
        in_.fail(Status(kUnsupported, "it has a function in the form of Redis 7.0's release candidates"));
        break;
      case Opcode::kKeyMetadata:
        in_.fail(Status(kUnsupported, version_ == kValkey9 ? "it was saved while a cluster was moving slots"
                                                           : "a module has attached data of its own to a key"));
        break;
    }
  }

  void read_library() {
    const std::string_view source = in_.string();
    if (contents_.keys > 0) in_.fail("a library of functions comes too late");
    if (!in_.ok() || !options_.on_library) return;
    if (const Status loaded = options_.on_library(source); !loaded) {
      in_.fail(Status(kUnsupported,
                      fmt::format("its library of functions '{}' fails: {}",
                                  printable(source.substr(0, source.find('\n'))), printable(loaded.message(), 256))));
    }
  }

  void read_property() {
    const bool names_database = in_.string() == "repl-stream-db";
    const int64_t number = parse_integer(in_.string()).value_or(0);
    if (names_database) contents_.stream_database = static_cast<size_t>(std::max<int64_t>(number, 0));
  }

  // Redis 8 is often built with modules, which save a little of this even if they have never been used. Each item
  // starts with its kind.
  void skip_module_data() {
    enum Kind : uint8_t { kNoMore, kSigned, kUnsigned, kFloat, kDouble, kText };
    std::string name = module_name(in_.length());
    if (contents_.modules.empty() || contents_.modules.back() != name) contents_.modules.push_back(std::move(name));
    for (;;) {
      switch (in_.length()) {
        case kNoMore: return;
        case kSigned:
        case kUnsigned: in_.length(); break;
        case kFloat: in_.bytes(sizeof(float)); break;
        case kDouble: in_.bytes(sizeof(double)); break;
        case kText: in_.string(); break;
        default: return in_.fail("a module's data is malformed");
      }
    }
  }

  void read_key(Tag tag, KeyBatch& batch) {
    const std::string_view name = in_.string();
    if (!in_.ok()) return;
    name_ = name;
    database_ = selected_;
    if (database_ >= options_.databases) {
      in_.fail(Status(kUnsupported, fmt::format("the setting databases is only {}", options_.databases)));
    }
    if (name_.size() > limits::kValue) in_.fail(too_long());
    if (in_.ok()) batch.take(in_, tag, name_, database_, std::exchange(prefix_, {}));
    is_in_key_ = !in_.ok();
    ++contents_.keys;
  }

  Input& in_;
  Engine* const engine_;
  const FileOptions& options_;
  Version version_ = 0;
  uint64_t selected_ = 0;
  KeyBatch::Prefix prefix_;
  std::string name_;  // this and the next are the latest key's
  uint64_t database_ = 0;
  bool is_in_key_ = false;
  bool has_ended_ = false;
  FileContents contents_;
  std::deque<std::future<Status>> running_;  // oldest first; destroying one waits for it
};

}  // namespace

bool is_file(std::string_view start) { return !version_in(start).empty(); }

Result<FileContents> read_file(Input& in, Engine* engine, const FileOptions& options, FunctionRef<Status()> go_on) {
  return FileReader(in, engine, options).read(go_on);
}

}  // namespace cellar::rdb
