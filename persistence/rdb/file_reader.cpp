#include "persistence/rdb/file_reader.h"

#include <charconv>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "persistence/rdb/value_reader.h"

namespace cellar::rdb {
namespace {

// The global lock is let go of after each such part of the file.
constexpr uint64_t kBytesInTurn = 64 * limits::kKiB;

// The digits after the magic word; empty if that is missing.
std::string_view version_in(std::string_view start) {
  for (const std::string_view magic : {kRedisMagic, kValkeyMagic}) {
    if (start.starts_with(magic)) return start.substr(magic.size(), kMagicSize - magic.size());
  }
  return {};
}

class FileReader {
 public:
  FileReader(Input& in, Engine* engine, FileOptions options) : in_(in), options_(options) {
    if (engine != nullptr) context_.emplace(*engine);
  }

  Result<FileContents> read(FunctionRef<Status()> go_on) {
    CELLAR_TRY(read_version());
    while (in_.ok() && !has_ended_) {
      CELLAR_TRY(go_on());
      read_for_a_turn();
    }
    if (in_.ok() && version_ >= kFirstWithChecksum) {
      const uint64_t computed = in_.checksum();
      // A server with rdbchecksum off writes 0.
      if (const auto stored = in_.fixed<uint64_t>(); options_.verifies_checksum && stored != 0 && stored != computed) {
        return error("is damaged: its checksum is wrong");
      }
    }
    return in_.ok() ? Result<FileContents>(std::move(contents_)) : explain();
  }

 private:
  // What comes before a key and applies only to that.
  struct Prefix {
    Deadline deadline = kNever;
    KeyUsage usage;
  };

  Status read_version() {
    const std::string_view digits = version_in(in_.bytes(kMagicSize));
    if (digits.empty() || std::from_chars(digits.begin(), digits.end(), version_).ptr != digits.end()) {
      return error("is not an RDB file");
    }
    if (version_ > 0 && is_readable(version_)) return {};
    return error("is in version {} of RDB, which this Cellar cannot read", version_);
  }

  Status explain() const {
    const std::string key = fmt::format("key '{}' of database {}", printable(name_), database_);
    const std::string_view cause = in_.status().message();
    if (in_.status().code() == kUnsupported) {
      return is_in_key_ ? error("has {}, and {}", key, cause) : error("cannot be loaded: {}", cause);
    }
    const std::string place = is_in_key_ ? ", in " + key : contents_.keys > 0 ? ", after " + key : "";
    return error("is damaged at byte {}{}: {}", in_.offset(), place, cause);
  }

  void read_for_a_turn() {
    std::optional<Context::Replay> unlogged;
    if (context_) {
      context_->hold(GlobalLock::kShared);
      unlogged.emplace(*context_, RecordHeader{context_->now(), Scope::kBucket, 0, true});
    }
    for (const uint64_t end = in_.offset() + kBytesInTurn; in_.ok() && !has_ended_ && in_.offset() < end;) {
      const uint8_t first = in_.byte();
      if (!in_.ok()) break;
      first < static_cast<uint8_t>(Opcode::kKeyMetadata) ? read_key(Tag{first}) : read_part(Opcode{first});
    }
    unlogged.reset();
    if (context_) context_->release();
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
      case Opcode::kLibrary: contents_.libraries.emplace_back(in_.string()); break;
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

  void read_key(Tag tag) {
    const std::string_view name = in_.string();
    if (!in_.ok()) return;
    name_ = name;
    database_ = selected_;
    is_in_key_ = true;
    if (database_ >= Engine::kDatabases) {
      return in_.fail(Status(kUnsupported, fmt::format("Cellar has only {} databases", Engine::kDatabases)));
    }
    if (name_.size() > limits::kValue) return in_.fail(too_long());
    Value value = Value::read(in_, tag, version_);
    const Prefix prefix = std::exchange(prefix_, {});
    if (in_.ok() && context_ && !value.is_empty()) add(value, prefix);
    is_in_key_ = !in_.ok();
    ++contents_.keys;
  }

  void add(Value& value, const Prefix& prefix) {
    if (!options_.keeps_expired && has_passed(prefix.deadline, context_->now())) return;
    Table& database = context_->engine().database(database_);
    const RowKey at = database.locate(name_);
    const BucketLock lock(*context_, database.bucket(at));
    Key key(*context_, database, at, Key::kWrite);
    if (key.exists()) return in_.fail("the key comes twice");
    value.move_to(key, std::max<Deadline>(prefix.deadline, 1));
    key.set_usage(prefix.usage);
  }

  Input& in_;
  const FileOptions options_;
  std::optional<Context> context_;
  Version version_ = 0;
  uint64_t selected_ = 0;
  Prefix prefix_;
  std::string name_;  // this and the next are the latest key's
  uint64_t database_ = 0;
  bool is_in_key_ = false;
  bool has_ended_ = false;
  FileContents contents_;
};

}  // namespace

bool is_file(std::string_view start) { return !version_in(start).empty(); }

Result<FileContents> read_file(Input& in, Engine* engine, FileOptions options, FunctionRef<Status()> go_on) {
  return FileReader(in, engine, options).read(go_on);
}

}  // namespace cellar::rdb
