#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/routing/peer_links.h"
#include "server/routing/retry.h"

namespace cellar::cluster {

// The quick requests of one client's pipeline that are with other nodes. The session goes on with those that follow,
// and leaves a gap in its output for each of these. Once all have been answered, the replies go into the gaps.
//
// Requests that were turned back are sent again only when all the others have been answered, and the session starts
// nothing new meanwhile. So a slot's requests keep their order.
class Forwards final : public Recipient, public std::enable_shared_from_this<Forwards> {
 public:
  explicit Forwards(Session& session) : session_(&session) {}

  // The session has gone.
  void abandon() { session_ = nullptr; }

  // Whether a request may go ahead, here or elsewhere, of those that are waiting.
  bool lets_pass(const Placement& placement, bool runs_here) const {
    return gaps_.empty() || (placement.serial == serial_ && !(runs_here && has_own_));
  }
  // Write the request here, and then call send(). A transaction is `count` requests, with the last one's reply.
  Reply& request() { return requests_; }
  void send(const Placement& placement, std::string_view context, HashSlot slot, bool writes, size_t count = 1);
  // See Routing::fill_gaps().
  void fill_gaps();

  void receive(size_t tag, const Delivery& delivery) override;

 private:
  struct Gap {
    size_t offset;  // in the session's output
    size_t request_end;
    size_t reply_start = 0;  // this and the next also give a reason
    size_t reply_size = 0;
    uint32_t count;
    HashSlot slot;
    bool writes;
    bool is_wanted;  // CLIENT REPLY may say otherwise
    Delivery::Fate fate = Delivery::kTurnedBack;
  };

  void send(const Placement& placement, size_t number);
  void fail(Gap& gap, const Status& failure);
  // Returns whether any is worth another try.
  bool judge_failures(const View& view);
  void splice();

  Session* session_;
  uint64_t serial_ = 0;   // of the placement that they were first sent by
  bool has_own_ = false;  // some are for this node, which could not serve them
  std::string context_;
  std::vector<Gap> gaps_;
  Reply requests_;
  Reply replies_;
  size_t awaited_ = 0;
  size_t failed_ = 0;
  bool is_judged_ = false;
  Retry retry_;
};

// As a client would send it.
inline void write_request(Arguments::List words, Reply& out) {
  out.array(words.size());
  for (const std::string_view word : words) out.bulk(word);
}

}  // namespace cellar::cluster
