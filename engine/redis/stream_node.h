#pragma once

#include <span>
#include <vector>

#include "engine/redis/packed.h"
#include "engine/redis/stream_id.h"

namespace cellar {

// A run of a stream's entries, packed. One with the same field names as the node's first does not repeat them.
//
// Approximate trimming removes whole nodes, so clients can see where they end. A node therefore keeps count of the size
// that its listpack would have in Redis, and is full exactly when that would be.
struct StreamNode {
  // Names and values in turn.
  using Fields = std::span<const std::string_view>;

  // The settings stream-node-max-entries and stream-node-max-bytes. 0 is no limit.
  struct Limits {
    size_t entries = 100;
    size_t bytes = 4096;
  };

  // What has been added to the node, whether or not it is still there.
  struct Shape {
    StreamId first;
    StreamId last;
    uint32_t added = 0;
    uint32_t listpack_size = 0;  // without its counts of live and deleted entries
  };

  // Walks a node. An entry is its time less the node's base, its sequence, twice the size of its strings (plus one if
  // they are only values, for the shared names), and the strings.
  class Reader {
   public:
    explicit Reader(const StreamNode& node) : node_(node), end_(node.packed.begin()), names_(unpack_string(end_)) {}

    // Moves to the next entry, or to the first; false at the end.
    bool next() { return read(end_); }
    bool read(const char* entry) {
      begin_ = end_ = entry;
      if (entry == node_.packed.end()) return false;
      id_.time = node_.base_time + take_varint(end_);
      id_.sequence = take_varint(end_);
      const uint64_t form = take_varint(end_);
      shares_names_ = form % 2 == 1;
      strings_ = std::exchange(end_, end_ + form / 2);
      return true;
    }

    std::string_view names() const { return names_; }
    StreamId id() const { return id_; }
    const char* begin() const { return begin_; }
    const char* end() const { return end_; }
    Fields fields(std::vector<std::string_view>& storage) const;

   private:
    const StreamNode& node_;
    const char* end_;
    std::string_view names_;
    const char* begin_ = nullptr;
    const char* strings_ = nullptr;
    StreamId id_;
    bool shares_names_ = false;
  };

  // A node for this entry, which the caller then appends.
  StreamNode(StreamId id, Fields fields);

  bool has_room_for(Fields fields, Limits limits) const;
  void append(StreamId id, Fields fields);

  Shape shape;
  uint64_t base_time;  // its entries' times are stored as differences from this
  Packed packed;       // the shared names as one string, then the entries
};

}  // namespace cellar
