#pragma once

#include <compare>
#include <deque>
#include <optional>
#include <span>

#include "engine/redis/object.h"
#include "engine/redis/packed.h"

namespace cellar {

struct StreamId {
  uint64_t time = 0;
  uint64_t sequence = 0;

  static constexpr StreamId highest() { return {UINT64_MAX, UINT64_MAX}; }
  // Nothing beyond either end.
  std::optional<StreamId> next() const;
  std::optional<StreamId> previous() const;

  auto operator<=>(const StreamId&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// A Redis stream, without consumer groups: entries in the order of their ids, packed into nodes of up to 100.
// An entry with the same field names as the first of its node does not repeat them.
class Stream final : public Object {
 public:
  static constexpr Type kType = Type::kStream;
  // Names and values in turn.
  using Fields = std::span<const std::string_view>;

  // Which of the oldest entries should go.
  struct Trim {
    size_t most_left = SIZE_MAX;  // those beyond this length,
    StreamId lowest_left;         // or those below this id
    bool whole_nodes = false;
    size_t limit = SIZE_MAX;  // with whole_nodes: no more than this many
  };

  size_t size() const { return size_; }
  // The highest that it has ever held.
  StreamId last_id() const { return last_id_; }
  // Visits up to `most` entries from `low` to `high`, both included, and returns how many.
  size_t for_each(StreamId low, StreamId high, bool descending, size_t most,
                  FunctionRef<void(StreamId, Fields)> visit) const;
  bool has_entry_after(StreamId id) const;

  // The id must be above last_id(), and there must be a field.
  void add(StreamId id, Fields fields, Buffer* changes);
  bool erase(StreamId id, Buffer* changes);
  // Returns how many entries went.
  size_t trim(const Trim& trim, Buffer* changes, Reclaimer* reclaimer);

  Type type() const override { return kType; }
  size_t bytes() const override;
  std::string_view encoding() const override { return "stream"; }
  bool is_spent() const override { return false; }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override;

 private:
  struct Node {
    uint64_t base_time;  // its entries' times are stored as differences from this
    StreamId last;       // the last that was added, whether or not it is still there
    uint32_t added = 0;
    Packed packed;  // the shared names as one string, then the entries
  };
  class Reader;
  class Save;

  size_t node_for(StreamId id) const;
  char* extend(Node& node, size_t size);
  // Returns the node's memory if that is left with no entry, and no snapshot has taken it.
  Packed cut(size_t number, const char* from, const char* to, size_t entries);
  void drop_oldest(size_t count, Reclaimer* reclaimer);

  std::deque<Node> nodes_;  // none empty
  StreamId last_id_;
  size_t size_ = 0;
  size_t node_bytes_ = 0;
  Save* save_ = nullptr;
};

}  // namespace cellar
