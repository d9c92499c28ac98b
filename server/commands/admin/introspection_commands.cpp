#include <algorithm>

#include "base/glob.h"
#include "server/commands/admin/syntax.h"
#include "server/commands/groups.h"
#include "server/core/session.h"

namespace cellar {
namespace {

using Commands = std::vector<const Command*>;

Commands top_level(const Config& config) {
  Commands commands;
  for (const Command* command : all_commands()) {
    if (command->container == nullptr && is_offered(config, *command)) commands.push_back(command);
  }
  return commands;
}

// The commands that the rest of the arguments name, with null for unknown ones; all of them if none is named.
Commands named(const Config& config, Arguments& args) {
  if (args.done()) return top_level(config);
  Commands commands;
  for (const std::string_view name : args.rest()) {
    const std::vector<std::string_view> parts = split(name, "|");
    const Command* command = command_for(config, parts);
    commands.push_back(command != nullptr && command->first_argument() == parts.size() ? command : nullptr);
  }
  return commands;
}

void write_bits(Reply& reply, uint32_t bits, std::span<const std::string_view> names, std::string_view prefix,
                std::string_view extra = {}) {
  std::vector<std::string> words;
  for (size_t i = 0; i < names.size(); ++i) {
    if ((bits >> i & 1) != 0) words.push_back(fmt::format("{}{}", prefix, names[i]));
  }
  if (!extra.empty()) words.emplace_back(extra);
  reply.set(words.size());
  for (const std::string& word : words) reply.simple(word);
}

void write_key_flags(Reply& reply, unsigned access) {
  constexpr std::string_view kNames[] = {"RO", "RW", "access", "update"};
  write_bits(reply, ((access & KeyAccess::kWrite) != 0 ? 2U : 1U) | access << 2, kNames, "");
}

using Numbers = std::initializer_list<std::pair<std::string_view, int>>;

void write_search(Reply& reply, std::string_view step, std::string_view type, Numbers numbers) {
  reply.bulk(step);
  reply.map(2);
  for (const std::string_view text : {std::string_view("type"), type, std::string_view("spec")}) reply.bulk(text);
  reply.map(numbers.size());
  for (const auto& [name, number] : numbers) {
    reply.bulk(name);
    reply.integer(number);
  }
}

void write_key_specs(Reply& reply, const Command& command) {
  const auto write = [&](int start, std::string_view type, Numbers numbers) {
    reply.map(3);
    reply.bulk("flags");
    write_key_flags(reply, command.access_to_key(0, {}) | command.access_to_key(1, {}));
    start > 0 ? write_search(reply, "begin_search", "index", {{"index", start}})
              : write_search(reply, "begin_search", type, {});
    write_search(reply, "find_keys", type, numbers);
  };
  const auto [first, last, step, counted, find, access, reads] = command.keys;
  reply.set((first > 0 ? 1U : 0U) + (counted > 0 ? 1U : 0U) + (find != nullptr ? 1U : 0U));
  if (first > 0) write(first, "range", {{"lastkey", last < 0 ? last : last - first}, {"keystep", step}, {"limit", 0}});
  if (counted > 0) write(counted, "keynum", {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}});
  if (find != nullptr) write(0, "unknown", {});
}

void write_infos(Reply& reply, const Commands& commands) {
  reply.array(commands.size());
  for (const Command* command : commands) {
    if (command == nullptr) {
      reply.null();
      continue;
    }
    const KeyPositions& keys = command->keys;
    reply.array(10);
    reply.bulk(command->name);
    reply.integer(command->arity);
    write_bits(reply, command->flags, kFlagNames, "", keys.counted > 0 || keys.find != nullptr ? "movablekeys" : "");
    for (const int position : {keys.first, keys.last, keys.step}) reply.integer(position);
    write_bits(reply, command->categories, acl::kCategoryNames, "@");
    reply.set(0);
    write_key_specs(reply, *command);
    command->subcommands.empty() ? reply.set(0) : write_infos(reply, command->subcommands);
  }
}

void write_docs(Reply& reply, const Commands& commands) {
  reply.map(commands.size());
  for (const Command* command : commands) {
    reply.bulk(command->name);
    reply.map(3 + (command->syntax.empty() ? 0U : 1U) + (command->subcommands.empty() ? 0U : 1U));
    reply.bulk("summary");
    reply.bulk(command->summary);
    for (const std::string_view text : {"since", "0.1.0", "group"}) reply.bulk(text);
    reply.bulk(command->group);
    if (!command->syntax.empty()) {
      reply.bulk("arguments");
      write_argument_docs(command->syntax, reply);
    }
    if (!command->subcommands.empty()) {
      reply.bulk("subcommands");
      write_docs(reply, command->subcommands);
    }
  }
}

Status command_info(Session& session, Arguments& args, Reply& reply) {
  write_infos(reply, named(session.config(), args));
  return {};
}

Status docs(Session& session, Arguments& args, Reply& reply) {
  Commands commands = named(session.config(), args);
  std::erase(commands, nullptr);
  write_docs(reply, commands);
  return {};
}

Status count(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.integer(top_level(session.config()).size());
  return {};
}

Status list_command_names(Session& session, Arguments& args, Reply& reply) {
  std::string_view pattern = "*";
  uint32_t categories = UINT32_MAX;
  if (args.remaining() == 3 && args.take("FILTERBY")) {
    if (args.take("PATTERN")) {
      pattern = args.next();
    } else if (args.take("ACLCAT")) {
      categories = category_named(args.next());
    } else if (args.take("MODULE")) {
      args.next();
      categories = 0;
    }
  }
  CELLAR_TRY(args.end());
  Commands commands(all_commands().begin(), all_commands().end());
  std::erase_if(commands, [&](const Command* command) {
    return !is_offered(session.config(), *command) || (command->categories & categories) == 0 ||
           !glob_match(pattern, command->name, true);
  });
  reply.array(commands.size());
  for (const Command* command : commands) reply.bulk(command->name);
  return {};
}

template <bool kWithFlags>
Status getkeys(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List request = args.rest();
  const Command* command = command_for(session.config(), request);
  if (command == nullptr || command->handler == nullptr) return error("Invalid command specified");
  const KeyPositions& positions = command->keys;
  if (positions.first == 0 && positions.counted == 0 && positions.find == nullptr) {
    return error("The command has no key arguments");
  }
  if (!command->accepts(request.size())) return error("Invalid number of arguments specified for command");
  const std::vector<std::string_view> keys = command->keys_in(request);
  if (keys.empty() && (command->categories & acl::kScripting) == 0)
    return error("Invalid arguments specified for command");
  reply.array(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (kWithFlags) reply.array(2);
    reply.bulk(keys[i]);
    if (kWithFlags) write_key_flags(reply, command->access_to_key(i, request));
  }
  return {};
}

constexpr uint32_t kAnyTime = kLoading | kStale;

constexpr CommandSpec kIntrospectionCommands[] = {
    {"command", -1, kAnyTime, acl::kConnection, kNoKeys, command_info, "", "Describes every command."},
    {"command|info", -2, kAnyTime, acl::kConnection, kNoKeys, command_info, "[command]...",
     "Returns commands' arity, flags and key positions."},
    {"command|docs", -2, kAnyTime, acl::kConnection, kNoKeys, docs, "[command]...",
     "Returns commands' summaries and arguments."},
    {"command|count", 2, kAnyTime, acl::kConnection, kNoKeys, count, "", "Returns the number of commands."},
    {"command|list", -2, kAnyTime, acl::kConnection, kNoKeys, list_command_names,
     "[FILTERBY (MODULE name|ACLCAT category|PATTERN pattern)]", "Returns the commands' names."},
    {"command|getkeys", -3, kAnyTime | kSecret, acl::kConnection, kNoKeys, getkeys<false>, "command [argument]...",
     "Returns the keys that a command line uses."},
    {"command|getkeysandflags", -3, kAnyTime | kSecret, acl::kConnection, kNoKeys, getkeys<true>,
     "command [argument]...", "Returns the keys that a command line uses, and how."},
};

}  // namespace

CommandSpecs introspection_commands() { return kIntrospectionCommands; }

}  // namespace cellar
