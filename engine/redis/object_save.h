#pragma once

#include "base/function_ref.h"
#include "engine/core/partial_save.h"
#include "engine/redis/object.h"

namespace cellar {

// A Redis key as it was at a snapshot's cut.
struct SavedKey {
  SavedRow row;
  Type type;
  Deadline deadline;
};

// Saves a large Object in parts, and then its key's deadline.
class ObjectSave : public PartialSave {
 protected:
  // Unless `opening` is 0, it is a change with no fields that starts each effect.
  explicit ObjectSave(const SavedKey& key, uint8_t opening = 0)
      : PartialSave(key.row), type_(key.type), deadline_(key.deadline), opening_(opening) {}

  // As save_more().
  virtual bool save_contents() = 0;
  // Saves one piece of a collection, which `write` describes as changes for Object::apply.
  void save_changes(FunctionRef<void(Buffer&)> write);

 private:
  bool save_more() final;
  void close_effect() final;

  Type type_;
  Deadline deadline_;
  uint8_t opening_;
  size_t changes_at_ = 0;  // where the open effect's changes start in the record; 0 if none is open
};

}  // namespace cellar
