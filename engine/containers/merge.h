#pragma once

#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/memory.h"
#include "engine/containers/skip_list.h"

namespace cellar {

// Walks several skip lists as one, through a loser tree. No key may be in two of them, and none may change meanwhile.
template <typename T>
class Merge {
 public:
  // Starts at the first key not less than `key`; or, going backward, at the last that is less.
  void seek(std::span<const SkipList<T>* const> lists, std::string_view key, bool backward) {
    backward_ = backward;
    sources_.resize(lists.size());
    for (size_t first = 0; first < lists.size(); first += SkipListCore::kMostChanges) {
      const SkipListCore* some[SkipListCore::kMostChanges];
      SkipListCore::Position found[SkipListCore::kMostChanges];
      const size_t count = std::min(lists.size() - first, SkipListCore::kMostChanges);
      std::copy_n(&lists[first], count, some);
      SkipListCore::lower_bounds({some, count}, key, found);
      for (size_t i = 0; i < count; ++i) {
        const typename SkipList<T>::Cursor at(found[i]);
        sources_[first + i].at = backward ? lists[first + i]->before(at) : at;
      }
    }
    const int lead = lists.size() == 1 ? kLoneLead : kLead;
    lead_ = backward ? -lead : lead;
    for (int ahead = 0; ahead <= lead; ++ahead) {
      for (const Source& source : sources_) {
        const auto* item = static_cast<const char*>(source.at ? source.at.ahead(backward ? -ahead : ahead) : nullptr);
        if (item == nullptr) continue;
        touch(item);
        prefetch(item + kCacheLine);
      }
    }
    shared_ = {};
    for (const Source& source : sources_) {
      if (!source.at) continue;
      const std::string_view first = source.at->key();
      shared_ = shared_.data() == nullptr ? first : shared_.substr(0, common_prefix(shared_, first));
    }
    read_keys();
    losers_.resize(lists.size());
    winner_ = play(1);
  }

  explicit operator bool() const { return static_cast<bool>(sources_[winner_].at); }
  T* get() const { return sources_[winner_].at.get(); }
  std::string_view key() const { return sources_[winner_].key; }
  // Which of the lists the current item is in.
  size_t source() const { return winner_; }

  void next() {
    Source& source = sources_[winner_];
    source.at.step(backward_);
    if (source.at) {
      lead_ == kLoneLead ? source.at.prefetch_ahead(kItemBytes) : prefetch(source.at.ahead(lead_), kItemBytes);
      source.key = source.at->key();
    }
    if (sources_.size() == 1) return;
    !source.at || same_bytes(source.key.substr(0, shared_.size()), shared_) ? read_head(source)
                                                                            : share_less(source.key);
    size_t winner = winner_;
    for (size_t match = (winner + sources_.size()) / 2; match > 0; match /= 2) {
      // The outcome cannot be predicted, so the swap has no branch.
      const size_t swap = (losers_[match] ^ winner) & (0 - static_cast<size_t>(beats(losers_[match], winner)));
      losers_[match] ^= swap;
      winner ^= swap;
    }
    winner_ = winner;
  }

 private:
  static constexpr int kLead = 2;  // how far ahead in each list items are prefetched
  static constexpr int kLoneLead = 12;
  static constexpr size_t kItemBytes = 2 * kCacheLine;

  struct Source {
    typename SkipList<T>::Cursor at;
    std::string_view key;
    uint64_t head;  // what follows shared_ in the key, which decides most matches; the lower wins
  };

  CELLAR_INLINE void read_head(Source& source) const {
    source.head = source.at ? key_head(source.key, shared_.size()) ^ (backward_ ? UINT64_MAX : 0) : UINT64_MAX;
  }
  void read_keys() {
    for (Source& source : sources_) {
      if (source.at) source.key = source.at->key();
      read_head(source);
    }
  }
  [[gnu::noinline]] void share_less(std::string_view key) {
    shared_ = shared_.substr(0, common_prefix(shared_, key));
    read_keys();
  }

  CELLAR_INLINE bool beats(size_t a, size_t b) const {
    if (sources_[a].head != sources_[b].head) [[likely]] {
      return sources_[a].head < sources_[b].head;
    }
    if (!sources_[a].at || !sources_[b].at) return static_cast<bool>(sources_[a].at);
    return (compare_bytes(sources_[a].key, sources_[b].key) < 0) != backward_;
  }

  // Fills in the tree from `match` down, and returns its winner. Places from sources_.size() on are the sources.
  size_t play(size_t match) {
    if (match >= sources_.size()) return match - sources_.size();
    size_t winner = play(2 * match);
    losers_[match] = play(2 * match + 1);
    if (beats(losers_[match], winner)) std::swap(losers_[match], winner);
    return winner;
  }

  std::vector<Source> sources_;
  std::vector<size_t> losers_;
  std::string_view shared_;  // what all the sources' keys start with
  size_t winner_ = 0;
  bool backward_ = false;
  int lead_ = 0;
};

}  // namespace cellar
