#include "server/routing/forwards.h"

#include "server/dispatch/dispatch.h"

namespace cellar::cluster {

void Forwards::send(const Placement& placement, std::string_view context, HashSlot slot, bool writes, size_t count) {
  Session& session = *session_;
  if (gaps_.empty()) {
    serial_ = placement.serial;
    has_own_ = false;
    context_ = context;
    retry_ = {};
  }
  has_own_ |= placement.view->owner_of(slot) == placement.shard;
  gaps_.push_back({.offset = session.reply.bytes().size(),
                   .request_end = requests_.bytes().size(),
                   .count = static_cast<uint32_t>(count),
                   .slot = slot,
                   .writes = writes,
                   .is_wanted = session.replies == Session::kSent});
  ++session.gaps;
  if (!gaps_.back().is_wanted) end_reply(session, session.reply.bytes().size());
  send(placement, gaps_.size() - 1);
}

void Forwards::send(const Placement& placement, size_t number) {
  const Gap& gap = gaps_[number];
  const size_t start = number > 0 ? gaps_[number - 1].request_end : 0;
  ++awaited_;
  PeerLinks::of(session_->worker())
      .shared_to_primary(placement, placement.view->owner_of(gap.slot))
      .send(context_, requests_.bytes().view().substr(start, gap.request_end - start), gap.count, shared_from_this(),
            number);
}

void Forwards::receive(size_t tag, const Delivery& delivery) {
  if (session_ == nullptr) return;
  Gap& gap = gaps_[tag];
  gap.fate = delivery.fate;
  gap.reply_start = replies_.bytes().size();
  gap.reply_size = delivery.text.size();
  failed_ += delivery.fate != Delivery::kAnswered ? 1 : 0;
  if (session_->check_reply_size(replies_)) {
    replies_.bytes().append(delivery.text);
  } else {
    gap.reply_size = 0;
    session_->ending = Session::kAtOnce;
  }
  if (--awaited_ == 0) session_->wake();
}

void Forwards::fail(Gap& gap, const Status& failure) {
  gap.fate = Delivery::kAnswered;
  gap.reply_start = replies_.bytes().size();
  replies_.error(failure);
  gap.reply_size = replies_.bytes().size() - gap.reply_start;
  --failed_;
}

bool Forwards::judge_failures(const View& view) {
  Cluster& cluster = session_->service<Cluster>();
  cluster.suspect_view();
  SlotSet written;  // perhaps, by later requests, which a read must not come after
  for (size_t i = gaps_.size(); i-- > 0;) {
    Gap& gap = gaps_[i];
    if (gap.fate == Delivery::kAnswered) continue;
    std::string_view text = replies_.bytes().view().substr(gap.reply_start, gap.reply_size);
    gap.slot = take_slot(text).value_or(gap.slot);
    const ShardId shard = view.owner_of(gap.slot);
    if (gap.fate == Delivery::kUnknown && gap.writes) {
      written.add(gap.slot);
      fail(gap, fate_is_unknown(text));
    } else if (written.has(gap.slot) || !retry_.note_failure(cluster, view, shard)) {
      fail(gap, shard_is_down(cluster, view, shard, error("{}", text)));
    }
  }
  return failed_ > 0;
}

void Forwards::fill_gaps() {
  if (awaited_ > 0) return;
  if (failed_ > 0) {
    const std::shared_ptr<const Placement> placement = session_->service<Cluster>().latest();
    if (std::exchange(is_judged_, true) || judge_failures(*placement->view)) {
      if (!retry_.is_due(*session_)) return;
      is_judged_ = false;
      failed_ = 0;
      for (size_t i = 0; i < gaps_.size(); ++i) {
        if (gaps_[i].fate != Delivery::kAnswered) send(*placement, i);
      }
      return;
    }
    is_judged_ = false;
  }
  splice();
}

void Forwards::splice() {
  // The requests are no longer needed, and their buffer becomes the output's.
  Buffer& output = session_->reply.bytes();
  Buffer& whole = requests_.bytes();
  whole.clear();
  size_t copied = 0;
  for (const Gap& gap : gaps_) {
    whole.append(output.view().substr(copied, gap.offset - copied));
    copied = gap.offset;
    if (gap.is_wanted) whole.append(replies_.bytes().view().substr(gap.reply_start, gap.reply_size));
  }
  whole.append(output.view().substr(copied));
  output.swap(whole);
  constexpr size_t kKeptBytes = 16 * limits::kKiB;
  requests_.bytes().reset(kKeptBytes);
  replies_.bytes().reset(kKeptBytes);
  gaps_.clear();
  session_->gaps = 0;
}

}  // namespace cellar::cluster
