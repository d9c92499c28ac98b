#pragma once

#include "database/role.h"
#include "server/replication/replica_client.h"

namespace cellar {

// One connection of a replica to its primary, from its start to the failure that ends it. It has what following a
// Cellar and following a Redis have in common. For the ReplicaClient's thread, which holds no lock unless one is named.
class LinkAttempt {
 public:
  LinkAttempt(ReplicaClient& owner, uint64_t generation, std::shared_ptr<const Config> config)
      : owner_(owner), generation_(generation), config_(std::move(config)) {}

  Node& node() const { return owner_.node_; }
  Link& link() const { return owner_.link_; }
  // As it was at the start.
  const Config& config() const { return *config_; }
  size_t announced_port() const;
  Position position() const;
  bool has_data() const;

  // Fails once the server has been given another role or primary. Under the global lock, it also says that a change
  // from this link may be applied.
  Status check_wanted() const { return owner_.generation_ == generation_ ? Status() : Link::interrupted(); }
  bool is_stopping() const { return owner_.stopping_; }

  // As Link::call(), but it waits out a long script on the primary.
  Result<Link::Answer> ask(Link::Request request);

  void report(FunctionRef<void(LinkStatus&)> change) const { owner_.report(generation_, change); }
  void set_state(LinkStatus::State state) const;
  void note_heard() const;

  // Fails, giving `reason`, if the replica has data and nobody has asked for that to be replaced with this primary's.
  Status check_may_discard(std::string_view reason) const;
  // Waits for Role::replace().
  Status replace_data(std::shared_ptr<Replacement> replacement) const;
  // The data is now this primary's, so a later link needs leave of its own to discard it.
  void note_in_step() const;

  // These decide how soon the next attempt comes.
  bool has_followed = false;
  int64_t least_pause_millis = 0;

 private:
  ReplicaClient& owner_;
  const uint64_t generation_;
  const std::shared_ptr<const Config> config_;
};

}  // namespace cellar
