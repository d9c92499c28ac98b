#include "server/cluster/slot_snapshot.h"

namespace cellar::cluster {

SnapshotFilter slots_filter(const SlotSet& slots, const std::string& table, const RangeSet& rows) {
  struct Wanted {
    SlotSet slots;
    Arena ends;
    RangeSet rows;
    std::map<TableId, Schema> schemas;  // filled at the cut, and then only read
  };
  const auto wanted = std::make_shared<Wanted>();
  wanted->slots = slots;
  wanted->rows = rows.copy(wanted->ends);
  const bool is_one = !table.empty();
  return {.wants_table =
              [wanted, table](const Table& each) {
                if (!table.empty() && each.name() != table) return false;
                wanted->schemas[each.id()] = each.schema();
                return true;
              },
          .wants_row =
              [wanted](TableId id, std::string_view key) {
                return wanted->slots.has(wanted->schemas.at(id).slot_of_row(key)) &&
                       (wanted->rows.is_all() || wanted->rows.contains(key));
              },
          .is_one_table = is_one,
          .is_live_only = is_one,
          .is_in_key_order = is_one};
}

SnapshotReader::~SnapshotReader() {
  frames_.reset();
  store_.role().discard(std::move(file_));
}

Result<bool> SnapshotReader::is_ready() {
  if (frames_) return true;
  const std::optional<Status> outcome = file_->outcome();
  if (!outcome) return false;
  CELLAR_TRY(*outcome);
  frames_.emplace(CELLAR_TRY(FrameReader::open(file_, "a snapshot for another node", FileKind::kSnapshot)));
  return true;
}

Result<bool> SnapshotReader::read_some(FunctionRef<Status(std::string_view)> take) {
  const std::optional<Frame> frame = CELLAR_TRY(frames_->next());
  if (!frame)
    return frames_->offset() == frames_->size() ? Result<bool>(false) : error("{} is damaged", frames_->name());
  CELLAR_TRY(frames_->for_each_entry(*frame, [&](Sequence /*number*/, EntryKind kind, std::string_view bytes) {
    return kind == EntryKind::kRecord ? take(bytes) : Status();
  }));
  return true;
}

// It goes in two halves, since one key may be as large as an argument can be.
Status send_to(PeerCall& shard, const Parcel& parcel, const View& view, uint64_t move, const SlotSet& slots,
               const Config& config) {
  const std::string_view bytes = parcel.bytes();
  const size_t half = bytes.size() > config.max_bulk ? bytes.size() / 2 : bytes.size();
  if (bytes.size() / 2 >= config.max_bulk || bytes.size() >= config.query_buffer_limit) {
    return {"OOM", fmt::format("a key takes {} bytes; raise proto-max-bulk-len to half of that, and "
                               "client-query-buffer-limit to more, on all nodes",
                               bytes.size())};
  }
  return shard
      .call({"CPEER", "LOAD", std::to_string(move), slots.text(), std::to_string(view.catalog_revision),
             bytes.substr(0, half), bytes.substr(half)})
      .status();
}

std::string pack_libraries(const std::map<std::string, std::string>& libraries) {
  std::vector<std::string_view> words;
  for (const auto& [name, source] : libraries) words.insert(words.end(), {name, source});
  return pack(words);
}

}  // namespace cellar::cluster
