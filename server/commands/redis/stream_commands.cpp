#include <algorithm>
#include <charconv>

#include "engine/redis/stream.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/commands/redis/key_arguments.h"

namespace cellar {
namespace {

Status invalid_id() { return error("Invalid stream ID specified as stream command argument"); }

// time-sequence, or a time alone.
Result<StreamId> parse_id(std::string_view text, uint64_t usual_sequence = 0) {
  const size_t dash = text.find('-');
  const std::optional<uint64_t> time = parse_unsigned(text.substr(0, dash));
  const auto sequence = dash == std::string_view::npos ? usual_sequence : parse_unsigned(text.substr(dash + 1));
  if (!time || !sequence) return invalid_id();
  return StreamId{*time, *sequence};
}

// One end of XRANGE, as an id that is included.
Result<StreamId> parse_bound(std::string_view text, bool is_end) {
  if (text == "-") return StreamId();
  if (text == "+") return StreamId::highest();
  const bool exclusive = text.starts_with('(');
  const StreamId id = CELLAR_TRY(parse_id(text.substr(exclusive ? 1 : 0), is_end ? UINT64_MAX : 0));
  const std::optional<StreamId> included = !exclusive ? id : is_end ? id.previous() : id.next();
  if (!included) return error("invalid {} ID for the interval", is_end ? "end" : "start");
  return *included;
}

void write_id(Reply& reply, StreamId id) {
  constexpr size_t kDigits = 20;
  char text[2 * kDigits + 1];
  char* sequence = store(std::to_chars(text, text + kDigits, id.time).ptr, '-');
  reply.bulk({text, std::to_chars(sequence, sequence + kDigits, id.sequence).ptr});
}

void write_entries(Reply& reply, const Stream& stream, StreamId low, StreamId high, bool descending, size_t most) {
  const size_t opened = reply.open();
  const size_t count = stream.for_each(low, high, descending, most, [&](StreamId id, Stream::Fields fields) {
    reply.array(2);
    write_id(reply, id);
    reply.array(fields.size());
    for (const std::string_view text : fields) reply.bulk(text);
  });
  reply.close_array(opened, count);
}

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
      trim.lowest_left = CELLAR_TRY(parse_id(args.next()));
      return true;
    }
    const int64_t length = CELLAR_TRY(args.integer());
    if (length < 0) return error("The MAXLEN argument must be >= 0.");
    trim.most_left = static_cast<size_t>(length);
    return true;
  }

  Result<std::optional<Stream::Trim>> finish(bool required) {
    constexpr int64_t kUsualLimit = 10000;
    if (!trim_ && limit_ > 0) return error("syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (!trim_ && required) return error("syntax error, XTRIM must be called with a trimming strategy");
    if (trim_ && trim_->whole_nodes) {
      if (limit_ != 0) trim_->limit = static_cast<size_t>(limit_.value_or(kUsualLimit));
    } else if (limit_) {
      return error("syntax error, LIMIT cannot be used without the special ~ option");
    }
    return trim_;
  }

 private:
  std::optional<Stream::Trim> trim_;
  std::optional<int64_t> limit_;
};

// XADD's id, of which the sequence or both parts may be left to the server.
struct NewId {
  static Result<NewId> parse(std::string_view text) {
    if (text == "*") return NewId();
    const bool open = text.ends_with("-*") && text.find('-') == text.size() - 2;
    const StreamId id = CELLAR_TRY(parse_id(open ? text.substr(0, text.size() - 2) : text));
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
  const std::optional<Stream::Trim> trim = CELLAR_TRY(options.finish(false));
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
  write_id(reply, id);
  return key.edit<Stream>([&](Stream& stream, Buffer* changes) {
    stream.add(id, fields, changes);
    if (trim) stream.trim(*trim, changes, key.reclaimer());
  });
}

Status xtrim(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  TrimOptions options;
  while (!args.done()) {
    if (!CELLAR_TRY(options.take(args))) return syntax_error();
  }
  const std::optional<Stream::Trim> trim = CELLAR_TRY(options.finish(true));
  return key.edit<Stream>(
      [&](Stream& stream, Buffer* changes) { reply.integer(stream.trim(*trim, changes, key.reclaimer())); });
}

Status xdel(Session& session, Arguments& args, Reply& reply) {
  LockedKey key(session, args.next(), Key::kWrite);
  std::vector<StreamId> ids;
  while (key.holds(Type::kStream) && !args.done()) ids.push_back(CELLAR_TRY(parse_id(args.next())));
  return key.edit<Stream>([&](Stream& stream, Buffer* changes) {
    reply.integer(std::count_if(ids.begin(), ids.end(), [&](StreamId id) { return stream.erase(id, changes); }));
  });
}

template <bool kDescending>
Status xrange(Session& session, Arguments& args, Reply& reply) {
  const LockedKey key(session, args.next(), Key::kRead);
  const Arguments::List ends = args.next(2);
  const StreamId low = CELLAR_TRY(parse_bound(ends[kDescending ? 1 : 0], false));
  const StreamId high = CELLAR_TRY(parse_bound(ends[kDescending ? 0 : 1], true));
  size_t most = SIZE_MAX;
  while (args.take("COUNT")) most = static_cast<size_t>(std::max<int64_t>(CELLAR_TRY(args.integer()), 0));
  CELLAR_TRY(args.end());
  const Stream& stream = *CELLAR_TRY(key.as<Stream>());
  most == 0 && key.exists() ? reply.null_array() : write_entries(reply, stream, low, high, kDescending, most);
  return {};
}

// The id after which XREAD starts.
Result<StreamId> parse_start(std::string_view text, const Stream& stream) {
  if (text == "$") return stream.last_id();
  if (text == ">") {
    return error("The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.");
  }
  if (text != "+") return parse_id(text);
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
      write_entries(reply, *stream, *starts[index].next(), StreamId::highest(), false, most);
    }
    return true;
  }

  size_t most = SIZE_MAX;
  Arguments::List start_texts;
  std::vector<StreamId> starts;
};

Status xread(Session& session, Arguments& args, Reply& reply) {
  BlockedRequest blocked{Type::kStream};
  ReadStreams read;
  while (args.remaining() < 2 || !args.take("STREAMS")) {
    if (args.take("BLOCK")) {
      blocked.timeout = CELLAR_TRY(parse_timeout_millis(session, CELLAR_TRY(args.value())));
    } else if (args.take("COUNT")) {
      const int64_t count = CELLAR_TRY(args.integer());
      read.most = count > 0 ? static_cast<size_t>(count) : SIZE_MAX;
    } else if (const bool group = args.remaining() > 2 && args.take("GROUP"); group || args.take("NOACK")) {
      return error("The {} option is only supported by XREADGROUP. You called XREAD instead.",
                   group ? "GROUP" : "NOACK");
    } else {
      return syntax_error();
    }
  }
  if (args.remaining() % 2 != 0) {
    return error("Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.");
  }
  blocked.keys = args.next(args.remaining() / 2);
  read.start_texts = args.rest();
  blocked.attempt = std::move(read);
  return session.service<Waiters>().take_or_wait(session, std::move(blocked), reply);
}

void find_xread_keys(Arguments::List all, std::vector<std::string_view>& keys) {
  Arguments args(all, 1);
  while (!args.done() && !args.take("STREAMS")) args.next();
  if (args.remaining() % 2 != 0) return;
  for (const std::string_view key : args.next(args.remaining() / 2)) keys.push_back(key);
}

constexpr CommandSpec kStreamCommands[] = {
    {"xadd", -5, kGrows | kFast, acl::kStream, kFirstKey, xadd,
     "key [NOMKSTREAM] [(MAXLEN|MINID) [=|~] threshold [LIMIT count]] *|id (field value)...",
     "Appends an entry, and may trim the oldest."},
    {"xlen", 2, kFastRead, acl::kStream, kFirstKey.with(kProbing), collection_size<Stream>, "key",
     "Counts a stream's entries."},
    {"xrange", -4, kReadOnly, acl::kStream, kFirstKey, xrange<false>, "key start end [COUNT count]",
     "Returns the entries between two ids."},
    {"xrevrange", -4, kReadOnly, acl::kStream, kFirstKey, xrange<true>, "key end start [COUNT count]",
     "Returns the entries between two ids, newest first."},
    {"xdel", -3, kFastWrite, acl::kStream, kFirstKey, xdel, "key id...", "Deletes entries."},
    {"xtrim", -4, kWrite, acl::kStream, kFirstKey, xtrim, "key MAXLEN|MINID [=|~] threshold [LIMIT count]",
     "Deletes the oldest entries."},
    {"xread",
     -4,
     kReadOnly | kBlocking,
     acl::kStream,
     {.find = find_xread_keys},
     xread,
     "[COUNT count] [BLOCK milliseconds] STREAMS key... id...",
     "Returns the entries after given ids, or waits for some."},
};

}  // namespace

CommandSpecs stream_commands() { return kStreamCommands; }

}  // namespace cellar
