#include <string>
#include <vector>

#include "engine/core/bucket_lock.h"
#include "engine/redis/hyperloglog.h"

// Takes the input as the runs of a sparse HyperLogLog, which a client can store with SET. If they add up, adding
// elements must give the registers that it gives in the dense form.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellar;
  std::string text("HYLL\1\0\0\0\0\0\0\0\0\0\0\0", 16);
  text.append(reinterpret_cast<const char*>(data), size);
  // Chance would seldom make them add up, so one more run makes up what is missing.
  size_t covered = 0;
  HyperLogLog(text).for_each_run([&](HyperLogLog::Run run) { covered += run.length; });
  if (covered < HyperLogLog::kRegisters && size % 8 != 0) {
    const size_t stored = HyperLogLog::kRegisters - covered - 1;
    text += {static_cast<char>(0x40 | stored >> 8), static_cast<char>(stored)};
  }
  std::vector<std::string_view> elements;
  for (size_t i = 0; i < 200; ++i) elements.push_back(std::string_view(text).substr(i % text.size(), 1 + i / 8));

  static Engine engine;
  Context context(engine);
  context.hold(GlobalLock::kShared);
  Table& database = engine.database(0);
  const RowKey at = database.locate("k");
  const BucketLock lock(context, database.bucket(at));
  Key key(context, database, at, Key::kWrite);
  const auto registers_after = [&](bool as_dense) -> std::optional<HyperLogLog::Registers> {
    key.set_string(text, kNever);
    key.edit_string([&](Key::StringEditor& string) {
      HyperLogLog::Editor editor(string, 3000);
      if (!as_dense || editor.make_dense()) editor.add(elements);
    });
    HyperLogLog::Registers registers = {};
    const HyperLogLog sketch(key.string());
    if (!sketch.merge_into(registers)) return std::nullopt;
    CELLAR_ASSERT(sketch.count() == HyperLogLog::count_of(registers));
    return registers;
  };
  const auto dense = registers_after(true);
  const auto sparse = registers_after(false);
  CELLAR_ASSERT(!dense || dense == sparse);
  return 0;
}
