#include "engine/tables/saved_cells.h"
#include "persistence/history/changes.h"
#include "tests/support/disk/fake_disk.h"
#include "tests/support/manual_time.h"

namespace {

using namespace cellar;

constexpr Timestamp kNow = test::ManualTime::kStart;

std::string file_with(const FileHeader& header, uint64_t entries, std::string_view body) {
  Buffer frame;
  Frame::start(frame);
  frame.append(body);
  Frame{1, entries}.seal(frame, header.seed());
  return header.encode().append(frame.view());
}

// Each piece of the input is a size and then a record, less its time.
std::string log_from(ByteReader& in) {
  Buffer entries;
  uint64_t count = 0;
  for (; !in.done(); ++count) {
    const size_t size = in.byte();
    Buffer record;
    record.put_fixed(kNow);
    record.append(in.bytes(std::min(size, in.rest().size())));
    put_entry(entries, EntryKind::kRecord, record.view());
  }
  return file_with({FileKind::kLog}, count, entries.view());
}

void use(const Folder& folder, Ledger& ledger) {
  for (auto& [name, timeline] : ledger.timelines) {
    const Result<ChangePage> page = ChangeReader().read(folder, ledger, name, {}, 50, kNow);
    if (page) page->for_each([](const Change& /*change*/) {});
    static_cast<void>(timeline.plan(kNow));
    timeline.first_moment();
    timeline.trim(kNow + kMicrosPerSecond, ledger.unwanted);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ByteReader in({reinterpret_cast<const char*>(data), size});
  const uint8_t choice = in.byte() % 4;
  if (choice == 0) {
    static_cast<void>(SavedCellReader().read(in.rest(), [](auto /*row*/, auto /*columns*/) { return Status(); }));
  } else if (choice == 1) {
    const auto token = FeedPosition::Token::parse(in.rest(), "t");
    CELLAR_ASSERT(!token || token->text("t") == in.rest());
  } else if (choice == 2) {
    test::FakeDisk disk({{"data/cellar.history", file_with({FileKind::kLedger}, 0, in.rest())}});
    const Folder folder(disk, "data");
    if (Result<Ledger> ledger = Ledger::load(folder, {})) use(folder, *ledger);
  } else {
    test::FakeDisk disk({{"data/000001.log", log_from(in)}});
    const Folder folder(disk, "data");
    Ledger ledger({{FileKind::kLog}, {}});
    ledger.adopt({{"t", 16, 60}}, kNow);
    static_cast<void>(ledger.read_log(folder, UINT64_MAX));
    use(folder, ledger);
  }
  return 0;
}
