#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/core/command.h"
#include "server/routing/cluster_client.h"

namespace cellar::cluster {

struct GatherTraits {
  bool writes = false;
  bool is_long = false;  // each part gets a link of its own, so that it holds up no other client
  bool blocks = false;
};

// A command that is answered from the replies of one or more shards, in one or more rounds. A part that is turned back
// is asked again of whoever has its slots by then. A part that cannot be had fails the command: there is no short
// answer.
class Gather : public Suspension {
 public:
  ~Gather() override;

  Result<Progress> resume(Session& session, Reply& reply) final;
  bool must_finish() const override { return traits_.writes && !traits_.blocks; }

 protected:
  // One shard's share of a round.
  struct Part final : Recipient {
    enum Kind : uint8_t {
      kSlots,  // some slots, which the shard confines itself to
      kItems,  // some of the request's rows or keys
      kShard,  // all that one shard has
    };

    void receive(size_t tag, const Delivery& delivery) override;

    Kind kind = kSlots;
    ShardId shard = 0;
    SlotSet slots;
    std::vector<size_t> items;
    std::string reply;  // or the reason for having none

    std::optional<Delivery::Fate> fate;
    Session* session = nullptr;
    std::weak_ptr<PeerLink> link;
  };
  using Parts = std::vector<std::shared_ptr<Part>>;

  // It copies the request.
  Gather(Arguments::List request, GatherTraits traits);

  // Each of these starts a round, or adds to one that has just been started.
  void ask(const SlotSet& slots);
  void ask_for_items(size_t count);
  void ask_shard(ShardId shard);
  // Those of the last round, all answered.
  const Parts& parts() const { return parts_; }
  Arguments::List request() const { return words_; }
  static Status malformed() { return error("another node's reply is malformed"); }

  // Called once the round's parts are all in, and again after kAgain or kWaiting unless it has started another round.
  virtual Result<Progress> merge(Session& session, const Placement& placement, Reply& reply) = 0;
  // Writes a part's requests, and returns their number. By default that is the client's own.
  virtual size_t write(const View& view, const Part& part, Reply& out) const;
  virtual HashSlot slot_of_item(const View& view, size_t item) const;
  // By default an error reply is the command's.
  virtual bool takes_error(const Part& /*part*/) const { return false; }
  // Called for a part that is about to be asked again. Returns false if the round is to end without its reply instead.
  virtual bool retries(Part& /*part*/, std::optional<HashSlot> /*named*/) { return true; }
  virtual std::weak_ptr<PeerLink> link_for(Session& session, const View& view, const NodeId& node);
  virtual void release(const std::weak_ptr<PeerLink>& link) { PeerLinks::give_back(link); }

 private:
  void add(std::shared_ptr<Part> part);
  // Returns whether all the parts are in.
  Result<bool> advance(Session& session, const Placement& placement);
  Status judge(Session& session, const View& view, Part& part);
  Status send(Session& session, const Placement& placement, const Part& whole);

  const GatherTraits traits_;
  const std::vector<std::string> copies_;
  const std::vector<std::string_view> words_;
  Parts unsent_;
  Parts sent_;
  Parts parts_;
  bool has_changed_any_ = false;
  Retry retry_;
};

// Starts the gathering or the operation that answers a request, by giving the session a suspension; or fails.
using Start = Status (*)(Session& session, const Command& command, Arguments::List request);

template <typename Kind, typename... Given>
Status suspend_for(Session& session, Given&&... given) {
  session.suspension = std::make_unique<Kind>(std::forward<Given>(given)...);
  return {};
}

}  // namespace cellar::cluster
