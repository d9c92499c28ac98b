#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/number.h"
#include "engine/keys/slot.h"
#include "engine/tables/column.h"
#include "engine/tables/column_name.h"
#include "engine/tables/range_set.h"

namespace cellar {

// A test after IF, WHERE or VALUE. In a list of them, each run that OR joins must have one that passes.
struct Predicate {
  enum Kind : uint8_t {
    kRowExists,
    kRowMissing,
    kKeyMatch,
    kExists,
    kMissing,
    kTimestamp,
    kBytes,
    kNumber,
    kPrefix,
    kMatch,
    kContains,
    kIn,
    kInSlots,  // for a shard's part of a cluster's read
  };
  // The outcomes that a comparison accepts, as bits.
  enum Order : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kAnyOrder = 7 };

  bool tests_column() const { return kind >= kExists && kind != kInSlots; }
  // Only for the kinds that test a column, of which this is the version. NOT is left to the caller.
  bool accepts(const Version& version) const;
  // The same, for the kinds from kBytes on and for a key.
  bool accepts_value(std::string_view value) const;

  Kind kind = kExists;
  uint8_t orders = kEqual;
  std::string_view column;
  std::string_view text;
  Number number = {};                             // also the timestamp
  std::span<const std::string_view> values = {};  // of IN, from Query::keep_sorted
  bool is_inverted = false;                       // by NOT
  bool has_alternative = false;                   // OR and another test follow it
  const SlotSet* slots = nullptr;                 // of kInSlots
  // The column's id, only in a copy that tests the rows of one bucket. It is quicker to find than the name.
  std::optional<uint8_t> column_id = {};
};

// Which of the selected cells a read returns, and in what order.
struct Shape {
  uint64_t versions = 1;
  uint64_t columns = UINT64_MAX;
  bool oldest_first = false;
  bool columns_reversed = false;
};

// What a command selects and tests. It owns every string in it, and stops allocating when it is reused.
struct Query {
  void clear() {
    rows.select_all();
    columns.select_all();
    window = {};
    shape = {};
    predicates.clear();
    value_tests.clear();
    lists.clear();
    if (slots) slots.reset();
    families.clear();
    arena.clear();
  }

  // Checks a column as users write it, family:qualifier, and gives its name (column_name.h).
  Result<std::string_view> name_of(std::string_view written);
  // The same, for a column that is selected, tested or written, whose family a STRICT table must therefore have.
  Result<std::string_view> use(std::string_view written) {
    // Columns come in runs of one family, which is checked once.
    const bool follows = !families.empty() && in_family(written, families.back(), ':');
    if (follows && written.size() <= limits::kQualifier) return keep_name(written, families.back().size());
    return use_with_family(written);
  }

  // Call columns.normalize() after the last of these.
  Status select_column(std::string_view written);
  Status select_prefix(std::string_view written);
  Status select_family(std::string_view family);

  // Leaves out the rows of all other slots.
  void keep_slots(std::shared_ptr<const SlotSet> kept) {
    slots = std::move(kept);
    predicates.insert(predicates.begin(), {.kind = Predicate::kInSlots, .slots = slots.get()});
  }
  // A copy of the values of an IN, in order.
  std::span<const std::string_view> keep_sorted(std::span<const std::string_view> values);

  RangeSet rows;
  RangeSet columns;
  TimeWindow window;
  Shape shape;
  std::vector<Predicate> predicates;
  std::vector<Predicate> value_tests;  // for the cells that `shape.versions` has chosen
  std::vector<std::vector<std::string_view>> lists;
  std::vector<std::string_view> families;
  std::shared_ptr<const SlotSet> slots;  // null for all
  Arena arena;

 private:
  Result<std::string_view> use_with_family(std::string_view written);
  std::string_view keep_name(std::string_view written, size_t colon) {
    char* name = arena.join(written);
    name[colon] = '\0';
    return {name, written.size()};
  }
};

inline bool all_accept(std::span<const Predicate> value_tests, std::string_view value) {
  return std::all_of(value_tests.begin(), value_tests.end(),
                     [&](const Predicate& test) { return test.accepts_value(value); });
}

// EX, PX or PXAT, or none of them.
struct Expiry {
  Deadline deadline(Timestamp now) const { return relative ? now / kMicrosPerMilli + milliseconds : milliseconds; }

  int64_t milliseconds = kNever;
  bool relative = false;
};

}  // namespace cellar
