#include <algorithm>

#include "server/acl/acl_log.h"
#include "server/acl/login.h"
#include "server/acl/users.h"
#include "server/commands/groups.h"
#include "server/config/password.h"
#include "server/core/session.h"
#include "server/pubsub/pubsub.h"

// ACL. Those that change users hold the global lock exclusively, so no other session runs a command meanwhile.
namespace cellar {
namespace {

template <typename Texts>
void write_texts(Reply& reply, const Texts& texts) {
  for (const auto& text : texts) reply.bulk(text);
}

bool may_go_on_listening(const User& user, const Subscriber& subscriber) {
  for (const Topic topic : {Topic::kChannel, Topic::kPattern, Topic::kShardChannel}) {
    const auto may_hear = [&](std::string_view name) { return user.may_hear(name, topic == Topic::kPattern); };
    if (!std::all_of(subscriber.names(topic).begin(), subscriber.names(topic).end(), may_hear)) return false;
  }
  return !subscriber.is_monitor() || !user.check_blocked(*find_command("monitor"), {});
}

// Closes the clients whose user has gone, or may no longer hear what they listen to. Others meet the new rules at their
// next command.
void close_lapsed_clients(Session& session) {
  const Users& users = session.service<Users>();
  for (const auto& worker : session.node().workers()) {
    worker->for_each_session([&](Session& other) {
      if (other.is_peer) return;  // its link carries other users' requests too, and each is checked
      const std::shared_ptr<const User> user = users.find(Login::of(other).name());
      if (user == nullptr ||
          (other.state.find<Subscriber>() && !may_go_on_listening(*user, *other.state.find<Subscriber>())))
        session.kill(other);
    });
  }
}

// All of the rules apply, or none.
Status acl_setuser(Session& session, Arguments& args, Reply& reply) {
  Users& users = session.service<Users>();
  const std::string_view name = args.next();
  const std::shared_ptr<const User> existing = users.find(name);
  const bool grants_channels = session.config().grants_channels;
  User user = CELLAR_TRY(existing != nullptr ? Result<User>(*existing) : User::named(name, grants_channels));
  const std::vector<std::string> rules = CELLAR_TRY(group_rules(args.rest()));
  for (const std::string& rule : rules) {
    if (const Status status = user.apply(rule, grants_channels); !status) {
      return error("Error in ACL SETUSER modifier '{}': {}", printable(rule), status.message());
    }
  }
  users.put(std::move(user));
  if (existing != nullptr) close_lapsed_clients(session);
  reply.ok();
  return {};
}

Status acl_deluser(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List names = args.rest();
  if (std::find(names.begin(), names.end(), kDefaultUser) != names.end()) {
    return error("The 'default' user cannot be removed");
  }
  size_t removed = 0;
  for (const std::string_view name : names) removed += session.service<Users>().remove(name) ? 1 : 0;
  close_lapsed_clients(session);
  reply.integer(removed);
  return {};
}

void write_permissions(Reply& reply, const Permissions& permissions) {
  write_texts(reply, std::array<std::string, 6>{"commands", permissions.command_rules(), "keys",
                                                permissions.key_rules(), "channels", permissions.channel_rules()});
}

Status acl_getuser(Session& session, Arguments& args, Reply& reply) {
  const std::shared_ptr<const User> user = session.service<Users>().find(args.next());
  if (user == nullptr) {
    reply.null();
    return {};
  }
  reply.map(6);
  reply.bulk("flags");
  reply.set(user->flags().size());
  write_texts(reply, user->flags());
  reply.bulk("passwords");
  reply.array(user->password_hashes().size());
  write_texts(reply, user->password_hashes());
  write_permissions(reply, user->permissions()[0]);
  reply.bulk("selectors");
  reply.array(user->permissions().size() - 1);
  for (size_t i = 1; i < user->permissions().size(); ++i) {
    reply.map(3);
    write_permissions(reply, user->permissions()[i]);
  }
  return {};
}

template <bool kWithRules>
Status acl_users(Session& session, Arguments& /*args*/, Reply& reply) {
  const Users::Map users = session.service<Users>().all();
  reply.array(users.size());
  for (const auto& [name, user] : users) reply.bulk(kWithRules ? user->line() : name);
  return {};
}

Status acl_whoami(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.bulk(Login::of(session).name());
  return {};
}

Status acl_cat(Session& /*session*/, Arguments& args, Reply& reply) {
  if (args.remaining() > 1) return wrong_subcommand_arity(args.all());
  std::vector<std::string_view> names;
  if (args.done()) {
    names.assign(std::begin(acl::kCategoryNames), std::end(acl::kCategoryNames));
  } else if (const uint32_t category = category_named(args.peek())) {
    for (const Command* command : all_commands()) {
      if ((command->categories & category) != 0) names.push_back(command->name);
    }
  } else {
    return error("Unknown category '{}'", printable(args.peek()));
  }
  reply.array(names.size());
  write_texts(reply, names);
  return {};
}

Status acl_genpass(Session& /*session*/, Arguments& args, Reply& reply) {
  constexpr int64_t kMostBits = 4096;
  if (args.remaining() > 1) return wrong_subcommand_arity(args.all());
  const int64_t bits = args.done() ? 256 : CELLAR_TRY(args.integer());
  if (bits < 1 || bits > kMostBits) {
    return error("ACL GENPASS argument must be the number of bits for the output password, a positive number up to {}",
                 kMostBits);
  }
  reply.bulk(random_password(static_cast<size_t>(bits + 3) / 4));
  return {};
}

Status acl_dryrun(Session& session, Arguments& args, Reply& reply) {
  const std::shared_ptr<const User> user = session.service<Users>().find(args.peek());
  if (user == nullptr) return error("User '{}' not found", printable(args.peek()));
  const Arguments::List request = args.rest().subspan(1);
  const Command* command = command_for(session.config(), request);
  if (command == nullptr || (request.size() > 1 && !command->subcommands.empty())) {
    return error("Command '{}' not found", printable(request[0]));
  }
  if (!command->accepts(request.size())) return wrong_arity(command->name);
  const std::optional<Denial> denial = user->check(*command, request);
  const Status discarding = user->check_extra_rights(*command, session.engine(), request);
  if (denial) {
    reply.bulk(user->explain(*denial, true));
  } else {
    discarding ? reply.ok() : reply.bulk(discarding.message());
  }
  return {};
}

void write_log_entry(const AclLog::Entry& entry, Timestamp now, Reply& reply) {
  const auto write_number = [&](std::string_view name, auto number) {
    reply.bulk(name);
    reply.integer(number);
  };
  reply.map(10);
  write_number("count", entry.count);
  write_texts(reply,
              std::array<std::string_view, 9>{"reason", AclLog::kReasonNames[entry.reason], "context", entry.context,
                                              "object", entry.object, "username", entry.user, "age-seconds"});
  const int64_t age_millis = (now - entry.updated) / kMicrosPerMilli;
  reply.real(static_cast<double>(age_millis) / 1000);
  write_texts(reply, std::array<std::string_view, 2>{"client-info", entry.client});
  write_number("entry-id", entry.id);
  write_number("timestamp-created", entry.created / kMicrosPerMilli);
  write_number("timestamp-last-updated", entry.updated / kMicrosPerMilli);
}

Status acl_log(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 1) return wrong_subcommand_arity(args.all());
  AclLog& refusals = session.service<AclLog>();
  if (args.take("RESET")) {
    refusals.clear();
    reply.ok();
    return {};
  }
  const int64_t count = args.done() ? 10 : CELLAR_TRY(args.integer());
  const std::vector<AclLog::Entry> entries = refusals.latest(static_cast<size_t>(std::max<int64_t>(count, 0)));
  reply.array(entries.size());
  for (const AclLog::Entry& entry : entries) write_log_entry(entry, session.engine().clock().now(), reply);
  return {};
}

Status check_acl_file(const Config& config) {
  if (!config.acl_file.empty()) return {};
  return error("This server is not configured to use an ACL file. Start it with the setting aclfile.");
}

Status acl_load(Session& session, Arguments& /*args*/, Reply& reply) {
  const std::shared_ptr<const Config> config = session.node().config();
  CELLAR_TRY(check_acl_file(*config));
  if (const Status loaded = session.service<Users>().load(*config); !loaded) {
    return error("{}. The users have not changed.", loaded.message());
  }
  close_lapsed_clients(session);
  reply.ok();
  return {};
}

Status acl_save(Session& session, Arguments& /*args*/, Reply& reply) {
  CELLAR_TRY(check_acl_file(session.config()));
  if (const Status saved = session.service<Users>().save(session.config()); !saved) {
    return error("cannot save the users: {}", saved.message());
  }
  reply.ok();
  return {};
}

constexpr uint32_t kForAnyone = kNoScript | kLoading | kStale;
constexpr uint32_t kSeesUsers = kForAnyone | kAdmin;
constexpr uint32_t kHoldsUsers = kSeesUsers | kExclusive;

constexpr CommandSpec kAclCommands[] = {
    {"acl|setuser", -3, kHoldsUsers | kSecret, 0, kNoKeys, acl_setuser, "username [rule]...",
     "Creates a user, or changes one."},
    {"acl|deluser", -3, kHoldsUsers | kSecret, 0, kNoKeys, acl_deluser, "username...",
     "Deletes users, and closes their connections."},
    {"acl|getuser", 3, kSeesUsers | kSecret, 0, kNoKeys, acl_getuser, "username", "Returns a user's rules."},
    {"acl|list", 2, kSeesUsers, 0, kNoKeys, acl_users<true>, "", "Returns every user as a line of an ACL file."},
    {"acl|users", 2, kSeesUsers, 0, kNoKeys, acl_users<false>, "", "Returns the users' names."},
    {"acl|whoami", 2, kForAnyone, 0, kNoKeys, acl_whoami, "", "Returns the name of the connection's user."},
    {"acl|cat", -2, kForAnyone, 0, kNoKeys, acl_cat, "[category]", "Lists the categories, or the commands in one."},
    {"acl|genpass", -2, kForAnyone, 0, kNoKeys, acl_genpass, "[bits]", "Returns a random password."},
    {"acl|dryrun", -4, kSeesUsers | kSecret, 0, kNoKeys, acl_dryrun, "username command [argument]...",
     "Says whether a user may run a command, without running it."},
    {"acl|log", -2, kSeesUsers, 0, kNoKeys, acl_log, "[count|RESET]",
     "Returns the latest refused requests and failed log-ins, or forgets them."},
    {"acl|load", 2, kHoldsUsers, 0, kNoKeys, acl_load, "", "Replaces the users with those of the ACL file."},
    {"acl|save", 2, kHoldsUsers, 0, kNoKeys, acl_save, "", "Writes the users to the ACL file."},
};

}  // namespace

CommandSpecs acl_commands() { return kAclCommands; }

}  // namespace cellar
