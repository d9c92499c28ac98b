#include "engine/redis/stream.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "engine/core/reclaimer.h"
#include "engine/redis/changes.h"
#include "engine/redis/object_save.h"
#include "engine/redis/removed_blocks.h"

namespace cellar {
namespace {

// Redis's defaults, so that trimming whole nodes leaves about as much as it does there.
constexpr size_t kNodeEntries = 100;
constexpr size_t kNodeSize = 4 * limits::kKiB;

// A stored format. An id is its time and its sequence.
enum StreamChange : uint8_t {
  kAddEntry = 1,    // id, the number of fields, each: name, value
  kEraseEntry = 2,  // id
  kDropOldest = 3,  // count
  kSetLastId = 4,   // id
};

void describe_id(Buffer* changes, StreamChange change, StreamId id) {
  describe(changes, change, id.time);
  if (changes != nullptr) changes->put_varint(id.sequence);
}

void describe_add(Buffer& out, StreamId id, Stream::Fields fields) {
  describe_id(&out, kAddEntry, id);
  out.put_varint(fields.size() / 2);
  for (const std::string_view text : fields) out.put_string(text);
}

StreamId take_id(ByteReader& in) {
  const uint64_t time = in.varint();
  return {time, in.varint()};
}

// These take every `step`th string, starting with the one at `first`.
size_t packed_size_of(Stream::Fields fields, size_t first, size_t step) {
  size_t size = 0;
  for (size_t i = first; i < fields.size(); i += step) size += packed_size(fields[i]);
  return size;
}
void pack_strings(char* to, Stream::Fields fields, size_t first, size_t step) {
  for (size_t i = first; i < fields.size(); i += step) to = pack_string(to, fields[i]);
}

bool has_names(Stream::Fields fields, std::string_view names) {
  const char* at = names.begin();
  for (size_t i = 0; i < fields.size(); i += 2) {
    if (at == names.end() || !same_bytes(unpack_string(at), fields[i])) return false;
  }
  return at == names.end();
}

}  // namespace

std::optional<StreamId> StreamId::next() const {
  if (*this == highest()) return std::nullopt;
  return StreamId{sequence == UINT64_MAX ? time + 1 : time, sequence + 1};
}

std::optional<StreamId> StreamId::previous() const {
  if (*this == StreamId()) return std::nullopt;
  return StreamId{sequence == 0 ? time - 1 : time, sequence - 1};
}

// Walks a node. An entry is its time less the node's base, its sequence, twice the size of its strings (plus one if
// they are only values, for the shared names), and the strings.
class Stream::Reader {
 public:
  explicit Reader(const Node& node) : node_(node), end_(node.packed.begin()), names_(unpack_string(end_)) {}

  // Moves to the next entry, or to the first; false at the end.
  bool next() { return read(end_); }
  bool read(const char* entry) {
    begin_ = end_ = entry;
    if (entry == node_.packed.end()) return false;
    id_.time = node_.base_time + take_varint(end_);
    id_.sequence = take_varint(end_);
    const uint64_t shape = take_varint(end_);
    shares_names_ = shape % 2 == 1;
    strings_ = std::exchange(end_, end_ + shape / 2);
    return true;
  }

  std::string_view names() const { return names_; }
  StreamId id() const { return id_; }
  const char* begin() const { return begin_; }
  const char* end() const { return end_; }
  Fields fields(std::vector<std::string_view>& storage) const {
    storage.clear();
    for (const char *at = strings_, *name = names_.begin(); at != end_;) {
      storage.push_back(unpack_string(shares_names_ ? name : at));
      storage.push_back(unpack_string(at));
    }
    return storage;
  }

 private:
  const Node& node_;
  const char* end_;
  std::string_view names_;
  const char* begin_ = nullptr;
  const char* strings_ = nullptr;
  StreamId id_;
  bool shares_names_ = false;
};

// Entries never change, and must be loaded in order. So it goes through them by id, and keeps those that are removed
// ahead of it until it gets there.
class Stream::Save final : public ObjectSave {
 public:
  Save(const SavedKey& key, Stream& stream) : ObjectSave(key), stream_(stream), last_(stream.last_id_) {}

  // Call before removing the entries in [from, to) of a node. It may take them all from the stream's first node.
  [[gnu::noinline]] void preserve(Node& node, const char* from, const char* to, size_t entries) {
    if (node.last <= saved_) return;
    if (&node == &stream_.nodes_.front() && entries == node.packed.count && node.last <= last_) {
      reclaimer().lend(node.packed.bytes());
      taken_.push_back(std::move(node));
      return;
    }
    Reader reader(node);
    for (reader.read(from); reader.begin() != to; reader.next()) {
      if (!is_unsaved(reader.id())) continue;
      Buffer& change = removed_[reader.id()];
      describe_add(change, reader.id(), reader.fields(fields_));
      reclaimer().lend(change.capacity());
    }
  }

 private:
  bool is_unsaved(StreamId id) const { return id > saved_ && id <= last_; }

  // Saves the removed entries up to `id`. This and the next return false if they run out of room.
  bool save_removed(StreamId id) {
    for (auto at = removed_.begin(); at != removed_.end() && at->first <= id; at = removed_.erase(at)) {
      if (!has_room()) return false;
      save_changes([&](Buffer& out) { out.append(at->second.view()); });
      reclaimer().take_back(at->second.capacity());
      saved_ = at->first;
    }
    return true;
  }

  bool save_node(const Node& node) {
    for (Reader reader(node); reader.next();) {
      if (!is_unsaved(reader.id())) continue;
      if (!save_removed(reader.id()) || !has_room()) return false;
      save_changes([&](Buffer& out) { describe_add(out, reader.id(), reader.fields(fields_)); });
      saved_ = reader.id();
    }
    return true;
  }

  bool save_contents() override {
    for (; !taken_.empty(); taken_.pop_front()) {
      if (!save_node(taken_.front())) return true;
      reclaimer().take_back(taken_.front().packed.bytes());
    }
    const size_t end = std::min(stream_.node_for(last_) + 1, stream_.nodes_.size());
    for (size_t number = stream_.node_for(saved_); number < end; ++number) {
      if (!save_node(stream_.nodes_[number])) return true;
    }
    if (!save_removed(last_)) return true;
    save_changes([&](Buffer& out) { describe_id(&out, kSetLastId, last_); });
    stream_.save_ = nullptr;
    return false;
  }

  Stream& stream_;
  const StreamId last_;
  StreamId saved_;                      // this entry and those before it have been saved
  std::deque<Node> taken_;              // older than any in the stream
  std::map<StreamId, Buffer> removed_;  // each as the change that adds it
  std::vector<std::string_view> fields_;
};

// The first node that may hold `id` or a later one.
size_t Stream::node_for(StreamId id) const {
  const auto found = std::partition_point(nodes_.begin(), nodes_.end(), [&](const Node& at) { return at.last < id; });
  return static_cast<size_t>(found - nodes_.begin());
}

size_t Stream::for_each(StreamId low, StreamId high, bool descending, size_t most,
                        FunctionRef<void(StreamId, Fields)> visit) const {
  if (nodes_.empty() || high < low) return 0;
  const size_t first = node_for(low);
  const size_t end = std::min(node_for(high) + 1, nodes_.size());
  std::vector<std::string_view> storage;
  size_t visited = 0;
  for (size_t step = 0; first + step < end && visited < most; ++step) {
    Reader reader(nodes_[descending ? end - 1 - step : first + step]);
    std::array<const char*, kNodeEntries> entries;
    size_t count = 0;
    while ((descending || count < most - visited) && reader.next() && reader.id() <= high) {
      if (reader.id() >= low) entries[count++] = reader.begin();
    }
    for (size_t i = 0; i < count && visited < most; ++i, ++visited) {
      reader.read(entries[descending ? count - 1 - i : i]);
      visit(reader.id(), reader.fields(storage));
    }
  }
  return visited;
}

bool Stream::has_entry_after(StreamId id) const {
  return id < last_id_ && for_each(*id.next(), last_id_, false, 1, [](StreamId, Fields) {}) > 0;
}

char* Stream::extend(Node& node, size_t size) {
  node_bytes_ -= node.packed.bytes();
  char* room = node.packed.append(size);
  node_bytes_ += node.packed.bytes();
  return room;
}

void Stream::add(StreamId id, Fields fields, Buffer* changes) {
  if (changes != nullptr) describe_add(*changes, id, fields);
  const size_t names_size = packed_size_of(fields, 0, 2);
  const size_t values_size = packed_size_of(fields, 1, 2);
  if (nodes_.empty() || nodes_.back().added == kNodeEntries ||
      nodes_.back().packed.size() + names_size + values_size >= kNodeSize) {
    char* to = extend(nodes_.emplace_back(Node{id.time}), varint_size(names_size) + names_size);
    pack_strings(store_varint(to, names_size), fields, 0, 2);
  }
  Node& node = nodes_.back();
  const size_t shares = has_names(fields, Reader(node).names()) ? 1 : 0;
  const size_t size = shares == 1 ? values_size : names_size + values_size;
  const uint64_t head[] = {id.time - node.base_time, id.sequence, 2 * size + shares};
  char* to = extend(node, varint_size(head[0]) + varint_size(head[1]) + varint_size(head[2]) + size);
  for (const uint64_t number : head) to = store_varint(to, number);
  pack_strings(to, fields, shares, 1 + shares);
  node.last = last_id_ = id;
  ++node.added;
  ++node.packed.count;
  ++size_;
}

Packed Stream::cut(size_t number, const char* from, const char* to, size_t entries) {
  Packed& packed = nodes_[number].packed;
  size_ -= entries;
  node_bytes_ -= packed.bytes();
  const bool empties = entries == packed.count;
  if (save_ != nullptr) save_->preserve(nodes_[number], from, to, entries);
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
    describe_id(changes, kEraseEntry, id);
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
  for (const Node& node : nodes_) {
    const size_t with_node = count + node.packed.count;
    if (with_node > trim.limit) break;
    if (with_node <= excess || node.last < trim.lowest_left) {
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

size_t Stream::bytes() const {
  constexpr size_t kEmptyDeque = 576;
  return size_class(sizeof(Stream)) + kEmptyDeque + nodes_.size() * sizeof(Node) + node_bytes_;
}

void Stream::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  for_each({}, last_id_, false, SIZE_MAX, [&](StreamId id, Fields fields) { describe_add(saver.next(), id, fields); });
  describe_id(&saver.next(), kSetLastId, last_id_);
}

std::unique_ptr<PartialSave> Stream::start_partial_save(const SavedKey& key) {
  auto save = std::make_unique<Save>(key, *this);
  save_ = save.get();
  return save;
}

PartialSave* Stream::partial_save() const { return save_; }

void Stream::apply(ByteReader& changes, Reclaimer* reclaimer) {
  std::vector<std::string_view> fields;
  while (!changes.done()) {
    switch (changes.byte()) {
      case kAddEntry: {
        const StreamId id = take_id(changes);
        fields.clear();
        for (size_t left = 2 * changes.varint(changes.rest().size()); left > 0 && changes.ok(); --left) {
          fields.push_back(take_element(changes));
        }
        if (id <= last_id_ || fields.empty() || packed_size_of(fields, 0, 1) > 2 * limits::kStreamEntry) changes.fail();
        if (changes.ok()) add(id, fields, nullptr);
        break;
      }
      case kEraseEntry: {
        const StreamId id = take_id(changes);
        if (!changes.ok() || !erase(id, nullptr)) changes.fail();
        break;
      }
      case kDropOldest: drop_oldest(changes.varint(size_), reclaimer); break;
      case kSetLastId: {
        const StreamId id = take_id(changes);
        if (id < last_id_) changes.fail();
        if (changes.ok()) last_id_ = id;
        break;
      }
      default: changes.fail();
    }
  }
}

}  // namespace cellar
