#pragma once

#include "engine/redis/changes.h"
#include "engine/redis/stream_node.h"

// How a stream describes its changes. This is a stored format. An id is its time and its sequence, and an entry is its
// id, the number of its fields, and each one's name and value.
namespace cellar {

enum StreamChange : uint8_t {
  kAddEntry = 1,     // entry, which starts a node where the default limits say so. Only format 1 has it
  kEraseEntry = 2,   // id
  kDropOldest = 3,   // count
  kSetLastId = 4,    // id. Only format 1 has it
  kAddToNode = 5,    // entry, which joins the last node
  kStartNode = 6,    // entry, which starts a node
  kRestoreNode = 7,  // the last node's first id, last id, entries added and listpack size
  kSetHistory = 8,   // last id, entries added, highest deleted id

  // The first of these chooses the group that the others concern, until another does or the changes end.
  kUseGroup = 9,        // name. It is created if it is missing
  kSetPosition = 10,    // last id delivered, entries read + 1 (0: unknown)
  kEraseGroup = 11,     // no fields
  kUseConsumer = 12,    // name. It is created if it is missing, and the next three concern it
  kSetTimes = 13,       // seen, active + 1 (0: never)
  kSetPending = 14,     // id, time of delivery, deliveries
  kEraseConsumer = 15,  // no fields; its pending entries go too
  kErasePending = 16,   // id
};

inline void put_stream_id(Buffer& out, StreamId id) {
  out.commit(store_varint(store_varint(out.reserve(2 * kMaxVarintSize), id.time), id.sequence));
}

inline StreamId take_stream_id(ByteReader& in) {
  const uint64_t time = in.varint();
  return {time, in.varint()};
}

// Starts a change whose first field is an id, unless `changes` is null.
inline void describe(Buffer* changes, StreamChange change, StreamId id) {
  if (changes == nullptr) return;
  changes->put_byte(change);
  put_stream_id(*changes, id);
}

inline void put_stream_entry(Buffer& out, StreamId id, StreamNode::Fields fields) {
  put_stream_id(out, id);
  out.put_varint(fields.size() / 2);
  for (const std::string_view text : fields) out.put_string(text);
}

}  // namespace cellar
