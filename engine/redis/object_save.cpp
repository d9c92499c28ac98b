#include "engine/redis/object_save.h"

#include "engine/core/context.h"

namespace cellar {
namespace {

// The size of an effect's changes comes before them, as a varint that is padded to this width and filled in last.
constexpr size_t kSizeWidth = 5;

}  // namespace

void ObjectSave::save_changes(FunctionRef<void(Buffer&)> write) {
  Buffer& out = record();
  if (changes_at_ == 0) {
    start_effect(Effect::kChangeObject).put_fixed(type_);
    out.commit(out.reserve(kSizeWidth) + kSizeWidth);
    changes_at_ = out.size();
    if (opening_ != 0) out.put_byte(opening_);
  }
  write(out);
  end_piece();
}

void ObjectSave::close_effect() {
  if (changes_at_ == 0) return;
  size_t size = record().size() - changes_at_;
  char* to = record().data() + std::exchange(changes_at_, 0) - kSizeWidth;
  for (size_t i = 0; i < kSizeWidth; ++i, size >>= 7) {
    to[i] = static_cast<char>((size & 0x7f) | (i + 1 < kSizeWidth ? 0x80 : 0));
  }
}

bool ObjectSave::save_more() {
  if (save_contents()) return true;
  // It comes last because a deadline that has passed would remove the key from under its later parts.
  if (deadline_ != kNever) put_deadline(start_effect(Effect::kSetKeyDeadline), deadline_);
  return false;
}

}  // namespace cellar
