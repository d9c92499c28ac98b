#include "engine/redis/key.h"

#include "base/limits.h"
#include "engine/redis/hash.h"
#include "engine/redis/object_save.h"

namespace cellar {

void Key::expire(Intent intent) {
  if (intent == kWrite || context_.may_remove_expired()) {
    context_.engine().expired_keys.fetch_add(1, std::memory_order_relaxed);
    erase();
    notify(KeyEvent::kExpired, "expired");
  }
  row_ = nullptr;
}

void Key::expire_fields(std::span<const std::string_view> names, size_t step) {
  constexpr size_t kAtOnce = 256;
  const Timestamp now = context_.expiry_time();
  size_t count = 0;
  change<Hash>([&](Hash& hash, Buffer* changes) {
    count = hash.erase_expired(now, kAtOnce, changes);
    for (size_t i = 0; i < names.size() && has_passed(hash.first_deadline(), now); i += step) {
      if (!hash.fields().find(names[i], now) && hash.erase(names[i], changes)) ++count;
    }
  });
  if (count == 0) return;
  context_.engine().expired_fields.fetch_add(count, std::memory_order_relaxed);
  notify(KeyEvent::kHash, "hexpired");
  if (!exists()) notify(KeyEvent::kGeneric, "del");
}

Row* sweep_fields(Context& context, Table& database, const RowKey& at, Row* row) {
  const uint8_t mark = row->rules_mark;
  row->rules_mark = database.rules_mark();
  const Deadline first = first_field_deadline_of(*row);
  if (first == kNever || !database.had_passed(first, mark)) return row;
  context.preserve(database, at, row);
  Bucket& bucket = database.bucket(at);
  auto& hash = static_cast<Hash&>(*object_of(*row));
  bucket.usage.bytes -= hash.bytes();
  for (const Table::Alteration& missed : database.alterations_since(mark)) {
    context.engine().expired_fields += hash.erase_expired(missed.at, SIZE_MAX, nullptr);
  }
  bucket.usage.bytes += hash.bytes();
  if (hash.first_deadline() == kNever) --bucket.expiring_hashes;
  if (!hash.is_spent()) return row;
  bucket.remove(at, row);
  return nullptr;
}

void Key::track_fields(Deadline before, Deadline after) {
  if (before != kNever && after == kNever) --bucket_.expiring_hashes;
  if (after >= before) return;
  if (before == kNever) ++bucket_.expiring_hashes;
  row_->rules_mark = table_.rules_mark();
  bucket_.schedule_expiry(at_, passes_at(after));
}

char* Key::reshape(Row::Kind kind, size_t value_size, Deadline deadline, size_t keep) {
  const bool has_deadline = deadline != kNever;
  const size_t offset = value_offset(has_deadline);
  if (row_ == nullptr) {
    row_ = bucket_.add(at_, kind, offset + value_size, 0, release_value);
    note_use();
    notify(KeyEvent::kNew, "new");
  } else {
    const size_t old_offset = value_offset(row_->has_deadline);
    if (offset < old_offset) std::memmove(row_->body() + offset, row_->body() + old_offset, keep);
    row_ = bucket_.resize(at_, row_, offset + value_size, std::min(offset, old_offset) + keep);
    if (offset > old_offset) std::memmove(row_->body() + offset, row_->body() + old_offset, keep);
    if (row_->has_deadline) --bucket_.usage.deadlines;
    row_->kind = kind;
  }
  row_->has_deadline = has_deadline;
  if (has_deadline) {
    ++bucket_.usage.deadlines;
    row_->rules_mark = table_.rules_mark();
    store(row_->body() + sizeof(uint32_t), deadline);
    bucket_.schedule_expiry(at_, passes_at(deadline));
  }
  return row_->body() + offset;
}

std::unique_ptr<Object> Key::take_object() {
  std::unique_ptr<Object> object(object_of(*row_));
  bucket_.usage.bytes -= object->bytes();
  track_fields(object->first_deadline(), kNever);
  row_->kind = Row::kString;
  return object;
}

void Key::store_long_string(std::string_view value, Deadline deadline) {
  store_object(std::make_unique<LongString>(value), deadline);
}

void Key::store_object(std::unique_ptr<Object> object, Deadline deadline) {
  bucket_.usage.bytes += object->bytes();
  store(reshape(Row::kObject, sizeof(void*), deadline, 0), object.release());
  track_fields(kNever, first_field_deadline_of(*row_));
}

void Key::store_string(std::string_view value, Deadline deadline) {
  if (row_ != nullptr && row_->kind == Row::kObject) dispose_of(bucket_, take_object());
  if (value.size() <= kLongestInlineString) {
    copy_bytes(reshape(Row::kString, value.size(), deadline, 0), value);
  } else {
    store_long_string(value, deadline);
  }
}

void Key::report_string(std::string_view value, Deadline deadline) {
  if (Buffer* out = context_.report(Effect::kSetString, table_, at_)) {
    put_deadline(*out, deadline);
    out->put_string(value);
  }
}

[[gnu::noinline]] CELLAR_FLATTEN void Key::set_string(std::string_view value, Deadline deadline) {
  context_.preserve(table_, at_, row_);
  store_string(value, deadline);
  report_string(value, deadline);
}

bool Key::derive_string(Derivation derivation, std::span<const Source> sources, Deadline deadline) {
  std::vector<std::string_view> texts(sources.size());
  std::transform(sources.begin(), sources.end(), texts.begin(), [](const Source& source) { return source.text; });
  std::optional<Buffer> value = derivation.compute(texts);
  if (!value) return false;
  if (value->size() <= kLongestInlineString) {
    set_string(value->view(), deadline);
    return true;
  }
  context_.preserve(table_, at_, row_);
  if (row_ != nullptr && row_->kind == Row::kObject) dispose_of(bucket_, take_object());
  store_object(std::make_unique<LongString>(std::move(*value)), deadline);
  if (context_.engine().own_slots) {
    // A shard that is given this key's slot expires and evicts by itself, so it may lack a source by the time that it
    // gets to this record.
    report_string(string(), deadline);
  } else if (Buffer* out = context_.report(Effect::kDeriveString, table_, at_)) {
    put_deadline(*out, deadline);
    out->put_byte(derivation.code);
    out->put_varint(sources.size());
    for (const auto& [at, text] : sources) {
      out->put_varint(text.empty() ? 0 : 1 + at.bucket);
      if (text.empty()) continue;
      out->put_string(at.key);
      context_.depend_on(table_.bucket(at));
    }
  }
  return true;
}

void Key::overwrite_string(size_t offset, std::string_view bytes) {
  const size_t old_size = exists() ? string().size() : 0;
  const size_t size = std::max(old_size, offset + bytes.size());
  char* text = nullptr;
  if (size <= kLongestInlineString) {
    text = reshape(Row::kString, size, deadline(), old_size);
  } else {
    if (old_size <= kLongestInlineString) store_long_string(exists() ? string() : "", deadline());
    auto& string = static_cast<LongString&>(*object_of(*row_));
    bucket_.usage.bytes -= string.bytes();
    text = string.prepare_write(offset, offset + bytes.size());
    bucket_.usage.bytes += string.bytes();
  }
  if (offset > old_size) std::memset(text + old_size, 0, offset - old_size);
  copy_bytes(text + offset, bytes);
}

void Key::splice_string(size_t offset, size_t removed, std::string_view bytes) {
  if (removed == bytes.size()) return overwrite_string(offset, bytes);
  const std::string_view old = string();
  const size_t size = old.size() - removed + bytes.size();
  if (std::max(size, old.size()) > kLongestInlineString) {
    return store_string(std::string(old).replace(offset, removed, bytes), deadline());
  }
  char* text = reshape(Row::kString, std::max(size, old.size()), deadline(), old.size());
  std::memmove(text + offset + bytes.size(), text + offset + removed, old.size() - offset - removed);
  copy_bytes(text + offset, bytes);
  if (size < old.size()) reshape(Row::kString, size, deadline(), size);
}

void Key::write_string(size_t offset, std::string_view bytes) {
  context_.preserve(table_, at_, row_);
  overwrite_string(offset, bytes);
  if (Buffer* out = context_.report(Effect::kWriteString, table_, at_)) {
    out->put_varint(offset);
    out->put_string(bytes);
  }
}

// An edit is stored as these three fields.
void Key::StringEditor::splice(size_t offset, size_t removed, std::string_view bytes) {
  edits_.put_varint(offset);
  edits_.put_varint(removed);
  edits_.put_string(bytes);
  key_.splice_string(offset, removed, bytes);
}

bool Key::edit_string(FunctionRef<void(StringEditor&)> edit) {
  context_.preserve(table_, at_, row_);
  Buffer& edits = context_.scratch;
  edits.clear();
  StringEditor editor(*this, edits);
  edit(editor);
  if (!edits.empty()) report_changes(Type::kString, edits.view());
  return !edits.empty();
}

void Key::apply_string_edits(ByteReader& edits) {
  edit_string([&](StringEditor& editor) {
    while (!edits.done()) {
      const size_t offset = edits.varint(limits::kValue);
      const size_t removed = edits.varint(limits::kValue);
      const std::string_view bytes = edits.string();
      if (removed != bytes.size() && (!exists() || offset + removed > string().size())) edits.fail();
      if (edits.ok()) editor.splice(offset, removed, bytes);
    }
  });
}

void Key::set_deadline(Deadline deadline) {
  context_.preserve(table_, at_, row_);
  const size_t size = inline_value(*row_).size();
  reshape(row_->kind, size, deadline, size);
  if (Buffer* out = context_.report(Effect::kSetKeyDeadline, table_, at_)) put_deadline(*out, deadline);
}

void Key::set_usage(const KeyUsage& usage) {
  const auto now = static_cast<uint64_t>(context_.now() / kMicrosPerSecond);
  if (usage.idle_seconds) store(row_->body(), static_cast<uint32_t>(now - std::min(now, *usage.idle_seconds)));
  if (usage.frequency) row_->usage = *usage.frequency;
}

bool Key::erase() {
  if (row_ == nullptr) return false;
  context_.preserve(table_, at_, row_);
  bucket_.remove(at_, std::exchange(row_, nullptr));
  context_.report(Effect::kEraseRow, table_, at_);
  return true;
}

bool Key::change(Type type, FunctionRef<void(Object&, Buffer&)> change, Audience audience) {
  context_.preserve(table_, at_, row_);
  Buffer& changes = context_.scratch;
  changes.clear();
  if (row_ == nullptr) {
    std::unique_ptr<Object> object = make_object(type);
    change(*object, changes);
    if (changes.empty() || object->is_spent()) return false;
    store_object(std::move(object), kNever);
  } else {
    Object& object = *object_of(*row_);
    bucket_.usage.bytes -= object.bytes();
    const Deadline first_deadline = type == Type::kHash ? object.first_deadline() : kNever;
    change(object, changes);
    bucket_.usage.bytes += object.bytes();
    if (type == Type::kHash) track_fields(first_deadline, object.first_deadline());
    if (object.is_spent()) return erase();
    if (changes.empty()) return false;
  }
  report_changes(type, changes.view(), audience);
  return true;
}

void Key::report_changes(Type type, std::string_view changes, Audience audience) {
  Buffer* out = audience == kHeard ? context_.report(Effect::kChangeObject, table_, at_)
                                   : context_.report_unheard(Effect::kChangeObject, table_, at_);
  if (out == nullptr) return;
  out->put_fixed(type);
  out->put_string(changes);
}

void Key::set_object(std::unique_ptr<Object> object) {
  if (object->is_spent()) {
    erase();
    return;
  }
  if (row_ != nullptr) {
    // The row stays, since a key that is overwritten is not "new".
    context_.preserve(table_, at_, row_);
    if (row_->kind == Row::kObject) dispose_of(bucket_, take_object());
    context_.report(Effect::kEraseRow, table_, at_);
  }
  const auto report = [&](std::string_view changes) { report_changes(object->type(), changes); };
  context_.has_sink() ? object->save(report) : report({});
  store_object(std::move(object), kNever);
}

void Key::copy_from(const Key& source) {
  erase();
  if (source.type() == Type::kString) {
    set_string(source.string(), source.deadline());
    return;
  }
  source.object()->save([&](std::string_view saved) {
    change(source.type(), [&](Object& object, Buffer& changes) {
      ByteReader in(saved);
      object.apply(in, reclaimer());
      changes.append(saved);
    });
  });
  if (source.deadline() != kNever) set_deadline(source.deadline());
}

void Key::move_from(Key& source) {
  if (source.object() == nullptr) {
    copy_from(source);
    source.erase();
    return;
  }
  const Deadline deadline = source.deadline();
  take_object_of(source);
  set_deadline(deadline);  // even if there is none, so that this key is reported as changed too
}

void Key::take_object_of(Key& source) {
  erase();
  context_.preserve(source.table_, source.at_, source.row_);
  store_object(source.take_object(), kNever);
  if (PartialSave* save = object()->partial_save()) save->move_to(table_, bucket_);
  source.bucket_.remove(source.at_, std::exchange(source.row_, nullptr));
  if (Buffer* out = context_.report(Effect::kMoveObject, source.table_, source.at_)) {
    out->put_varint(table_.id());
    out->put_byte(static_cast<uint8_t>(at_.bucket));
    out->put_string(at_.key);
  }
}

Status Key::apply(Effect effect, ByteReader& in) {
  switch (effect) {
    case Effect::kEraseRow: erase(); break;
    case Effect::kSetString: {
      const Deadline deadline = take_deadline(in);
      const std::string_view value = in.string();
      if (in.ok()) set_string(value, deadline);
      break;
    }
    case Effect::kWriteString: {
      const size_t offset = in.varint(limits::kValue);
      const std::string_view bytes = in.string();
      if (exists() && type() != Type::kString) in.fail();
      if (in.ok()) write_string(offset, bytes);
      break;
    }
    case Effect::kSetKeyDeadline: {
      const Deadline deadline = take_deadline(in);
      if (!exists()) in.fail();
      if (in.ok()) set_deadline(deadline);
      break;
    }
    case Effect::kChangeObject: {
      const auto changed = in.fixed<Type>();
      ByteReader changes(in.string());
      if (exists() ? type() != changed : changed != Type::kString && make_object(changed) == nullptr) in.fail();
      if (!in.ok()) break;
      const auto repeat = [&](Object& object, Buffer& described) {
        described.put_byte(0);  // nothing is reported during replay, but an empty buffer would mean no change
        object.apply(changes, reclaimer());
      };
      changed == Type::kString ? apply_string_edits(changes) : void(change(changed, repeat));
      if (!changes.ok()) in.fail();
      break;
    }
    default: in.fail();
  }
  return {};
}

[[gnu::noinline]] void dispose_of(const Bucket& bucket, std::unique_ptr<Object> object) {
  const size_t bytes = object->bytes();
  if (PartialSave* save = object->partial_save()) return save->adopt(std::move(object), bytes);
  const size_t most = object->type() == Type::kString ? Reclaimer::kLargestBlock : Reclaimer::kLargestCollection;
  if (bytes > most && bucket.reclaimer != nullptr) bucket.reclaimer->discard(std::move(object));
}

void save_key(const SavedRow& saved, const Row& row, Buffer& out) {
  if (Object* object = object_of(row); object != nullptr && object->bytes() > PartialSave::kLargestWhole) {
    saved.snapshot.save_in_parts(saved, object->start_partial_save({saved, object->type(), deadline_of(row)}), out);
    return;
  }
  describe_key(saved.table.id(), saved.bucket, row, out, [] {});
}

void describe_key(TableId database, uint32_t bucket, const Row& row, Buffer& out, FunctionRef<void()> after_chunk) {
  const auto start = [&](Effect effect) { put_row_effect(out, effect, database, bucket, row.key()); };
  if (type_of(row) == Type::kString) {
    start(Effect::kSetString);
    put_deadline(out, deadline_of(row));
    out.put_string(string_of(row));
    return;
  }
  object_of(row)->save([&](std::string_view changes) {
    start(Effect::kChangeObject);
    out.put_fixed(type_of(row));
    out.put_string(changes);
    after_chunk();
  });
  if (!row.has_deadline) return;
  start(Effect::kSetKeyDeadline);
  put_deadline(out, deadline_of(row));
}

}  // namespace cellar
