#pragma once

#include <array>
#include <optional>

#include "base/byte_reader.h"
#include "base/number.h"
#include "persistence/rdb/input.h"
#include "persistence/rdb/output.h"

// The compact forms in which Redis keeps a run of strings and integers. RDB holds each as one string.
namespace cellar::rdb {

// Walks one of them. It fails its Input on anything malformed, and nothing else may read that Input meanwhile.
class Elements {
 public:
  enum Form : uint8_t {
    kListpack,
    kZiplist,  // before Redis 7.0
    kZipmap,   // hashes before Redis 2.6
    kIntset,
  };

  // Takes the next string of `in`.
  Elements(Input& in, Form form);

  // The size of the whole string.
  size_t bytes() const { return size_; }
  // True after the last element, and after a failure.
  bool done();
  // Each of these takes one element. A view lasts until the second call after this one, so a pair can be held.
  std::string_view string();
  int64_t integer();
  double score();

 private:
  // Sets `text_` and returns false, or sets `integer_` and returns true.
  bool next();
  bool next_of_listpack();
  bool next_of_ziplist();
  void next_of_zipmap();
  bool take_integer(size_t width);
  void fail();

  Input& in_;
  const Form form_;
  ByteReader rest_;
  const size_t size_;
  std::optional<size_t> declared_;  // how many elements the header promises, unless it cannot count so many
  size_t taken_ = 0;
  size_t width_ = 0;  // of an intset's integers
  std::string_view text_;
  int64_t integer_ = 0;
  std::array<std::optional<IntegerText>, 2> digits_;
};

// Builds a listpack, which is the only form that a stream's entries have.
class ListpackWriter {
 public:
  explicit ListpackWriter(Output& out) : out_(out) {}

  void string(std::string_view text);
  void integer(int64_t value);
  // Writes it to the Output, and starts another.
  void finish();

 private:
  void start_element();
  void end_element();

  Output& out_;
  Buffer bytes_;
  size_t count_ = 0;
  size_t element_at_ = 0;
};

}  // namespace cellar::rdb
