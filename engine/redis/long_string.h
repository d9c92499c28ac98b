#pragma once

#include <algorithm>

#include "base/memory.h"
#include "engine/redis/object.h"

namespace cellar {

// A string too long for its row, with room to grow. It has effects of its own, so save() and apply() have nothing to
// do.
class LongString final : public Object {
 public:
  explicit LongString(std::string_view text) { text_.append(text); }
  explicit LongString(Buffer text) : text_(std::move(text)) {}

  std::string_view text() const { return text_.view(); }
  // Lengthens the string as needed, and returns its start. The caller then writes the bytes in [from, to), and any that
  // are new.
  char* prepare_write(size_t from, size_t to);
  // The memory that lengthening it to `size` would add. A buffer grows by half at least.
  size_t growth_for(size_t size) const {
    const size_t capacity = text_.capacity();
    return size <= capacity ? 0 : size_class(std::max(size, capacity + capacity / 2)) - capacity;
  }

  Type type() const override { return Type::kString; }
  size_t bytes() const override { return size_class(sizeof(LongString)) + text_.capacity(); }
  std::string_view encoding() const override { return "raw"; }
  bool is_spent() const override { return false; }
  void save(FunctionRef<void(std::string_view)> /*emit*/) const override {}
  void apply(ByteReader& changes, Reclaimer* /*reclaimer*/) override { changes.fail(); }
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override;

 private:
  class Save;

  Buffer text_;
  Save* save_ = nullptr;
};

}  // namespace cellar
