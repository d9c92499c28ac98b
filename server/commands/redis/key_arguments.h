#pragma once

#include "base/function_ref.h"
#include "engine/redis/sampling.h"
#include "server/blocking/key_lock.h"
#include "server/blocking/waiters.h"
#include "server/core/command.h"
#include "server/dispatch/admission.h"

// Arguments and replies that commands on several of Redis's types share. The errors are Redis's.
namespace cellar {

// The next argument, as an integer within bounds. A `complaint` replaces the usual errors.
Result<int64_t> integer_in(Arguments& args, int64_t least, int64_t most, std::string_view complaint = {});
// The count of LPOP, SPOP or ZPOPMIN, if there is one.
Result<std::optional<size_t>> optional_count(Arguments& args);
// The LIMIT of SINTERCARD or ZINTERCARD, where 0 is none.
Result<size_t> cardinality_limit(Arguments& args);
Result<size_t> parse_key_count(Arguments& args);
Result<size_t> check_database(const Session& session, int64_t number);
Result<size_t> parse_database(const Session& session, Arguments& args);
// Cursors and the parts of stream ids, which Redis reads more freely than other integers.
std::optional<uint64_t> parse_unsigned(std::string_view text);

inline int64_t now_in_millis(const Session& session) { return session.context().now() / kMicrosPerMilli; }
// Whether the commands are those that a Redis wrote to its AOF or sent to its replicas. They have already happened.
inline bool repeats_redis(const Session& session) { return session.context().expiry_time() == 0; }

// How a command gives a time.
struct TimeUnit {
  int64_t millis;
  bool absolute;

  // Fails on overflow.
  Result<Deadline> deadline(const Session& session, int64_t amount) const;
};
inline constexpr TimeUnit kSeconds = {1000, false};
inline constexpr TimeUnit kMillis = {1, false};
inline constexpr TimeUnit kAtSeconds = {1000, true};
inline constexpr TimeUnit kAtMillis = {1, true};

inline constexpr std::pair<std::string_view, const TimeUnit*> kExpiryWords[] = {
    {"EX", &kSeconds}, {"PX", &kMillis}, {"EXAT", &kAtSeconds}, {"PXAT", &kAtMillis}};

// The conditions of EXPIRE and HEXPIRE. No deadline counts as the latest.
struct ExpireCondition {
  // Takes the next argument if it is one of them.
  bool take(Arguments& args);
  bool allows(Deadline old, Deadline next) const {
    return !(old == kNever ? has_one : has_none) && (!later || next > old) && (!earlier || next < old);
  }

  bool has_none = false;
  bool has_one = false;
  bool later = false;
  bool earlier = false;
};

Status invalid_expire_time(const Session& session);
// Redis removes a key at once when it is given a deadline that is not in the future.
inline bool is_due(const Session& session, Deadline deadline) {
  return deadline <= session.context().expiry_time() / kMicrosPerMilli;
}

// The part of a sequence from `start` to `stop`, both included, where negative indexes count from the end.
struct IndexRange {
  static Result<IndexRange> parse(Arguments& args);

  struct Span {
    size_t first = 0;
    size_t count = 0;
  };
  Span within(size_t size) const;

  int64_t start;
  int64_t stop;
};

// LMPOP's and ZMPOP's arguments, after a timeout if they block: numkeys key... side [COUNT count].
struct MultiPop {
  static Result<MultiPop> parse(const Session& session, Arguments& args, bool blocks, std::string_view first_side,
                                std::string_view second_side);

  Arguments::List keys;
  bool second_side = false;
  size_t count = 1;
  std::optional<int64_t> timeout;
};

// Lets `pop` reply from the first of the keys that exists. Without one, waits if there is a timeout (see
// BlockedRequest).
template <typename Pop>
Status pop_first(Session& session, Type type, Arguments::List names, std::optional<int64_t> timeout, Reply& reply,
                 Pop pop) {
  const auto attempt = [pop](const KeyLock& keys, Reply& out) -> Result<bool> {
    for (size_t i = 0; i < keys.size(); ++i) {
      OpenKey key = keys.open(i, Key::kWrite);
      if (!key.exists()) continue;
      CELLAR_TRY(pop(key, out));
      return true;
    }
    return false;
  };
  return session.service<Waiters>().take_or_wait(session, {type, names, attempt, timeout}, reply);
}

// The arguments of HRANDFIELD and its kin after the key: [count [keyword]].
struct SampleRequest {
  static Result<SampleRequest> parse(Arguments& args, std::string_view keyword);

  using Emit = FunctionRef<void(std::string_view name, FunctionRef<void()> write_value)>;
  // Replies with what `draw` emits from a collection of `size`, or fails if that is too much.
  Status reply_with(Reply& reply, size_t size, FunctionRef<void(Emit)> draw) const;

  Sample sample;
  bool counted = false;
  bool with_values = false;
};

// The options of SCAN and its kin.
struct ScanRequest {
  static Result<uint64_t> parse_cursor(Arguments& args);
  // `scanned` is the collection's type, or nothing for a database.
  static Result<ScanRequest> parse(Arguments& args, std::optional<Type> scanned);

  bool matches(std::string_view name) const;

  std::optional<std::string_view> pattern;
  std::optional<std::string_view> type;
  size_t count = 10;
  bool with_values = true;
};

// Writes a page: the cursor that `scan` returns, and the strings that it has given to its argument.
using EmitString = FunctionRef<void(std::string_view)>;
void reply_with_page(Reply& reply, FunctionRef<uint64_t(EmitString)> scan);

// HSCAN, SSCAN and ZSCAN. `scan` takes the collection, the cursor, the ScanRequest and an EmitString.
template <typename Collection, typename Scan>
Status scan_collection(Session& session, Arguments& args, Reply& reply, Scan scan) {
  const LockedKey key(session, args.next(), Key::kRead);
  const uint64_t cursor = CELLAR_TRY(ScanRequest::parse_cursor(args));
  const Collection& collection = *CELLAR_TRY(key.as<Collection>());
  const ScanRequest request = key.exists() ? CELLAR_TRY(ScanRequest::parse(args, Collection::kType)) : ScanRequest();
  reply_with_page(reply, [&](EmitString emit) { return scan(collection, cursor, request, emit); });
  return {};
}

// LLEN, SCARD, ZCARD and XLEN.
template <typename Collection>
Status collection_size(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  reply.integer(CELLAR_TRY(key.as<Collection>())->size());
  return {};
}

// SREM and ZREM.
template <typename Collection>
Status erase_members(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  size_t erased = 0;
  CELLAR_TRY(key.edit<Collection>(session.command->name, [&](Collection& collection, Buffer* changes) {
    for (const std::string_view member : args.rest()) erased += collection.erase(member, changes) ? 1 : 0;
  }));
  reply.integer(erased);
  return {};
}

// Whether a result of that size may take the place of what the key holds. It may be far larger than the request that
// was admitted.
Status admit_result(Session& session, const OpenKey& destination, size_t bytes);

// Puts a finished collection in place of whatever the first key holds, and replies with its size. The event has the
// command's name unless another is given.
template <typename Collection>
Status store_result(const KeyLock& keys, std::unique_ptr<Collection> result, Reply& reply,
                    std::string_view event = {}) {
  OpenKey destination = keys.open(0, Key::kWrite);
  CELLAR_TRY(admit_result(keys.session(), destination, result->bytes()));
  reply.integer(result->size());
  if (result->is_spent()) {
    destination.remove();
    return {};
  }
  destination.set_object(std::move(result));
  destination.notify_edit(Collection::kType, event.empty() ? keys.session().command->name : event);
  destination.offer();
  return {};
}

inline constexpr uint32_t kFastRead = kReadOnly | kFast;
inline constexpr uint32_t kFastWrite = kWrite | kFast;
inline constexpr uint32_t kGrows = kWrite | kDenyOom;
inline constexpr KeyPositions kTwoKeys = {1, 2, 1};
inline constexpr KeyPositions kAllKeys = {1, -1, 1};
inline constexpr KeyPositions kKeysThenTimeout = {1, -2, 1};
inline constexpr KeyPositions kCountedKeys = {.counted = 1};
inline constexpr KeyPositions kTimeoutThenCountedKeys = {.counted = 2};

}  // namespace cellar
