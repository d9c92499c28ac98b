#include "tools/console/core/command_policy.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::tools::console {
namespace {

// Each list has a space before and after every name. A name without a subcommand stands for all of them.

// These change nothing, but lack the flag readonly because they read no key.
constexpr std::string_view kReports =
    " ping echo info time lastsave role command slowlog|get slowlog|len memory|stats memory|doctor latency|latest"
    " latency|history latency|histogram latency|doctor client|list acl|whoami acl|cat pubsub cluster|info"
    " cluster|status cluster|myid cluster|slots cluster|shards cluster|nodes cluster|keyslot ";

constexpr std::string_view kAdditions =
    " cput cmutate cincrby cincrbyfloat cappend ctable|create ctable|copy cindex|create append incr incrby incrbyfloat"
    " decr decrby hincrby hincrbyfloat hsetnx setnx lpush rpush sadd ";
// With one of these among its words, such a command may remove data after all, now or later. A new table's
// HISTORY can shorten the one that a dropped table of that name left.
constexpr std::string_view kRemovingWords = " del ex px pxat history ";

constexpr std::string_view kConnectionBound =
    " multi exec discard watch unwatch subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe monitor"
    " hello auth select reset quit readonly readwrite asking sync psync csync replconf cdump cpeer client|reply"
    " client|tracking client|caching client|setname client|setinfo client|no-evict client|no-touch ";

bool is_listed(std::string_view list, std::string_view name) {
  const auto has = [&](std::string_view word) { return list.find(fmt::format(" {} ", word)) != list.npos; };
  return has(name) || has(name.substr(0, name.find('|')));
}

bool has_word(const Reply& set, std::string_view word) {
  return std::any_of(set.elements.begin(), set.elements.end(), [&](const Reply& each) { return each.text == word; });
}

// A write with a timestamp replaces the version that has it. In the test IF column TS t, the word only compares.
bool sets_timestamp(const Words& command) {
  for (size_t i = 2; i < command.size(); ++i) {
    const bool is_test = same_word(command[i - 2], "IF") && command[i - 1].find(':') != std::string::npos;
    if (same_word(command[i], "TS") && !is_test) return true;
  }
  return false;
}

Effect effect_of(const Words& command, std::string_view name, const Reply& flags, const Reply& categories) {
  // Even a script that only reads can keep the server from everyone else.
  const bool is_read = has_word(flags, "readonly") && !has_word(flags, "admin") && !has_word(categories, "@scripting");
  if (is_read || is_listed(kReports, name) || name.ends_with("|help")) return Effect::kReads;
  if (!has_word(flags, "write")) return Effect::kAdministers;
  const bool may_remove = std::any_of(command.begin(), command.end(), [](const std::string& word) {
    return is_listed(kRemovingWords, lower_case(word));
  });
  return is_listed(kAdditions, name) && !may_remove && !sets_timestamp(command) ? Effect::kAdds : Effect::kMayDiscard;
}

}  // namespace

Result<Verdict> judge_command(Client& client, const Words& command) {
  constexpr size_t kName = 0;
  constexpr size_t kFlags = 2;
  constexpr size_t kCategories = 6;
  if (command.empty()) return error("there is no command to run");
  // The second word may be a subcommand, which has flags of its own.
  Words question = {"COMMAND", "INFO"};
  if (command.size() > 1) question.push_back(command[0] + '|' + command[1]);
  question.push_back(command[0]);
  const Reply descriptions = CELLAR_TRY(call(client, question));
  for (const Reply& description : descriptions.elements) {
    const std::vector<Reply>& parts = description.elements;
    if (parts.size() <= kCategories) continue;
    const std::string& name = parts[kName].text;
    if (is_listed(kConnectionBound, name)) {
      return error("{} needs a connection that lasts, and here each command has its own; use redis-cli",
                   printable(upper_case(command[0])));
    }
    return Verdict{name, effect_of(command, name, parts[kFlags], parts[kCategories])};
  }
  return error("the server has no command '{}'", printable(command[0]));
}

}  // namespace cellar::tools::console
