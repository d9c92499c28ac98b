#pragma once

#include "tools/transfer/values/number_reader.h"

namespace cellar::tools::transfer {

// What, beyond a column's own values, bears on how its numbers are read.
struct NumberContext {
  std::optional<DecimalMark> locale;  // that of --locale
  std::array<bool, 2> proven{};       // for each mark, whether a column of the file can be read with no other
  char separator = 0;                 // of the file's fields; none in JSON
  std::string_view place = "line";    // what the file's records are numbered by
};

// Sees all the values of a column, and then says whether they are numbers that need rewriting.
class NumberColumn {
 public:
  struct Verdict {
    std::optional<DecimalMark> mark;  // nothing if the values are stored as they are
    std::string note;                 // for the summary; may be empty
  };

  // A column is declared by --number.
  NumberColumn(std::string name, bool is_declared) : name_(std::move(name)), is_declared_(is_declared) {}

  // True once further values cannot change the verdict.
  bool is_text() const { return !is_declared_ && strays_ > numbers_ + kPatience; }
  void add(const Spelling& spelling, std::string_view value, uint64_t line);

  bool proves(DecimalMark mark) const;
  // Fails, naming the flags that settle it, if the values have more than one reading.
  Result<Verdict> judge(const NumberContext& context) const;

 private:
  static constexpr uint64_t kPatience = 64;

  // The first value of some kind.
  struct Example {
    explicit operator bool() const { return line != 0; }
    void keep(std::string_view value, uint64_t at);
    std::string show(const NumberContext& context) const;

    std::string text;
    uint64_t line = 0;
  };

  void add_number(const Spelling& spelling, std::string_view value, uint64_t line);
  std::string why_not_numbers(const NumberContext& context) const;
  Result<DecimalMark> choose_mark(const NumberContext& context) const;
  std::optional<DecimalMark> mark_of_two_way_values(const NumberContext& context) const;
  bool may_be_codes(DecimalMark mark, const NumberContext& context) const;
  Status which_mark(const Example& example, const NumberContext& context) const;
  std::string describe(DecimalMark mark) const;

  std::string name_;
  bool is_declared_;

  uint64_t numbers_ = 0;
  uint64_t strays_ = 0;
  uint64_t odd_signs_ = 0;
  Example stray_;
  Example missing_;
  Example styled_;  // or padded
  Example two_way_;
  Example plain_two_way_;          // 1.200
  std::array<Example, 2> misfit_;  // for each mark, a number that cannot be read with it
  Example other_currency_;
  std::string currency_;

  uint64_t lengths_ = 0;  // a bit for each number of digits
  std::array<bool, 2> has_fraction_{};
  std::array<int, 2> most_group_separators_{};
  bool has_minus_ = false;
  bool has_two_way_comma_ = false;  // 1,200
  bool has_two_way_zero_ = false;   // one that ends in 0
  bool has_point_groups_ = false;   // 1.200,5 or 1.200.300
  bool has_short_integer_ = false;  // 970
  bool has_long_integer_ = false;   // 9700, so thousands are not grouped
  bool all_like_addresses_ = true;  // 192.168.100.200
};

}  // namespace cellar::tools::transfer
