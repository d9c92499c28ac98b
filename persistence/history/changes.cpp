#include "persistence/history/changes.h"

#include <fmt/format.h>

#include <charconv>

#include "base/limits.h"
#include "base/text.h"
#include "engine/core/table.h"
#include "persistence/history/piece_files.h"

namespace cellar {
namespace {

using Token = FeedPosition::Token;

std::optional<Change::Kind> kind_of(const Router::Routed& effect, Timestamp time, const Timeline& timeline,
                                    Sequence number) {
  ByteReader in(effect.fields);
  switch (effect.head.kind) {
    case Effect::kPut: return (PutHead::take(in, time).flags & kAppends) != 0 ? Change::kAppend : Change::kPut;
    case Effect::kEraseCells:
    case Effect::kEraseRow: return Change::kDelete;
    case Effect::kSetDeadlines:
      skip_pairs(in);
      return has_passed(take_deadline(in), time) ? Change::kDelete : Change::kDeadline;
    case Effect::kSetHistory:
      // A consumer may have scanned a table that had the name without HISTORY, and whose end nothing else tells.
      if (timeline.is_unrecorded_before(number)) return Change::kReset;
      return HistoryChange::take(in).start == HistoryStart::kRenamed ? std::optional(Change::kReset) : std::nullopt;
    case Effect::kDropTable:
    case Effect::kTruncate:
    case Effect::kRenameTable:
    case Effect::kNoteLoss:
    case Effect::kReturnClock: return Change::kReset;
    default: return std::nullopt;
  }
}

// Where a read starts. From the oldest change, it goes on to pass over those that are too old.
Result<Token> start_of(const Ledger& ledger, const Timeline& timeline, const FeedPosition& from, Timestamp cutoff) {
  Sequence first = std::max(timeline.kept_from, timeline.told_from);
  if (const auto* local = std::get_if<FeedPosition::Local>(&from.place))
    return Token{0, std::max(local->next, first), 0};
  if (const auto* token = std::get_if<Token>(&from.place)) {
    if (token->end() > ledger.end_of_term(token->term).value_or(0)) {
      return changes_gone("that token is from a history that this server's data has not passed through");
    }
    if (token->next < first) return no_longer_kept();
    return *token;
  }
  for (const Piece& piece : timeline.pieces) {
    for (const Piece::Mark& mark : piece.marks) {
      if (mark.time >= cutoff) return Token{0, first, 0};
      first = std::max(first, mark.first);
    }
  }
  return Token{0, first, 0};
}

// Turns records into a page's events.
class PageFiller {
 public:
  PageFiller(std::string_view name, const Timeline& timeline, Token start, size_t most)
      : name_(name), timeline_(timeline), start_(start), most_(most) {
    if (const auto table = timeline.table_before(start.next)) router_.hold(*table, std::string(name));
  }

  // Returns whether there is room for more. If not, the page's position has been set.
  Result<bool> take(Sequence number, std::string_view record) {
    if (const auto sole = router_.sole_name(record); sole && (*sole == nullptr || **sole != name_)) return true;
    if ((record[sizeof(Timestamp)] & RecordHeader::kMovesRows) != 0) return true;
    const auto time = load<Timestamp>(record.data());
    uint64_t index = 0;
    std::optional<Change::Kind> last;
    std::optional<uint64_t> stop;
    bool is_too_old = false;
    CELLAR_TRY(router_.route(record, [&](const Router::Routed& effect) {
      const std::optional<Change::Kind> kind =
          effect.name == name_ && !stop ? kind_of(effect, time, timeline_, number) : std::nullopt;
      // Replacing a table is two effects, and one event.
      if (!kind || (std::exchange(last, kind) == Change::kReset && kind == Change::kReset)) return;
      if (index++ < (number == start_.next ? start_.told : 0)) return;
      is_too_old = time < oldest && page.size() == 0;
      if (is_too_old) return;
      is_full() ? void(stop = index - 1) : add(*kind, effect, time);
    }));
    if (is_too_old && !skips_old) return no_longer_kept();
    if (stop || (is_full() && page.size() > 0)) {
      page.after = stop ? Token{0, number, *stop} : Token{0, number + 1, 0};
      return false;
    }
    return true;
  }

  ChangePage page;
  // A page's first event may be no older than this. Older ones are passed over if `skips_old`, and else fail it.
  Timestamp oldest = 0;
  bool skips_old = false;

 private:
  bool is_full() const { return page.size() == most_ || page.bytes() >= limits::kPageBytes; }

  void add(Change::Kind kind, const Router::Routed& effect, Timestamp time) {
    ByteReader in(effect.head.kind == Effect::kPut ? effect.fields : "");
    const Timestamp timestamp = in.done() ? 0 : PutHead::take(in, time).timestamp;
    page.add(kind, effect.head.key, timestamp, in.rest());
  }

  std::string_view name_;
  const Timeline& timeline_;
  Token start_;
  size_t most_;
  Router router_;
};

}  // namespace

Status changes_gone(std::string_view why) {
  return {kGone, fmt::format("{}; take NOW as the position, and scan the table again", why)};
}

Status no_longer_kept() { return changes_gone("some of the changes since that token are no longer kept"); }

Status no_history(std::string_view name) {
  return error("no history is kept under the name '{0}'; CTABLE ALTER {0} HISTORY seconds starts it", name);
}

// Four numbers in hexadecimal. The last tells a token of another table, whose count of events would mislead.
std::string Token::text(std::string_view name) const {
  return fmt::format("{:x}-{:x}-{:x}-{:x}", term, next, told, database_head(name));
}

Result<Token> Token::parse(std::string_view text, std::string_view name) {
  std::array<uint64_t, 4> numbers = {};
  const char* at = text.begin();
  for (uint64_t& number : numbers) at = std::min(std::from_chars(at, text.end(), number, 16).ptr, text.end() - 1) + 1;
  const Token token{numbers[0], numbers[1], numbers[2]};
  if (token.next < INT64_MAX && token.text(name) == text) return token;
  return error("'{}' is not a position in the changes of '{}'; give START, NOW or a token from an earlier reply",
               printable(text), name);
}

void ChangePage::add(Change::Kind kind, std::string_view row, Timestamp timestamp, std::string_view cells) {
  events_.put_fixed(kind);
  events_.put_string(row);
  events_.put_fixed(timestamp);
  cells.empty() ? events_.put_varint(0) : events_.append(cells);
  ++size_;
}

void ChangePage::for_each(FunctionRef<void(const Change&)> visit) const {
  Change change = {};
  for (ByteReader in(events_.view()); !in.done();) {
    change.kind = in.fixed<Change::Kind>();
    change.row = in.string();
    change.timestamp = in.fixed<Timestamp>();
    change.cells.resize(in.varint());
    for (auto& cell : change.cells) cell = {in.string(), in.string()};
    visit(change);
  }
}

uint64_t ChangeReader::hint_for(const Piece& piece, Sequence from) const {
  const std::string file = piece.file_name();
  uint64_t hint = 0;
  for (const Stop& stop : stops_) {
    if (stop.at <= from && stop.file == file) hint = std::max(hint, stop.frame_start);
  }
  return hint;
}

Result<ChangePage> ChangeReader::read(const Folder& folder, const Ledger& ledger, std::string_view name,
                                      const FeedPosition& from, size_t most, Timestamp now) {
  const auto found = ledger.timelines.find(name);
  if (found == ledger.timelines.end()) return no_history(name);
  const Timeline& timeline = found->second;
  const Token start = CELLAR_TRY(start_of(ledger, timeline, from, timeline.cutoff(now)));
  PageFiller filler(name, timeline, start, most);
  filler.skips_old = std::holds_alternative<FeedPosition::Oldest>(from.place);
  filler.oldest = filler.skips_old ? timeline.cutoff(now) : timeline.last_call(now);
  filler.page.after = from.until <= start.next ? start : Token{0, std::min(ledger.next(), from.until), 0};
  filler.page.is_name_vacant = timeline.is_vacant();

  const auto is_past = [&](const Piece& piece) { return piece.end <= start.next; };
  for (auto piece = std::partition_point(timeline.pieces.begin(), timeline.pieces.end(), is_past);
       piece != timeline.pieces.end(); ++piece) {
    Stop stop{piece->file_name()};
    const Result<bool> has_room = read_piece(folder, *piece, start.next, hint_for(*piece, start.next),
                                             [&](Sequence number, std::string_view record, uint64_t frame_start) {
                                               stop.at = number;
                                               stop.frame_start = frame_start;
                                               return number < from.until ? filler.take(number, record) : false;
                                             });
    // A file may have just been given up for room.
    if (!has_room) return folder.files().exists(folder.path_of(stop.file)) ? has_room.status() : no_longer_kept();
    stops_[++last_stop_ % stops_.size()] = std::move(stop);
    if (!*has_room) break;
  }
  filler.page.after.term = ledger.term_before(filler.page.after.end());
  return std::move(filler.page);
}

}  // namespace cellar
