#include "server/commands/redis/stream_arguments.h"

#include <charconv>

namespace cellar {

Result<StreamId> parse_stream_id(std::string_view text, uint64_t usual_sequence) {
  constexpr size_t kLongest = 127;
  const size_t dash = text.find('-');
  const std::optional<uint64_t> time = parse_unsigned(text.substr(0, dash));
  const auto sequence = dash == std::string_view::npos ? usual_sequence : parse_unsigned(text.substr(dash + 1));
  if (!time || !sequence || text.size() > kLongest) {
    return error("Invalid stream ID specified as stream command argument");
  }
  return StreamId{*time, *sequence};
}

Result<StreamId> parse_stream_id_or_end(std::string_view text, uint64_t usual_sequence) {
  if (text == "-") return StreamId();
  if (text == "+") return StreamId::highest();
  return parse_stream_id(text, usual_sequence);
}

Result<StreamId> parse_stream_bound(std::string_view text, bool is_end) {
  const uint64_t usual_sequence = is_end ? UINT64_MAX : 0;
  if (!text.starts_with('(')) return parse_stream_id_or_end(text, usual_sequence);
  const StreamId id = CELLAR_TRY(parse_stream_id(text.substr(1), usual_sequence));
  const std::optional<StreamId> included = is_end ? id.previous() : id.next();
  if (!included) return error("invalid {} ID for the interval", is_end ? "end" : "start");
  return *included;
}

void write_stream_id(Reply& reply, StreamId id) {
  constexpr size_t kDigits = 20;
  char text[2 * kDigits + 1];
  char* sequence = store(std::to_chars(text, text + kDigits, id.time).ptr, '-');
  reply.bulk({text, std::to_chars(sequence, sequence + kDigits, id.sequence).ptr});
}

void write_stream_entry(Reply& reply, StreamId id, Stream::Fields fields) {
  reply.array(2);
  write_stream_id(reply, id);
  reply.array(fields.size());
  for (const std::string_view text : fields) reply.bulk(text);
}

void write_stream_entries(Reply& reply, const Stream& stream, StreamId low, StreamId high, bool descending,
                          size_t most) {
  const size_t opened = reply.open();
  const auto write = [&](StreamId id, Stream::Fields fields) { write_stream_entry(reply, id, fields); };
  reply.close_array(opened, stream.for_each(low, high, descending, most, write));
}

Result<StreamRead> StreamRead::parse(const Session& session, Arguments& args, bool in_group) {
  const auto misplaced = [](std::string_view option) {
    return error("The {} option is only supported by XREADGROUP. You called XREAD instead.", option);
  };
  StreamRead read;
  bool has_group = false;
  while (args.remaining() < 2 || !args.take("STREAMS")) {
    if (args.take("BLOCK")) {
      read.timeout = CELLAR_TRY(parse_timeout_millis(session, CELLAR_TRY(args.value())));
    } else if (args.take("COUNT")) {
      const int64_t count = CELLAR_TRY(args.integer());
      read.most = count > 0 ? static_cast<size_t>(count) : SIZE_MAX;
    } else if (args.remaining() > 2 && args.take("GROUP")) {
      if (!in_group) return misplaced("GROUP");
      has_group = true;
      read.group = args.next();
      read.consumer = args.next();
    } else if (args.take("NOACK")) {
      if (!in_group) return misplaced("NOACK");
      read.needs_ack = false;
    } else {
      return syntax_error();
    }
  }
  if (args.remaining() % 2 != 0) {
    return error("Unbalanced '{}' list of streams: for each stream key an ID{} must be specified.",
                 session.command->name, in_group ? " or '>'" : ", '+', or '$'");
  }
  if (in_group && !has_group) return error("Missing GROUP option for XREADGROUP");
  read.keys = args.next(args.remaining() / 2);
  read.ids = args.rest();
  return read;
}

void StreamRead::find_keys(Arguments::List all, std::vector<std::string_view>& keys) {
  Arguments args(all, 1);
  while (!args.done() && !args.take("STREAMS")) {
    // A group or a consumer may be called "streams".
    args.next(args.remaining() > 2 && same_word(args.peek(), "GROUP") ? 3 : 1);
  }
  for (const std::string_view key : args.next(args.remaining() / 2)) keys.push_back(key);
}

Status no_such_group(const Key& key, std::string_view group) {
  return {"NOGROUP", fmt::format("No such consumer group '{}' for key name '{}'", group, key.at().key)};
}

Status no_such_key_or_group(const Key& key, std::string_view group, std::string_view where) {
  return {"NOGROUP", fmt::format("No such key '{}' or consumer group '{}'{}", key.at().key, group, where)};
}

}  // namespace cellar
