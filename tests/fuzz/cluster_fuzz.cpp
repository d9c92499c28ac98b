// What a cluster's node reads: sets of slots, and the records of a backup or a move.
#include <cstdint>

#include "cluster/portable.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellar;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (const std::optional<SlotSet> slots = SlotSet::parse(input)) CELLAR_ASSERT(SlotSet::parse(slots->text()) == slots);
  static_cast<void>(cluster::SnapshotContents::of(input));

  const cluster::SnapshotContents source{
      .catalog = {{"t", {Schema{.contents = 77}}}}, .ids = {{"t", 1}}, .database_ids = {0, 2}};
  Buffer rewritten;
  static_cast<void>(cluster::RowExporter(source, source.catalog).rewrite(input, rewritten));
  cluster::RowExporter exporter(source, source.catalog);
  const SlotSet wanted = SlotSet::all().last(kHashSlots / 2);
  for (ByteReader records(input); !records.done();) {
    static_cast<void>(exporter.split(records.string(), wanted, [&](HashSlot slot, std::string_view /*record*/) {
      CELLAR_ASSERT(wanted.has(slot));
      return Status();
    }));
  }
  return 0;
}
