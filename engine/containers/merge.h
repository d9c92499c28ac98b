#pragma once

#include <cstdlib>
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
  [[gnu::noinline]] void seek(std::span<const SkipList<T>* const> lists, std::string_view key, bool backward) {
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
    is_lone_ = lists.size() == 1;
    const int lead = is_lone_ ? kLoneLead : kLead;
    wanted_count_ = 0;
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
    read_heads();
    losers_.resize(lists.size());
    winner_ = play(1);
  }

  explicit operator bool() const { return static_cast<bool>(sources_[winner_].at); }
  T* get() const { return sources_[winner_].at.get(); }
  std::string_view key() const { return get()->key(); }
  // Which of the lists the current item is in.
  size_t source() const { return winner_; }

  CELLAR_INLINE void next() {
    if (!is_lone_ || backward_) return step_winner();
    auto& at = sources_[0].at;
    at.next();
    if (at) at.prefetch_ahead(kItemBytes);
  }

 private:
  static constexpr int kLead = 2;  // how far ahead in each list items are prefetched
  static constexpr int kLoneLead = 12;
  static constexpr size_t kItemBytes = 2 * kCacheLine;
  static constexpr size_t kBurst = 4;

  struct Source {
    typename SkipList<T>::Cursor at;
    uint64_t head;  // what follows shared_ in the key, which decides most matches; the lower wins
  };

  // A prefetch holds the processor up while its address is translated, and several together take no longer than one.
  void prefetch_soon(const void* item) {
    wanted_[wanted_count_++] = static_cast<const char*>(item);
    if (wanted_count_ < kBurst) return;
    wanted_count_ = 0;
    for (size_t offset = 0; offset < kItemBytes; offset += kCacheLine) {
      for (const char* each : wanted_) prefetch(each + offset);
    }
  }

  [[gnu::noinline]] void step_winner() {
    Source& source = sources_[winner_];
    source.at.step(backward_);
    if (source.at) {
      // The next node comes early, since item_ahead() is about to read it.
      if (const SkipListCore::Node* node = source.at.node_to_come(backward_, std::abs(lead_) + 2)) {
        prefetch_soon(node);
        prefetch_soon(backward_ ? node->items + SkipListCore::kWidth * 2 / 3 : node->items);
      }
      prefetch_soon(source.at.item_ahead(lead_));
    }
    if (is_lone_) return;
    !source.at || same_bytes(source.at->key().substr(0, shared_.size()), shared_) ? read_head(source)
                                                                                  : share_less(source.at->key());
    size_t winner = winner_;
    for (size_t match = (winner + sources_.size()) / 2; match > 0; match /= 2) {
      // The outcome cannot be predicted, so the swap has no branch.
      const size_t swap = (losers_[match] ^ winner) & (0 - static_cast<size_t>(beats(losers_[match], winner)));
      losers_[match] ^= swap;
      winner ^= swap;
    }
    winner_ = winner;
  }

  CELLAR_INLINE void read_head(Source& source) const {
    source.head = source.at ? key_head(source.at->key(), shared_.size()) ^ (backward_ ? UINT64_MAX : 0) : UINT64_MAX;
  }
  void read_heads() {
    for (Source& source : sources_) read_head(source);
  }
  [[gnu::noinline]] void share_less(std::string_view key) {
    shared_ = shared_.substr(0, common_prefix(shared_, key));
    read_heads();
  }

  CELLAR_INLINE bool beats(size_t a, size_t b) const {
    if (sources_[a].head != sources_[b].head) [[likely]] {
      return sources_[a].head < sources_[b].head;
    }
    if (!sources_[a].at || !sources_[b].at) return static_cast<bool>(sources_[a].at);
    return (compare_bytes(sources_[a].at->key(), sources_[b].at->key()) < 0) != backward_;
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
  bool is_lone_ = false;
  int lead_ = 0;
  const char* wanted_[kBurst] = {};  // items that are yet to be prefetched
  size_t wanted_count_ = 0;
};

}  // namespace cellar
