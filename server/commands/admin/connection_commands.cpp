#include "base/number.h"
#include "base/version.h"
#include "server/acl/login.h"
#include "server/acl/users.h"
#include "server/commands/groups.h"
#include "server/core/session.h"
#include "server/dispatch/denials.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/tracking/tracking.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

Status ping(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 1) return wrong_arity("ping");
  CELLAR_TRY(session.service<Replication>().check_fit_to_lead());
  if (only_listens(session)) {
    reply.array(2);
    reply.bulk("pong");
    reply.bulk(args.done() ? "" : args.next());
  } else {
    args.done() ? reply.simple("PONG") : reply.bulk(args.next());
  }
  return {};
}

Status echo(Session& /*session*/, Arguments& args, Reply& reply) {
  reply.bulk(args.next());
  return {};
}

Status quit(Session& session, Arguments& /*args*/, Reply& reply) {
  session.ending = Session::kAfterReplies;
  reply.ok();
  return {};
}

Status reset(Session& session, Arguments& /*args*/, Reply& reply) {
  session.state.erase<Transaction>();
  session.state.erase<WatchList>();
  session.state.erase<Tracker>();
  if (Subscriber* subscriber = session.state.find<Subscriber>()) {
    subscriber->leave_all();
    subscriber->inbox()->clear();
  }
  session.replies = Session::kSent;
  session.no_evict = session.no_touch = false;
  session.database_number = 0;
  session.name.clear();
  Login::of(session) = Login(session.service<Users>());
  reply.set_resp3(false);
  reply.simple("RESET");
  return {};
}

Status auth(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return syntax_error();
  if (args.remaining() == 1 && !session.service<Users>().find(kDefaultUser)->needs_password()) {
    return error(
        "AUTH <password> called without any password configured for the default user. Are you sure your configuration "
        "is correct?");
  }
  const std::string_view name = args.remaining() == 2 ? args.next() : kDefaultUser;
  CELLAR_TRY(log_in(session, name, args.next()));
  reply.ok();
  return {};
}

Status hello(Session& session, Arguments& args, Reply& reply) {
  const std::optional<int64_t> protocol = args.done() ? (reply.resp3() ? 3 : 2) : parse_integer(args.next());
  if (!protocol) return error("Protocol version is not an integer or out of range");
  if (*protocol < 2 || *protocol > 3) return {"NOPROTO", "unsupported protocol version"};
  std::optional<std::string_view> name;
  Arguments::List credentials;
  while (!args.done()) {
    if (args.remaining() >= 3 && args.take("AUTH")) {
      credentials = args.next(2);
    } else if (args.remaining() >= 2 && args.take("SETNAME")) {
      name = CELLAR_TRY(args.label("Client names"));
    } else {
      return error("Syntax error in HELLO option '{}'", printable(args.next()));
    }
  }
  if (!credentials.empty()) CELLAR_TRY(log_in(session, credentials[0], credentials[1]));
  if (!Login::of(session).is_authenticated()) {
    return {
        "NOAUTH",
        "HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> "
        "option can be used to authenticate the client and select the RESP protocol version at the same time"};
  }
  if (name) session.name = *name;
  reply.set_resp3(protocol == 3);

  reply.map(7);
  for (const std::string_view text : {"server", "redis", "version"}) reply.bulk(text);
  reply.bulk(kRedisVersion);
  reply.bulk("proto");
  reply.integer(*protocol);
  reply.bulk("id");
  reply.integer(session.id());
  const char* role = session.service<Replication>().is_replica() ? "replica" : "master";
  for (const std::string_view text :
       {"mode", session.config().is_clustered() ? "cluster" : "standalone", "role", role, "modules"})
    reply.bulk(text);
  reply.array(0);
  return {};
}

constexpr uint32_t kAlways = kNoScript | kLoading | kStale | kFast | kNoAuth | kAllowBusy;
constexpr uint32_t kEnds = kAlways | kNotQueued | kWhileListening;

constexpr CommandSpec kConnectionCommands[] = {
    {"ping", -1, kFast | kWhileListening, acl::kConnection, kNoKeys, ping, "[message]",
     "Returns PONG, or the message."},
    {"echo", 2, kLoading | kStale | kFast, acl::kConnection, kNoKeys, echo, "message", "Returns the message."},
    {"quit", -1, kEnds, acl::kConnection, kNoKeys, quit, "", "Closes the connection."},
    {"reset", 1, kEnds, acl::kConnection, kNoKeys, reset, "", "Returns the connection to its first state."},
    {"auth", -2, kAlways | kSecret, acl::kConnection, kNoKeys, auth, "[username] password", "Logs in."},
    {"hello", -1, kAlways, acl::kConnection, kNoKeys, hello, "[protover [AUTH username password] [SETNAME clientname]]",
     "Chooses RESP2 or RESP3, and describes the server."},
};

}  // namespace

CommandSpecs connection_commands() { return kConnectionCommands; }

}  // namespace cellar
