#include "cluster/records.h"

#include <fmt/format.h>
#include <sys/random.h>

#include <stdexcept>

#include "base/text.h"
#include "cluster/json.h"
#include "cluster/node_file.h"
#include "cluster/status.h"

namespace cellar {

// The JSON library finds these by their types' namespace.

void to_json(nlohmann::json& json, const SlotSet& slots) { json = slots.text(); }

void from_json(const nlohmann::json& json, SlotSet& slots) {
  const std::optional<SlotSet> parsed = SlotSet::parse(json.get<std::string>());
  if (!parsed) throw std::invalid_argument("its slots are malformed");
  slots = *parsed;
}

}  // namespace cellar

namespace cellar::cluster {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, value, revision, writes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClusterRecord, version, id, secret, generation, copies, last_shard, last_move,
                                   is_balancing, failure, longest_history)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeRecord, host, port, cluster_port, machine, has_own_data, is_draining, joined)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardRecord, epoch, primary, run, members, in_sync, claims, successor, heir,
                                   is_handed_over, keeps_data, slots, stale, is_draining, changes, serving_since)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MoveRecord, from, to, from_epoch, to_epoch, slots, alterations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HandoverRecord, from, to, slots, from_next, to_next, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeFile, id, cluster_name, has_joined, is_intact, keeps_log, boot, synced, records)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeState, is_leading, log_end, keys, used_memory, max_memory)

// A schema keeps the bytes that it has in the log, and a column's name may be any bytes.
void to_json(Json& json, const TableRecord& table) {
  Buffer schema;
  table.schema.encode(schema);
  json = {{"schema", to_base64(schema.view())},
          {"history", table.schema.history_seconds},
          {"indexes", Json::object()},
          {"pending", table.pending},
          {"maker", table.maker}};
  for (const auto& [column, is_numeric] : table.indexes) json["indexes"][to_base64(column)] = is_numeric;
}

void from_json(const Json& json, TableRecord& table) {
  const std::string bytes = from_base64(json.at("schema").get<std::string>());
  ByteReader in(bytes);
  Result<Schema> schema = Schema::decode(in);
  if (!schema) throw std::invalid_argument(std::string(schema.status().message()));
  table = {.schema = std::move(*schema), .pending = json.at("pending"), .maker = json.at("maker")};
  table.schema.history_seconds = json.at("history");
  for (const auto& [column, is_numeric] : json.at("indexes").items()) table.indexes[from_base64(column)] = is_numeric;
}

template <typename Record>
std::string encode(const Record& record) {
  return text_of(record);
}

template <typename Record>
Result<Record> decode(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if constexpr (std::is_same_v<Record, ClusterRecord>) {
      // Another version's record may have other fields.
      if (const int64_t version = json.at("version"); version != kProtocolVersion) {
        return error(
            "the cluster speaks version {} of the protocol, and this Cellar version {}; run one release on all nodes",
            version, kProtocolVersion);
      }
    }
    return json.get<Record>();
  } catch (const std::exception& failure) {
    return error("{}", printable(failure.what(), 200));
  }
}

#define CELLAR_RECORD(Record)                 \
  template std::string encode(const Record&); \
  template Result<Record> decode(std::string_view)  // NOLINT(bugprone-macro-parentheses): it is a type
CELLAR_RECORD(ClusterRecord);
CELLAR_RECORD(NodeRecord);
CELLAR_RECORD(ShardRecord);
CELLAR_RECORD(MoveRecord);
CELLAR_RECORD(HandoverRecord);
CELLAR_RECORD(TableRecord);
CELLAR_RECORD(NodeFile);
CELLAR_RECORD(NodeState);
CELLAR_RECORD(Entries);

std::string random_hex(size_t digits) {
  std::vector<uint8_t> bytes(digits / 2);
  CELLAR_ASSERT(getentropy(bytes.data(), bytes.size()) == 0);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// Dumps use these as the ids of tables, so they keep clear of the databases' ids, which are very low or very high.
uint64_t random_identity() {
  uint64_t bits = 0;
  CELLAR_ASSERT(getentropy(&bits, sizeof bits) == 0);
  return bits >> 9 | uint64_t{1} << 55;
}

}  // namespace cellar::cluster
