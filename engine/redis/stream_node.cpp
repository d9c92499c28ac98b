#include "engine/redis/stream_node.h"

#include "base/limits.h"
#include "base/number.h"

namespace cellar {
namespace {

// These take every `step`th string, starting with the one at `first`.
size_t packed_size_of(StreamNode::Fields fields, size_t first, size_t step) {
  size_t size = 0;
  for (size_t i = first; i < fields.size(); i += step) size += packed_size(fields[i]);
  return size;
}
void pack_strings(char* to, StreamNode::Fields fields, size_t first, size_t step) {
  for (size_t i = first; i < fields.size(); i += step) to = pack_string(to, fields[i]);
}

bool has_names(StreamNode::Fields fields, std::string_view names) {
  const char* at = names.begin();
  for (size_t i = 0; i < fields.size(); i += 2) {
    if (at == names.end() || !same_bytes(unpack_string(at), fields[i])) return false;
  }
  return at == names.end();
}

// The size of a listpack's element: its encoding and content, and then the size of those for walking backward.
size_t listpack_integer_size(uint64_t bits) {
  if (bits < 128) return 2;
  const size_t width = 1 + std::bit_width(static_cast<int64_t>(bits) < 0 ? ~bits : bits);
  return width <= 13 ? 3 : width <= 32 ? 2 + (width + 7) / 8 : 10;
}
size_t listpack_string_size(std::string_view text) {
  if (!text.empty() && text[0] <= '9') {
    if (const std::optional<int64_t> number = parse_integer(text)) {
      return listpack_integer_size(static_cast<uint64_t>(*number));
    }
  }
  const size_t size = text.size() + (text.size() < 64 ? 1 : text.size() < 4096 ? 2 : 5);
  return size + varint_size(size);
}
size_t listpack_size_of(StreamNode::Fields fields, size_t first, size_t step) {
  size_t size = 0;
  for (size_t i = first; i < fields.size(); i += step) size += listpack_string_size(fields[i]);
  return size;
}

}  // namespace

StreamNode::Fields StreamNode::Reader::fields(std::vector<std::string_view>& storage) const {
  storage.clear();
  for (const char *at = strings_, *name = names_.begin(); at != end_;) {
    storage.push_back(unpack_string(shares_names_ ? name : at));
    storage.push_back(unpack_string(at));
  }
  return storage;
}

StreamNode::StreamNode(StreamId id, Fields fields) : shape{id, id}, base_time(id.time) {
  const size_t size = packed_size_of(fields, 0, 2);
  pack_strings(store_varint(packed.append(varint_size(size) + size), size), fields, 0, 2);
  // A listpack has 7 bytes of its own. A stream's starts with the number of names, the names and a zero.
  shape.listpack_size = static_cast<uint32_t>(7 + listpack_integer_size(fields.size() / 2) +
                                              listpack_size_of(fields, 0, 2) + listpack_integer_size(0));
}

bool StreamNode::has_room_for(Fields fields, Limits limits) const {
  if (limits.entries > 0 && shape.added >= limits.entries) return false;
  size_t size =
      shape.listpack_size + listpack_integer_size(packed.count) + listpack_integer_size(shape.added - packed.count);
  for (const std::string_view text : fields) size += text.size();
  return size < (limits.bytes > 0 ? std::min(limits.bytes, limits::kStreamEntry) : limits::kStreamEntry) &&
         packed.size() < limits::kStreamEntry;
}

void StreamNode::append(StreamId id, Fields fields) {
  const size_t shares = has_names(fields, Reader(*this).names()) ? 1 : 0;
  const size_t size = packed_size_of(fields, shares, 1 + shares);
  const uint64_t head[] = {id.time - base_time, id.sequence, 2 * size + shares};
  char* to = packed.append(varint_size(head[0]) + varint_size(head[1]) + varint_size(head[2]) + size);
  for (const uint64_t number : head) to = store_varint(to, number);
  pack_strings(to, fields, shares, 1 + shares);
  ++packed.count;

  // In Redis an entry is its flags, its id as two differences, the number of fields unless it shares the names, the
  // strings, and the number of all those elements.
  const size_t pairs = fields.size() / 2;
  shape.listpack_size += static_cast<uint32_t>(
      listpack_integer_size(0) + listpack_integer_size(id.time - shape.first.time) +
      listpack_integer_size(id.sequence - shape.first.sequence) + (shares == 1 ? 0 : listpack_integer_size(pairs)) +
      listpack_size_of(fields, shares, 1 + shares) + listpack_integer_size(shares == 1 ? pairs + 3 : 2 * pairs + 4));
  shape.last = id;
  ++shape.added;
}

}  // namespace cellar
