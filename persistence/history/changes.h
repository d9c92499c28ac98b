#pragma once

#include <string>
#include <variant>
#include <vector>

#include "persistence/history/ledger.h"

// Reads a table name's history as the events of CCHANGES.
namespace cellar {

// The code of the failure for a position whose changes cannot all be told.
constexpr std::string_view kGone = "GONE";
Status changes_gone(std::string_view why);
Status no_longer_kept();

// A place in a name's history.
struct FeedPosition {
  struct Oldest {};
  // Before an entry of this store's own log.
  struct Local {
    Sequence next;
  };
  struct Token {
    static Result<Token> parse(std::string_view text, std::string_view name);
    std::string text(std::string_view name) const;
    // The entries that it depends on are those below this.
    Sequence end() const { return told > 0 ? next + 1 : next; }

    uint64_t term;  // see Ledger
    Sequence next;
    uint64_t told;  // how many of that entry's events are past
  };

  std::variant<Oldest, Local, Token> place;
  // A read from here stops before this entry. A cluster thereby keeps the order of a row that has changed shards.
  Sequence until = UINT64_MAX;
};

struct Change {
  enum Kind : uint8_t { kPut, kAppend, kDelete, kDeadline, kReset };
  static constexpr std::string_view kKindNames[] = {"put", "append", "delete", "deadline", "reset"};

  Kind kind;
  std::string_view row;
  Timestamp timestamp;                                               // of the cells
  std::vector<std::pair<std::string_view, std::string_view>> cells;  // each column, as inside the engine, and value
};

// Some events, and the position after them.
class ChangePage {
 public:
  size_t size() const { return size_; }
  size_t bytes() const { return events_.size(); }
  void for_each(FunctionRef<void(const Change&)> visit) const;
  // `cells` are as in an Effect::kPut: a count, and that many columns with their values.
  void add(Change::Kind kind, std::string_view row, Timestamp timestamp, std::string_view cells);

  FeedPosition::Token after = {};
  bool is_name_vacant = false;  // no table with HISTORY has it now

 private:
  Buffer events_;
  size_t size_ = 0;
};

// It remembers where its latest reads stopped, so that a consumer's next one starts there without a search.
class ChangeReader {
 public:
  // At most `most` events, which may be 0, and about limits::kPageBytes.
  Result<ChangePage> read(const Folder& folder, const Ledger& ledger, std::string_view name, const FeedPosition& from,
                          size_t most, Timestamp now);

 private:
  struct Stop {
    std::string file;
    Sequence at = 0;
    uint64_t frame_start = 0;
  };

  uint64_t hint_for(const Piece& piece, Sequence from) const;

  std::array<Stop, 16> stops_;
  size_t last_stop_ = 0;
};

Status no_history(std::string_view name);

}  // namespace cellar
