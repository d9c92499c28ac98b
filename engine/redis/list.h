#pragma once

#include <deque>
#include <memory>

#include "engine/redis/object.h"
#include "engine/redis/packed.h"

namespace cellar {

// A Redis list: a deque of packed chunks of a few KiB. A short list is one chunk and no deque.
// Indexes count from the front, and must be in range.
class List final : public Object {
 public:
  static constexpr Type kType = Type::kList;
  enum End : uint8_t { kFront, kBack };

  size_t size() const { return size_; }
  std::string_view at(size_t index) const;
  // Visits the element at `index` and those beyond it toward one end, for as long as `visit` returns true.
  void walk(size_t index, End toward, FunctionRef<bool(std::string_view)> visit) const;
  // The same over the whole list, starting at one end.
  void walk_from(End end, FunctionRef<bool(std::string_view)> visit) const;

  void push(End end, std::string_view element, Buffer* changes);
  // Removes `count` elements, which must be there.
  void pop(End end, size_t count, Buffer* changes, Reclaimer* reclaimer);
  // The new element gets `index`, which may be size().
  void insert(size_t index, std::string_view element, Buffer* changes);
  void replace(size_t index, std::string_view element, Buffer* changes);
  // Removes up to `most` elements that equal `element`, nearest to `from` first, and returns how many.
  size_t remove(End from, size_t most, std::string_view element, Buffer* changes);

  Type type() const override { return kType; }
  size_t bytes() const override;
  std::string_view encoding() const override;
  bool is_spent() const override { return size_ == 0; }
  void prefetch_contents() const override { only_.prefetch_start(); }
  void save(FunctionRef<void(std::string_view)> emit) const override;
  void apply(ByteReader& changes, Reclaimer* reclaimer) override;
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key) override;
  PartialSave* partial_save() const override;

 private:
  // A place before an element of a chunk, or at the chunk's end.
  struct Place {
    size_t chunk;
    size_t index;
    const char* at;
  };

  struct Chunk : Packed {
    // Counting from 1, where it stood at a snapshot's cut: while it has yet to be saved, and while the list is being
    // loaded. Otherwise 0.
    uint32_t place = 0;
  };
  class Save;
  struct Chunks : std::deque<Chunk> {
    Save* save = nullptr;
  };

  size_t chunk_count() const { return chunks_ ? chunks_->size() : 1; }
  const Packed& chunk(size_t number) const { return chunks_ ? (*chunks_)[number] : only_; }
  Packed& chunk(size_t number) { return chunks_ ? (*chunks_)[number] : only_; }
  Place start_of(size_t number) const { return {number, 0, chunk(number).begin()}; }
  Place end_of(size_t number) const { return {number, chunk(number).count, chunk(number).end()}; }
  Place find(size_t index) const;

  void insert_at(Place place, std::string_view element);
  Place make_room(Place place, size_t size);
  void make_deque();
  char* splice(Packed& chunk, const char* from, const char* to, size_t added, ptrdiff_t elements);
  void add_chunk(size_t number);
  void drop_chunks(size_t first, size_t count);
  size_t filter(Packed& chunk, End from, size_t most, std::string_view element);
  void join_chunks(size_t first, size_t count);
  void restore_chunk(ByteReader& changes);
  void sort_chunks();

  Packed only_;
  std::unique_ptr<Chunks> chunks_;  // none empty; two or more, unless a snapshot is or was saving or loading them
  size_t size_ = 0;
  size_t chunk_bytes_ = 0;
};

}  // namespace cellar
