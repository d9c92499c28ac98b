#include "engine/core/bucket_lock.h"
#include "server/acl/login.h"
#include "server/commands/groups.h"
#include "server/commands/redis/transaction_buckets.h"
#include "server/dispatch/admission.h"
#include "server/dispatch/denials.h"
#include "server/dispatch/dispatch.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

Status multi(Session& session, Arguments& /*args*/, Reply& reply) {
  if (session.state.find<Transaction>()) return error("MULTI calls can not be nested");
  session.state.emplace<Transaction>();
  reply.ok();
  return {};
}

// What was admitted when it was queued may not be now, and a transaction runs whole or not at all.
Status admit_again(Session& session, const Transaction& transaction) {
  bool writes = false;
  for (size_t i = 0; i < transaction.size(); ++i) {
    Status admitted = admit(session, &transaction.command(i), transaction.request(i));
    log_if_denied(session, &transaction.command(i), transaction.request(i), admitted);
    if (!admitted) return admitted;
    writes = writes || transaction.command(i).has(kWrite);
  }
  return writes ? admit_write(session, transaction.bytes()) : Status();
}

Status exec(Session& session, Arguments& /*args*/, Reply& reply) {
  if (!session.state.find<Transaction>()) return error("EXEC without MULTI");
  const std::unique_ptr<Transaction> transaction = session.state.take<Transaction>();
  std::unique_ptr<WatchList> watched = session.state.take<WatchList>();
  if (transaction->is_aborted()) return {"EXECABORT", "Transaction discarded because of previous errors."};
  if (const Status admitted = admit_again(session, *transaction); !admitted) return transaction_discarded(admitted);
  std::optional<BucketClaim> claim;
  if (!session.context().is_exclusive()) claim.emplace(session.context(), transaction->buckets);
  if (watched != nullptr && watched->is_dirty(session.context().now())) {
    reply.null_array();
    return {};
  }
  watched.reset();

  const AtomicRun run(session);
  reply.array(transaction->size());
  for (size_t i = 0; i < transaction->size(); ++i) {
    // Once the replies are too large the client is lost, but the remaining commands must still run.
    Reply dropped;
    if (!session.check_reply_size(reply)) session.ending = Session::kAtOnce;
    Reply& to = session.ending == Session::kAtOnce ? dropped : reply;
    // An earlier command of this transaction may have changed the user, or the user's rules.
    Status status = Login::of(session).authorize(transaction->command(i), transaction->request(i));
    log_if_denied(session, &transaction->command(i), transaction->request(i), status);
    if (status) status = run.execute(transaction->command(i), transaction->request(i), to);
    if (!status) to.error(status);
  }
  return {};
}

Status discard(Session& session, Arguments& /*args*/, Reply& reply) {
  if (!session.state.find<Transaction>()) return error("DISCARD without MULTI");
  session.state.erase<Transaction>();
  session.state.erase<WatchList>();
  reply.ok();
  return {};
}

Status watch(Session& session, Arguments& args, Reply& reply) {
  if (session.state.find<Transaction>()) return error("WATCH inside MULTI is not allowed");
  WatchList& list = WatchList::of(session);
  if (session.can_read()) {
    for (const std::string_view name : args.rest()) list.add(session.context(), session.database_number, name);
  } else {
    list.mark_dirty();  // the keys cannot be looked at yet
  }
  reply.ok();
  return {};
}

Status unwatch(Session& session, Arguments& /*args*/, Reply& reply) {
  session.state.erase<WatchList>();
  reply.ok();
  return {};
}

constexpr uint32_t kTransactionControl = kNoScript | kLoading | kStale;
constexpr uint32_t kQuick = kTransactionControl | kFast | kAllowBusy;

constexpr CommandSpec kTransactionCommands[] = {
    {"multi", 1, kQuick | kNotQueued, acl::kTransaction, kNoKeys, multi, "", "Starts queuing a transaction."},
    {"exec", 1, kTransactionControl | kSkipSlowlog | kNotQueued | kExclusive, acl::kTransaction, kNoKeys, exec, "",
     "Runs the queued commands as one step, unless something watched has changed.", nullptr, nullptr,
     find_transaction_buckets},
    {"discard", 1, kQuick | kNotQueued, acl::kTransaction, kNoKeys, discard, "", "Drops the queued commands."},
    {"watch", -2, kTransactionControl | kFast | kNotQueued, acl::kTransaction, KeyPositions{1, -1, 1}.with(kProbing),
     watch, "key...", "Makes the next EXEC fail if one of these keys or tables changes first."},
    {"unwatch", 1, kQuick, acl::kTransaction, kNoKeys, unwatch, "", "Stops watching."},
};

}  // namespace

CommandSpecs transaction_commands() { return kTransactionCommands; }

}  // namespace cellar
