#include "engine/redis/stream_groups.h"

#include "engine/core/reclaimer.h"
#include "engine/redis/stream_changes.h"

namespace cellar {
namespace {

constexpr size_t kMapNodeBytes = 32;
constexpr size_t kPendingBytes = size_class(sizeof(PendingEntry));
// A saved piece names its group and consumer once for this many pending entries.
constexpr size_t kPendingInPiece = 128;

size_t bytes_for_name(std::string_view name) { return name.size() < 16 ? 0 : size_class(name.size() + 1); }
size_t bytes_for_group(std::string_view name) {
  return size_class(kMapNodeBytes + sizeof(StreamGroups::ByName::value_type)) +
         size_class(sizeof(std::shared_ptr<void>) + sizeof(ConsumerGroup)) + bytes_for_name(name);
}
size_t bytes_for_consumer(std::string_view name) {
  return size_class(kMapNodeBytes + sizeof(std::string) + sizeof(Consumer)) + bytes_for_name(name);
}

PendingEntry::SortKey sort_key_of(StreamId id) {
  PendingEntry::SortKey key;
  store(store(key.data(), __builtin_bswap64(id.time)), __builtin_bswap64(id.sequence));
  return key;
}

// Numbers that may be missing, and are otherwise not negative.
void put_optional(Buffer& out, std::optional<int64_t> number) {
  out.put_varint(number ? static_cast<uint64_t>(*number) + 1 : 0);
}
std::optional<int64_t> take_optional(ByteReader& in, uint64_t most_stored) {
  const uint64_t stored = in.varint(most_stored);
  return stored == 0 ? std::nullopt : std::optional(static_cast<int64_t>(stored - 1));
}

void describe_position(Buffer& out, const ConsumerGroup& group) {
  describe(&out, kSetPosition, group.position.last_delivered);
  put_optional(out, group.position.entries_read);
}

void describe_times(Buffer& out, const Consumer& consumer) {
  describe(&out, kSetTimes, static_cast<uint64_t>(consumer.seen_at));
  put_optional(out, consumer.active_at);
}

void describe_pending(Buffer& out, const PendingEntry& entry) {
  describe(&out, kSetPending, entry.id());
  out.put_varint(static_cast<uint64_t>(entry.delivered_at));
  out.put_varint(entry.deliveries);
}

// These start a saved piece, which may be the first of its effect.
Buffer& start_piece(Buffer& out, const ConsumerGroup& group) {
  describe(&out, kUseGroup, group.name);
  return out;
}
Buffer& start_piece(Buffer& out, const ConsumerGroup& group, const Consumer& consumer) {
  describe(&start_piece(out, group), kUseConsumer, consumer.name);
  return out;
}

}  // namespace

StreamId PendingEntry::id() const {
  return {__builtin_bswap64(load<uint64_t>(sort_key.data())), __builtin_bswap64(load<uint64_t>(sort_key.data() + 8))};
}

PendingList::Cursor PendingList::from(StreamId id) const {
  const PendingEntry::SortKey key = sort_key_of(id);
  return lower_bound({key.data(), key.size()});
}

PendingEntry* PendingList::with_id(StreamId id) const {
  const Cursor at = from(id);
  return at && at->id() == id ? at.get() : nullptr;
}

ConsumerGroup::~ConsumerGroup() {
  for (auto at = pending.first(); at; at.next()) delete at.get();
}

const Consumer* ConsumerGroup::find_consumer(std::string_view consumer) const {
  const auto found = consumers.find(consumer);
  return found != consumers.end() ? &found->second : nullptr;
}

const ConsumerGroup* StreamGroups::find(std::string_view name) const {
  const auto found = groups_.find(name);
  return found != groups_.end() ? found->second.get() : nullptr;
}

void StreamGroups::save(Saver& saver) const {
  for (const auto& [name, group] : groups_) {
    describe_position(start_piece(saver.next(), *group), *group);
    for (const auto& [consumer_name, consumer] : group->consumers) {
      describe_times(start_piece(saver.next(), *group, consumer), consumer);
      for (auto at = consumer.pending.first(); at;) {
        Buffer& out = start_piece(saver.next(), *group, consumer);
        for (size_t i = 0; at && i < kPendingInPiece; ++i, at.next()) describe_pending(out, *at.get());
      }
    }
  }
}

void StreamGroups::apply(ByteReader& changes, Reclaimer* reclaimer) {
  const std::string_view name = take_element(changes);
  if (!changes.ok()) return;
  Editor editor(*this, name, nullptr);
  const auto take_time = [&] { return static_cast<int64_t>(changes.varint(INT64_MAX)); };
  while (!changes.done() && static_cast<uint8_t>(changes.rest()[0]) > kUseGroup) {
    const uint8_t change = changes.byte();
    if (editor.consumer_ == nullptr && change > kUseConsumer && change <= kEraseConsumer) return changes.fail();
    switch (change) {
      case kSetPosition: {
        const StreamId id = take_stream_id(changes);
        // As in Redis, a count of entries read wraps around to negative numbers.
        editor.set_position({id, take_optional(changes, UINT64_MAX)});
        break;
      }
      case kEraseGroup: return editor.erase_group(reclaimer);
      case kUseConsumer: editor.use_consumer(take_element(changes), 0); break;
      case kSetTimes: {
        const int64_t seen_at = take_time();
        editor.set_times(seen_at, take_optional(changes, uint64_t{INT64_MAX} + 1));
        break;
      }
      case kSetPending: {
        const StreamId id = take_stream_id(changes);
        const int64_t delivered_at = take_time();
        editor.set_pending(id, delivered_at, changes.varint());
        break;
      }
      case kEraseConsumer: editor.erase_consumer(); break;
      case kErasePending:
        if (!editor.acknowledge(take_stream_id(changes))) changes.fail();
        break;
      default: changes.fail();
    }
  }
}

StreamGroups::Editor::Editor(StreamGroups& groups, std::string_view name, Buffer* changes)
    : groups_(groups), changes_(changes) {
  if (const auto found = groups.groups_.find(name); found != groups.groups_.end()) {
    group_ = found->second.get();
    return;
  }
  auto created = std::make_shared<ConsumerGroup>();
  group_ = created.get();
  group_->name = name;
  group_->save_mark = groups.save_mark_;
  groups.groups_.emplace(group_->name, std::move(created));
  count_bytes(bytes_for_group(name));
  group_changes();
}

Buffer* StreamGroups::Editor::group_changes() {
  if (!std::exchange(named_group_, true)) describe(changes_, kUseGroup, group_->name);
  return changes_;
}

Buffer* StreamGroups::Editor::consumer_changes() {
  if (!std::exchange(named_consumer_, true)) describe(group_changes(), kUseConsumer, consumer_->name);
  return changes_;
}

void StreamGroups::Editor::count_bytes(size_t gained) {
  group_->bytes += gained;
  groups_.bytes_ += gained;
}

void StreamGroups::Editor::link(PendingList& list, PendingEntry* entry) {
  const size_t before = list.bytes();
  list.insert(entry);
  count_bytes(list.bytes() - before);
}

void StreamGroups::Editor::unlink(PendingList& list, const PendingEntry& entry) {
  const size_t before = list.bytes();
  list.erase(entry.key());
  count_bytes(list.bytes() - before);
}

// Takes an entry out of the group's list, and frees it.
void StreamGroups::Editor::release(PendingEntry* entry) {
  if (groups_.save_ != nullptr) groups_.save_->preserve(*group_, *entry);
  unlink(group_->pending, *entry);
  count_bytes(-kPendingBytes);
  delete entry;
}

void StreamGroups::Editor::set_position(const GroupPosition& position) {
  if (groups_.save_ != nullptr) groups_.save_->preserve(*group_);
  group_->position = position;
  if (Buffer* out = group_changes()) describe_position(*out, *group_);
}

bool StreamGroups::Editor::acknowledge(StreamId id) {
  PendingEntry* entry = group_->pending.with_id(id);
  if (entry == nullptr) return false;
  unlink(entry->consumer->pending, *entry);
  release(entry);
  describe(group_changes(), kErasePending, id);
  return true;
}

void StreamGroups::Editor::erase_group(Reclaimer* reclaimer) {
  describe(group_changes(), kEraseGroup);
  const size_t bytes = group_->bytes;
  groups_.bytes_ -= bytes;
  std::shared_ptr<ConsumerGroup> erased = std::move(groups_.groups_.extract(group_->name).mapped());
  if (groups_.save_ != nullptr) {
    groups_.save_->adopt(std::move(erased), bytes);
  } else if (reclaimer != nullptr && bytes > Reclaimer::kLargestCollection) {
    reclaimer->discard(std::move(erased));
  }
}

bool StreamGroups::Editor::use_consumer(std::string_view name, int64_t now) {
  named_consumer_ = false;
  auto found = group_->consumers.find(name);
  const bool is_new = found == group_->consumers.end();
  if (is_new) found = group_->consumers.try_emplace(std::string(name)).first;
  consumer_ = &found->second;
  if (!is_new) return false;
  consumer_->name = found->first;
  consumer_->save_mark = groups_.save_mark_;
  count_bytes(bytes_for_consumer(name));
  set_times(now, std::nullopt);
  return true;
}

void StreamGroups::Editor::set_times(int64_t seen_at, std::optional<int64_t> active_at) {
  if (groups_.save_ != nullptr) groups_.save_->preserve(*group_, *consumer_);
  consumer_->seen_at = seen_at;
  consumer_->active_at = active_at;
  if (Buffer* out = consumer_changes()) describe_times(*out, *consumer_);
}

void StreamGroups::Editor::note_attempt(int64_t now, bool got_entries) {
  if (named_group_) return set_times(now, got_entries ? now : consumer_->active_at);
  if (groups_.save_ != nullptr) groups_.save_->preserve(*group_, *consumer_);
  consumer_->seen_at = now;
}

void StreamGroups::Editor::set_pending(StreamId id, int64_t delivered_at, uint64_t deliveries) {
  PendingEntry* entry = group_->pending.with_id(id);
  if (entry == nullptr) {
    entry = new PendingEntry{sort_key_of(id), nullptr, 0, 0, groups_.save_mark_};
    count_bytes(kPendingBytes);
    link(group_->pending, entry);
  } else if (groups_.save_ != nullptr) {
    groups_.save_->preserve(*group_, *entry);
  }
  if (entry->consumer != consumer_) {
    if (entry->consumer != nullptr) unlink(entry->consumer->pending, *entry);
    entry->consumer = consumer_;
    link(consumer_->pending, entry);
  }
  entry->delivered_at = delivered_at;
  entry->deliveries = deliveries;
  if (Buffer* out = consumer_changes()) describe_pending(*out, *entry);
}

void StreamGroups::Editor::erase_consumer() {
  describe(consumer_changes(), kEraseConsumer);
  if (groups_.save_ != nullptr) groups_.save_->preserve(*group_, *consumer_);
  for (auto at = consumer_->pending.first(); at; at.next()) release(at.get());
  count_bytes(-(consumer_->pending.bytes() + bytes_for_consumer(consumer_->name)));
  group_->consumers.erase(group_->consumers.find(std::exchange(consumer_, nullptr)->name));
}

StreamGroups::Save::Save(const SavedKey& key, StreamGroups& groups) : ObjectSave(key), groups_(groups) {
  groups.save_ = this;
  groups.save_mark_ = !groups.save_mark_;
  left_.reserve(groups.groups_.size());
  for (const auto& [name, group] : groups.groups_) left_.push_back(group.get());
}

void StreamGroups::Save::preserve(ConsumerGroup& group) {
  if (std::exchange(group.save_mark, groups_.save_mark_) == groups_.save_mark_) return;
  save_changes([&](Buffer& out) { describe_position(start_piece(out, group), group); });
}

void StreamGroups::Save::preserve(const ConsumerGroup& group, Consumer& consumer) {
  if (std::exchange(consumer.save_mark, groups_.save_mark_) == groups_.save_mark_) return;
  save_changes([&](Buffer& out) { describe_times(start_piece(out, group, consumer), consumer); });
}

void StreamGroups::Save::preserve(const ConsumerGroup& group, PendingEntry& entry) {
  if (std::exchange(entry.save_mark, groups_.save_mark_) == groups_.save_mark_) return;
  save_changes([&](Buffer& out) { describe_pending(start_piece(out, group, *entry.consumer), entry); });
}

// Returns false if it runs out of room.
bool StreamGroups::Save::save_consumer(const ConsumerGroup& group, Consumer& consumer) {
  if (!has_room()) return false;
  preserve(group, consumer);
  std::vector<const PendingEntry*> unsaved;
  for (auto at = consumer.pending.from(next_id_); at; unsaved.clear()) {
    for (size_t i = 0; at && i < kPendingInPiece && has_room(); ++i, at.next()) {
      if (std::exchange(at->save_mark, groups_.save_mark_) != groups_.save_mark_) unsaved.push_back(at.get());
    }
    if (!unsaved.empty()) {
      save_changes([&](Buffer& out) {
        start_piece(out, group, consumer);
        for (const PendingEntry* entry : unsaved) describe_pending(out, *entry);
      });
    }
    if (at && !has_room()) {
      next_id_ = at->id();
      return false;
    }
  }
  return true;
}

bool StreamGroups::Save::save_groups() {
  for (; !left_.empty(); left_.pop_back(), next_consumer_.clear(), next_id_ = {}) {
    ConsumerGroup& group = *left_.back();
    if (!has_room()) return true;
    preserve(group);
    for (auto at = group.consumers.lower_bound(next_consumer_); at != group.consumers.end(); ++at) {
      if (at->first != next_consumer_) {
        next_consumer_ = at->first;
        next_id_ = {};
      }
      if (!save_consumer(group, at->second)) return true;
    }
  }
  groups_.save_ = nullptr;
  return false;
}

}  // namespace cellar
