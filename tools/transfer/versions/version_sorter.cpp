#include "tools/transfer/versions/version_sorter.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace cellar::tools::transfer {
namespace {

using Version = VersionSorter::Version;

constexpr auto kComesFirst = [](const Version& a, const Version& b) {
  return a.owner != b.owner ? a.owner < b.owner : std::tie(b.time, a.line) < std::tie(a.time, b.line);
};

// Reads one run, a page at a time.
class SortedRun {
 public:
  SortedRun(const File& file, uint64_t start, uint64_t end) : file_(&file), offset_(start), end_(end) {}

  const Version& front() const { return page_[taken_]; }
  // Moves to the next version, which at first is the first. False at the end.
  Result<bool> advance() {
    constexpr size_t kPageVersions = 170;
    if (++taken_ < page_.size()) return true;
    page_.resize(std::min<uint64_t>(kPageVersions, (end_ - offset_) / sizeof(Version)));
    taken_ = 0;
    offset_ += CELLAR_TRY(file_->read(offset_, {reinterpret_cast<char*>(page_.data()), page_.size() * sizeof(Version)}))
                   .size();
    return !page_.empty();
  }

 private:
  const File* file_;
  uint64_t offset_;
  uint64_t end_;
  std::vector<Version> page_;
  size_t taken_ = 0;
};

}  // namespace

Status VersionSorter::add(const Version& version) {
  if (unsorted_.size() == run_length_) CELLAR_TRY(spill());
  unsorted_.push_back(version);
  return {};
}

Status VersionSorter::spill() {
  if (!runs_) runs_ = CELLAR_TRY(File::temporary());
  std::sort(unsorted_.begin(), unsorted_.end(), kComesFirst);
  CELLAR_TRY(runs_->append({reinterpret_cast<const char*>(unsorted_.data()), unsorted_.size() * sizeof(Version)}));
  unsorted_.clear();
  return {};
}

Status VersionSorter::merge(const File& runs, FunctionRef<void(const Version&)> visit) const {
  const uint64_t run_bytes = run_length_ * sizeof(Version);
  std::vector<SortedRun> readers;
  for (uint64_t start = 0; start < runs.size(); start += run_bytes) {
    readers.emplace_back(runs, start, std::min(start + run_bytes, runs.size()));
  }
  const auto comes_later = [](const SortedRun* a, const SortedRun* b) { return kComesFirst(b->front(), a->front()); };
  std::priority_queue<SortedRun*, std::vector<SortedRun*>, decltype(comes_later)> heap(comes_later);
  for (SortedRun& run : readers) {
    if (CELLAR_TRY(run.advance())) heap.push(&run);
  }
  while (!heap.empty()) {
    SortedRun* run = heap.top();
    heap.pop();
    visit(run->front());
    if (CELLAR_TRY(run->advance())) heap.push(run);
  }
  return {};
}

Status VersionSorter::each(FunctionRef<void(const Version&)> visit) {
  if (runs_) {
    CELLAR_TRY(spill());
    return merge(*runs_, visit);
  }
  std::sort(unsorted_.begin(), unsorted_.end(), kComesFirst);
  for (const Version& version : unsorted_) visit(version);
  return {};
}

}  // namespace cellar::tools::transfer
