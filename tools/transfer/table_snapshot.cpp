#include "tools/transfer/table_snapshot.h"

#include "base/text.h"
#include "engine/core/schema.h"
#include "engine/tables/column_name.h"
#include "engine/tables/saved_cells.h"
#include "persistence/files/format.h"

namespace cellar::tools::transfer {
namespace {

Status unreadable_snapshot() {
  return error("the server's snapshot is damaged or of another format; use the cellar that came with the server");
}

// The bytes of the snapshot, which are fetched as they are needed.
class SnapshotStream {
 public:
  SnapshotStream(Client& client, const std::string& table, const Words& rows)
      : client_(client), command_{"CDUMP", table, "0"} {
    command_.insert(command_.end(), rows.begin(), rows.end());
  }

  // The next `size` bytes, which stay the next until skip(). The view is valid until the next call.
  Result<std::string_view> peek(size_t size) {
    while (bytes_.size() - skipped_ < size) {
      const Reply piece = CELLAR_TRY(call(client_, command_));
      if (piece.text.empty()) return unreadable_snapshot();
      bytes_.erase(0, std::exchange(skipped_, 0)).append(piece.text);
      command_.resize(3);
      command_[2] = std::to_string(fetched_ += piece.text.size());
    }
    return std::string_view(bytes_).substr(skipped_, size);
  }
  void skip(size_t size) { skipped_ += size; }

  // Asking past the end lets the server free its file.
  Status finish() { return call(client_, command_).status(); }

 private:
  Client& client_;
  Words command_;
  std::string bytes_;
  size_t skipped_ = 0;
  uint64_t fetched_ = 0;
};

// Reads a snapshot's first record.
class DefinitionReader final : public EffectHandler {
 public:
  Status on_effect(const EffectHead& head, EffectFields& fields) override {
    if (head.kind == Effect::kDefineTable) return define(fields.reader());
    if (head.kind == Effect::kCreateIndex) return add_index(fields.reader());
    return {};
  }

  std::optional<TableDefinition> table;

 private:
  Status define(ByteReader& in) {
    in.string();
    const Schema schema = CELLAR_TRY(Schema::decode(in));
    table = {.buckets = schema.buckets,
             .salt = schema.salt,
             .strict = schema.strict,
             .cache = schema.cache,
             .spread = !schema.home_slot};
    for (const Family& family : schema.families) {
      table->families.push_back({family.name, static_cast<int64_t>(family.versions),
                                 static_cast<int64_t>(family.min_versions), family.ttl_seconds,
                                 family.compress ? "zstd" : "none"});
    }
    return {};
  }

  Status add_index(ByteReader& in) {
    const std::string_view column = in.string();
    if (!table || column.find('\0') == std::string_view::npos) return unreadable_snapshot();
    table->indexes.push_back({written_name(column), in.varint() != 0});
    return {};
  }
};

Status visit_versions(std::string_view row, std::span<const SavedColumn> columns, SavedCellVisitor visit) {
  for (const SavedColumn& column : columns) {
    const int64_t deadline = column.deadline == kNever ? -1 : column.deadline;
    for (const auto& [timestamp, value] : column.versions) {
      CELLAR_TRY(visit({row, column.name, value, timestamp, deadline, timestamp >= column.temporary_since}));
    }
  }
  return {};
}

}  // namespace

Result<TableDefinition> read_table_snapshot(Client& client, const std::string& table, const Words& rows,
                                            SavedCellVisitor visit) {
  SnapshotStream stream(client, table, rows);
  const Result<FileHeader> header = FileHeader::decode(CELLAR_TRY(stream.peek(FileHeader::kSize)));
  if (!header) return error("the server's snapshot {}", header.status().message());
  stream.skip(FileHeader::kSize);
  const uint64_t seed = header->seed();

  DefinitionReader definition;
  SavedCellReader cells;
  bool has_ended = false;
  const auto take_entry = [&](Sequence number, EntryKind kind, std::string_view record) -> Status {
    has_ended = kind == EntryKind::kEnd;
    if (kind != EntryKind::kRecord) return {};
    if (number == 1) return decode_record(record, definition);
    return cells.read(record, [&](std::string_view row, std::span<const SavedColumn> columns) {
      return visit_versions(row, columns, visit);
    });
  };
  while (!has_ended) {
    const std::optional<uint64_t> body = Frame::body_size(CELLAR_TRY(stream.peek(Frame::kHeaderSize)).data(), seed);
    if (!body) return unreadable_snapshot();
    const std::optional<Frame> frame = Frame::decode(CELLAR_TRY(stream.peek(Frame::kHeaderSize + *body)), seed);
    if (!frame || !CELLAR_TRY(frame->for_each_entry(take_entry))) return unreadable_snapshot();
    stream.skip(Frame::kHeaderSize + *body);
  }
  CELLAR_TRY(stream.finish());
  if (!definition.table) return error("table '{}' was dropped or renamed before its turn came", printable(table));
  return std::move(*definition.table);
}

}  // namespace cellar::tools::transfer
