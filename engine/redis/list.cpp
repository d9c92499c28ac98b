#include "engine/redis/list.h"

#include <algorithm>

#include "engine/core/reclaimer.h"
#include "engine/redis/changes.h"
#include "engine/redis/encoding_limits.h"
#include "engine/redis/object_save.h"
#include "engine/redis/removed_blocks.h"

namespace cellar {
namespace {

// A larger element has a chunk to itself.
constexpr size_t kChunkSize = 4 * limits::kKiB;

// A stored format.
enum ListChange : uint8_t {
  kPushFront = 1,     // element
  kPushBack = 2,      // element
  kPopFront = 3,      // count
  kPopBack = 4,       // count
  kInsert = 5,        // element, index
  kReplace = 6,       // element, index
  kRemoveFront = 7,   // element, count: the first so many that equal it
  kRemoveBack = 8,    // element, count: the last so many
  kRestoreChunk = 9,  // place, count, each: element. They go at the back
  kSortChunks = 10,   // puts the restored chunks in order of place
};

// An entry is a packed string and then its size again, with the bytes reversed, so that it can be read from either end.
size_t entry_size(std::string_view element) { return 2 * varint_size(element.size()) + element.size(); }

void write_entry(char* to, std::string_view element) {
  std::reverse_copy(to, to + varint_size(element.size()), pack_string(to, element));
}

std::string_view read_forward(const char*& at) {
  const char* start = at;
  const std::string_view element = unpack_string(at);
  at += element.data() - start;
  return element;
}

std::string_view read_backward(const char*& at) {
  size_t size = 0;
  size_t width = 0;
  for (uint8_t byte = 0x80; byte >= 0x80; ++width) {
    byte = static_cast<uint8_t>(*--at);
    size |= size_t{byte & 0x7fU} << (7 * width);
  }
  at -= size + width;
  return {at + width, size};
}

// The place before the element at `index`, from the nearer end.
const char* seek(const Packed& chunk, size_t index) {
  const bool forward = index <= chunk.count / 2;
  const char* at = forward ? chunk.begin() : chunk.end();
  for (size_t steps = forward ? index : chunk.count - index; steps > 0; --steps) {
    forward ? read_forward(at) : read_backward(at);
  }
  return at;
}

bool has_room(const Packed& chunk, size_t size) { return chunk.count == 0 || chunk.size() + size <= kChunkSize; }

void describe_with(Buffer* changes, ListChange change, std::string_view element, size_t number) {
  describe(changes, change, element);
  if (changes != nullptr) changes->put_varint(number);
}

}  // namespace

// The pieces are the chunks. Writers have them saved out of turn, so each carries its place, and loading sorts them.
class List::Save final : public ObjectSave {
 public:
  Save(const SavedKey& key, List& list) : ObjectSave(key), chunks_(list.chunks_.get()) {
    for (Chunk& chunk : *chunks_) chunk.place = ++unsaved_;
  }

  [[gnu::noinline]] void preserve(Chunk& chunk) {
    if (chunk.place == 0) return;
    --unsaved_;
    save_chunk(chunk);
  }
  // Takes over an unsaved chunk that is leaving the list, and leaves it empty.
  void take(Chunk& chunk) {
    --unsaved_;
    reclaimer().lend(chunk.bytes());
    std::swap(taken_.emplace_back(), chunk);
  }
  // The list is giving up its deque.
  void detach() {
    for (Chunk& chunk : *chunks_) preserve(chunk);
    std::exchange(chunks_, nullptr)->save = nullptr;
  }

 private:
  void save_chunk(Chunk& chunk) {
    save_changes([&](Buffer& out) {
      describe(&out, kRestoreChunk, std::exchange(chunk.place, 0));
      out.put_varint(chunk.count);
      for (const char* at = chunk.begin(); at != chunk.end();) out.put_string(read_forward(at));
    });
  }

  bool save_contents() override {
    for (; !taken_.empty(); taken_.pop_front()) {
      if (!has_room()) return true;
      save_chunk(taken_.front());
      reclaimer().take_back(taken_.front().bytes());
    }
    // Chunks shift as others come and go, so it may take more than one pass to meet them all.
    for (; unsaved_ > 0; ++next_) {
      if (!has_room()) return true;
      if (next_ >= chunks_->size()) next_ = 0;
      preserve((*chunks_)[next_]);
    }
    if (chunks_ != nullptr) chunks_->save = nullptr;
    save_changes([](Buffer& out) { out.put_byte(kSortChunks); });
    return false;
  }

  Chunks* chunks_;
  uint32_t unsaved_ = 0;  // among chunks_
  size_t next_ = 0;
  std::deque<Chunk> taken_;
};

List::Place List::find(size_t index) const {
  size_t number = 0;
  if (chunks_ && index < size_ / 2) {
    for (auto at = chunks_->begin(); index >= at->count; ++at, ++number) index -= at->count;
  } else if (chunks_) {
    size_t first = size_;
    number = chunks_->size();
    for (auto at = chunks_->rbegin(); first > index; ++at, --number) first -= at->count;
    index -= first;
  }
  return {number, index, seek(chunk(number), index)};
}

std::string_view List::at(size_t index) const {
  const char* entry = find(index).at;
  return unpack_string(entry);
}

void List::walk(size_t index, End toward, FunctionRef<bool(std::string_view)> visit) const {
  Place place = find(index);
  if (toward == kBack) {
    for (;; place = start_of(place.chunk + 1)) {
      for (const char* end = chunk(place.chunk).end(); place.at != end;) {
        if (!visit(read_forward(place.at))) return;
      }
      if (place.chunk + 1 == chunk_count()) return;
    }
  }
  for (read_forward(place.at);; place = end_of(place.chunk - 1)) {
    for (const char* begin = chunk(place.chunk).begin(); place.at != begin;) {
      if (!visit(read_backward(place.at))) return;
    }
    if (place.chunk == 0) return;
  }
}

void List::walk_from(End end, FunctionRef<bool(std::string_view)> visit) const {
  if (size_ > 0) walk(end == kFront ? 0 : size_ - 1, end == kFront ? kBack : kFront, visit);
}

char* List::splice(Packed& chunk, const char* from, const char* to, size_t added, ptrdiff_t elements) {
  if (chunks_ && chunks_->save != nullptr) chunks_->save->preserve(static_cast<Chunk&>(chunk));
  chunk_bytes_ -= chunk.bytes();
  char* room = chunk.splice(from, to, added);
  chunk_bytes_ += chunk.bytes();
  chunk.count += elements;
  size_ += elements;
  return room;
}

void List::make_deque() {
  if (chunks_) return;
  chunks_ = std::make_unique<Chunks>();
  chunks_->push_back({std::move(only_)});
}

void List::add_chunk(size_t number) {
  make_deque();
  chunks_->emplace(chunks_->begin() + static_cast<ptrdiff_t>(number));
}

// They must be empty.
void List::drop_chunks(size_t first, size_t count) {
  if (!chunks_ || count == 0) return;
  const auto from = chunks_->begin() + static_cast<ptrdiff_t>(first);
  chunks_->erase(from, from + static_cast<ptrdiff_t>(count));
  if (chunks_->size() > 1) return;
  if (chunks_->save != nullptr) chunks_->save->detach();
  if (!chunks_->empty()) only_ = std::move(chunks_->front());
  chunks_.reset();
}

// The same place in the list, in a chunk that can take `size` more bytes.
List::Place List::make_room(Place place, size_t size) {
  if (has_room(chunk(place.chunk), size)) return place;
  const size_t next = place.chunk + 1;
  if (place.index == 0) {
    if (place.chunk > 0 && has_room(chunk(place.chunk - 1), size)) return end_of(place.chunk - 1);
    add_chunk(place.chunk);
    return start_of(place.chunk);
  }
  if (const auto moved = static_cast<ptrdiff_t>(chunk(place.chunk).count - place.index); moved > 0) {
    add_chunk(next);
    const std::string_view tail(place.at, chunk(place.chunk).end());
    copy_bytes(splice(chunk(next), nullptr, nullptr, tail.size(), moved), tail);
    splice(chunk(place.chunk), tail.begin(), tail.end(), 0, -moved);
    return make_room(end_of(place.chunk), size);
  }
  if (next == chunk_count() || !has_room(chunk(next), size)) add_chunk(next);
  return start_of(next);
}

void List::insert_at(Place place, std::string_view element) {
  place = make_room(place, entry_size(element));
  write_entry(splice(chunk(place.chunk), place.at, place.at, entry_size(element), 1), element);
}

void List::push(End end, std::string_view element, Buffer* changes) {
  describe(changes, end == kFront ? kPushFront : kPushBack, element);
  insert_at(end == kFront ? start_of(0) : end_of(chunk_count() - 1), element);
}

void List::pop(End end, size_t count, Buffer* changes, Reclaimer* reclaimer) {
  if (count > 0) describe(changes, end == kFront ? kPopFront : kPopBack, count);
  RemovedBlocks removed(reclaimer);
  while (count > 0) {
    const size_t number = end == kFront ? 0 : chunk_count() - 1;
    Packed& outer = chunk(number);
    const size_t taken = std::min<size_t>(count, outer.count);
    if (taken == outer.count) {
      chunk_bytes_ -= outer.bytes();
      size_ -= taken;
      const bool is_unsaved = partial_save() != nullptr && (*chunks_)[number].place != 0;
      is_unsaved ? chunks_->save->take((*chunks_)[number]) : removed.add(std::move(outer));
      drop_chunks(number, 1);
    } else {
      const char* cut = seek(outer, end == kFront ? taken : outer.count - taken);
      splice(outer, end == kFront ? outer.begin() : cut, end == kFront ? cut : outer.end(), 0,
             -static_cast<ptrdiff_t>(taken));
    }
    count -= taken;
  }
}

void List::insert(size_t index, std::string_view element, Buffer* changes) {
  describe_with(changes, kInsert, element, index);
  insert_at(index == size_ ? end_of(chunk_count() - 1) : find(index), element);
}

void List::replace(size_t index, std::string_view element, Buffer* changes) {
  describe_with(changes, kReplace, element, index);
  Place place = find(index);
  Packed& holder = chunk(place.chunk);
  const char* end = place.at;
  const size_t old_size = entry_size(read_forward(end));
  if (holder.size() - old_size + entry_size(element) <= kChunkSize) {
    write_entry(splice(holder, place.at, end, entry_size(element), 0), element);
  } else {
    place.at = splice(holder, place.at, end, 0, -1);
    insert_at(place, element);
  }
}

size_t List::filter(Packed& chunk, End from, size_t most, std::string_view element) {
  size_t matches = 0;
  for (const char* at = chunk.begin(); at != chunk.end() && (from == kBack || matches < most);) {
    if (same_bytes(read_forward(at), element)) ++matches;
  }
  const size_t removed = std::min(matches, most);
  if (removed == 0) return 0;

  Buffer kept;
  size_t seen = 0;
  const char* at = chunk.begin();
  while (seen < matches) {
    const char* entry = at;
    if (!same_bytes(read_forward(at), element) || ++seen <= matches - removed) kept.append({entry, at});
  }
  copy_bytes(splice(chunk, chunk.begin(), at, kept.size(), -static_cast<ptrdiff_t>(removed)), kept.view());
  return removed;
}

// Joins neighbours among these chunks that fit into one, and drops the empty ones.
void List::join_chunks(size_t first, size_t count) {
  size_t last = first;
  for (size_t number = first + 1; number < first + count; ++number) {
    Packed& next = chunk(number);
    if (next.count == 0) continue;
    if (Packed& into = chunk(last); has_room(into, next.size())) {
      std::memcpy(splice(into, into.end(), into.end(), next.size(), next.count), next.begin(), next.size());
      splice(next, next.begin(), next.end(), 0, -static_cast<ptrdiff_t>(next.count));
    } else if (++last != number) {
      std::swap((*chunks_)[last], (*chunks_)[number]);
    }
  }
  const size_t used = chunk(last).count > 0 ? last + 1 : last;
  drop_chunks(used, first + count - used);
}

size_t List::remove(End from, size_t most, std::string_view element, Buffer* changes) {
  size_t removed = 0;
  size_t passed = 0;
  for (; passed < chunk_count() && removed < most; ++passed) {
    removed += filter(chunk(from == kFront ? passed : chunk_count() - 1 - passed), from, most - removed, element);
  }
  if (removed == 0) return 0;
  join_chunks(from == kFront ? 0 : chunk_count() - passed, passed);
  describe_with(changes, from == kFront ? kRemoveFront : kRemoveBack, element, removed);
  return removed;
}

size_t List::bytes() const {
  constexpr size_t kEmptyDeque = 656;
  return size_class(sizeof(List)) + chunk_bytes_ + (chunks_ ? kEmptyDeque + chunks_->size() * sizeof(Chunk) : 0);
}

std::string_view List::encoding() const {
  // Under a limit on elements, Redis keeps to 8 KiB as well.
  const int64_t limit = encoding_limits.list;
  const size_t most_bytes = 2 * limits::kKiB << (limit >= 0 ? 2 : std::min<int64_t>(-limit, 5));
  const bool has_few = limit < 0 || size() <= static_cast<size_t>(std::max<int64_t>(limit, 1));
  return has_few && chunk_bytes_ <= most_bytes ? "listpack" : "quicklist";
}

void List::save(FunctionRef<void(std::string_view)> emit) const {
  Saver saver(emit);
  walk_from(kFront, [&](std::string_view element) {
    describe(&saver.next(), kPushBack, element);
    return true;
  });
}

std::unique_ptr<PartialSave> List::start_partial_save(const SavedKey& key) {
  make_deque();
  auto save = std::make_unique<Save>(key, *this);
  chunks_->save = save.get();
  return save;
}

PartialSave* List::partial_save() const { return chunks_ ? chunks_->save : nullptr; }

void List::restore_chunk(ByteReader& changes) {
  const auto place = static_cast<uint32_t>(changes.varint(UINT32_MAX));
  const size_t count = changes.varint(kChunkSize);
  // The elements are read twice: first to check and measure them, then to store them.
  ByteReader elements(changes.rest());
  size_t size = 0;
  for (size_t i = 0; i < count; ++i) size += entry_size(take_element(changes));
  if (count == 0 || (count > 1 && size > kChunkSize) || partial_save() != nullptr) changes.fail();
  if (!changes.ok()) return;
  size_ == 0 ? make_deque() : add_chunk(chunk_count());
  Chunk& added = chunks_->back();
  char* to = splice(added, nullptr, nullptr, size, static_cast<ptrdiff_t>(count));
  added.place = place;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view element = elements.string();
    write_entry(std::exchange(to, to + entry_size(element)), element);
  }
}

void List::sort_chunks() {
  if (!chunks_ || chunks_->save != nullptr) return;
  std::sort(chunks_->begin(), chunks_->end(), [](const Chunk& a, const Chunk& b) { return a.place < b.place; });
  for (Chunk& chunk : *chunks_) chunk.place = 0;
}

void List::apply(ByteReader& changes, Reclaimer* reclaimer) {
  while (!changes.done()) {
    const uint8_t change = changes.byte();
    if (change == kRestoreChunk || change == kSortChunks) {
      change == kRestoreChunk ? restore_chunk(changes) : sort_chunks();
      continue;
    }
    if (change == kPopFront || change == kPopBack) {
      pop(change == kPopFront ? kFront : kBack, changes.varint(size_), nullptr, reclaimer);
      continue;
    }
    const std::string_view element = take_element(changes);
    const size_t number = change >= kInsert ? changes.varint(size_) : 0;
    if (!changes.ok()) return;
    switch (change) {
      case kPushFront: push(kFront, element, nullptr); break;
      case kPushBack: push(kBack, element, nullptr); break;
      case kInsert: insert(number, element, nullptr); break;
      case kReplace: number < size_ ? replace(number, element, nullptr) : changes.fail(); break;
      case kRemoveFront:
      case kRemoveBack:
        if (remove(change == kRemoveFront ? kFront : kBack, number, element, nullptr) != number) changes.fail();
        break;
      default: changes.fail();
    }
  }
}

}  // namespace cellar
