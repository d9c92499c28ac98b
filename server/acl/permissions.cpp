#include "server/acl/permissions.h"

#include <algorithm>

#include "base/glob.h"
#include "server/config/setting_types.h"

namespace cellar {
namespace {

Status unknown_in_rule() { return error("Unknown command or category name in ACL"); }

// What Redis or Valkey has and Cellar lacks. Their users' rules may name these, and their subcommands.
bool is_left_out(std::string_view name) {
  constexpr std::string_view kLeftOut[] = {"@array",        "client|capa",  "client|import-source",
                                           "clusterscan",   "commandlog",   "delex",
                                           "delifeq",       "digest",       "hotkeys",
                                           "increx",        "module|load",  "module|loadex",
                                           "module|unload", "script|debug", "script|show",
                                           "trimslots",     "xackdel",      "xcfgset",
                                           "xdelex",        "xidmprecord",  "xnack"};
  return std::any_of(std::begin(kLeftOut), std::end(kLeftOut), [&](std::string_view left_out) {
    return left_out == name || left_out == name.substr(0, name.find('|'));
  });
}

Status adds_nothing(std::string_view kind, std::string_view items) {
  return error(
      "Adding a pattern after the * pattern (or the 'all{0}' flag) is not valid and does not have any effect. Try "
      "'reset{0}' to start with an empty list of {1}",
      kind, items);
}

Arguments::List channels_in(const Command& command, Arguments::List request) {
  if (request.empty() || !command.has(kNamesChannel | kNamesChannels | kNamesPatterns)) return {};
  return command.has(kNamesChannel) ? request.subspan(1, 1) : request.subspan(1);
}

}  // namespace

bool is_one_word(std::string_view text) {
  return text.find_first_of(std::string_view(" \t\n\v\f\r\0", 7)) == std::string_view::npos;
}

Status bad_rule() { return error("Syntax error"); }

Status Permissions::apply(std::string_view rule) {
  if (!is_one_word(rule)) return bad_rule();
  if (const bool all = same_word(rule, "allkeys") || rule == "~*"; all || same_word(rule, "resetkeys")) {
    every_key_ = all;
    keys_.clear();
    return {};
  }
  if (const bool all = same_word(rule, "allchannels") || rule == "&*"; all || same_word(rule, "resetchannels")) {
    every_channel_ = all;
    channels_.clear();
    return {};
  }
  if (const bool all = same_word(rule, "allcommands") || same_word(rule, "+@all");
      all || same_word(rule, "nocommands") || same_word(rule, "-@all")) {
    reset_commands(all);
    return {};
  }
  // Valkey writes the first for every user that it does not limit.
  if (same_word(rule, "alldbs")) return {};
  if (same_word(rule, "resetdbs") || same_word(rule.substr(0, 3), "db=")) {
    return error("Cellar cannot limit a user to some databases");
  }
  if (rule.starts_with('~') || rule.starts_with('%')) return add_keys(rule);
  if (rule.starts_with('&')) return add_channels(rule.substr(1));
  if (rule.starts_with('+') || rule.starts_with('-')) return change_commands(lower_case(rule));
  return bad_rule();
}

Status Permissions::add_keys(std::string_view rule) {
  if (every_key_) return adds_nothing("keys", "patterns");
  const size_t tilde = rule.find('~');
  if (tilde == std::string_view::npos) return bad_rule();
  const std::string letters = tilde == 0 ? "rw" : lower_case(rule.substr(1, tilde - 1));
  if (letters != "r" && letters != "w" && letters != "rw" && letters != "wr") return bad_rule();
  const uint8_t access = letters == "r" ? KeyAccess::kRead : (letters == "w" ? KeyAccess::kWrite : KeyAccess::kBoth);

  const std::string_view glob = rule.substr(tilde + 1);
  auto known = std::find_if(keys_.begin(), keys_.end(), [&](const KeyPattern& keys) { return keys.glob == glob; });
  if (known == keys_.end()) known = keys_.insert(known, {std::string(glob), 0});
  known->access |= access;
  // It is written as ~*, which no other pattern may follow.
  return glob == "*" && known->access == KeyAccess::kBoth ? apply("~*") : Status();
}

Status Permissions::add_channels(std::string_view glob) {
  if (every_channel_) return adds_nothing("channels", "channels");
  if (!allows_channel(glob, true)) channels_.emplace_back(glob);
  return {};
}

Status Permissions::change_commands(std::string_view rule) {
  const bool allowed = rule[0] == '+';
  const std::string_view name = rule.substr(1);
  if (name.starts_with('@')) {
    const uint32_t category = category_named(name.substr(1));
    if (category == 0 && !is_left_out(name)) return unknown_in_rule();
    for (const Command* command : all_commands()) {
      if ((command->categories & category) != 0) set_command(*command, allowed);
    }
  } else if (const Command* command = find_command(name)) {
    set_command(*command, allowed);
    for (const Command* subcommand : command->subcommands) set_command(*subcommand, allowed);
  } else if (!is_left_out(name)) {
    const std::vector<std::string_view> parts = split(name, "|");
    command = find_command(parts[0]);
    if (!allowed || parts.size() != 2 || command == nullptr || !command->subcommands.empty()) return unknown_in_rule();
    if (parts[1].empty()) return bad_rule();
    if (!allows_command(*command, parts)) first_arguments_.push_back({command, std::string(parts[1])});
  }
  // This rule overrides all that these did.
  std::erase_if(command_rules_, [&](std::string_view earlier) {
    return earlier.substr(1) == name || earlier.substr(1, earlier.find('|') - 1) == name;
  });
  command_rules_.emplace_back(rule);
  return {};
}

void Permissions::reset_commands(bool allowed) {
  commands_.assign(commands_.size(), allowed);
  first_arguments_.clear();
  starts_from_all_ = allowed;
  command_rules_.clear();
}

void Permissions::set_command(const Command& command, bool allowed) {
  commands_[command.index] = allowed;
  std::erase_if(first_arguments_, [&](const FirstArgument& first) { return first.command == &command; });
}

bool Permissions::allows_command(const Command& command, Arguments::List request) const {
  const auto matches = [&](const FirstArgument& first) {
    return first.command == &command && request.size() > 1 && same_word(first.word, request[1]);
  };
  return commands_[command.index] || std::any_of(first_arguments_.begin(), first_arguments_.end(), matches);
}

bool Permissions::allows_key(std::string_view key, uint8_t access) const {
  const auto grants = [&](const KeyPattern& keys) {
    return (keys.access & access) == access && glob_match(keys.glob, key);
  };
  return every_key_ || std::any_of(keys_.begin(), keys_.end(), grants);
}

bool Permissions::allows_reading_every_key() const {
  const auto grants = [](const KeyPattern& keys) { return (keys.access & KeyAccess::kRead) != 0 && keys.glob == "*"; };
  return every_key_ || std::any_of(keys_.begin(), keys_.end(), grants);
}

bool Permissions::allows_channel(std::string_view name, bool is_pattern) const {
  const auto grants = [&](std::string_view glob) { return is_pattern ? glob == name : glob_match(glob, name); };
  return every_channel_ || std::any_of(channels_.begin(), channels_.end(), grants);
}

std::optional<Denial> Permissions::check(const Command& command, Arguments::List request, Arguments::List keys) const {
  if (!allows_command(command, request)) return Denial{Denial::kCommand, command.name};
  for (size_t i = 0; i < keys.size(); ++i) {
    // Finding out whether this very request reads can cost a parse, which a user who may do both is spared.
    const bool may_do_both = command.keys.reads != nullptr && allows_key(keys[i], KeyAccess::kBoth);
    if (!may_do_both && !allows_key(keys[i], command.access_to_key(i, request))) return Denial{Denial::kKey, keys[i]};
  }
  for (const std::string_view name : channels_in(command, request)) {
    if (!allows_channel(name, command.has(kNamesPatterns))) return Denial{Denial::kChannel, name};
  }
  return std::nullopt;
}

std::string Permissions::command_rules() const {
  std::string text = starts_from_all_ ? "+@all" : "-@all";
  for (const std::string& rule : command_rules_) text.append(" ").append(rule);
  return text;
}

std::string Permissions::key_rules() const {
  constexpr std::string_view kPrefixes[] = {"", "%R", "%W", ""};  // by KeyAccess
  std::vector<std::string> words;
  if (every_key_) words.emplace_back("~*");
  for (const auto& [glob, access] : keys_) words.push_back(fmt::format("{}~{}", kPrefixes[access], glob));
  return join_words(words);
}

std::string Permissions::channel_rules() const {
  std::vector<std::string> words;
  if (every_channel_) words.emplace_back("&*");
  for (const std::string& glob : channels_) words.push_back('&' + glob);
  return join_words(words);
}

std::string Permissions::rules() const {
  std::vector<std::string> words = {key_rules(), every_channel_ ? "" : "resetchannels", channel_rules(),
                                    command_rules()};
  std::erase(words, "");
  return join_words(words);
}

}  // namespace cellar
