#pragma once

#include "engine/redis/stream.h"
#include "server/commands/redis/key_arguments.h"

// Arguments and replies that the stream commands share.
namespace cellar {

// time-sequence, or a time alone.
Result<StreamId> parse_stream_id(std::string_view text, uint64_t usual_sequence = 0);
// The same, or - or + for the lowest or highest id.
Result<StreamId> parse_stream_id_or_end(std::string_view text, uint64_t usual_sequence = 0);
// One end of a range, as an id that is included.
Result<StreamId> parse_stream_bound(std::string_view text, bool is_end);

void write_stream_id(Reply& reply, StreamId id);
void write_stream_entry(Reply& reply, StreamId id, Stream::Fields fields);
// An array of the entries that Stream::for_each visits.
void write_stream_entries(Reply& reply, const Stream& stream, StreamId low, StreamId high, bool descending,
                          size_t most);

// The arguments of XREAD or XREADGROUP.
struct StreamRead {
  static Result<StreamRead> parse(const Session& session, Arguments& args, bool in_group);
  static void find_keys(Arguments::List all, std::vector<std::string_view>& keys);

  std::string_view group;
  std::string_view consumer;
  bool needs_ack = true;
  size_t most = SIZE_MAX;
  std::optional<int64_t> timeout;
  Arguments::List keys;
  Arguments::List ids;
};

// The errors for a group that is missing from a stream, and for when the stream may be what is missing.
Status no_such_group(const Key& key, std::string_view group);
Status no_such_key_or_group(const Key& key, std::string_view group, std::string_view where = {});

// Lets `change` work on one group of the key's stream, and creates either if it is missing. As in Redis, this is not a
// change for WATCH or for client-side caching.
template <typename Change>
void edit_group(OpenKey& key, std::string_view name, const Change& change) {
  const auto edit = [&](Stream& stream, Buffer* changes) {
    StreamGroups::Editor editor = stream.edit_group(name, changes);
    change(editor);
  };
  key.change<Stream>(edit, Key::kUnheard);
}

}  // namespace cellar
