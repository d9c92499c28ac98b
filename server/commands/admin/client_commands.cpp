#include <algorithm>
#include <map>
#include <set>

#include "base/number.h"
#include "server/acl/login.h"
#include "server/acl/users.h"
#include "server/commands/groups.h"
#include "server/core/session.h"
#include "server/dispatch/client_info.h"
#include "server/replication/replication.h"

// CLIENT. Those that look at other sessions hold the global lock exclusively, so those sessions run no command
// meanwhile.
namespace cellar {
namespace {

// Which clients a command means: those that pass every test.
class Selection {
 public:
  void require(std::function<bool(const Session&)> test) { tests_.push_back(std::move(test)); }

  Status require_type(std::string_view type) {
    static constexpr std::pair<std::string_view, int> kTypes[] = {{"normal", OutputLimit::kNormal},
                                                                  {"replica", OutputLimit::kReplica},
                                                                  {"slave", OutputLimit::kReplica},
                                                                  {"pubsub", OutputLimit::kPubSub},
                                                                  {"master", -1}};
    for (const auto& known : kTypes) {
      if (!same_word(type, known.first)) continue;
      require([&known](const Session& session) { return session.output_class == known.second; });
      return {};
    }
    return error("Unknown client type '{}'", printable(type));
  }

  void require_address(const std::string Transport::*address, std::string_view wanted) {
    require([=](const Session& session) { return session.transport().*address == wanted; });
  }

  void for_each(const Node& node, FunctionRef<void(Session&)> visit) const {
    for (const auto& worker : node.workers()) {
      worker->for_each_session([&](Session& session) {
        const auto passes = [&](const auto& test) { return test(session); };
        if (!session.killed && std::all_of(tests_.begin(), tests_.end(), passes)) visit(session);
      });
    }
  }

 private:
  std::vector<std::function<bool(const Session&)>> tests_;
};

Status list_clients(Session& session, Arguments& args, Reply& reply) {
  Selection selection;
  std::set<int64_t> ids;
  if (args.remaining() == 2 && args.take("TYPE")) {
    CELLAR_TRY(selection.require_type(args.next()));
  } else if (args.remaining() >= 2 && args.take("ID")) {
    for (const std::string_view text : args.rest()) {
      const std::optional<int64_t> id = parse_integer(text);
      if (!id) return error("Invalid client ID");
      ids.insert(*id);
    }
    selection.require([&](const Session& other) { return ids.contains(static_cast<int64_t>(other.id())); });
  }
  CELLAR_TRY(args.end());
  std::map<uint64_t, std::string> lines;
  selection.for_each(session.node(), [&](Session& other) { lines[other.id()] = describe_client(other) + '\n'; });
  std::string text;
  for (const auto& [id, line] : lines) text += line;
  reply.verbatim(text);
  return {};
}

Status parse_kill_filters(const Session& session, Arguments& args, Selection& selection) {
  bool spares_self = true;
  while (!args.done()) {
    const std::string filter = upper_case(args.next());
    const std::string_view value = CELLAR_TRY(args.value());
    const int64_t number = parse_integer(value).value_or(0);
    if (filter == "ID") {
      if (number < 1) return error("client-id should be greater than 0");
      selection.require([=](const Session& other) { return other.id() == static_cast<uint64_t>(number); });
    } else if (filter == "MAXAGE") {
      if (number < 1) return error("maxage should be greater than 0");
      selection.require([=](const Session& other) { return seconds_since(other, other.connected_at) >= number; });
    } else if (filter == "TYPE") {
      CELLAR_TRY(selection.require_type(value));
    } else if (filter == "ADDR" || filter == "LADDR") {
      selection.require_address(filter == "ADDR" ? &Transport::peer_address : &Transport::local_address, value);
    } else if (filter == "USER") {
      if (session.service<Users>().find(value) == nullptr) return error("No such user '{}'", printable(value));
      // A peer's link carries other users' requests too.
      selection.require([=](const Session& other) { return !other.is_peer && Login::of(other).name() == value; });
    } else if (filter == "SKIPME" && (same_word(value, "yes") || same_word(value, "no"))) {
      spares_self = same_word(value, "yes");
    } else {
      return syntax_error();
    }
  }
  if (spares_self) selection.require([&session](const Session& other) { return &other != &session; });
  return {};
}

// The link to a primary is no session, so no other filter applies to it.
size_t kill_link(const Replication& replication) {
  if (!replication.is_replica() || replication.replica_client().status().state != LinkStatus::kUp) return 0;
  replication.replica_client().restart();
  return 1;
}

Status kill_clients(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() == 2 && same_word(args.peek(), "TYPE") && same_word(args.all().back(), "master")) {
    reply.integer(kill_link(session.service<Replication>()));
    return {};
  }
  Selection selection;
  const bool by_address = args.remaining() == 1;
  if (by_address) {
    selection.require_address(&Transport::peer_address, args.next());
  } else {
    CELLAR_TRY(parse_kill_filters(session, args, selection));
  }
  size_t count = 0;
  selection.for_each(session.node(), [&](Session& victim) {
    ++count;
    session.kill(victim);
  });
  if (by_address && count == 0) return error("No such client");
  by_address ? reply.ok() : reply.integer(count);
  return {};
}

Status client_info(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.verbatim(describe_client(session) + '\n');
  return {};
}

Status id(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.integer(session.id());
  return {};
}

Status getname(Session& session, Arguments& /*args*/, Reply& reply) {
  session.name.empty() ? reply.null() : reply.bulk(session.name);
  return {};
}

Status setname(Session& session, Arguments& args, Reply& reply) {
  session.name = CELLAR_TRY(args.label("Client names"));
  reply.ok();
  return {};
}

Status setinfo(Session& session, Arguments& args, Reply& reply) {
  const std::string_view attribute = args.next();
  const bool is_name = same_word(attribute, "LIB-NAME");
  if (!is_name && !same_word(attribute, "LIB-VER")) return error("Unrecognized option '{}'", printable(attribute));
  (is_name ? session.library_name : session.library_version) = CELLAR_TRY(args.label(attribute));
  reply.ok();
  return {};
}

constexpr uint32_t kOwn = kNoScript | kLoading | kStale;
constexpr uint32_t kOthers = kOwn | kAdmin | kExclusive;

constexpr CommandSpec kClientCommands[] = {
    {"client|id", 2, kOwn, acl::kConnection, kNoKeys, id, "", "Returns the connection's id."},
    {"client|info", 2, kOwn, acl::kConnection, kNoKeys, client_info, "", "Describes the connection."},
    {"client|getname", 2, kOwn, acl::kConnection, kNoKeys, getname, "", "Returns the connection's name."},
    {"client|setname", 3, kOwn, acl::kConnection, kNoKeys, setname, "name", "Names the connection."},
    {"client|setinfo", 4, kOwn, acl::kConnection, kNoKeys, setinfo, "(LIB-NAME name|LIB-VER version)",
     "Records which library the client uses."},
    {"client|list", -2, kOthers, acl::kConnection, kNoKeys, list_clients, "[TYPE type|ID id...]",
     "Describes connections."},
    {"client|kill", -3, kOthers, acl::kConnection, kNoKeys, kill_clients,
     "[ID id] [TYPE type] [USER username] [ADDR address] [LADDR address] [SKIPME (YES|NO)] [MAXAGE seconds]",
     "Closes connections."},
};

}  // namespace

CommandSpecs client_commands() { return kClientCommands; }

}  // namespace cellar
