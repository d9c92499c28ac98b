#include "engine/core/effect_decoder.h"

#include "engine/core/schema.h"

namespace cellar {
namespace {

void skip_numbers(ByteReader& in, size_t count) {
  for (size_t i = 0; i < count; ++i) in.varint();
}

// Skips a restored column's name and deadlines.
void skip_column_head(ByteReader& in, bool has_since) {
  in.string();
  if (take_deadline(in) != kNever && has_since) in.varint();
}

void skip_restored_cells(ByteReader& in, bool has_since) {
  for (uint64_t columns = in.varint(); columns > 0 && in.ok(); --columns) {
    skip_column_head(in, has_since);
    for (uint64_t versions = in.varint(); versions > 0 && in.ok(); --versions) {
      in.varint();
      in.string();
    }
  }
}

void skip_fields(Effect kind, ByteReader& in) {
  switch (kind) {
    case Effect::kDropTable:
    case Effect::kNoteLoss:
    case Effect::kEraseRow:
    case Effect::kBeginParts:
    case Effect::kEndParts: return;
    case Effect::kTruncate:
    case Effect::kReturnClock:
    case Effect::kSetKeyDeadline: in.varint(); return;
    case Effect::kDefineTable:
      in.string();
      if (!Schema::decode(in)) in.fail();
      return;
    case Effect::kStart: skip_numbers(in, 2 + kDatabaseCount); return;
    case Effect::kStartWithMore: skip_numbers(in, 2 + in.varint(kMostDatabases)); return;
    case Effect::kSwapDatabases: skip_numbers(in, 2); return;
    case Effect::kCreateIndex:
      in.string();
      in.varint();
      return;
    case Effect::kSetLibrary:
      in.string();
      in.string();
      return;
    case Effect::kSetHistory: HistoryChange::take(in); return;
    case Effect::kDropIndex:
    case Effect::kRenameTable:
    case Effect::kSetRedisPosition: in.string(); return;
    case Effect::kPut:
      in.varint();
      if ((in.varint() & (kForcesDeadline | kSetsDeadline)) != 0) in.varint();
      skip_pairs(in);
      return;
    case Effect::kEraseCells:
      skip_pairs(in);
      skip_numbers(in, 2);
      return;
    case Effect::kSetDeadlines:
      skip_pairs(in);
      in.varint();
      return;
    case Effect::kRestoreCellsFormat1:
    case Effect::kRestoreCells: skip_restored_cells(in, kind == Effect::kRestoreCells); return;
    case Effect::kRestoreValue:
      skip_column_head(in, true);
      skip_numbers(in, 4);
      in.string();
      return;
    case Effect::kSetString:
    case Effect::kWriteString:
      in.varint();
      in.string();
      return;
    case Effect::kChangeObject:
    case Effect::kKeyEvent:
      in.byte();
      in.string();
      return;
    case Effect::kDeriveString:
      in.varint();
      in.byte();
      for (uint64_t sources = in.varint(); sources > 0 && in.ok(); --sources) {
        if (in.varint() != 0) in.string();
      }
      return;
    case Effect::kMoveObject: EffectHead::read_row(kind, in); return;
  }
  in.fail();
}

}  // namespace

void skip_pairs(ByteReader& in) {
  for (uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    in.string();
    in.string();
  }
}

std::optional<std::string_view> EffectFields::bytes() {
  const std::string_view from = record_.rest();
  skip_fields(kind_, reader());
  if (!record_.ok()) return std::nullopt;
  return from.substr(0, from.size() - record_.rest().size());
}

Status decode_record(std::string_view record, EffectHandler& handler) {
  const Scope scope = CELLAR_TRY(RecordHeader::of(record)).scope;
  for (ByteReader in(record.substr(RecordHeader::kSize)); !in.done();) {
    const EffectHead head = EffectHead::read(in);
    if (!head.has_row() && scope != Scope::kEngine) in.fail();
    if (in.ok()) {
      EffectFields fields(head.kind, in);
      CELLAR_TRY(handler.on_effect(head, fields));
      if (!fields.is_taken()) skip_fields(head.kind, in);
    }
    if (!in.ok()) return error("a change of kind {} is malformed or unknown", static_cast<int>(head.kind));
  }
  return {};
}

}  // namespace cellar
