#include "tools/transfer/cell_sorter.h"

#include <algorithm>
#include <queue>

#include "base/byte_reader.h"

namespace cellar::tools::transfer {
namespace {

constexpr size_t kCellRunPage = 16 * limits::kKiB;

bool is_earlier_cell(const SavedCell& a, const SavedCell& b) {
  if (const int order = a.key.compare(b.key); order != 0) return order < 0;
  if (const int order = a.column.compare(b.column); order != 0) return order < 0;
  return a.timestamp > b.timestamp;
}

// In a run, a cell is the size of its head, the head, and the value. The head leaves out a key that the cell before
// has.
void put_cell_head(const SavedCell& cell, bool starts_row, Buffer& out) {
  const size_t start = out.size();
  out.put_fixed(uint32_t{0});
  out.put_string(starts_row ? cell.key : std::string_view());
  out.put_string(cell.column);
  out.put_signed(cell.timestamp);
  out.put_signed(cell.deadline);
  out.put_byte(cell.is_temporary ? 1 : 0);
  out.put_varint(cell.value.size());
  store(out.data() + start, static_cast<uint32_t>(out.size() - start - sizeof(uint32_t)));
}

// Reads one run. A value is read only when its turn has come, since every run may be about to give a large one.
class CellRun {
 public:
  CellRun(const File& file, uint64_t start, uint64_t end) : file_(&file), offset_(start), end_(end) {}

  // Without its value.
  const SavedCell& front() const { return front_; }

  // Moves to the next cell, which at first is the first. False at the end.
  Result<bool> advance() {
    if (page_.size() > kCellRunPage) {
      page_.erase(0, std::exchange(taken_, 0));
      page_.shrink_to_fit();
    }
    if (offset_ == end_ && taken_ == page_.size()) return false;
    const auto size = load<uint32_t>(CELLAR_TRY(take(sizeof(uint32_t))).data());
    ByteReader head(CELLAR_TRY(take(size)));
    if (const std::string_view key = head.string(); !key.empty()) front_.key = key_ = key;
    front_.column = column_ = head.string();
    front_.timestamp = head.signed_varint();
    front_.deadline = head.signed_varint();
    front_.is_temporary = head.byte() != 0;
    value_size_ = head.varint();
    return true;
  }

  // Once for each cell.
  Status give_front(SavedCellVisitor visit) {
    SavedCell cell = front_;
    cell.value = CELLAR_TRY(take(value_size_));
    return visit(cell);
  }

 private:
  Result<std::string_view> take(size_t size) {
    if (page_.size() - taken_ < size) {
      page_.erase(0, std::exchange(taken_, 0));
      const size_t kept = page_.size();
      page_.resize(std::min<uint64_t>(std::max(size, kCellRunPage), kept + end_ - offset_));
      offset_ += CELLAR_TRY(file_->read(offset_, std::span(page_).subspan(kept))).size();
    }
    return std::string_view(page_).substr(std::exchange(taken_, taken_ + size), size);
  }

  const File* file_;
  uint64_t offset_;
  uint64_t end_;
  std::string page_;
  size_t taken_ = 0;
  std::string key_;
  std::string column_;
  SavedCell front_;
  size_t value_size_ = 0;
};

}  // namespace

Status CellSorter::add(const SavedCell& cell) {
  if (held_ >= kRunBytes) CELLAR_TRY(spill());
  const bool shares_key = !cells_.empty() && cells_.back().key == cell.key;
  const std::string_view key = shares_key ? cells_.back().key : bytes_.copy(cell.key);
  cells_.push_back(
      {key, bytes_.copy(cell.column), bytes_.copy(cell.value), cell.timestamp, cell.deadline, cell.is_temporary});
  held_ += sizeof cell + (shares_key ? 0 : key.size()) + cell.column.size() + cell.value.size();
  return {};
}

// A snapshot is in order but for large rows and those that were written to meanwhile.
void CellSorter::sort() {
  if (!std::is_sorted(cells_.begin(), cells_.end(), is_earlier_cell)) {
    std::sort(cells_.begin(), cells_.end(), is_earlier_cell);
  }
}

Status CellSorter::spill() {
  if (!runs_) runs_ = CELLAR_TRY(File::temporary());
  sort();
  Buffer out;
  std::string_view key;
  for (const SavedCell& cell : cells_) {
    put_cell_head(cell, std::exchange(key, cell.key) != cell.key, out);
    out.append(cell.value);
    if (out.size() < 4 * kCellRunPage && &cell != &cells_.back()) continue;
    CELLAR_TRY(runs_->append(out.view()));
    out.clear();
  }
  run_ends_.push_back(runs_->size());
  cells_.clear();
  bytes_.clear();
  held_ = 0;
  return {};
}

Status CellSorter::merge(const File& runs, SavedCellVisitor visit) const {
  std::vector<CellRun> readers;
  readers.reserve(run_ends_.size());
  for (uint64_t start = 0; const uint64_t end : run_ends_) readers.emplace_back(runs, std::exchange(start, end), end);
  const auto is_later = [](const CellRun* a, const CellRun* b) { return is_earlier_cell(b->front(), a->front()); };
  std::priority_queue<CellRun*, std::vector<CellRun*>, decltype(is_later)> waiting(is_later);
  for (CellRun& run : readers) {
    if (CELLAR_TRY(run.advance())) waiting.push(&run);
  }
  while (!waiting.empty()) {
    CellRun* run = waiting.top();
    waiting.pop();
    // Runs hardly overlap, so one usually goes on for long.
    bool has_more = false;
    do {
      CELLAR_TRY(run->give_front(visit));
      has_more = CELLAR_TRY(run->advance());
    } while (has_more && (waiting.empty() || !is_later(run, waiting.top())));
    if (has_more) waiting.push(run);
  }
  return {};
}

Status CellSorter::each(SavedCellVisitor visit) {
  if (runs_) {
    CELLAR_TRY(spill());
    return merge(*runs_, visit);
  }
  sort();
  for (const SavedCell& cell : cells_) CELLAR_TRY(visit(cell));
  return {};
}

}  // namespace cellar::tools::transfer
