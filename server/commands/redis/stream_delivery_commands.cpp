#include <algorithm>

#include "base/number.h"
#include "server/commands/groups.h"
#include "server/commands/redis/stream_arguments.h"

// The commands with which consumers get entries, acknowledge them and take them from each other.
namespace cellar {
namespace {

using GroupEditor = StreamGroups::Editor;

// The key's stream, which must have the group.
Result<const Stream*> stream_with_group(const OpenKey& key, std::string_view group, std::string_view where = {}) {
  const Stream* stream = CELLAR_TRY(key.as<Stream>());
  if (stream->groups().find(group) == nullptr) return no_such_key_or_group(key, group, where);
  return stream;
}

// Lets `act` work for a consumer, which is created if it is missing. It returns whether it got pending entries.
template <typename Act>
void act_as_consumer(OpenKey& key, std::string_view group, std::string_view consumer, int64_t now, const Act& act) {
  bool is_new = false;
  edit_group(key, group, [&](GroupEditor& editor) {
    is_new = editor.use_consumer(consumer, now);
    editor.note_attempt(now, act(editor));
  });
  if (is_new) key.notify(KeyEvent::kStream, "xgroup-createconsumer");
}

// Writes the entry, unless the stream no longer has it.
bool write_entry_with_id(Reply& reply, const Stream& stream, StreamId id) {
  return stream.for_each(id, id, false, 1,
                         [&](StreamId, Stream::Fields fields) { write_stream_entry(reply, id, fields); }) > 0;
}

// XREADGROUP's attempt.
class GroupRead {
 public:
  explicit GroupRead(const StreamRead& request)
      : group_(request.group),
        consumer_(request.consumer),
        needs_ack_(request.needs_ack),
        most_(request.most),
        id_texts_(request.ids) {}

  Result<bool> operator()(const KeyLock& keys, Reply& reply) {
    for (size_t i = 0; i < keys.size(); ++i) {
      CELLAR_TRY(stream_with_group(keys.open(i, Key::kRead), group_, " in XREADGROUP with GROUP option"));
      if (i == starts_.size()) starts_.push_back(CELLAR_TRY(parse_start(id_texts_[i])));
    }
    const size_t opened = reply.open();
    size_t streams = 0;
    for (size_t i = 0; i < keys.size(); ++i) {
      // A stream may be named many times. A client whose output has passed its limit gets none of it.
      if (streams > 0 && !keys.session().check_reply_size(reply)) break;
      OpenKey key = keys.open(i, Key::kPeek);
      streams += read(key, starts_[i], now_in_millis(keys.session()), reply) ? 1 : 0;
    }
    if (streams == 0) {
      reply.bytes().truncate(opened);
      return false;
    }
    reply.resp3() ? reply.close_map(opened, streams) : reply.close_array(opened, streams);
    return true;
  }

 private:
  // The id after which the consumer's pending entries are read again. As in Redis, the highest stands for ">".
  static Result<StreamId> parse_start(std::string_view text) {
    if (text == ">") return StreamId::highest();
    if (text != "$" && text != "+") return parse_stream_id(text);
    return error(
        "The {0} ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer by "
        "specifying a proper ID, or use the > ID to get new messages. The {0} ID would just return an empty result "
        "set.",
        text);
  }

  // Returns whether it wrote anything.
  bool read(OpenKey& key, StreamId start, int64_t now, Reply& reply) const {
    const auto& stream = static_cast<const Stream&>(*key.object());
    const bool wants_new = start == StreamId::highest();
    bool replied = false;
    act_as_consumer(key, group_, consumer_, now, [&](GroupEditor& editor) {
      replied = !wants_new || stream.has_entry_after(editor.group().position.last_delivered);
      if (!replied) return false;
      if (!reply.resp3()) reply.array(2);
      reply.bulk(key.at().key);
      const size_t opened = reply.open();
      reply.close_array(opened, wants_new ? deliver(stream, editor, now, reply)
                                          : deliver_again(stream, editor, *start.next(), now, reply));
      return wants_new && needs_ack_;
    });
    return replied;
  }

  size_t deliver(const Stream& stream, GroupEditor& editor, int64_t now, Reply& reply) const {
    GroupPosition position = editor.group().position;
    const auto deliver_one = [&](StreamId id, Stream::Fields fields) {
      position = stream.position_after(position, id);
      if (needs_ack_) editor.set_pending(id, now, 1);
      write_stream_entry(reply, id, fields);
    };
    const size_t count =
        stream.for_each(*position.last_delivered.next(), StreamId::highest(), false, most_, deliver_one);
    editor.set_position(position);
    return count;
  }

  size_t deliver_again(const Stream& stream, GroupEditor& editor, StreamId from, int64_t now, Reply& reply) const {
    size_t count = 0;
    for (auto at = editor.consumer().pending.from(from); at && count < most_; at.next(), ++count) {
      if (write_entry_with_id(reply, stream, at->id())) {
        editor.set_pending(at->id(), now, at->deliveries + 1);
        continue;
      }
      reply.array(2);
      write_stream_id(reply, at->id());
      reply.null_array();
    }
    return count;
  }

  std::string group_;
  std::string consumer_;
  bool needs_ack_;
  size_t most_;
  Arguments::List id_texts_;  // only for the first attempt
  std::vector<StreamId> starts_;
};

Status xreadgroup(Session& session, Arguments& args, Reply& reply) {
  const StreamRead request = CELLAR_TRY(StreamRead::parse(session, args, true));
  BlockedRequest blocked{Type::kStream, request.keys, GroupRead(request), request.timeout};
  blocked.needs_keys = true;
  return session.service<Waiters>().take_or_wait(session, std::move(blocked), reply);
}

Status xack(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  const std::string_view group = args.next();
  size_t count = 0;
  if (CELLAR_TRY(key.as<Stream>())->groups().find(group) != nullptr) {
    std::vector<StreamId> ids;
    ids.reserve(args.remaining());
    while (!args.done()) ids.push_back(CELLAR_TRY(parse_stream_id(args.next())));
    edit_group(key, group, [&](GroupEditor& editor) {
      for (const StreamId id : ids) count += editor.acknowledge(id) ? 1 : 0;
    });
  }
  reply.integer(count);
  return {};
}

// What XCLAIM and XAUTOCLAIM do to each entry.
struct Claim {
  static Result<Claim> parse(const Session& session, Arguments& args) {
    const std::optional<int64_t> least_idle = parse_integer(args.next());
    if (!least_idle) return error("Invalid min-idle-time argument for {}", upper_case(session.command->name));
    return Claim{*least_idle};
  }

  bool is_due(const PendingEntry& entry, int64_t now) const {
    return least_idle <= 0 || now - entry.delivered_at >= least_idle;
  }

  // The stream must have the entry, which has been delivered that many times.
  void take(const Stream& stream, GroupEditor& editor, StreamId id, uint64_t deliveries, Reply& reply) const {
    editor.set_pending(id, delivered_at, new_deliveries >= 0 ? new_deliveries : deliveries + (ids_only ? 0 : 1));
    ids_only ? write_stream_id(reply, id) : void(write_entry_with_id(reply, stream, id));
  }

  int64_t least_idle;
  int64_t delivered_at = 0;
  int64_t new_deliveries = -1;
  bool ids_only = false;
};

struct ClaimRequest {
  static Result<ClaimRequest> parse(const Session& session, Arguments& args) {
    ClaimRequest request{CELLAR_TRY(Claim::parse(session, args))};
    for (; !args.done(); args.next()) {
      const Result<StreamId> id = parse_stream_id(args.peek());
      if (!id) break;
      request.ids.push_back(*id);
    }
    const auto number = [&](std::string_view option) {
      return integer_in(args, INT64_MIN, INT64_MAX, fmt::format("Invalid {} option argument for XCLAIM", option));
    };
    const int64_t now = now_in_millis(session);
    int64_t time = now;
    while (!args.done()) {
      const bool has_value = args.remaining() > 1;
      if (args.take("FORCE")) {
        request.forced = true;
      } else if (args.take("JUSTID")) {
        request.claim.ids_only = true;
      } else if (has_value && args.take("IDLE")) {
        time = now - std::max<int64_t>(CELLAR_TRY(number("IDLE")), 0);
      } else if (has_value && args.take("TIME")) {
        time = CELLAR_TRY(number("TIME"));
      } else if (has_value && args.take("RETRYCOUNT")) {
        request.claim.new_deliveries = CELLAR_TRY(number("RETRYCOUNT"));
      } else if (has_value && args.take("LASTID")) {
        request.last_delivered = CELLAR_TRY(parse_stream_id(args.next()));
      } else {
        return error("Unrecognized XCLAIM option '{}'", args.peek());
      }
    }
    // The client's clock may be ahead of the server's.
    request.claim.delivered_at = time < 0 || time > now ? now : time;
    return request;
  }

  Claim claim;
  std::vector<StreamId> ids;
  bool forced = false;
  StreamId last_delivered;
};

Status xclaim(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kRead);
  const std::string_view group = args.next();
  const std::string_view consumer = args.next();
  const Stream& stream = *CELLAR_TRY(stream_with_group(key, group));
  const ClaimRequest request = CELLAR_TRY(ClaimRequest::parse(session, args));
  const int64_t now = now_in_millis(session);
  const size_t opened = reply.open();
  size_t count = 0;
  act_as_consumer(key, group, consumer, now, [&](GroupEditor& editor) {
    if (const GroupPosition& position = editor.group().position; request.last_delivered > position.last_delivered) {
      editor.set_position({request.last_delivered, position.entries_read});
    }
    for (const StreamId id : request.ids) {
      // An id may be named many times. A client whose output has passed its limit gets none of it.
      if (!session.check_reply_size(reply)) break;
      const PendingEntry* entry = editor.group().pending.with_id(id);
      if (!stream.contains(id)) {
        editor.acknowledge(id);
      } else if (entry != nullptr ? request.claim.is_due(*entry, now) : request.forced) {
        request.claim.take(stream, editor, id, entry != nullptr ? entry->deliveries : 1, reply);
        ++count;
      }
    }
    return count > 0;
  });
  reply.close_array(opened, count);
  return {};
}

Status xautoclaim(Session& session, Arguments& args, Reply& reply) {
  constexpr size_t kLooksForEach = 10;
  const std::string_view name = args.next();
  const std::string_view group = args.next();
  const std::string_view consumer = args.next();
  Claim claim = CELLAR_TRY(Claim::parse(session, args));
  const StreamId start = CELLAR_TRY(parse_stream_bound(args.next(), false));
  size_t most = 100;
  while (!args.done()) {
    if (args.remaining() > 1 && args.take("COUNT")) {
      most = static_cast<size_t>(CELLAR_TRY(integer_in(args, 1, INT64_MAX / sizeof(StreamId), "COUNT must be > 0")));
    } else if (args.take("JUSTID")) {
      claim.ids_only = true;
    } else {
      return syntax_error();
    }
  }
  LockedKey key(session, name, Key::kRead);
  const Stream& stream = *CELLAR_TRY(stream_with_group(key, group));
  const int64_t now = claim.delivered_at = now_in_millis(session);

  // The reply starts with where to go on, which is known only at the end.
  Reply claimed;
  claimed.set_resp3(reply.resp3());
  size_t count = 0;
  std::vector<StreamId> deleted;
  StreamId next;
  act_as_consumer(key, group, consumer, now, [&](GroupEditor& editor) {
    const PendingList& pending = editor.group().pending;
    auto at = pending.from(start);
    for (size_t looks = kLooksForEach * most; at && looks > 0 && count + deleted.size() < most; --looks) {
      const StreamId id = at->id();
      if (!stream.contains(id)) {
        editor.acknowledge(deleted.emplace_back(id));
        at = pending.from(id);
        continue;
      }
      if (claim.is_due(*at.get(), now)) {
        claim.take(stream, editor, id, at->deliveries, claimed);
        ++count;
      }
      at.next();
    }
    if (at) next = at->id();
    return count > 0;
  });
  reply.array(3);
  write_stream_id(reply, next);
  reply.array(count);
  reply.bytes().append(claimed.bytes().view());
  reply.array(deleted.size());
  for (const StreamId id : deleted) write_stream_id(reply, id);
  return {};
}

void write_pending_summary(const ConsumerGroup& group, Reply& reply) {
  reply.array(4);
  reply.integer(group.pending.size());
  if (group.pending.empty()) {
    reply.null();
    reply.null();
    reply.null_array();
    return;
  }
  write_stream_id(reply, group.pending.first()->id());
  write_stream_id(reply, group.pending.last()->id());
  const size_t opened = reply.open();
  size_t count = 0;
  for (const auto& [name, consumer] : group.consumers) {
    if (consumer.pending.empty()) continue;
    reply.array(2);
    reply.bulk(name);
    reply.bulk(IntegerText(static_cast<int64_t>(consumer.pending.size())));
    ++count;
  }
  reply.close_array(opened, count);
}

// XPENDING's arguments after the group, if it has any.
struct PendingRange {
  static Result<PendingRange> parse(Arguments& args) {
    if (args.remaining() < 3 || args.remaining() > 6) return syntax_error();
    PendingRange range;
    if (args.take("IDLE")) range.least_idle = CELLAR_TRY(args.integer());
    if (args.remaining() < 3) return syntax_error();
    const Arguments::List ends = args.next(2);
    range.most = CELLAR_TRY(args.integer());
    range.low = CELLAR_TRY(parse_stream_bound(ends[0], false));
    range.high = CELLAR_TRY(parse_stream_bound(ends[1], true));
    if (!args.done()) range.consumer = args.next();  // Redis ignores what follows
    return range;
  }

  int64_t least_idle = 0;
  StreamId low;
  StreamId high;
  int64_t most = 0;
  std::optional<std::string_view> consumer;
};

Status write_pending_range(const Session& session, const PendingList& pending, const PendingRange& range,
                           Reply& reply) {
  const size_t opened = reply.open();
  int64_t count = 0;
  for (auto at = pending.from(range.low); at && count < range.most && at->id() <= range.high; at.next()) {
    const int64_t idle = now_in_millis(session) - at->delivered_at;
    if (range.least_idle != 0 && idle < range.least_idle) continue;
    CELLAR_TRY(session.check_reply_size(reply));
    reply.array(4);
    write_stream_id(reply, at->id());
    reply.bulk(at->consumer->name);
    reply.integer(std::max<int64_t>(idle, 0));
    reply.integer(at->deliveries);
    ++count;
  }
  reply.close_array(opened, static_cast<size_t>(count));
  return {};
}

Status xpending(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const std::string_view group_name = args.next();
  const bool summarises = args.done();
  const PendingRange range = summarises ? PendingRange() : CELLAR_TRY(PendingRange::parse(args));
  const LockedKey key(session, name, Key::kRead);
  const ConsumerGroup& group = *CELLAR_TRY(stream_with_group(key, group_name))->groups().find(group_name);
  if (summarises) {
    write_pending_summary(group, reply);
    return {};
  }
  if (!range.consumer) return write_pending_range(session, group.pending, range, reply);
  const Consumer* consumer = group.find_consumer(*range.consumer);
  if (consumer != nullptr) return write_pending_range(session, consumer->pending, range, reply);
  reply.array(0);
  return {};
}

constexpr KeyPositions kGroupReadKeys = {.find = StreamRead::find_keys, .access = {KeyAccess::kRead, KeyAccess::kRead}};

constexpr CommandSpec kStreamDeliveryCommands[] = {
    {"xreadgroup", -7, kWrite | kBlocking, acl::kStream, kGroupReadKeys, xreadgroup,
     "GROUP (group consumer) [COUNT count] [BLOCK milliseconds] [NOACK] STREAMS key... id...",
     "Gives a consumer its group's next entries, or waits for some; or gives it its pending entries again."},
    {"xack", -4, kFastWrite, acl::kStream, kFirstKey, xack, "key group id...",
     "Acknowledges entries, so that they are no longer pending."},
    {"xpending", -3, kReadOnly, acl::kStream, kFirstKey, xpending,
     "key group [[IDLE min-idle-time] start end count [consumer]]", "Sums up or lists a group's pending entries."},
    {"xclaim", -6, kFastWrite, acl::kStream, kFirstKey, xclaim,
     "key group consumer min-idle-time id... [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] "
     "[JUSTID] [LASTID lastid]",
     "Gives pending entries to another consumer."},
    {"xautoclaim", -6, kFastWrite, acl::kStream, kFirstKey, xautoclaim,
     "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     "Finds pending entries that have been idle, and gives them to another consumer."},
};

}  // namespace

CommandSpecs stream_delivery_commands() { return kStreamDeliveryCommands; }

}  // namespace cellar
