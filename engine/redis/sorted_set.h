#pragma once

#include <memory>
#include <optional>

#include "engine/redis/encoding_limits.h"
#include "engine/redis/object.h"
#include "engine/redis/packed.h"

namespace cellar {

// A Redis sorted set: members in the order of their scores, then of their bytes. Ranges of any kind are turned into
// ranks, in O(log n), and then read or erased by rank. Scores are never NaN. As in Redis, -0 becomes 0 while the set is
// packed.
class SortedSet final : public Object {
 public:
  static constexpr Type kType = Type::kSortedSet;
  using Visit = FunctionRef<void(std::string_view member, double score)>;

  // `count` members, from the one at `first` upward.
  struct Ranks {
    size_t first = 0;
    size_t count = 0;
  };

  SortedSet();
  ~SortedSet() override;

  size_t size() const;
  std::optional<double> score(std::string_view member) const;
  // The member must have that score.
  size_t rank(std::string_view member, double score) const;
  // How many members are below the bound, or with `or_equal` not above it. The second means something only while the
  // members are in the order of their bytes, as they are when all have one score.
  size_t count_below(double score, bool or_equal) const;
  size_t count_below(std::string_view member, bool or_equal) const;
  // The ranks must exist.
  void for_each(Ranks ranks, bool descending, Visit visit) const;
  // As FieldMap's.
  uint64_t scan(uint64_t cursor, size_t count, Visit visit) const;

  // As Hash's.
  void expect(size_t count, Buffer* changes);
  // Adds the member, or moves it.
  void set(std::string_view member, double score, Buffer* changes);
  // For building a set that no key holds yet. The member must be new, and must sort after all the others.
  void add_last(std::string_view member, double score);
  bool erase(std::string_view member, Buffer* changes);
  void erase(Ranks ranks, Buffer* changes, Reclaimer* reclaimer);

  Type type() const override { return kType; }
  size_t bytes() const override;
  std::string_view encoding() const override { return large_ ? "skiplist" : "listpack"; }
  bool is_spent() const override { return size() == 0; }
  void prefetch_contents() const override { packed_.prefetch_start(); }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override;

 private:
  struct Large;
  class Save;

  const char* find_packed(std::string_view member) const;
  size_t count_before(std::string_view key) const;
  void unpack();
  void rebuild_without(Ranks ranks, Reclaimer& reclaimer);

  Packed packed_;  // each entry is a string: the member's sort key
  std::unique_ptr<Large> large_;
};

}  // namespace cellar
