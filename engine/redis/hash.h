#pragma once

#include "engine/redis/field_map.h"
#include "engine/redis/object.h"

namespace cellar {

// A Redis hash. Its functions treat a field that has expired like any other; see Key::expire_fields().
class Hash final : public Object {
 public:
  static constexpr Type kType = Type::kHash;

  const FieldMap& fields() const { return fields_; }
  size_t size() const { return fields_.size(); }

  // Announces up to `count` additions, so that a collection that they could outgrow changes form first, as in Redis.
  void expect(size_t count, Buffer* changes);
  // Returns whether the field is new. An empty `deadline` keeps the field's own.
  bool set(std::string_view name, std::string_view value, std::optional<Deadline> deadline, Buffer* changes);
  bool set(std::string_view name, std::string_view value, Buffer* changes) { return set(name, value, kNever, changes); }
  // For building a hash that no key holds yet. The name must be new.
  void add_new(std::string_view name, std::string_view value);
  // These two return whether there was such a field.
  bool set_deadline(std::string_view name, Deadline deadline, Buffer* changes);
  bool erase(std::string_view name, Buffer* changes);
  // Erases up to `most` fields that have expired, and returns how many.
  size_t erase_expired(Timestamp now, size_t most, Buffer* changes);
  // Announces deadlines. As in Redis, a packed hash changes form for good, even if none is then set.
  void allow_deadlines(Buffer* changes);

  Type type() const override { return kType; }
  size_t bytes() const override { return size_class(sizeof(Hash)) + fields_.bytes(); }
  std::string_view encoding() const override;
  bool is_spent() const override { return size() == 0; }
  Deadline first_deadline() const override { return fields_.first_deadline(); }
  void prefetch_contents() const override { fields_.prefetch_packed(); }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override { return fields_.partial_save(); }

 private:
  FieldMap fields_;
};

}  // namespace cellar
