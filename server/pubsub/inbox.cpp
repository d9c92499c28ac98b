#include "server/pubsub/inbox.h"

#include <map>
#include <set>

#include "base/text.h"
#include "server/core/session.h"
#include "server/pubsub/pubsub.h"

namespace cellar {
namespace {

// Waiting for the global lock keeps a transaction's messages behind its record in the log.
void deliver_when_woken(Session& session) {
  if (session.atomic) return;
  session.context().hold(GlobalLock::kShared, true);
  Subscriber::of(session).deliver();
  session.context().release();
}

// Writes what comes before an invalidation's keys. Returns false for a RESP2 client that has not subscribed, since it
// would take the message for a reply.
bool start_invalidation(Session& session) {
  Reply& reply = session.reply;
  if (reply.resp3()) {
    reply.push(2);
    reply.bulk("invalidate");
  } else if (only_listens(session)) {
    reply.array(3);
    reply.bulk("message");
    reply.bulk("__redis__:invalidate");
  }
  return reply.resp3() || only_listens(session);
}

template <typename Keys>
void write_invalidation(Session& session, const Keys& keys) {
  if (!start_invalidation(session)) return;
  session.reply.array(keys.size());
  for (const std::string_view key : keys) session.reply.bulk(key);
}

void write_encoded(Reply& reply, std::string_view bytes) {
  Buffer& output = reply.bytes();
  const size_t start = output.size();
  output.append(bytes);
  if (reply.resp3() && bytes.front() == '*') output.data()[start] = '>';
}

void write_pushes(Session& session, const std::vector<Push>& pushes) {
  std::map<std::string_view, std::set<std::string_view>> broadcasts;  // by prefix
  const Push* previous = nullptr;
  for (const Push& push : pushes) {
    const std::string_view bytes = push.bytes ? std::string_view(*push.bytes) : std::string_view();
    switch (push.kind) {
      case Push::kEncoded:
      case Push::kResp3Only:
        if (push.kind == Push::kEncoded || session.reply.resp3()) write_encoded(session.reply, bytes);
        break;
      case Push::kKey: write_invalidation(session, std::array{bytes}); break;
      case Push::kBroadcast: broadcasts[bytes.substr(0, push.prefix_size)].insert(bytes); break;
      case Push::kEveryKey:
        // FLUSHALL empties the databases one by one.
        if ((previous == nullptr || previous->kind != Push::kEveryKey) && start_invalidation(session)) {
          session.reply.null();
        }
    }
    previous = &push;
  }
  for (const auto& [prefix, keys] : broadcasts) write_invalidation(session, keys);
}

}  // namespace

bool Inbox::receive(const Push& push) {
  const ScopedLock lock(mutex_);
  if (is_closed_ || has_overflowed_) return !is_closed_;
  if (!has_pushes_.exchange(true)) node_.post(session_id_, deliver_when_woken);
  pushes_.push_back(push);
  bytes_ += sizeof push + (push.bytes ? push.bytes->size() : 0);
  has_overflowed_ = limit_ > 0 && bytes_ > limit_;
  if (has_overflowed_) pushes_.clear();
  return true;
}

void Inbox::close() {
  const ScopedLock lock(mutex_);
  is_closed_ = true;
  pushes_.clear();
}

void Inbox::clear() {
  const ScopedLock lock(mutex_);
  pushes_.clear();
}

void Inbox::deliver(Session& session) {
  // A client forgets a key when it is told to, so a reply that was read before the change must come first.
  if (!has_pushes_ || (session.suspension && session.suspension->time)) return;
  std::vector<Push> pushes;
  bool has_overflowed = false;
  {
    const ScopedLock lock(mutex_);
    pushes.swap(pushes_);
    has_pushes_ = false;
    bytes_ = 0;
    has_overflowed = has_overflowed_;
  }
  if (has_overflowed && std::exchange(session.ending, Session::kAtOnce) != Session::kAtOnce) {
    log(LogLevel::kWarning, "closed client {}: its messages passed client-output-buffer-limit",
        printable(session.transport().peer_address));
  }
  if (session.ending == Session::kOpen) write_pushes(session, pushes);
}

}  // namespace cellar
