#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "protocol/reply.h"
#include "server/core/arguments.h"

namespace cellar {

class Engine;
class Session;
struct Config;

// Writes one reply, or suspends its session, or fails; what it wrote before failing is discarded. It runs under the
// global lock. It checks everything before it changes anything.
using Handler = Status (*)(Session& session, Arguments& args, Reply& reply);

// Up to kAllowBusy these are Redis's, in the order of kFlagNames.
enum CommandFlag : uint32_t {
  kWrite = 1 << 0,
  kReadOnly = 1 << 1,
  kDenyOom = 1 << 2,
  kAdmin = 1 << 3,
  kPubSub = 1 << 4,
  kNoScript = 1 << 5,
  kBlocking = 1 << 6,
  kLoading = 1 << 7,
  kStale = 1 << 8,
  kSkipMonitor = 1 << 9,
  kSkipSlowlog = 1 << 10,
  kFast = 1 << 11,
  kNoAuth = 1 << 12,
  kNoMulti = 1 << 13,
  kAllowBusy = 1 << 14,       // also runs, without the global lock, while a script has stalled it
  kSecret = 1 << 20,          // SLOWLOG and MONITOR do not show its arguments
  kNamesChannel = 1 << 21,    // for ACLs: its first argument is a channel
  kNamesChannels = 1 << 22,   // all are
  kNamesPatterns = 1 << 23,   // all are patterns of channels
  kExclusive = 1 << 24,       // needs the global lock exclusively
  kOneRow = 1 << 25,          // its first two arguments are a table and a row, which is worth prefetching
  kNotQueued = 1 << 26,       // runs at once after MULTI
  kWhileListening = 1 << 27,  // allowed in RESP2's subscriber mode
  kMayWrite = 1 << 28,        // not a write, but it may add to the log, so it waits while writes are paused
  kReachesFurther = 1 << 29,  // may use keys other than those that it names in the selected database
};
inline constexpr std::string_view kFlagNames[] = {"write",        "readonly", "denyoom", "admin",    "pubsub",
                                                  "noscript",     "blocking", "loading", "stale",    "skip_monitor",
                                                  "skip_slowlog", "fast",     "no_auth", "no_multi", "allow_busy"};

// ACL categories, in the order of kCategoryNames.
namespace acl {
enum Category : uint32_t {
  kKeyspace = 1 << 0,
  kRead = 1 << 1,
  kWrite = 1 << 2,
  kSet = 1 << 3,
  kSortedSet = 1 << 4,
  kList = 1 << 5,
  kHash = 1 << 6,
  kString = 1 << 7,
  kStream = 1 << 8,
  kPubSub = 1 << 9,
  kAdmin = 1 << 10,
  kFast = 1 << 11,
  kSlow = 1 << 12,
  kBlocking = 1 << 13,
  kDangerous = 1 << 14,
  kConnection = 1 << 15,
  kTransaction = 1 << 16,
  kScripting = 1 << 17,
  kTable = 1 << 18,
  kBitmap = 1 << 19,
  kHyperLogLog = 1 << 20,
  kGeo = 1 << 21,
};
inline constexpr std::string_view kCategoryNames[] = {
    "keyspace",    "read",      "write", "set",    "sortedset",   "list",     "hash",      "string",
    "stream",      "pubsub",    "admin", "fast",   "slow",        "blocking", "dangerous", "connection",
    "transaction", "scripting", "table", "bitmap", "hyperloglog", "geo"};
}  // namespace acl

// In any case; 0 when there is none.
uint32_t category_named(std::string_view name);

// What ACL patterns must let a user do with a command's first key, and with its others.
struct KeyAccess {
  static constexpr uint8_t kEither = 0;
  static constexpr uint8_t kRead = 1;
  static constexpr uint8_t kWrite = 2;
  static constexpr uint8_t kBoth = kRead | kWrite;
  static constexpr uint8_t kByFlags = 4;  // read if the command is kReadOnly, and otherwise write

  uint8_t first = kByFlags;
  uint8_t others = kByFlags;
};
inline constexpr KeyAccess kProbing = {KeyAccess::kEither, KeyAccess::kEither};  // shows no more than type or size
inline constexpr KeyAccess kRevealing = {KeyAccess::kBoth, KeyAccess::kBoth};    // a write that shows what was there
inline constexpr KeyAccess kStoring = {KeyAccess::kWrite, KeyAccess::kRead};
inline constexpr KeyAccess kCopying = {KeyAccess::kRead, KeyAccess::kWrite};
inline constexpr KeyAccess kMoving = {KeyAccess::kBoth, KeyAccess::kWrite};

// Where a command's keys are. Positions count the command's name as 0, and a negative `last` counts from the end.
struct KeyPositions {
  constexpr KeyPositions with(KeyAccess needed) const {
    KeyPositions changed = *this;
    changed.access = needed;
    return changed;
  }
  constexpr KeyPositions read_if(bool (*test)(Arguments::List all)) const {
    KeyPositions changed = *this;
    changed.reads = test;
    return changed;
  }

  int first = 0;
  int last = 0;
  int step = 0;
  // The position of a count that is followed by that many more keys, as in EVAL and ZUNION; 0 for none.
  int counted = 0;
  // For what neither describes, such as XREAD: appends the keys.
  void (*find)(Arguments::List all, std::vector<std::string_view>& keys) = nullptr;
  KeyAccess access = {};
  // For a command that some options make both a read and a write, such as SET's GET: whether the request has one.
  bool (*reads)(Arguments::List all) = nullptr;
};
inline constexpr KeyPositions kNoKeys = {};
inline constexpr KeyPositions kFirstKey = {1, 1, 1};

// Some requests can do as much harm as emptying or dropping a table, and so need the right to that too.
struct ExtraRight {
  enum Kind : uint8_t { kTruncate, kDrop };

  Kind kind;
  std::string_view table;
};

// A command's one declaration, which dispatch, COMMAND and ACLs all read.
struct CommandSpec {
  std::string_view name;  // lower case; "config|get" for a subcommand, whose container needs no declaration
  int arity;              // counting the name; negative means at least
  uint32_t flags;
  uint32_t categories;  // besides those that the flags imply
  KeyPositions keys;
  Handler handler;
  // For COMMAND DOCS and HELP: names in lower case, KEYWORDS, [optional], (grouped), a|b, and ... to repeat.
  std::string_view syntax;
  std::string_view summary;
  // For a command on tables: what else this request needs the right to, as the tables are now.
  std::vector<ExtraRight> (*needs)(const Engine& engine, Arguments::List request) = nullptr;
  // For a command that runs a script: its flags, changed by what that script declares. Needs the exclusive lock.
  uint32_t (*script_flags)(Session& session, uint32_t flags, Arguments::List request) = nullptr;
  // For one that is kExclusive: whether the shared lock, under which this is asked, will do this time.
  bool (*can_share)(Session& session) = nullptr;
};

// A command in the table.
struct Command : CommandSpec {
  bool has(uint32_t flag) const { return (flags & flag) != 0; }
  bool accepts(size_t count) const {
    return arity >= 0 ? count == static_cast<size_t>(arity) : count >= static_cast<size_t>(-arity);
  }
  // Where the handler's arguments start.
  size_t first_argument() const { return container != nullptr ? 2 : 1; }
  std::vector<std::string_view> keys_in(Arguments::List all) const;
  // KeyAccess bits, for the key at that place among keys_in(). `all` may be empty, which stands for no options.
  uint8_t access_to_key(size_t place, Arguments::List all) const;

  size_t index = 0;  // its place in all_commands()
  std::string_view group;
  const Command* container = nullptr;
  std::vector<const Command*> subcommands;
};

using CommandSpecs = std::span<const CommandSpec>;
struct CommandGroup {
  std::string_view name;  // as COMMAND DOCS gives it
  CommandSpecs (*specs)();
};
// Fills the table that the functions below read. It is called once, before any of them.
void install_commands(std::span<const CommandGroup> groups);

// Containers and subcommands included.
std::span<const Command* const> all_commands();
// By its full name, in any case. Null when there is none.
const Command* find_command(std::string_view name);
// The command or subcommand that a request names; its container if the subcommand is unknown; else null.
const Command* command_for(Arguments::List request);
// The same for a client's request, in which names mean what rename-command has made them.
const Command* command_for(const Config& config, Arguments::List request);
// Whether some name still stands for it.
bool is_offered(const Config& config, const Command& command);

}  // namespace cellar
