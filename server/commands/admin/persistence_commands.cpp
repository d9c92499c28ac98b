#include "database/store.h"
#include "server/commands/groups.h"
#include "server/core/session.h"

namespace cellar {
namespace {

// Waits for another thread's work, and replies with OK or its failure.
class Awaiting final : public Suspension {
 public:
  explicit Awaiting(std::function<std::optional<Status>()> outcome) : outcome_(std::move(outcome)) {}

  Result<Progress> resume(Session& session, Reply& reply) override {
    constexpr int64_t kPollMillis = 2;
    const std::optional<Status> outcome = outcome_();
    if (!outcome) {
      session.transport().wake_after(kPollMillis);
      return kWaiting;
    }
    CELLAR_TRY(*outcome);
    reply.ok();
    return kDone;
  }

 private:
  std::function<std::optional<Status>()> outcome_;
};

Result<Store*> store_of(const Session& session) {
  Store* store = &session.node().store();
  if (!(store->has_loaded() || store->is_loading()) || session.config().dir.empty())
    return error("this server has no data folder");
  return store;
}

Status save(Session& session, Arguments& /*args*/, Reply& /*reply*/) {
  Store* store = CELLAR_TRY(store_of(session));
  const uint64_t ticket = store->snapshots().request();
  session.suspension = std::make_unique<Awaiting>([store, ticket] { return store->snapshots().outcome(ticket); });
  return {};
}

Status bgsave(Session& session, Arguments& args, Reply& reply) {
  const bool schedule = args.take("SCHEDULE");
  CELLAR_TRY(args.end());
  Store* store = CELLAR_TRY(store_of(session));
  const bool busy = store->stats().saving;
  if (busy && !schedule) return error("Background save already in progress");
  store->snapshots().request();
  reply.simple(busy ? "Background saving scheduled" : "Background saving started");
  return {};
}

Status bgrewriteaof(Session& session, Arguments& /*args*/, Reply& reply) {
  Store* store = CELLAR_TRY(store_of(session));
  const bool busy = store->stats().saving;
  store->snapshots().request();
  reply.simple(busy ? "Background append only file rewriting scheduled"
                    : "Background append only file rewriting started");
  return {};
}

Status lastsave(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.integer(CELLAR_TRY(store_of(session))->stats().last_save / kMicrosPerSecond);
  return {};
}

Status shutdown(Session& session, Arguments& args, Reply& /*reply*/) {
  StopOptions options;
  for (const std::string_view word : args.rest()) {
    if (same_word(word, "default") || !options.add(word)) return syntax_error();
  }
  Node& node = session.node();
  if (node.is_embedded()) return error("this server is embedded, and only the program that it runs in can stop it");
  // Success has no reply: the connection closes.
  session.suspension = std::make_unique<Awaiting>([&node, refused = node.refused_stops.load()] {
    return node.refused_stops == refused ? std::nullopt
                                         : std::optional(error("Errors trying to SHUTDOWN. Check logs."));
  });
  node.request_stop(options);
  return {};
}

constexpr CommandSpec kPersistenceCommands[] = {
    {"save", 1, kAdmin | kNoScript | kNoMulti, 0, kNoKeys, save, "",
     "Takes a snapshot, and replies once it is on the disk."},
    {"bgsave", -1, kAdmin | kNoScript, 0, kNoKeys, bgsave, "[SCHEDULE]", "Starts a snapshot."},
    {"bgrewriteaof", 1, kAdmin | kNoScript, 0, kNoKeys, bgrewriteaof, "",
     "Starts a snapshot, which replaces the log so far."},
    {"lastsave", 1, kLoading | kStale | kFast, acl::kAdmin | acl::kDangerous, kNoKeys, lastsave, "",
     "Returns the Unix time of the last snapshot, or else of the start."},
    {"shutdown", -1, kAdmin | kNoScript | kLoading | kStale | kNoMulti | kAllowBusy, 0, kNoKeys, shutdown,
     "[NOSAVE|SAVE] [NOW] [FORCE]", "Makes the data safe and stops the server."},
};

}  // namespace

CommandSpecs persistence_commands() { return kPersistenceCommands; }

}  // namespace cellar
