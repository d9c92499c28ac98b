#pragma once

#include <map>
#include <set>

#include "server/acl/login.h"
#include "server/core/command.h"
#include "server/pubsub/inbox.h"
#include "server/tracking/tracked_keys.h"

// Client-side caching: a client is told when a key that it may have cached changes. As in Redis, a name stands for that
// key in every database. It also stands for the table of that name, of which any change is one.
//
// A key is noted before it is read, and a change is pushed while its bucket is locked, so none falls between the two.
namespace cellar {

// What CLIENT TRACKING ON asked for.
struct TrackingOptions {
  enum Mode : uint8_t {
    kReads,      // the keys that it reads
    kOptIn,      // only those after CLIENT CACHING YES
    kOptOut,     // all but those after CLIENT CACHING NO
    kBroadcast,  // every key with one of the prefixes
  };

  Mode mode = kReads;
  bool no_loop = false;   // its own changes are left out
  uint64_t redirect = 0;  // the session that is told instead; 0 for none
  std::set<std::string, std::less<>> prefixes;
};

// All the clients that track. The engine tells it of changes only while there are some. Thread-safe.
class Tracking final : public ChangeListener {
 public:
  static constexpr auto kSlot = NodeSlot::kTracking;

  // These two take the exclusive lock.
  explicit Tracking(Engine& engine);
  ~Tracking() override;

  void on_change(const ChangeEvent& event) override;
  // Tells every client to empty its cache. Needs the exclusive lock.
  void invalidate_everything();

  size_t clients() const;
  size_t keys() const { return keys_.size(); }
  size_t prefixes() const;

 private:
  friend class Tracker;

  struct Client {
    std::shared_ptr<Inbox> own;
    std::shared_ptr<Inbox> told;  // its own, or the one that it redirects to
    uint64_t redirect;
    bool no_loop;
    Login login;  // a broadcast names only the keys that this may read
    bool is_redirect_broken = false;
  };

  void remember(std::string_view key, uint64_t reader, size_t most_keys);
  void invalidate(std::string_view key);
  // `writer` is the session that changed the key, or 0.
  void tell_readers(std::string_view key, const TrackedKeys::Readers& readers, uint64_t writer);
  void broadcast(std::string_view key, uint64_t writer);
  static void tell(Client& client, const Push& push);

  Engine& engine_;
  TrackedKeys keys_;
  mutable Mutex mutex_;  // taken after a shard of keys_
  std::map<uint64_t, Client> clients_ GUARDED_BY(mutex_);
  std::map<std::string, std::set<uint64_t>, std::less<>> audiences_ GUARDED_BY(mutex_);  // by prefix
  std::atomic<bool> has_audiences_ = false;
};

// One client's tracking, for as long as this exists. It belongs to its session's thread.
class Tracker {
 public:
  static constexpr auto kSlot = SessionSlot::kTracker;

  explicit Tracker(Session& session);
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker();

  // The prefixes are added to those that it has.
  void configure(TrackingOptions options);
  const TrackingOptions& options() const { return options_; }
  bool is_redirect_broken() const;

  // Call around each of the session's commands, also those inside a transaction or a script.
  void before(const Command& command, Arguments::List request);
  void after(const Command& command);

  // CLIENT CACHING has reversed the mode for the next command, or transaction.
  bool is_opted = false;

 private:
  Session& session_;
  Tracking& tracking_;
  TrackingOptions options_;
};

// As CLIENT GETREDIR gives it: -1 for a session that does not track.
int64_t redirection_of(const Session& session);

}  // namespace cellar
