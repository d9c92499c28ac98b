#include "persistence/rdb/stream_format.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "persistence/rdb/elements.h"

namespace cellar::rdb {
namespace {

// A node's listpack starts with its counts of live and deleted entries, the number of its shared names, those names
// and a zero. An entry is these flags, its id as differences from the node's, its fields, and its number of elements.
constexpr int64_t kDeletedEntry = 1;
constexpr int64_t kSharesNames = 2;

constexpr size_t kRawIdSize = 2 * sizeof(uint64_t);
// Each entry costs as much time and log as if it had the shared names in full, so a small node must not stand for an
// endless amount. With Redis's settings, it is at most a hundred times.
constexpr size_t kMostSharing = 4096;

StreamId raw_id_in(std::string_view bytes) {
  if (bytes.size() != kRawIdSize) return {};
  return {__builtin_bswap64(load<uint64_t>(bytes.data())), __builtin_bswap64(load<uint64_t>(bytes.data() + 8))};
}

void put_raw_id(Output& out, StreamId id) {
  out.fixed(__builtin_bswap64(id.time));
  out.fixed(__builtin_bswap64(id.sequence));
}

void put_id(Output& out, StreamId id) {
  out.length(id.time);
  out.length(id.sequence);
}

// Strings that are held together, while their number is not known to be true.
class Strings {
 public:
  void clear() {
    bytes_.clear();
    ends_.clear();
  }
  void add(std::string_view text) {
    bytes_.append(text);
    ends_.push_back(bytes_.size());
  }
  size_t size() const { return ends_.size(); }
  size_t bytes() const { return bytes_.size() + ends_.size(); }
  std::string_view operator[](size_t index) const {
    const size_t start = index == 0 ? 0 : ends_[index - 1];
    return bytes_.view().substr(start, ends_[index] - start);
  }

 private:
  Buffer bytes_;
  std::vector<size_t> ends_;
};

class StreamReader {
 public:
  StreamReader(Input& in, Tag tag) : in_(in), tag_(tag) {}

  std::unique_ptr<Stream> read() {
    for (uint64_t left = in_.count(); left > 0 && in_.ok(); --left) read_node();
    read_history();
    for (uint64_t left = in_.count(); left > 0 && in_.ok(); --left) read_group();
    if (tag_ >= Tag::kStreamWithProducers) skip_producers();
    return std::move(stream_);
  }

 private:
  struct Delivery {
    int64_t at;
    uint64_t count;
  };
  using Deliveries = std::map<StreamId, Delivery>;

  void require(bool condition, std::string_view part) {
    if (!condition) in_.fail(error("a stream's {} malformed", part));
  }
  StreamId read_id() {
    const uint64_t time = in_.length();
    return {time, in_.length()};
  }
  int64_t read_time() { return std::max<int64_t>(in_.fixed<int64_t>(), 0); }

  void read_strings(Elements& elements, uint64_t count, Strings& into) {
    into.clear();
    for (; count > 0 && in_.ok(); --count) {
      const std::string_view text = elements.string();
      text.size() > limits::kValue ? in_.fail(too_long()) : into.add(text);
    }
  }

  void read_node() {
    const std::string_view key = in_.string();
    require(key.size() == kRawIdSize, "node is");
    const StreamId base = raw_id_in(key);
    Elements elements(in_, Elements::kListpack);
    const int64_t live = elements.integer();
    elements.integer();  // how many are deleted
    read_strings(elements, static_cast<uint64_t>(elements.integer()), names_);
    require(elements.integer() == 0, "node is");
    int64_t added = 0;
    for (size_t shared = 0; !elements.done();) {
      const int64_t flags = elements.integer();
      const uint64_t time = base.time + static_cast<uint64_t>(elements.integer());
      const StreamId id = {time, base.sequence + static_cast<uint64_t>(elements.integer())};
      const bool shares = (flags & kSharesNames) != 0;
      read_strings(elements, shares ? names_.size() : 2 * static_cast<uint64_t>(elements.integer()), own_);
      elements.integer();  // for walking backward
      if ((flags & kDeletedEntry) != 0) continue;
      shared += shares ? names_.bytes() : 0;
      require(shared <= kMostSharing * elements.bytes(), "shared names are");
      require(id > stream_->last_id() && own_.size() > 0, "entry is");
      if (in_.ok()) add_entry(id, shares, added++ == 0);
    }
    require(added == live, "node is");
  }

  // Nodes start where Redis's did, since approximate trimming shows that.
  void add_entry(StreamId id, bool shares, bool starts_node) {
    if (own_.bytes() + (shares ? names_.bytes() : 0) > limits::kStreamEntry) return in_.fail(too_long());
    fields_.clear();
    for (size_t i = 0; i < own_.size(); ++i) {
      if (shares) fields_.push_back(names_[i]);
      fields_.push_back(own_[i]);
    }
    stream_->add(id, fields_, nullptr, {.entries = starts_node ? size_t{1} : 0, .bytes = 0});
  }

  void read_history() {
    require(in_.length() == stream_->size(), "length is");
    Stream::History history{read_id(), stream_->size()};
    if (tag_ >= Tag::kStreamWithCounters) {
      read_id();  // the first entry's
      history.highest_deleted = read_id();
      history.entries_added = in_.length();
    }
    require(history.last_id >= stream_->highest_id(), "last id is");
    if (in_.ok()) stream_->set_history(history, nullptr);
  }

  void read_group() {
    const std::string name(in_.string());
    if (stream_->groups().find(name) != nullptr) return in_.fail(error("it has the group '{}' twice", printable(name)));
    GroupPosition position{read_id()};
    if (tag_ < Tag::kStreamWithCounters) {
      position = stream_->position_after({}, position.last_delivered);
    } else if (const auto read = static_cast<int64_t>(in_.length()); read != -1) {
      position.entries_read = read;
    }
    Deliveries unowned;
    for (uint64_t left = in_.count(); left > 0 && in_.ok(); --left) {
      const StreamId id = raw_id_in(in_.bytes(kRawIdSize));
      const int64_t at = read_time();
      require(unowned.try_emplace(id, Delivery{at, in_.length()}).second, "pending entries are");
    }

    StreamGroups::Editor group = stream_->edit_group(name, nullptr);
    group.set_position(position);
    for (uint64_t left = in_.count(); left > 0 && in_.ok(); --left) {
      require(group.use_consumer(in_.string(), 0), "consumers are");
      const int64_t seen_at = read_time();
      const int64_t active_at = tag_ >= Tag::kStreamWithActivity ? in_.fixed<int64_t>() : seen_at;
      group.set_times(seen_at, active_at >= 0 ? std::optional(active_at) : std::nullopt);
      claim(group, in_.count(), unowned);
    }
    // Redis 8.8's XNACK leaves entries with no consumer, which its replies show as one with an empty name.
    if (const uint64_t released = tag_ >= Tag::kStreamWithReleases ? in_.count() : 0; released > 0) {
      group.use_consumer("", 0);
      claim(group, released, unowned);
    }
    require(unowned.empty(), "pending entries are");
  }

  void claim(StreamGroups::Editor& group, uint64_t count, Deliveries& unowned) {
    for (; count > 0 && in_.ok(); --count) {
      const auto entry = unowned.extract(raw_id_in(in_.bytes(kRawIdSize)));
      require(!entry.empty(), "pending entries are");
      if (in_.ok()) group.set_pending(entry.key(), entry.mapped().at, entry.mapped().count);
    }
  }

  // What Redis 8.6 remembers for XADD's IDMP option, which Cellar lacks: two settings, each producer's name with its
  // recent names for entries and their ids, and two counters.
  void skip_producers() {
    read_id();
    for (uint64_t producers = in_.count(); producers > 0 && in_.ok(); --producers) {
      in_.string();
      for (uint64_t left = in_.count(); left > 0 && in_.ok(); --left) {
        in_.string();
        read_id();
      }
    }
    read_id();
  }

  Input& in_;
  const Tag tag_;
  std::unique_ptr<Stream> stream_ = std::make_unique<Stream>();
  Strings names_;  // the node's
  Strings own_;    // the entry's
  std::vector<std::string_view> fields_;
};

void write_node(Output& out, const StreamNode& node) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> storage;
  ListpackWriter listpack(out);
  StreamId base;
  for (StreamNode::Reader reader(node); reader.next();) {
    const Stream::Fields fields = reader.fields(storage);
    const auto pairs = static_cast<int64_t>(fields.size() / 2);
    if (names.empty()) {
      base = reader.id();
      for (size_t i = 0; i < fields.size(); i += 2) names.push_back(fields[i]);
      for (const int64_t count : {int64_t{node.packed.count}, int64_t{0}, pairs}) listpack.integer(count);
      for (const std::string_view name : names) listpack.string(name);
      listpack.integer(0);
    }
    bool shares = fields.size() == 2 * names.size();
    for (size_t i = 0; shares && i < names.size(); ++i) shares = fields[2 * i] == names[i];
    listpack.integer(shares ? kSharesNames : 0);
    listpack.integer(static_cast<int64_t>(reader.id().time - base.time));
    listpack.integer(static_cast<int64_t>(reader.id().sequence - base.sequence));
    if (!shares) listpack.integer(pairs);
    for (size_t i = shares ? 1 : 0; i < fields.size(); i += shares ? 2 : 1) listpack.string(fields[i]);
    listpack.integer(shares ? pairs + 3 : 2 * pairs + 4);
  }
  out.length(kRawIdSize);
  put_raw_id(out, base);
  listpack.finish();
}

void write_group(Output& out, const ConsumerGroup& group, Tag tag) {
  out.string(group.name);
  put_id(out, group.position.last_delivered);
  out.length(static_cast<uint64_t>(group.position.entries_read.value_or(-1)));
  out.length(group.pending.size());
  for (auto entry = group.pending.from({}); entry; entry.next()) {
    put_raw_id(out, entry->id());
    out.fixed(entry->delivered_at);
    out.length(entry->deliveries);
  }
  out.length(group.consumers.size());
  for (const auto& [name, consumer] : group.consumers) {
    out.string(name);
    out.fixed(consumer.seen_at);
    if (tag >= Tag::kStreamWithActivity) out.fixed(consumer.active_at.value_or(-1));
    out.length(consumer.pending.size());
    for (auto entry = consumer.pending.from({}); entry; entry.next()) put_raw_id(out, entry->id());
  }
}

}  // namespace

std::unique_ptr<Stream> read_stream(Input& in, Tag tag) { return StreamReader(in, tag).read(); }

Tag stream_tag(const Stream& stream, Output& out) {
  if (out.settings().rdb_target == Target::kOldRedis) return Tag::kStreamWithCounters;
  for (const auto& [name, group] : stream.groups().all()) {
    for (const auto& [consumer_name, consumer] : group->consumers) {
      if (consumer.active_at == consumer.seen_at) continue;
      out.require(kRedis72);
      return Tag::kStreamWithActivity;
    }
  }
  return Tag::kStreamWithCounters;
}

void write_stream(Output& out, const Stream& stream, Tag tag) {
  out.length(stream.nodes().size());
  for (const StreamNode& node : stream.nodes()) write_node(out, node);
  out.length(stream.size());
  put_id(out, stream.last_id());
  put_id(out, stream.lowest_id());
  put_id(out, stream.history().highest_deleted);
  out.length(stream.history().entries_added);
  out.length(stream.groups().all().size());
  for (const auto& [name, group] : stream.groups().all()) write_group(out, *group, tag);
}

}  // namespace cellar::rdb
