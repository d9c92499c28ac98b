#pragma once

#include "engine/redis/field_map.h"
#include "engine/redis/integer_set.h"
#include "engine/redis/object.h"

namespace cellar {

// A Redis set. It passes through Redis's three forms at Redis's sizes, because clients see the order that each gives:
// integers ascending, then packed in the order of insertion, then a hash table.
class Set final : public Object {
 public:
  static constexpr Type kType = Type::kSet;
  // The member is valid only during the call.
  using Visit = FunctionRef<void(std::string_view member)>;

  size_t size() const { return integers_.size() + members_.size(); }
  bool contains(std::string_view member) const;
  void for_each(Visit visit) const;
  // As FieldMap's.
  uint64_t scan(uint64_t cursor, size_t count, Visit visit) const;
  void sample(Sample sample, Visit visit) const;

  // As Hash's.
  void expect(size_t count, Buffer* changes);
  // Keeps the order of insertion from now on. It describes no change, so it is for a set that no key holds yet.
  void leave_integers();
  // As Hash's.
  void add_new(std::string_view member);
  // Both return whether anything changed.
  bool add(std::string_view member, Buffer* changes);
  bool erase(std::string_view member, Buffer* changes);

  Type type() const override { return kType; }
  size_t bytes() const override { return size_class(sizeof(Set)) + integers_.bytes() + members_.bytes(); }
  std::string_view encoding() const override;
  bool is_spent() const override { return size() == 0; }
  void prefetch_contents() const override { members_.prefetch_packed(); }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override { return members_.partial_save(); }

 private:
  bool insert(std::string_view member);

  bool only_integers_ = true;  // which of the two holds the members
  IntegerSet integers_;
  FieldMap members_;
};

}  // namespace cellar
