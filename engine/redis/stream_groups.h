#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/containers/skip_list.h"
#include "engine/redis/changes.h"
#include "engine/redis/object_save.h"
#include "engine/redis/stream_id.h"

// A stream's consumer groups. Times are milliseconds since 1970, and are never negative.
namespace cellar {

struct Consumer;

// An entry that was delivered and has not been acknowledged. The stream may no longer have it.
struct PendingEntry {
  // An id as bytes that sort as it does.
  using SortKey = std::array<char, 16>;

  StreamId id() const;
  std::string_view key() const { return {sort_key.data(), sort_key.size()}; }

  SortKey sort_key;
  Consumer* consumer;
  int64_t delivered_at;
  uint64_t deliveries;
  bool save_mark;  // here and below: differs from that of the StreamGroups while a snapshot has yet to save this
};

// Pending entries in the order of their ids. It does not own them.
struct PendingList : SkipList<PendingEntry> {
  Cursor from(StreamId id) const;
  PendingEntry* with_id(StreamId id) const;
};

struct Consumer {
  std::string_view name;
  int64_t seen_at = 0;               // when it last tried to read or claim
  std::optional<int64_t> active_at;  // when it last got something that became pending
  PendingList pending;
  bool save_mark = false;
};

// How far a group has read.
struct GroupPosition {
  StreamId last_delivered;
  // How many of all the entries ever added come up to there. Deletions and arbitrary ids can make that unknown.
  std::optional<int64_t> entries_read;
};

struct ConsumerGroup {
  ConsumerGroup() = default;
  ~ConsumerGroup();

  const Consumer* find_consumer(std::string_view consumer) const;

  std::string name;
  GroupPosition position;
  PendingList pending;  // all that its consumers have, which it owns
  std::map<std::string, Consumer, std::less<>> consumers;
  size_t bytes = 0;
  bool save_mark = false;
};

class StreamGroups {
 public:
  using ByName = std::map<std::string_view, std::shared_ptr<ConsumerGroup>>;
  class Editor;
  class Save;

  const ByName& all() const { return groups_; }
  const ConsumerGroup* find(std::string_view name) const;

  // As Object's, but for the groups alone.
  size_t bytes() const { return bytes_; }
  void save(Saver& saver) const;
  // Applies the changes to one group that follow a kUseGroup byte, up to one that is not of that group.
  void apply(ByteReader& changes, Reclaimer* reclaimer);

 private:
  ByName groups_;
  size_t bytes_ = 0;
  Save* save_ = nullptr;
  bool save_mark_ = false;
};

// Makes changes to one group, and describes them unless `changes` is null. While it exists, nothing else may change the
// stream or write to that buffer. Only a change to a pending list invalidates its cursors.
class StreamGroups::Editor {
 public:
  // Creates the group if it is missing.
  Editor(StreamGroups& groups, std::string_view name, Buffer* changes);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;

  const ConsumerGroup& group() const { return *group_; }
  void set_position(const GroupPosition& position);
  // Returns whether the entry was pending.
  bool acknowledge(StreamId id);
  // The editor must not be used afterwards.
  void erase_group(Reclaimer* reclaimer);

  // Chooses the consumer that the functions below concern. If that is missing it is created, as seen at `now`, and
  // the result is true.
  bool use_consumer(std::string_view name, int64_t now);
  const Consumer& consumer() const { return *consumer_; }
  void set_times(int64_t seen_at, std::optional<int64_t> active_at);
  // Notes an attempt to read or claim, and whether it got anything. One that changed nothing else is not described, so
  // that polling an idle stream writes nothing to the log.
  void note_attempt(int64_t now, bool got_entries);
  // Makes the entry pending for this consumer, whoever had it.
  void set_pending(StreamId id, int64_t delivered_at, uint64_t deliveries);
  // Its pending entries go with it. Choose another before going on.
  void erase_consumer();

 private:
  friend class StreamGroups;

  // These return where a change goes, or null, after saying which group or consumer it concerns.
  Buffer* group_changes();
  Buffer* consumer_changes();
  void link(PendingList& list, PendingEntry* entry);
  void unlink(PendingList& list, const PendingEntry& entry);
  void release(PendingEntry* entry);
  // Wraps around for a loss.
  void count_bytes(size_t gained);

  StreamGroups& groups_;
  ConsumerGroup* group_;
  Consumer* consumer_ = nullptr;
  Buffer* changes_;
  bool named_group_ = false;
  bool named_consumer_ = false;
};

// The part of a stream's partial save that covers its groups. The pieces are each group's position, each consumer's
// times, and each pending entry. They may be loaded in any order.
class StreamGroups::Save : public ObjectSave {
 public:
  // Call these before changing or removing a piece.
  void preserve(ConsumerGroup& group);
  void preserve(const ConsumerGroup& group, Consumer& consumer);
  void preserve(const ConsumerGroup& group, PendingEntry& entry);

 protected:
  Save(const SavedKey& key, StreamGroups& groups);
  // As save_more().
  bool save_groups();

 private:
  bool save_consumer(const ConsumerGroup& group, Consumer& consumer);

  StreamGroups& groups_;
  std::vector<ConsumerGroup*> left_;  // a group that is erased meanwhile is adopted
  // Where the walk through the last of those goes on.
  std::string next_consumer_;
  StreamId next_id_;
};

}  // namespace cellar
