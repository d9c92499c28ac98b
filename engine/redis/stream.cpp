#include "engine/redis/stream.h"

#include <algorithm>
#include <map>
#include <vector>

#include "engine/core/reclaimer.h"
#include "engine/redis/removed_blocks.h"
#include "engine/redis/stream_changes.h"

namespace cellar {
namespace {

void describe_shape(Buffer& out, const StreamNode::Shape& shape) {
  describe(&out, kRestoreNode, shape.first);
  put_stream_id(out, shape.last);
  out.put_varint(shape.added);
  out.put_varint(shape.listpack_size);
}

void describe_history(Buffer& out, const Stream::History& history) {
  describe(&out, kSetHistory, history.last_id);
  out.put_varint(history.entries_added);
  put_stream_id(out, history.highest_deleted);
}

}  // namespace

// Entries never change, and must be loaded in order. So it goes through them by id, and keeps those that are removed
// ahead of it until it gets there.
class Stream::Save final : public StreamGroups::Save {
 public:
  Save(const SavedKey& key, Stream& stream)
      : StreamGroups::Save(key, stream.groups_), stream_(stream), history_(stream.history_), last_(history_.last_id) {}

  // Call before removing the entries in [from, to) of a node. It may take them all from the stream's first node.
  [[gnu::noinline]] void preserve_entries(StreamNode& node, const char* from, const char* to, size_t entries) {
    if (node.shape.last <= saved_) return;
    if (&node == &stream_.nodes_.front() && entries == node.packed.count && node.shape.last <= last_) {
      reclaimer().lend(node.packed.bytes());
      taken_.push_back(std::move(node));
      return;
    }
    Reader reader(node);
    for (reader.read(from); reader.begin() != to; reader.next()) {
      if (!is_unsaved(reader.id())) continue;
      Removed& removed = removed_[reader.id()];
      removed.shape = shape_at_cut(node);
      put_stream_entry(removed.entry, reader.id(), reader.fields(fields_));
      reclaimer().lend(removed.entry.capacity());
    }
  }

  // Call before changing a node's shape.
  void preserve_shape(const StreamNode& node) {
    if (node.shape.first <= last_) shapes_.try_emplace(node.shape.first, node.shape);
  }

  // Call when the stream's last id is set. Any entry that it has above that from now on is new.
  void note_last_id(StreamId id) { last_ = std::min(last_, id); }

 private:
  struct Removed {
    StreamNode::Shape shape;
    Buffer entry;
  };

  bool is_unsaved(StreamId id) const { return id > saved_ && id <= last_; }

  StreamNode::Shape shape_at_cut(const StreamNode& node) const {
    const auto found = shapes_.find(node.shape.first);
    return found != shapes_.end() ? found->second : node.shape;
  }

  // Starts the change that adds an entry of the node with this shape.
  void start_entry(Buffer& out, const StreamNode::Shape& shape) {
    const bool is_open = open_ && open_->first == shape.first;
    if (open_ && !is_open) describe_shape(out, *open_);
    out.put_byte(is_open ? kAddToNode : kStartNode);
    open_ = shape;
  }

  // Saves the removed entries up to `id`. This and the next return false if they run out of room.
  bool save_removed(StreamId id) {
    for (auto at = removed_.begin(); at != removed_.end() && at->first <= id; at = removed_.erase(at)) {
      if (!has_room()) return false;
      save_changes([&](Buffer& out) {
        start_entry(out, at->second.shape);
        out.append(at->second.entry.view());
      });
      reclaimer().take_back(at->second.entry.capacity());
      saved_ = at->first;
    }
    return true;
  }

  // Of the node's entries, those up to `last` were there at the cut.
  bool save_node(const StreamNode& node, StreamId last) {
    const StreamNode::Shape shape = shape_at_cut(node);
    for (Reader reader(node); reader.next() && reader.id() <= last;) {
      if (reader.id() <= saved_) continue;
      if (!save_removed(reader.id()) || !has_room()) return false;
      save_changes([&](Buffer& out) {
        start_entry(out, shape);
        put_stream_entry(out, reader.id(), reader.fields(fields_));
      });
      saved_ = reader.id();
    }
    return true;
  }

  bool save_contents() override {
    if (save_groups()) return true;
    for (; !taken_.empty(); taken_.pop_front()) {
      if (!save_node(taken_.front(), StreamId::highest())) return true;
      reclaimer().take_back(taken_.front().packed.bytes());
    }
    const size_t end = std::min(stream_.node_for(last_) + 1, stream_.nodes_.size());
    for (size_t number = stream_.node_for(saved_); number < end; ++number) {
      if (!save_node(stream_.nodes_[number], last_)) return true;
    }
    if (!save_removed(StreamId::highest())) return true;
    save_changes([&](Buffer& out) {
      if (open_) describe_shape(out, *open_);
      describe_history(out, history_);
    });
    stream_.save_ = nullptr;
    return false;
  }

  Stream& stream_;
  const History history_;
  StreamId last_;                                 // the stream's entries up to this one were there at the cut
  StreamId saved_;                                // this entry and those before it have been saved
  std::optional<StreamNode::Shape> open_;         // of that entry's node
  std::deque<StreamNode> taken_;                  // older than any in the stream
  std::map<StreamId, Removed> removed_;           // by id
  std::map<StreamId, StreamNode::Shape> shapes_;  // of the nodes that have changed since the cut, by their first ids
  std::vector<std::string_view> fields_;
};

// The first node that may hold `id` or a later one.
size_t Stream::node_for(StreamId id) const {
  const auto is_before = [&](const StreamNode& node) { return node.shape.last < id; };
  return static_cast<size_t>(std::partition_point(nodes_.begin(), nodes_.end(), is_before) - nodes_.begin());
}

StreamId Stream::lowest_id() const {
  if (nodes_.empty()) return {};
  Reader reader(nodes_.front());
  reader.next();
  return reader.id();
}

StreamId Stream::highest_id() const {
  if (nodes_.empty()) return {};
  const StreamNode& node = nodes_.back();
  if (node.packed.count == node.shape.added) return node.shape.last;
  StreamId highest;
  for (Reader reader(node); reader.next();) highest = reader.id();
  return highest;
}

size_t Stream::for_each(StreamId low, StreamId high, bool descending, size_t most,
                        FunctionRef<void(StreamId, Fields)> visit) const {
  if (nodes_.empty() || high < low) return 0;
  std::vector<std::string_view> storage;
  storage.reserve(16);
  size_t visited = 0;
  if (!descending) {
    for (auto node = nodes_.begin() + static_cast<ptrdiff_t>(node_for(low)); node != nodes_.end(); ++node) {
      for (Reader reader(*node); reader.next();) {
        if (visited == most || reader.id() > high) return visited;
        if (reader.id() < low) continue;
        visit(reader.id(), reader.fields(storage));
        ++visited;
      }
    }
    return visited;
  }
  std::vector<const char*> entries;
  for (size_t end = std::min(node_for(high) + 1, nodes_.size()); end > 0 && visited < most; --end) {
    const StreamNode& node = nodes_[end - 1];
    if (node.shape.last < low) break;
    Reader reader(node);
    entries.reserve(node.packed.count);
    while (reader.next() && reader.id() <= high) {
      if (reader.id() >= low) entries.push_back(reader.begin());
    }
    for (; !entries.empty() && visited < most; entries.pop_back(), ++visited) {
      reader.read(entries.back());
      visit(reader.id(), reader.fields(storage));
    }
  }
  return visited;
}

bool Stream::contains(StreamId id) const {
  const size_t number = node_for(id);
  if (number == nodes_.size()) return false;
  for (Reader reader(nodes_[number]); reader.next();) {
    if (reader.id() >= id) return reader.id() == id;
  }
  return false;
}

bool Stream::has_entry_after(StreamId id) const { return id < last_id() && id < highest_id(); }

void Stream::add(StreamId id, Fields fields, Buffer* changes, StreamNode::Limits limits) {
  const bool starts_node = nodes_.empty() || !nodes_.back().has_room_for(fields, limits);
  describe(changes, starts_node ? kStartNode : kAddToNode);
  if (changes != nullptr) put_stream_entry(*changes, id, fields);
  append(id, fields, starts_node);
}

void Stream::append(StreamId id, Fields fields, bool starts_node) {
  if (starts_node) {
    nodes_.emplace_back(id, fields);
  } else {
    node_bytes_ -= nodes_.back().packed.bytes();
    if (save_ != nullptr) save_->preserve_shape(nodes_.back());
  }
  nodes_.back().append(id, fields);
  node_bytes_ += nodes_.back().packed.bytes();
  history_.last_id = id;
  ++history_.entries_added;
  ++size_;
}

Packed Stream::cut(size_t number, const char* from, const char* to, size_t entries) {
  Packed& packed = nodes_[number].packed;
  size_ -= entries;
  node_bytes_ -= packed.bytes();
  const bool empties = entries == packed.count;
  if (save_ != nullptr) save_->preserve_entries(nodes_[number], from, to, entries);
  if (empties) {
    Packed emptied = std::move(packed);
    nodes_.erase(nodes_.begin() + static_cast<ptrdiff_t>(number));
    return emptied;
  }
  packed.erase(from, to);
  packed.count -= entries;
  node_bytes_ += packed.bytes();
  return {};
}

bool Stream::erase(StreamId id, Buffer* changes) {
  const size_t number = node_for(id);
  if (number == nodes_.size()) return false;
  for (Reader reader(nodes_[number]); reader.next();) {
    if (reader.id() != id) continue;
    cut(number, reader.begin(), reader.end(), 1);
    history_.highest_deleted = std::max(history_.highest_deleted, id);
    describe(changes, kEraseEntry, id);
    return true;
  }
  return false;
}

void Stream::drop_oldest(size_t count, Reclaimer* reclaimer) {
  RemovedBlocks removed(reclaimer);
  while (count > 0) {
    const size_t taken = std::min<size_t>(count, nodes_.front().packed.count);
    Reader reader(nodes_.front());
    const char* first = reader.end();
    if (taken < nodes_.front().packed.count) {
      for (size_t i = 0; i < taken; ++i) reader.next();
    }
    removed.add(cut(0, first, taken < nodes_.front().packed.count ? reader.end() : nodes_.front().packed.end(), taken));
    count -= taken;
  }
}

size_t Stream::trim(const Trim& trim, Buffer* changes, Reclaimer* reclaimer) {
  const size_t excess = size_ - std::min(size_, trim.most_left);
  size_t count = 0;
  for (const StreamNode& node : nodes_) {
    const size_t with_node = count + node.packed.count;
    if (with_node > trim.limit) break;
    if (with_node <= excess || node.shape.last < trim.lowest_left) {
      count = with_node;
      continue;
    }
    if (trim.whole_nodes) break;
    for (Reader reader(node); reader.next() && (count < excess || reader.id() < trim.lowest_left);) ++count;
    break;
  }
  if (count > 0) describe(changes, kDropOldest, count);
  drop_oldest(count, reclaimer);
  return count;
}

void Stream::set_history(const History& history, Buffer* changes) {
  if (changes != nullptr) describe_history(*changes, history);
  // Ids that were deleted may now be used again, and nodes must not overlap.
  if (!nodes_.empty() && nodes_.back().shape.last > history.last_id) {
    if (save_ != nullptr) save_->preserve_shape(nodes_.back());
    nodes_.back().shape.last = history.last_id;
  }
  if (save_ != nullptr) save_->note_last_id(history.last_id);
  history_ = history;
}

// Whether an entry at or after `id` may have been deleted, so that counting from there would go wrong.
bool Stream::has_deletion_from(StreamId id) const {
  return size_ > 0 && history_.highest_deleted != StreamId() && id <= history_.highest_deleted;
}

// How many of the entries ever added have ids up to this one. The counters tell that only at the stream's two ends.
std::optional<int64_t> Stream::count_added_through(StreamId id) const {
  const auto added = static_cast<int64_t>(history_.entries_added);
  if (added == 0) return 0;
  if (id > last_id()) return std::nullopt;
  if (size_ == 0) return added;
  if (id != StreamId() && id < history_.highest_deleted) return std::nullopt;
  if (id == last_id()) return added;
  const StreamId lowest = lowest_id();
  if (id > lowest || history_.highest_deleted >= lowest) return std::nullopt;
  return static_cast<int64_t>(history_.entries_added - size_ + (id == lowest ? 1 : 0));
}

GroupPosition Stream::position_after(const GroupPosition& position, StreamId id) const {
  const bool can_count =
      position.entries_read && position.last_delivered >= lowest_id() && !has_deletion_from(position.last_delivered);
  std::optional<int64_t> read = position.entries_read;
  if (can_count) {
    read = static_cast<int64_t>(static_cast<uint64_t>(*read) + 1);
  } else if (history_.entries_added > 0) {
    read = count_added_through(id);
  }
  return {id, read == -1 ? std::nullopt : read};  // as in Redis, XSETID can make the counters wrap around
}

std::optional<int64_t> Stream::lag_of(const GroupPosition& position) const {
  if (history_.entries_added == 0 || size_ == 0) return 0;
  if (std::max(position.last_delivered, history_.highest_deleted) < lowest_id()) return static_cast<int64_t>(size_);
  const bool is_counted = position.entries_read && !has_deletion_from(position.last_delivered);
  const std::optional<int64_t> read = is_counted ? position.entries_read : count_added_through(position.last_delivered);
  if (!read) return std::nullopt;
  return static_cast<int64_t>(history_.entries_added - static_cast<uint64_t>(*read));
}

size_t Stream::bytes() const {
  constexpr size_t kEmptyDeque = 576;
  return size_class(sizeof(Stream)) + kEmptyDeque + nodes_.size() * sizeof(StreamNode) + node_bytes_ + groups_.bytes();
}

void Stream::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  std::vector<std::string_view> storage;
  for (const StreamNode& node : nodes_) {
    StreamChange change = kStartNode;
    for (Reader reader(node); reader.next();) {
      Buffer& out = saver.next();
      out.put_byte(std::exchange(change, kAddToNode));
      put_stream_entry(out, reader.id(), reader.fields(storage));
    }
    describe_shape(saver.next(), node.shape);
  }
  describe_history(saver.next(), history_);
  groups_.save(saver);
}

std::unique_ptr<PartialSave> Stream::start_partial_save(const SavedKey& key) {
  auto save = std::make_unique<Save>(key, *this);
  save_ = save.get();
  return save;
}

PartialSave* Stream::partial_save() const { return save_; }

void Stream::apply_entry(uint8_t change, ByteReader& changes, std::vector<std::string_view>& fields) {
  const StreamId id = take_stream_id(changes);
  size_t size = 0;
  fields.clear();
  for (size_t left = 2 * changes.varint(changes.rest().size()); left > 0 && changes.ok(); --left) {
    size += packed_size(fields.emplace_back(take_element(changes)));
  }
  if (id <= last_id() || fields.empty() || size > 2 * limits::kStreamEntry) changes.fail();
  if (change == kAddToNode && (nodes_.empty() || nodes_.back().packed.size() >= limits::kStreamEntry)) changes.fail();
  if (!changes.ok()) return;
  change == kAddEntry ? add(id, fields, nullptr) : append(id, fields, change == kStartNode);
}

void Stream::restore_node(ByteReader& changes) {
  StreamNode::Shape shape;
  shape.first = take_stream_id(changes);
  shape.last = take_stream_id(changes);
  shape.added = static_cast<uint32_t>(changes.varint(UINT32_MAX));
  shape.listpack_size = static_cast<uint32_t>(changes.varint(UINT32_MAX));
  if (nodes_.empty() || shape.last < last_id() || shape.added < nodes_.back().packed.count) changes.fail();
  if (!changes.ok()) return;
  nodes_.back().shape = shape;
  history_.last_id = shape.last;
}

void Stream::apply(ByteReader& changes, Reclaimer* reclaimer) {
  std::vector<std::string_view> fields;
  while (!changes.done()) {
    switch (const uint8_t change = changes.byte()) {
      case kAddEntry:
      case kAddToNode:
      case kStartNode: apply_entry(change, changes, fields); break;
      case kEraseEntry: {
        const StreamId id = take_stream_id(changes);
        if (!changes.ok() || !erase(id, nullptr)) changes.fail();
        break;
      }
      case kDropOldest: drop_oldest(changes.varint(size_), reclaimer); break;
      case kSetLastId: {
        const StreamId id = take_stream_id(changes);
        if (id < last_id()) changes.fail();
        if (changes.ok()) history_.last_id = id;
        break;
      }
      case kRestoreNode: restore_node(changes); break;
      case kSetHistory: {
        // The fields are read in the order in which they are written here.
        const History history{take_stream_id(changes), changes.varint(), take_stream_id(changes)};
        if (history.last_id < highest_id()) changes.fail();
        if (changes.ok()) set_history(history, nullptr);
        break;
      }
      case kUseGroup: groups_.apply(changes, reclaimer); break;
      default: changes.fail();
    }
  }
}

}  // namespace cellar
