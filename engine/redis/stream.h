#pragma once

#include <deque>
#include <optional>

#include "engine/redis/object.h"
#include "engine/redis/stream_groups.h"
#include "engine/redis/stream_node.h"

namespace cellar {

// A Redis stream: entries in the order of their ids, packed into nodes, and the consumer groups that read them.
class Stream final : public Object {
 public:
  static constexpr Type kType = Type::kStream;
  using Fields = StreamNode::Fields;

  // Which of the oldest entries should go.
  struct Trim {
    size_t most_left = SIZE_MAX;  // those beyond this length,
    StreamId lowest_left;         // or those below this id
    bool whole_nodes = false;
    size_t limit = SIZE_MAX;  // with whole_nodes: no more than this many
  };

  // What it remembers of entries that may have gone. XSETID sets it.
  struct History {
    StreamId last_id;  // a new entry's must be higher
    uint64_t entries_added = 0;
    StreamId highest_deleted;  // by erase(), not by trimming
  };

  size_t size() const { return size_; }
  size_t node_count() const { return nodes_.size(); }
  const std::deque<StreamNode>& nodes() const { return nodes_; }
  const History& history() const { return history_; }
  StreamId last_id() const { return history_.last_id; }
  // Of the entries that it has; 0-0 if it is empty.
  StreamId lowest_id() const;
  StreamId highest_id() const;
  // Visits up to `most` entries from `low` to `high`, both included, and returns how many.
  size_t for_each(StreamId low, StreamId high, bool descending, size_t most,
                  FunctionRef<void(StreamId, Fields)> visit) const;
  bool contains(StreamId id) const;
  bool has_entry_after(StreamId id) const;

  // The id must be above last_id(), and there must be a field.
  void add(StreamId id, Fields fields, Buffer* changes, StreamNode::Limits limits = {});
  bool erase(StreamId id, Buffer* changes);
  // Returns how many entries went.
  size_t trim(const Trim& trim, Buffer* changes, Reclaimer* reclaimer);
  // The last id must not be below highest_id().
  void set_history(const History& history, Buffer* changes);

  const StreamGroups& groups() const { return groups_; }
  // Creates the group if it is missing.
  StreamGroups::Editor edit_group(std::string_view name, Buffer* changes) { return {groups_, name, changes}; }
  // A group's position once it has been given the next entry, which has this id.
  GroupPosition position_after(const GroupPosition& position, StreamId id) const;
  // How many entries a group has yet to be given, unless deletions or an arbitrary position hide that.
  std::optional<int64_t> lag_of(const GroupPosition& position) const;

  Type type() const override { return kType; }
  size_t bytes() const override;
  std::string_view encoding() const override { return "stream"; }
  bool is_spent() const override { return false; }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override;

 private:
  using Reader = StreamNode::Reader;
  class Save;

  size_t node_for(StreamId id) const;
  void append(StreamId id, Fields fields, bool starts_node);
  // Returns the node's memory if that is left with no entry, and no snapshot has taken it.
  Packed cut(size_t number, const char* from, const char* to, size_t entries);
  void drop_oldest(size_t count, Reclaimer* reclaimer);
  void apply_entry(uint8_t change, ByteReader& changes, std::vector<std::string_view>& fields);
  void restore_node(ByteReader& changes);
  bool has_deletion_from(StreamId id) const;
  std::optional<int64_t> count_added_through(StreamId id) const;

  std::deque<StreamNode> nodes_;  // none empty
  History history_;
  StreamGroups groups_;
  size_t size_ = 0;
  size_t node_bytes_ = 0;
  Save* save_ = nullptr;
};

}  // namespace cellar
