#include <algorithm>

#include "server/commands/groups.h"
#include "server/commands/redis/stream_arguments.h"

namespace cellar {
namespace {

// The trimming options of XADD and XTRIM.
class TrimOptions {
 public:
  // Takes the next option if it is one of these.
  Result<bool> take(Arguments& args) {
    if (args.remaining() < 2) return false;
    if (args.take("LIMIT")) {
      limit_ = CELLAR_TRY(args.integer());
      if (*limit_ < 0) return error("The LIMIT argument must be >= 0.");
      return true;
    }
    const bool by_length = args.take("MAXLEN");
    if (!by_length && !args.take("MINID")) return false;
    if (trim_) return error("syntax error, MAXLEN and MINID options at the same time are not compatible");
    Stream::Trim& trim = trim_.emplace();
    if (args.remaining() > 1 && !args.take("=")) trim.whole_nodes = args.take("~");
    if (!by_length) {
      trim.lowest_left = CELLAR_TRY(parse_stream_id(args.next()));
      return true;
    }
    const int64_t length = CELLAR_TRY(args.integer());
    if (length < 0) return error("The MAXLEN argument must be >= 0.");
    trim.most_left = static_cast<size_t>(length);
    return true;
  }

  Result<std::optional<Stream::Trim>> finish(const Session& session, bool required) {
    if (!trim_ && limit_ > 0) return error("syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (!trim_ && required) return error("syntax error, XTRIM must be called with a trimming strategy");
    if (trim_ && trim_->whole_nodes) {
      if (limit_ != 0) trim_->limit = limit_ ? static_cast<size_t>(*limit_) : usual_limit(session.config());
    } else if (limit_ && !repeats_redis(session)) {  // Redis passes on ~ as =, and leaves the LIMIT in
      return error("syntax error, LIMIT cannot be used without the special ~ option");
    }
    return trim_;
  }

 private:
  // A hundred nodes' worth.
  static size_t usual_limit(const Config& config) {
    return config.stream_node_entries == 0 ? 10'000 : 100 * std::min<size_t>(config.stream_node_entries, 10'000);
  }

  std::optional<Stream::Trim> trim_;
  std::optional<int64_t> limit_;
};

// XADD's id, of which the sequence or both parts may be left to the server.
struct NewId {
  static Result<NewId> parse(std::string_view text) {
    if (text == "*") return NewId();
    const bool open = text.ends_with("-*") && text.find('-') == text.size() - 2;
    const StreamId id = CELLAR_TRY(parse_stream_id(open ? text.substr(0, text.size() - 2) : text));
    return NewId{id.time, open ? std::nullopt : std::optional(id.sequence)};
  }

  Result<StreamId> after(StreamId last, Timestamp now) const {
    const std::optional<StreamId> next = last.next();
    if (!next) return error("The stream has exhausted the last possible ID, unable to add more items");
    if (!time) return std::max(*next, StreamId{static_cast<uint64_t>(now / kMicrosPerMilli), 0});
    const StreamId id{*time, sequence.value_or(*time == last.time ? next->sequence : 0)};
    if (id <= last) return error("The ID specified in XADD is equal or smaller than the target stream top item");
    return id;
  }

  std::optional<uint64_t> time;
  std::optional<uint64_t> sequence;
};

Status xadd(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  TrimOptions options;
  bool creates = true;
  do {
    while (args.take("NOMKSTREAM")) creates = false;
  } while (CELLAR_TRY(options.take(args)));
  const NewId wanted = args.done() ? NewId() : CELLAR_TRY(NewId::parse(args.next()));
  const std::optional<Stream::Trim> trim = CELLAR_TRY(options.finish(session, false));
  const Stream::Fields fields = args.rest();
  if (fields.empty() || fields.size() % 2 != 0) return wrong_arity(session.command->name);
  if (wanted.time == 0U && wanted.sequence == 0U) return error("The ID specified in XADD must be greater than 0-0");
  size_t size = 0;
  for (const std::string_view text : fields) size += packed_size(text);
  if (size > limits::kStreamEntry) return error("Elements are too large to be stored");

  LockedKey key(session, name, Key::kWrite);
  if (!key.exists() && !creates) {
    reply.null();
    return {};
  }
  const StreamId id = CELLAR_TRY(wanted.after(CELLAR_TRY(key.as<Stream>())->last_id(), session.context().now()));
  write_stream_id(reply, id);
  size_t trimmed = 0;
  CELLAR_TRY(key.edit<Stream>("xadd", [&](Stream& stream, Buffer* changes) {
    stream.add(id, fields, changes, {session.config().stream_node_entries, session.config().stream_node_bytes});
    if (trim) trimmed = stream.trim(*trim, changes, key.reclaimer());
  }));
  if (trimmed > 0) key.notify(KeyEvent::kStream, "xtrim");
  return {};
}

Status xtrim(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  TrimOptions options;
  while (!args.done()) {
    if (!CELLAR_TRY(options.take(args))) return syntax_error();
  }
  const std::optional<Stream::Trim> trim = CELLAR_TRY(options.finish(session, true));
  return key.edit<Stream>(
      "xtrim", [&](Stream& stream, Buffer* changes) { reply.integer(stream.trim(*trim, changes, key.reclaimer())); });
}

Status xdel(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  std::vector<StreamId> ids;
  while (key.holds(Type::kStream) && !args.done()) ids.push_back(CELLAR_TRY(parse_stream_id(args.next())));
  return key.edit<Stream>("xdel", [&](Stream& stream, Buffer* changes) {
    reply.integer(std::count_if(ids.begin(), ids.end(), [&](StreamId id) { return stream.erase(id, changes); }));
  });
}

template <bool kDescending>
Status xrange(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const Arguments::List ends = args.next(2);
  const StreamId low = CELLAR_TRY(parse_stream_bound(ends[kDescending ? 1 : 0], false));
  const StreamId high = CELLAR_TRY(parse_stream_bound(ends[kDescending ? 0 : 1], true));
  size_t most = SIZE_MAX;
  while (args.take("COUNT")) most = static_cast<size_t>(std::max<int64_t>(CELLAR_TRY(args.integer()), 0));
  CELLAR_TRY(args.end());
  const Stream& stream = *CELLAR_TRY(key.as<Stream>());
  most == 0 && key.exists() ? reply.null_array() : write_stream_entries(reply, stream, low, high, kDescending, most);
  return {};
}

// The id after which XREAD starts.
Result<StreamId> parse_start(std::string_view text, const Stream& stream) {
  if (text == "$") return stream.last_id();
  if (text == ">") {
    return error("The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.");
  }
  if (text != "+") return parse_stream_id(text);
  StreamId before_last;
  stream.for_each({}, StreamId::highest(), true, 1, [&](StreamId id, Stream::Fields) { before_last = *id.previous(); });
  return before_last;
}

// XREAD's attempt. The first call fixes where each stream is read from.
struct ReadStreams {
  Result<bool> operator()(const KeyLock& keys, Reply& reply) {
    std::vector<std::pair<size_t, const Stream*>> ready;
    for (size_t i = 0; i < keys.size(); ++i) {
      const Stream* stream = CELLAR_TRY(keys.open(i, Key::kRead).as<Stream>());
      if (i == starts.size()) starts.push_back(CELLAR_TRY(parse_start(start_texts[i], *stream)));
      if (stream->has_entry_after(starts[i])) ready.emplace_back(i, stream);
    }
    if (ready.empty()) return false;
    reply.resp3() ? reply.map(ready.size()) : reply.array(ready.size());
    for (const auto& [index, stream] : ready) {
      CELLAR_TRY(keys.session().check_reply_size(reply));
      if (!reply.resp3()) reply.array(2);
      reply.bulk(keys.name(index));
      write_stream_entries(reply, *stream, *starts[index].next(), StreamId::highest(), false, most);
    }
    return true;
  }

  size_t most = SIZE_MAX;
  Arguments::List start_texts;
  std::vector<StreamId> starts;
};

Status xread(Session& session, Arguments& args, Reply& reply) {
  const StreamRead request = CELLAR_TRY(StreamRead::parse(session, args, false));
  return session.service<Waiters>().take_or_wait(
      session, {Type::kStream, request.keys, ReadStreams{request.most, request.ids}, request.timeout}, reply);
}

constexpr KeyPositions kStreamReadKeys = {.find = StreamRead::find_keys};

constexpr CommandSpec kStreamCommands[] = {
    {"xadd", -5, kGrows | kFast, acl::kStream, kFirstKey, xadd,
     "key [NOMKSTREAM] [(MAXLEN|MINID) [=|~] threshold [LIMIT count]] (*|id) (field value)...",
     "Appends an entry, and may trim the oldest."},
    {"xlen", 2, kFastRead, acl::kStream, kFirstKey.with(kProbing), collection_size<Stream>, "key",
     "Counts a stream's entries."},
    {"xrange", -4, kReadOnly, acl::kStream, kFirstKey, xrange<false>, "key start end [COUNT count]",
     "Returns the entries between two ids."},
    {"xrevrange", -4, kReadOnly, acl::kStream, kFirstKey, xrange<true>, "key end start [COUNT count]",
     "Returns the entries between two ids, newest first."},
    {"xdel", -3, kFastWrite, acl::kStream, kFirstKey, xdel, "key id...", "Deletes entries."},
    {"xtrim", -4, kWrite, acl::kStream, kFirstKey, xtrim, "key (MAXLEN|MINID) [=|~] threshold [LIMIT count]",
     "Deletes the oldest entries."},
    {"xread", -4, kReadOnly | kBlocking, acl::kStream, kStreamReadKeys, xread,
     "[COUNT count] [BLOCK milliseconds] STREAMS key... id...",
     "Returns the entries after given ids, or waits for some."},
};

}  // namespace

CommandSpecs stream_commands() { return kStreamCommands; }

}  // namespace cellar
