#include "persistence/recovery/repair.h"
#include "tests/support/disk/fake_disk.h"
#include "tests/support/manual_time.h"

namespace {

using namespace cellar;

// Checksums would stop nearly every input at the door, so most of it is given valid ones. Each piece is a size, whose
// top bit asks for raw bytes instead, and then an entry.
std::string frames_from(ByteReader& in, const FileHeader& header) {
  std::string file = header.encode();
  Buffer frame;
  for (Sequence number = 1; !in.done();) {
    const uint8_t size = in.byte();
    const std::string_view bytes = in.bytes(std::min<size_t>(size & 0x7f, in.rest().size()));
    if (size >= 0x80) {
      file += bytes;
      continue;
    }
    Buffer record;
    record.put_fixed(test::ManualTime::kStart);
    record.append(bytes);
    Frame::start(frame);
    put_entry(frame, size == 0 ? EntryKind::kEnd : EntryKind::kRecord, record.view());
    Frame{number++, 1}.seal(frame, header.seed());
    file += frame.view();
  }
  return file;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ByteReader in({reinterpret_cast<const char*>(data), size});
  test::FakeDisk::Image files;
  switch (in.byte() % 4) {
    case 0: files["data/cellar.snapshot"] = in.rest(); break;
    case 1: files["data/cellar.snapshot"] = frames_from(in, {FileKind::kSnapshot}); break;
    default:
      files["data/cellar.manifest"] = FileHeader{FileKind::kManifest}.encode();
      files["data/000001.log"] = frames_from(in, {FileKind::kLog});
  }
  test::FakeDisk disk(files);
  const Folder folder(disk, "data");
  test::ManualTime time;
  const auto load = [&] {
    Engine engine(time);
    Recovered found;
    return recover(folder, engine, {}, found);
  };
  const Status loaded = load();
  CELLAR_ASSERT(disk.after_kill() == files);
  Engine engine(time);
  if (loaded.code() == kDamaged && repair(folder, engine, 1)) CELLAR_ASSERT(load());
  return 0;
}
