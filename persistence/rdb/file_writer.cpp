#include "persistence/rdb/file_writer.h"

#include <set>

#include "base/limits.h"
#include "base/version.h"
#include "engine/catalog/apply.h"
#include "engine/core/bucket_lock.h"
#include "engine/core/effect_decoder.h"
#include "persistence/rdb/crc64.h"
#include "persistence/rdb/value_writer.h"

namespace cellar::rdb {
namespace {

constexpr size_t kWriteSize = 256 * limits::kKiB;

std::string header_for(Version version) {
  return version == kValkey9 ? fmt::format("{}{:03}", kValkeyMagic, version)
                             : fmt::format("{}{:04}", kRedisMagic, version);
}

// A snapshot gives a large key in parts, between those of others, while RDB needs each key whole. So the records are
// applied to an engine of this writer's own, from which a key is written and removed as soon as all of it is there.
class FileWriter final : private EffectHandler {
 public:
  FileWriter(File& file, const Settings& settings) : file_(file), out_(settings) {
    context_.hold(GlobalLock::kExclusive);
  }

  Status start(std::string_view header) {
    out_.bytes().append(header_for(out_.version()));
    out_.fixed(Opcode::kProperty);
    out_.string("cellar-ver");
    out_.string(version());
    CELLAR_TRY(apply_record(context_, header));
    for (const auto& [name, source] : engine_.libraries().sources()) {
      out_.fixed(Opcode::kLibrary);
      out_.string(*source);
    }
    return {};
  }

  Status add(std::string_view record) {
    CELLAR_TRY(apply_record(context_, record));
    touched_.clear();
    CELLAR_TRY(decode_record(record, *this));
    const Context::Replay at_cut(context_, CELLAR_TRY(RecordHeader::of(record)));
    for (const EffectHead& row : touched_) {
      if (unfinished_.empty() || !unfinished_.contains({row.table, std::string(row.key)})) CELLAR_TRY(move_out(row));
    }
    engine_.reclaimer().free_discarded();
    return {};
  }

  // Only now is the version known, and the checksum covers that.
  Status finish() {
    out_.fixed(Opcode::kEnd);
    CELLAR_TRY(flush());
    CELLAR_TRY(file_.write(0, header_for(out_.version())));
    uint64_t checksum = 0;
    for (uint64_t at = 0; out_.settings().rdb_checksum && at < size_; at += kWriteSize) {
      const size_t size = std::min<uint64_t>(kWriteSize, size_ - at);
      char* bytes = out_.bytes().reserve(size);
      CELLAR_TRY(file_.read(at, bytes, size));
      checksum = crc64({bytes, size}, checksum);
    }
    out_.fixed(checksum);
    return flush();
  }

 private:
  Status on_effect(const EffectHead& head, EffectFields& /*fields*/) override {
    if (head.kind == Effect::kBeginParts) unfinished_.emplace(head.table, head.key);
    if (head.kind == Effect::kEndParts) unfinished_.erase({head.table, std::string(head.key)});
    touched_.push_back(head);
    return {};
  }

  Status move_out(const EffectHead& row) {
    Table& database = *engine_.table_by_id(row.table);
    const RowKey at{row.key, hash_key(row.key), row.bucket};
    const BucketLock lock(context_, database.bucket(at));
    Key key(context_, database, at, Key::kWrite);
    if (!key.exists()) return {};  // it had expired, or an earlier effect has named it
    if (std::exchange(selected_, database.database_number()) != database.database_number()) {
      out_.fixed(Opcode::kSelectDatabase);
      out_.length(selected_);
    }
    if (key.deadline() != kNever) {
      out_.fixed(Opcode::kDeadlineMillis);
      out_.fixed(key.deadline());
    }
    CELLAR_TRY(write_value(out_, key, true));
    key.erase();
    return out_.bytes().size() < kWriteSize ? Status() : flush();
  }

  Status flush() {
    CELLAR_TRY(file_.write(size_, out_.bytes().view()));
    size_ += out_.bytes().size();
    out_.bytes().reset(2 * kWriteSize);
    return {};
  }

  File& file_;
  Output out_;
  uint64_t size_ = 0;
  size_t selected_ = SIZE_MAX;
  Engine engine_;
  Context context_{engine_};
  std::vector<EffectHead> touched_;  // by the latest record
  std::set<std::pair<TableId, std::string>> unfinished_;
};

}  // namespace

Status write_file(SnapshotIterator& snapshot, File& file, const Settings& settings, FunctionRef<Status()> go_on) {
  FileWriter writer(file, settings);
  CELLAR_TRY(writer.start(snapshot.header()));
  for (Buffer record; snapshot.next(record);) {
    CELLAR_TRY(go_on());
    CELLAR_TRY(writer.add(record.view()));
  }
  return writer.finish();
}

}  // namespace cellar::rdb
