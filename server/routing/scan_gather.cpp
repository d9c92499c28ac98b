// A page of a CSCAN, merged from the shards' pages.

#include <algorithm>
#include <cmath>
#include <optional>

#include "server/commands/tables/scan_cursor.h"
#include "server/commands/tables/table_request.h"
#include "server/routing/starts.h"

namespace cellar::cluster {
namespace {

// Each round asks all the slots for a page from the same position. Rows are taken only up to the nearest position at
// which some shard stopped, since that shard may have more right after it.
//
// Rows usually lie evenly, so the first round asks each shard for little more than its share. If that falls short, a
// second asks each for all that is missing.
class ScanGather final : public Gather {
 public:
  ScanGather(Arguments::List request, const TableRequest& parsed, std::string position, size_t shards)
      : Gather(request, {}),
        index_(CursorScope::of({}, parsed).index),
        scope_{this->request()[1], parsed.has(Keyword::kRev), index_},
        missing_(page_size_of(parsed)),
        asked_(std::min(missing_, share_of(missing_, shards))),
        position_(std::move(position)) {
    ask(SlotSet::all());
  }

 private:
  struct Row {
    std::string_view position;
    std::string_view reply;
  };

  // Three standard deviations above the mean.
  static size_t share_of(size_t rows, size_t shards) {
    const size_t mean = rows / shards + 1;
    return mean + 3 * static_cast<size_t>(std::sqrt(static_cast<double>(mean)));
  }

  bool precedes(std::string_view a, std::string_view b) const { return scope_.reversed ? b < a : a < b; }

  // A peer's PAGE takes the place of the COUNT and the CURSOR that follow.
  size_t write(const View& /*view*/, const Part& /*part*/, Reply& out) const override {
    out.array(request().size() + 3);
    for (const std::string_view word : request().first(2)) out.bulk(word);
    out.bulk("PAGE");
    out.bulk(std::to_string(asked_));
    out.bulk(position_);
    for (const std::string_view word : request().subspan(2)) out.bulk(word);
    return 1;
  }

  Result<Progress> merge(Session& /*session*/, const Placement& /*placement*/, Reply& reply) override {
    std::vector<Row> rows;
    std::optional<std::string> nearest_stop;
    bool stop_was_early = false;
    for (const auto& part : parts()) {
      ReplyReader in(part->reply);
      in.aggregate();
      const std::string stop = CELLAR_TRY(scope_.decode(in.text()));
      const size_t count = in.aggregate() / 2;
      for (size_t i = 0; i < count; ++i) rows.push_back({in.text(), in.skip()});
      if (!in.ok()) return malformed();
      std::inplace_merge(rows.begin(), rows.end() - static_cast<ptrdiff_t>(count), rows.end(),
                         [&](const Row& a, const Row& b) { return precedes(a.position, b.position); });
      if (stop.empty() || (nearest_stop && !precedes(stop, *nearest_stop))) continue;
      nearest_stop = stop;
      stop_was_early = count < asked_;
    }

    size_t taken = 0;
    const auto is_full = [&] { return missing_ == 0 || page_.size() > limits::kPageBytes; };
    for (; taken < rows.size() && !is_full() && !(nearest_stop && precedes(*nearest_stop, rows[taken].position));
         ++taken) {
      page_.append(rows[taken].reply);
      ++rows_;
      --missing_;
    }
    const bool has_ended = !nearest_stop && taken == rows.size();
    if (!has_ended) position_ = is_full() ? std::string(rows[taken - 1].position) : *nearest_stop;
    // A page that a shard cut short, for its size or for the rows that it passed over, ends this one too.
    if (!has_ended && !is_full() && !stop_was_early) {
      asked_ = missing_;
      ask(SlotSet::all());
      return kAgain;
    }
    reply.array(2);
    reply.bulk(has_ended ? "0" : scope_.encode(position_));
    reply.array(rows_);
    reply.bytes().append(page_.view());
    return kDone;
  }

  const std::string index_;
  const CursorScope scope_;
  size_t missing_;
  size_t asked_;
  std::string position_;
  Buffer page_;
  size_t rows_ = 0;
};

}  // namespace

// The worker's request is as the routing has just parsed it.
Status start_cscan(Session& session, const Command& /*command*/, Arguments::List request) {
  const TableRequest& parsed = TableRequest::of(session.worker());
  const std::string_view cursor = parsed.has(Keyword::kCursor) ? parsed.text(Keyword::kCursor) : "0";
  const auto& shards = session.service<Cluster>().placement()->view->shards;
  const auto count =
      std::count_if(shards.begin(), shards.end(), [](const auto& each) { return !each.second.slots.empty(); });
  return suspend_for<ScanGather>(session, request, parsed,
                                 CELLAR_TRY(CursorScope::of(request[1], parsed).decode(cursor)),
                                 static_cast<size_t>(count));
}

}  // namespace cellar::cluster
