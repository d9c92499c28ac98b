#include "server/routing/destination.h"

#include <algorithm>

#include "base/text.h"
#include "engine/tables/bucket_walk.h"
#include "server/commands/tables/table_request.h"
#include "server/routing/starts.h"

namespace cellar::cluster {
namespace {

struct NamedRule {
  std::string_view name;
  Rule rule;
};

// Any other command is on one row, or on the keys that it declares, or else for the node that gets it.
constexpr NamedRule kNamedRules[] = {
    {"ckey|bucket", {Rule::kRow}},
    {"ckey|slot", {Rule::kRow}},
    {"cmget", {Rule::kRows, start_cmget}},
    {"cscan", {Rule::kRange, start_cscan}},
    {"ccount", {Rule::kRange, start_sum, true}},
    {"cdelrange", {Rule::kRange, start_sum, true}},
    {"cagg", {Rule::kRange, start_cagg, true}},
    {"ctable|columns", {Rule::kRange, start_columns, true}},
    {"ctable|info", {Rule::kTable, start_table_info}},
    {"ctable|buckets", {Rule::kTable, start_buckets}},
    {"ctable|hotrows", {Rule::kTable, start_hotrows}},
    {"cchanges", {Rule::kFeed, start_cchanges}},
    {"cdump", {Rule::kRecords, start_cdump}},
    {"ctable|list", {Rule::kRecords, start_list}},
    {"ctable|create", {Rule::kRecords, start_create}},
    {"ctable|alter", {Rule::kRecords, start_alter}},
    {"ctable|drop", {Rule::kRecords, start_removal}},
    {"ctable|truncate", {Rule::kRecords, start_removal}},
    {"ctable|rename", {Rule::kRecords, start_rename}},
    {"ctable|copy", {Rule::kRecords, start_copy}},
    {"cindex|create", {Rule::kRecords, start_create_index}},
    {"cindex|drop", {Rule::kRecords, start_drop_index}},

    {"mget", {Rule::kKeys, start_mget}},
    {"del", {Rule::kKeys, start_key_count}},
    {"unlink", {Rule::kKeys, start_key_count}},
    {"exists", {Rule::kKeys, start_key_count}},
    {"touch", {Rule::kKeys, start_key_count}},
    {"dbsize", {Rule::kEachShard, start_sum}},
    {"keys", {Rule::kEachShard, start_keys}},
    {"scan", {Rule::kEachShard, start_scan}},
    {"randomkey", {Rule::kEachShard, start_randomkey}},
    {"wait", {Rule::kEachShard, start_least}},
    {"waitaof", {Rule::kEachShard, start_least}},
    {"flushdb", {Rule::kFlush, start_flush}},
    {"flushall", {Rule::kFlush, start_flush}},

    {"watch", {Rule::kWatch}},
    {"exec", {Rule::kExec}},
    {"unwatch", {Rule::kEndsWatch}},
    {"discard", {Rule::kEndsWatch}},
    {"reset", {Rule::kEndsWatch}},
    {"script|exists", {Rule::kEachShard, start_least}},
    {"script|load", {Rule::kEachShard, start_broadcast}},
    {"script|flush", {Rule::kEachShard, start_broadcast}},
    {"function|load", {Rule::kEachShard, start_broadcast}},
    {"function|delete", {Rule::kEachShard, start_broadcast}},
    {"function|flush", {Rule::kEachShard, start_broadcast}},
    {"function|restore", {Rule::kEachShard, start_broadcast}},
    {"function|list", {Rule::kAnyShard}},
    {"function|dump", {Rule::kAnyShard}},

    {"client|tracking", {Rule::kOwnPort}},
    {"swapdb", {Rule::kRefused}},
    {"replicaof", {Rule::kRefused}},
    {"slaveof", {Rule::kRefused}},
    {"failover", {Rule::kRefused}},
    {"csync|takeover", {Rule::kRefused}},
    {"sync", {Rule::kOwnPort}},
    {"psync", {Rule::kOwnPort}},
    {"csync|start", {Rule::kReplicates}},
    {"cpeer|settle", {Rule::kFresh}},
    {"cpeer|check", {Rule::kFresh}},
    {"cpeer|history", {Rule::kFresh}},
    {"cpeer|import", {Rule::kFresh}},
    {"cpeer|load", {Rule::kLoad}},
    {"cpeer|libraries", {Rule::kAnyShard}},
    {"cpeer|seal", {Rule::kAnyShard}},
    {"cpeer|export", {Rule::kAnyShard}},
    {"cpeer|next", {Rule::kAnyShard}},
};

class Locator {
 public:
  Locator(Session& session, const View& view, SlotSet* slots) : session_(session), view_(view), slots_(slots) {}

  void add(HashSlot slot) {
    found.add(slot);
    if (slots_ != nullptr) slots_->add(slot);
  }

  // A table that is missing would be made with the default definition.
  const Schema& table(std::string_view name) {
    static const Schema kDefault;
    const TableRecord* record = view_.table(name);
    found.has_table = true;
    if (record != nullptr) return record->schema;
    found.has_unknown_table = static_cast<bool>(check_table_name(name));
    return kDefault;
  }

  void row(const Command& command, Arguments::List request) {
    const size_t first = command.first_argument();
    std::string_view key = request[first + 1];
    // Few requests have the word at all, and only those need to be parsed. The owner reports any fault.
    if (std::any_of(request.begin() + 3, request.end(), [](std::string_view word) { return same_word(word, "URL"); }))
        [[unlikely]] {
      if (const auto parsed = row_key_in(command, request, TableRequest::of(session_.worker()))) key = *parsed;
    }
    add(table(request[first]).slot_of_row(key));
  }

  Status rows(Arguments::List request) {
    Arguments args(request, 2);
    TableRequest& parsed = TableRequest::of(session_.worker());
    const Schema& schema = table(request[1]);
    for (const std::string_view each : CELLAR_TRY(parse_cmget(args, parsed)))
      add(schema.slot_of_row(CELLAR_TRY(parsed.key(each))));
    return {};
  }

  Status range(const Command& command, Arguments::List request) {
    Arguments args(request, command.first_argument());
    const Schema& schema = table(args.next());
    TableRequest& parsed = TableRequest::of(session_.worker());
    CELLAR_TRY(parse_range(command, args, parsed));
    const SlotSet slots = slots_for(schema, parsed.query.rows);
    if (!slots.empty()) slots.size() == 1 ? add(slots.first()) : void(found.kind = Destination::kManySlots);
    return {};
  }

  Status keys(const Command& command, Arguments::List request) {
    const KeyPositions& keys = command.keys;
    if (keys.first == keys.last && keys.counted == 0 && keys.find == nullptr) [[likely]] {
      add(slot_of(request[keys.first]));
      return {};
    }
    for (const std::string_view key : command.keys_in(request)) add(slot_of(key));
    return command.name.starts_with("sort") ? check_sort_patterns(request) : Status();
  }

  // A table that is spread says nothing about the slot, and cannot be watched.
  void keys_or_tables(const Command& command, Arguments::List request, bool watches) {
    for (const std::string_view name : command.keys_in(request)) {
      const TableRecord* record = view_.table(name);
      found.has_table |= record != nullptr;
      if (record == nullptr || record->schema.home_slot) {
        add(record != nullptr ? *record->schema.home_slot : slot_of(name));
      } else if (watches) {
        found.kind = Destination::kManySlots;
      }
    }
  }

  Destination found;

 private:
  // SORT also reads the keys that its patterns make.
  Status check_sort_patterns(Arguments::List request) const {
    for (size_t i = 2; i + 1 < request.size(); ++i) {
      const bool has_pattern = same_word(request[i], "BY") || same_word(request[i], "GET");
      if (!has_pattern && !same_word(request[i], "STORE")) continue;
      const size_t star = request[++i].find('*');
      if (!has_pattern || star == std::string_view::npos ||
          slot_of_prefix(request[i].substr(0, star)) == slot_of(request[1]))
        continue;
      return error("in a cluster, a pattern of SORT needs the hash tag of the sorted key before its *");
    }
    return {};
  }

  Session& session_;
  const View& view_;
  SlotSet* slots_;
};

}  // namespace

std::vector<Rule> make_rules() {
  std::vector<Rule> rules(all_commands().size());
  for (const Command* command : all_commands()) {
    const KeyPositions& keys = command->keys;
    Rule& rule = rules[command->index];
    if (keys.first != 0 || keys.counted != 0 || keys.find != nullptr) rule.kind = Rule::kKeys;
    if (command->has(kOneRow)) rule.kind = Rule::kRow;
    if (command->script_flags != nullptr) rule.kind = Rule::kScript;
    rule.is_long = command->has(kBlocking) || command->name == "migrate";
  }
  for (const auto& [name, rule] : kNamedRules) rules[find_command(name)->index] = rule;
  // A table's name is no key, so a new table command needs a rule of its own.
  for (const Command* command : all_commands()) {
    CELLAR_ASSERT((command->categories & acl::kTable) == 0 || rules[command->index].kind != Rule::kKeys);
  }
  return rules;
}

Result<Destination> locate(Session& session, const View& view, Rule::Kind kind, const Command& command,
                           Arguments::List request, SlotSet* slots) {
  Locator locator(session, view, slots);
  switch (kind) {
    case Rule::kRow: locator.row(command, request); break;
    case Rule::kKeys: CELLAR_TRY(locator.keys(command, request)); break;
    case Rule::kRows: CELLAR_TRY(locator.rows(request)); break;
    case Rule::kRange: CELLAR_TRY(locator.range(command, request)); break;
    case Rule::kScript:
    case Rule::kWatch: locator.keys_or_tables(command, request, kind == Rule::kWatch); break;
    case Rule::kTable:
      if (const Schema& schema = locator.table(request[2]); schema.home_slot) {
        locator.add(*schema.home_slot);
        break;
      }
      [[fallthrough]];
    case Rule::kFeed:
    case Rule::kEachShard:
    case Rule::kFlush:
    case Rule::kRecords: locator.found.kind = Destination::kManySlots; break;
    default: break;
  }
  return locator.found;
}

Status crosses_slots() { return {"CROSSSLOT", "Keys in request don't hash to the same slot"}; }

}  // namespace cellar::cluster
