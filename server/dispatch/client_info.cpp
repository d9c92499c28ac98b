#include "server/dispatch/client_info.h"

#include "server/acl/login.h"
#include "server/pubsub/pubsub.h"
#include "server/tracking/tracking.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

std::string flags_of(const Session& session) {
  const Tracker* tracker = session.state.find<Tracker>();
  std::string flags;
  if (session.state.find<Subscriber>() && session.state.find<Subscriber>()->is_monitor()) flags += 'O';
  if (session.output_class == OutputLimit::kReplica) flags += 'S';
  if (session.output_class == OutputLimit::kPubSub) flags += 'P';
  if (session.state.find<Transaction>()) flags += 'x';
  if (session.blocked || session.transport().is_postponed) flags += 'b';
  if (tracker != nullptr) flags += 't';
  if (tracker != nullptr && tracker->is_redirect_broken()) flags += 'R';
  if (tracker != nullptr && tracker->options().mode == TrackingOptions::kBroadcast) flags += 'B';
  if (session.state.find<WatchList>() && session.state.find<WatchList>()->is_dirty(0)) flags += 'd';
  if (session.transport().local_address.ends_with(":0")) flags += 'U';
  if (session.no_evict) flags += 'e';
  if (session.no_touch) flags += 'T';
  return flags.empty() ? "N" : flags;
}

}  // namespace

int64_t seconds_since(const Session& session, int64_t elapsed) {
  return (session.node().time().elapsed() - elapsed) / kMicrosPerSecond;
}

std::string describe_client(const Session& session) {
  const Transport& transport = session.transport();
  const auto subscriptions = [&](Topic topic) {
    return session.state.find<Subscriber>() ? session.state.find<Subscriber>()->names(topic).size() : 0;
  };
  const Transaction* transaction = session.state.find<Transaction>();
  const size_t queued = transaction != nullptr ? transaction->bytes() : 0;
  const uint64_t input = transport.input_size.get();
  const uint64_t output = transport.output_size.get();
  // Clients parse the fields that describe Redis's own buffers too, so those are here as 0.
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} multi={} watch={} "
      "qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll=0 omem={} tot-mem={} events={} cmd={} "
      "user={} redir={} resp={} lib-name={} lib-ver={}",
      session.id(), transport.peer_address, transport.local_address, transport.descriptor, session.name,
      seconds_since(session, session.connected_at),
      seconds_since(session, static_cast<int64_t>(transport.last_active.get())), flags_of(session),
      session.database_number, subscriptions(Topic::kChannel), subscriptions(Topic::kPattern),
      subscriptions(Topic::kShardChannel), transaction != nullptr ? static_cast<int64_t>(transaction->size()) : -1,
      session.state.find<WatchList>() ? session.state.find<WatchList>()->size() : 0, input, queued, output,
      input + queued + output, output > 0 ? "rw" : "r", session.command != nullptr ? session.command->name : "NULL",
      printable(Login::of(session).name()), redirection_of(session), session.reply.resp3() ? 3 : 2,
      session.library_name, session.library_version);
}

}  // namespace cellar
