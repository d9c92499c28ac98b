#include "persistence/rdb/value_writer.h"

#include "base/text.h"
#include "engine/redis/hash.h"
#include "engine/redis/list.h"
#include "engine/redis/set.h"
#include "engine/redis/sorted_set.h"
#include "persistence/rdb/stream_format.h"

namespace cellar::rdb {
namespace {

Result<Tag> hash_tag(const Hash& hash, std::string_view name, Output& out) {
  if (hash.first_deadline() == kNever) return Tag::kHash;
  const Target target = out.settings().rdb_target;
  if (target == Target::kOldRedis) {
    return error("'{}' has fields that expire, which rdb-target redis-7.0 cannot hold", printable(name));
  }
  out.require(target == Target::kValkey ? kValkey9 : kRedis74);
  return target == Target::kValkey ? Tag::kValkeyExpiringHash : Tag::kExpiringHash;
}

Result<Tag> tag_for(const Key& key, Output& out) {
  switch (key.type()) {
    case Type::kString: break;
    case Type::kHash: return hash_tag(static_cast<const Hash&>(*key.object()), key.at().key, out);
    case Type::kList: return Tag::kList;
    case Type::kSet: return Tag::kSet;
    case Type::kSortedSet: return Tag::kSortedSet;
    case Type::kStream: return stream_tag(static_cast<const Stream&>(*key.object()), out);
  }
  return Tag::kString;
}

void write_hash(Output& out, const Hash& hash, Tag tag) {
  const Deadline earliest = hash.first_deadline();
  if (tag == Tag::kExpiringHash) out.fixed(earliest);
  out.length(hash.size());
  hash.fields().for_each_stored([&](std::string_view name, std::string_view value, Deadline deadline) {
    if (tag == Tag::kExpiringHash) out.length(deadline == kNever ? 0 : static_cast<uint64_t>(deadline - earliest + 1));
    out.string(name);
    out.string(value);
    if (tag == Tag::kValkeyExpiringHash) out.fixed(deadline == kNever ? int64_t{-1} : deadline);
  });
}

void write_list(Output& out, const List& list) {
  out.length(list.size());
  list.walk_from(List::kFront, [&](std::string_view element) {
    out.string(element);
    return true;
  });
}

void write_set(Output& out, const Set& set) {
  out.length(set.size());
  set.for_each([&](std::string_view member) { out.string(member); });
}

// Redis loads the members quickest from the highest down.
void write_sorted_set(Output& out, const SortedSet& set) {
  out.length(set.size());
  set.for_each({0, set.size()}, true, [&](std::string_view member, double score) {
    out.string(member);
    out.fixed(score);
  });
}

}  // namespace

Status write_value(Output& out, const Key& key, bool with_name) {
  const Tag tag = CELLAR_TRY(tag_for(key, out));
  out.fixed(tag);
  if (with_name) out.string(key.at().key);
  switch (key.type()) {
    case Type::kString: out.string(key.string()); break;
    case Type::kHash: write_hash(out, static_cast<const Hash&>(*key.object()), tag); break;
    case Type::kList: write_list(out, static_cast<const List&>(*key.object())); break;
    case Type::kSet: write_set(out, static_cast<const Set&>(*key.object())); break;
    case Type::kSortedSet: write_sorted_set(out, static_cast<const SortedSet&>(*key.object())); break;
    case Type::kStream: write_stream(out, static_cast<const Stream&>(*key.object()), tag); break;
  }
  return {};
}

}  // namespace cellar::rdb
