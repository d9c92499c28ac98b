#pragma once

#include "engine/redis/field_map.h"
#include "engine/redis/object.h"

namespace cellar {

// A Redis hash.
class Hash final : public Object {
 public:
  static constexpr Type kType = Type::kHash;

  const FieldMap& fields() const { return fields_; }
  size_t size() const { return fields_.size(); }

  // Announces up to `count` additions, so that a collection that they could outgrow changes form first, as in Redis.
  void expect(size_t count, Buffer* changes);
  // Returns whether the field is new.
  bool set(std::string_view name, std::string_view value, Buffer* changes);
  bool erase(std::string_view name, Buffer* changes);

  Type type() const override { return kType; }
  size_t bytes() const override { return size_class(sizeof(Hash)) + fields_.bytes(); }
  std::string_view encoding() const override { return fields_.is_packed() ? "listpack" : "hashtable"; }
  bool is_spent() const override { return size() == 0; }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override { return fields_.partial_save(); }

 private:
  FieldMap fields_;
};

}  // namespace cellar
