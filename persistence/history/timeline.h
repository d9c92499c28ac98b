#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/effects.h"
#include "persistence/files/format.h"

namespace cellar {

// A file that holds records of one table name: a log, or a file that has only those.
struct Piece {
  enum Kind : uint8_t {
    kLiveLog,  // recovery needs it too, and it may hold other data
    kOwnLog,   // a snapshot has replaced it, and it turned out to hold nothing else
    kExtract,  // the name's records, copied out of such logs
  };
  // Where to start reading. Every record of the name is in a frame that starts less than kMarkSpacing after a mark, so
  // reading skips the parts of a log that have none.
  struct Mark {
    Sequence first;  // of the name's records in that frame
    Timestamp time;
    uint64_t offset;
  };
  static constexpr uint64_t kMarkSpacing = 1 << 20;

  std::string file_name() const;
  // For each record, in order, with where its frame starts and ends.
  void note(Sequence number, Timestamp time, uint64_t frame_start, uint64_t frame_end);

  Kind kind;
  uint64_t number;
  uint64_t size = 0;  // no record lies further
  Sequence end = 0;   // after the last record
  Timestamp last_time = 0;
  std::vector<Mark> marks = {};
};

// A snapshot of one table, from which later records can be replayed.
struct Base {
  std::string file_name() const;

  uint64_t number;
  uint64_t size;
  Sequence at;  // it has the effects of the entries below this
  Timestamp time;
};

// What a name stood for, from one record on.
struct Tenure {
  enum Kind : uint8_t {
    kVacant,
    kEmpty,      // a new table, all of which the records tell
    kContinues,  // the table before, truncated
    kUnknown,    // a table whose rows only a Base can tell
  };

  Sequence at;  // that record
  Timestamp time;
  Kind kind;
  TableId table = 0;  // under kVacant, the last table without HISTORY that had the name meanwhile, or 0
};

// How to make a table as it was at some time: load the base, if there is one, and replay these records.
struct ReplayPlan {
  std::optional<Base> base;
  Sequence from;
  Sequence to;
};

// What is kept of the history of one table name. It does no I/O: files that it has done with go into `unwanted`.
struct Timeline {
  using Files = std::vector<std::string>;

  // The earliest moment that HISTORY covers.
  Timestamp cutoff(Timestamp now) const;
  // A little earlier. A consumer that starts at the oldest change must not find its next one gone.
  Timestamp last_call(Timestamp now) const;
  void set_seconds(int64_t kept_seconds, Timestamp now);
  void add_tenure(Tenure tenure);

  // The table that has the name when that entry comes.
  std::optional<TableId> table_before(Sequence entry) const;
  // Whether a table without HISTORY has had the name between the last one with it and that entry.
  bool is_unrecorded_before(Sequence entry) const;
  bool is_vacant() const { return tenures.back().kind == Tenure::kVacant; }
  // Fails if the table did not exist at that time, or if what is kept cannot make it.
  Result<ReplayPlan> plan(Timestamp time) const;
  // The first moment that plan() can make; or, if there is none, that of the first change.
  Timestamp first_moment() const;

  // Whether a base is due. Until one has been taken, a table that came with rows cannot be made, and what is older than
  // HISTORY cannot be removed. More bases than that keep replays short.
  bool wants_base(Timestamp now, uint64_t most_replayed_bytes) const;
  void trim(Timestamp now, Files& unwanted);
  // Does without that file, if it is one of its own, and without whatever is of no use then.
  void give_up(std::string_view file, Files& unwanted);
  void give_up_everything(Files& unwanted);

  void encode(Buffer& out) const;
  static Timeline decode(ByteReader& in);

  int64_t seconds = 0;
  Timestamp not_before = 0;  // so that lengthening HISTORY brings nothing back
  Sequence kept_from = 0;    // the pieces have every record from here on
  Sequence told_from = 0;    // changes before this went unrecorded
  uint64_t bytes_since_base = 0;
  std::deque<Tenure> tenures;  // there is at least one
  std::deque<Piece> pieces;
  std::deque<Base> bases;
  Timestamp next_base_try = 0;  // not stored

 private:
  const Tenure* tenure_before(Sequence entry) const;
  void drop_first_piece(Files& unwanted);
  void drop_bases_before(Sequence entry, Files& unwanted);
};

}  // namespace cellar
