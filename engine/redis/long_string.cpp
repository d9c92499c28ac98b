#include "engine/redis/long_string.h"

#include <algorithm>
#include <vector>

#include "engine/redis/object_save.h"

namespace cellar {

// The pieces are pages of the string, as long as it was at the cut.
class LongString::Save final : public ObjectSave {
 public:
  Save(const SavedKey& key, LongString& string)
      : ObjectSave(key), string_(string), size_(string.text().size()), saved_((size_ + kPage - 1) / kPage) {}

  void preserve(size_t from, size_t to) {
    for (size_t page = from / kPage; from < size_ && page * kPage < std::min(to, size_); ++page) save_page(page);
  }

 private:
  static constexpr size_t kPage = 8 * limits::kKiB;

  void save_page(size_t page) {
    if (saved_[page]) return;
    // The last page goes first, so that loading allocates the string once.
    if (page + 1 < saved_.size()) save_page(saved_.size() - 1);
    saved_[page] = true;
    Buffer& out = start_effect(Effect::kWriteString);
    out.put_varint(page * kPage);
    out.put_string(string_.text().substr(0, size_).substr(page * kPage, kPage));
    end_piece();
  }

  bool save_contents() override {
    for (; next_ < saved_.size(); save_page(next_++)) {
      if (!has_room()) return true;
    }
    string_.save_ = nullptr;
    return false;
  }

  LongString& string_;
  size_t size_;
  std::vector<bool> saved_;
  size_t next_ = 0;
};

char* LongString::prepare_write(size_t from, size_t to) {
  if (save_ != nullptr) save_->preserve(from, to);
  if (const size_t size = text_.size(); to > size) text_.commit(text_.reserve(to - size) + (to - size));
  return text_.data();
}

std::unique_ptr<PartialSave> LongString::start_partial_save(const SavedKey& key) {
  auto save = std::make_unique<Save>(key, *this);
  save_ = save.get();
  return save;
}

PartialSave* LongString::partial_save() const { return save_; }

}  // namespace cellar
