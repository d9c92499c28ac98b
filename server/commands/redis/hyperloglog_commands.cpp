#include <cmath>

#include "base/number.h"
#include "engine/core/bucket_lock.h"
#include "engine/redis/hyperloglog.h"
#include "server/commands/groups.h"
#include "server/commands/redis/string_access.h"

namespace cellar {
namespace {

Status damaged_sketch() { return {"INVALIDOBJ", "Corrupted HLL object detected"}; }

// Nothing if the key is missing.
Result<std::optional<HyperLogLog>> sketch_in(const OpenKey& key) {
  const std::optional<std::string_view> text = CELLAR_TRY(string_in(key));
  if (!text) return std::optional<HyperLogLog>();
  if (!HyperLogLog::is_valid(*text)) return Status("WRONGTYPE", "Key is not a valid HyperLogLog string value.");
  return std::optional(HyperLogLog(*text));
}

// Creates the sketch if it is missing. `change` returns false if it is damaged. Returns whether anything changed.
template <typename Change>
Result<bool> edit_sketch(const Session& session, OpenKey& key, const Change& change) {
  bool is_whole = false;
  const bool changed = key.edit_string([&](Key::StringEditor& string) {
    HyperLogLog::Editor editor(string, session.config().most_sparse_hll_bytes);
    is_whole = change(editor);
  });
  if (!is_whole) return damaged_sketch();
  return changed;
}

Status pfadd(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  CELLAR_TRY(sketch_in(key));
  const auto add = [&](HyperLogLog::Editor& editor) { return editor.add(args.rest()); };
  const bool changed = CELLAR_TRY(edit_sketch(session, key, add));
  if (changed) key.notify(KeyEvent::kString, "pfadd");
  reply.integer(changed);
  return {};
}

// Their strings are valid sketches, or empty for keys that are missing.
Result<std::vector<Key::Source>> sketches_in(const KeyLock& keys) {
  std::vector<Key::Source> sketches(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    const OpenKey key = keys.open(i, Key::kRead);
    const std::optional<HyperLogLog> sketch = CELLAR_TRY(sketch_in(key));
    if (sketch && !sketch->is_whole()) return damaged_sketch();
    sketches[i] = {keys.at(i), sketch ? key.string() : ""};
  }
  return sketches;
}

HyperLogLog::Registers union_of(std::span<const Key::Source> sketches) {
  HyperLogLog::Registers registers = {};
  for (const Key::Source& sketch : sketches) {
    if (!sketch.text.empty()) HyperLogLog(sketch.text).merge_into(registers);
  }
  return registers;
}

// The count is kept in the string, where clients can see it. So keeping it is a write, made only when one is allowed.
Result<uint64_t> count_and_cache(Session& session, OpenKey& key) {
  const std::optional<HyperLogLog> sketch = CELLAR_TRY(sketch_in(key));
  if (!sketch) return uint64_t{0};
  if (const std::optional<uint64_t> cached = sketch->cached_count()) return *cached;
  const std::optional<uint64_t> estimate = sketch->count();
  if (!estimate) return damaged_sketch();
  if (admit_write(session, 2 * key.at().key.size() + 64)) {
    key.edit_string([&](Key::StringEditor& string) { HyperLogLog::Editor(string, 0).cache_count(*estimate); });
  }
  return *estimate;
}

Status pfcount(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() == 1) {
    LockedKey key(session, args.next(), Key::kRead);
    reply.integer(CELLAR_TRY(count_and_cache(session, key)));
    return {};
  }
  const KeyLock keys(session, args.rest());
  reply.integer(HyperLogLog::count_of(union_of(CELLAR_TRY(sketches_in(keys)))));
  return {};
}

Status pfmerge(Session& session, Arguments& args, Reply& reply) {
  const KeyLock keys(session, args.rest());
  const std::vector<Key::Source> sketches = CELLAR_TRY(sketches_in(keys));
  CELLAR_TRY(admit_write(session, 3 * HyperLogLog::kDenseSize));
  OpenKey destination = keys.open(0, Key::kWrite);
  const auto is_dense = [](const Key::Source& sketch) {
    return !sketch.text.empty() && HyperLogLog(sketch.text).is_dense();
  };
  if (std::any_of(sketches.begin(), sketches.end(), is_dense)) {
    destination.derive_string(Derivation::sketch_union(), sketches, destination.deadline());
  } else {
    const HyperLogLog::Registers registers = union_of(sketches);
    CELLAR_TRY(
        edit_sketch(session, destination, [&](HyperLogLog::Editor& editor) { return editor.raise_to(registers); }));
  }
  destination.notify(KeyEvent::kString, "pfadd");
  reply.ok();
  return {};
}

std::string describe_runs(const HyperLogLog& sketch) {
  std::string text;
  sketch.for_each_run([&](HyperLogLog::Run run) {
    if (!text.empty()) text += ' ';
    text += run.value > 0 ? fmt::format("v:{},{}", run.value, run.length)
                          : fmt::format("{}:{}", run.bytes == 1 ? 'z' : 'Z', run.length);
  });
  return text;
}

Status pfdebug(Session& session, Arguments& args, Reply& reply) {
  const std::string_view action = args.next();
  LockedKey key(session, args.next(), Key::kWrite);
  const std::optional<HyperLogLog> sketch = CELLAR_TRY(sketch_in(key));
  if (!sketch) return error("The specified key does not exist");
  const auto make_dense = [](HyperLogLog::Editor& editor) { return editor.make_dense(); };
  if (same_word(action, "ENCODING")) {
    reply.simple(sketch->is_dense() ? "dense" : "sparse");
  } else if (same_word(action, "DECODE")) {
    if (sketch->is_dense()) return error("HLL encoding is not sparse");
    reply.bulk(describe_runs(*sketch));
  } else if (same_word(action, "TODENSE")) {
    reply.integer(CELLAR_TRY(edit_sketch(session, key, make_dense)));
  } else if (same_word(action, "GETREG")) {
    CELLAR_TRY(edit_sketch(session, key, make_dense));
    HyperLogLog::Registers registers = {};
    HyperLogLog(key.string()).merge_into(registers);
    reply.array(registers.size());
    for (const uint8_t value : registers) reply.integer(value);
  } else {
    return error("Unknown PFDEBUG subcommand '{}'", action);
  }
  return {};
}

// Counts known sets, in an engine of its own, with one sketch that starts sparse and one that is dense throughout.
Status pfselftest(Session& session, Arguments& /*args*/, Reply& reply) {
  constexpr double kTolerance = 6 * 1.04 / 128;  // six standard errors
  Engine engine(session.node().time());
  Context context(engine);
  context.hold(GlobalLock::kShared);
  Table& database = engine.database(0);
  for (int64_t added = 0, goal = 1; goal <= 10'000; added = std::exchange(goal, 10 * goal)) {
    std::optional<uint64_t> counts[2];
    for (const size_t most_sparse : {0, 3000}) {
      const RowKey at = database.locate(most_sparse == 0 ? "dense" : "sparse");
      const BucketLock lock(context, database.bucket(at));
      Key key(context, database, at, Key::kWrite);
      key.edit_string([&](Key::StringEditor& string) {
        HyperLogLog::Editor editor(string, most_sparse);
        for (int64_t i = added; i < goal; ++i) editor.add({{IntegerText(i)}});
      });
      counts[most_sparse == 0 ? 0 : 1] = HyperLogLog(key.string()).count();
    }
    const auto found = static_cast<int64_t>(counts[0].value_or(0));
    if (counts[0] != counts[1] ||
        static_cast<double>(std::abs(found - goal)) > kTolerance * static_cast<double>(goal)) {
      return {"TESTFAILED", fmt::format("{} elements count as {} and {}", goal, found, counts[1].value_or(0))};
    }
  }
  reply.ok();
  return {};
}

constexpr KeyPositions kMergedKeys = kAllKeys.with({KeyAccess::kBoth, KeyAccess::kRead});
constexpr KeyPositions kKeyAfterAction = {2, 2, 1};

constexpr CommandSpec kHyperLogLogCommands[] = {
    {"pfadd", -2, kGrows | kFast, acl::kHyperLogLog, kFirstKey, pfadd, "key [element...]",
     "Adds elements to a HyperLogLog."},
    {"pfcount", -2, kReadOnly | kMayWrite, acl::kHyperLogLog, kAllKeys, pfcount, "key...",
     "Estimates how many different elements some HyperLogLogs have been given."},
    {"pfmerge", -2, kGrows, acl::kHyperLogLog, kMergedKeys, pfmerge, "destkey [sourcekey...]",
     "Adds HyperLogLogs to another."},
    {"pfdebug", 3, kGrows | kAdmin, acl::kHyperLogLog, kKeyAfterAction.with(kCopying), pfdebug,
     "(GETREG|DECODE|ENCODING|TODENSE) key", "Shows or changes the form of a HyperLogLog."},
    {"pfselftest", 1, kAdmin, acl::kHyperLogLog, kNoKeys, pfselftest, "",
     "Checks HyperLogLog's estimates of some known sets."},
};

}  // namespace

CommandSpecs hyperloglog_commands() { return kHyperLogLogCommands; }

}  // namespace cellar
