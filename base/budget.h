#pragma once

#include <cstddef>
#include <cstdint>

namespace cellar {

// What one slice of a long job may do before others get a turn: a quarter of a millisecond of work, and no more than
// kMostBytes of it. The job tells it roughly how many bytes each step handled. That decides how often the clock is
// read, so a short command never reads it.
class Budget {
 public:
  static constexpr size_t kMostBytes = 4 << 20;
  // What steps count for, besides any bytes that they read or copy.
  static constexpr size_t kVisit = 128;         // looking at a row, a column or a version
  static constexpr size_t kChange = 2048;       // changing one
  static constexpr size_t kUnknown = 16 << 10;  // one that may have taken long: the clock is read after it
  // A logged byte counts for this many, so a slice logs about 256 KiB at most.
  static constexpr size_t kLoggedByte = 16;

  void spend(size_t bytes) {
    spent_ += bytes;
    if (spent_ >= next_look_) look_at_clock();
  }
  // False at first, so that every slice makes progress.
  bool is_spent() const { return is_spent_; }

 private:
  [[gnu::noinline]] void look_at_clock();

  size_t spent_ = 0;
  size_t next_look_ = kUnknown;
  uint64_t end_ = 0;  // in ticks; set when the clock is first read
  bool is_spent_ = false;
};

}  // namespace cellar
