#pragma once

#include "database/writer.h"
#include "tests/support/disk/fake_disk.h"
#include "tests/support/manual_time.h"
#include "tests/support/process.h"

namespace cellar::test {

inline const std::string kLog1 = "data/000001.log";
inline const std::string kLog2 = "data/000002.log";
inline const std::string kManifest = "data/cellar.manifest";
inline const std::string kSnapshot = "data/cellar.snapshot";

// Everything that an engine stores, as text that does not depend on how it is laid out.
std::string contents_of(Engine& engine);

// A store in the folder "data", with one writer. Nothing expires unless the test sets Engine::removes_expired.
struct Instance {
  explicit Instance(FileSystem& files, const StoreSettings& settings = {}, unsigned threads = 1,
                    const std::string& dir = "data");

  // These return once the change could be acknowledged.
  Status put(std::string_view row, std::string_view value);
  // One record, of any kind, chosen by `random`.
  Status change(std::mt19937_64& random, size_t rows = 12);

  std::string contents() { return contents_of(engine); }
  std::string reports();

  ManualTime time;
  Engine engine{time};
  std::mutex reports_mutex;
  std::string reported;
  Store store;
  Writer writer{store, Writer::kUser};
  Context& context = writer.context();
  Status loaded;
};

// The contents that a start on these files gives.
Result<std::string> load_image(const FakeDisk::Image& image, unsigned threads = 1);

}  // namespace cellar::test
