#include <xxhash.h>

#include "base/text.h"
#include "persistence/recovery/repair.h"
#include "tests/support/test.h"
#include "tests/unit/database/fixture.h"

namespace cellar::test {
namespace {

// A closed folder with ten rows in its log, after a snapshot of five more if asked.
struct Sample {
  explicit Sample(bool with_snapshot) {
    FakeDisk disk;
    {
      Instance instance(disk);
      for (int i = 0; with_snapshot && i < 5; ++i) must(instance.put(fmt::format("old{}", i), "value"));
      if (with_snapshot) must(instance.store.snapshots().save());
      log = with_snapshot ? kLog2 : kLog1;
      for (int i = 0; i <= 10; ++i) {
        if (i > 0) must(instance.put(fmt::format("row{}", i), "value"));
        history.push_back(instance.contents());
        ends.push_back(i == 0 ? FileHeader::kSize : disk.after_kill().at(log).find_last_not_of('\0') + 1);
      }
      killed = disk.after_kill();
    }
    files = disk.after_kill();
  }

  std::string log;
  FakeDisk::Image files;
  FakeDisk::Image killed;
  std::vector<std::string> history;
  std::vector<size_t> ends;  // the log's size at each point in history
};

void expect_refusal(const FakeDisk::Image& files, const std::string& path, std::string_view cause = "") {
  FakeDisk disk(files);
  {
    const Instance instance(disk);
    CAPTURE(instance.loaded.message());
    REQUIRE_FALSE(instance.loaded);
    REQUIRE(contains(instance.loaded.message(), path));
    REQUIRE(contains(instance.loaded.message(), cause));
    REQUIRE(contains(instance.loaded.message(), "cellar check data"));
  }
  REQUIRE(disk.after_kill() == files);
}

Result<Repaired> repair_disk(FakeDisk& disk) {
  ManualTime time;
  Engine engine(time);
  return repair(Folder(disk, "data"), engine, 2);
}

}  // namespace

TEST_CASE(
    "a log cut at any byte, or zeroed from it, loads its whole records with a warning, and can be written again") {
  const Sample sample(GENERATE(false, true));
  const bool zeroed = GENERATE(false, true);
  for (size_t size = FileHeader::kSize; size <= sample.ends.back(); ++size) {
    CAPTURE(size, zeroed);
    FakeDisk::Image files = sample.files;
    files[sample.log].resize(size);
    if (zeroed) files[sample.log].resize(size + 5000);
    const size_t whole = std::upper_bound(sample.ends.begin(), sample.ends.end(), size) - sample.ends.begin() - 1;
    FakeDisk disk(files);
    Instance instance(disk);
    must(instance.loaded);
    REQUIRE(instance.contents() == sample.history[whole]);
    REQUIRE(contains(instance.reports(), "is dropped") == (zeroed || size != sample.ends[whole]));
    if (size % 16 != 0) continue;
    must(instance.put("later", "value"));
    REQUIRE(must(load_image(disk.after_kill())) == instance.contents());
  }
}

TEST_CASE("a flipped bit in any byte of a closed folder stops the start, names the file and changes nothing") {
  const Sample sample(true);
  for (const auto& [path, bytes] : sample.files) {
    for (size_t at = 0; at < (path == sample.log ? sample.ends.back() : bytes.size()); ++at) {
      FakeDisk::Image files = sample.files;
      files[path][at] = static_cast<char>(files[path][at] ^ (1 << at % 8));
      expect_refusal(files, path);
    }
  }
}

TEST_CASE("a flipped bit before the last record of a killed store's log is damage, not a torn tail") {
  const Sample sample(false);
  for (size_t at = 0; at < sample.ends[9]; at += 7) {
    FakeDisk::Image files = sample.killed;
    files[kLog1][at] ^= 1;
    expect_refusal(files, kLog1);
  }
}

TEST_CASE("a zeroed sector is a power cut's doing only if it had not been synced") {
  const Sample sample(false);
  const auto zero_first_records = [](FakeDisk::Image files) {
    std::fill(files[kLog1].begin() + FileHeader::kSize, files[kLog1].begin() + 512, '\0');
    return files;
  };
  CHECK(must(load_image(zero_first_records(sample.killed))).empty());
  expect_refusal(zero_first_records(sample.files), kLog1, "is damaged at byte 84");
}

TEST_CASE("a missing, emptied or foreign file stops the start") {
  const bool with_snapshot = GENERATE(false, true);
  const Sample sample(with_snapshot);
  const Sample other(with_snapshot);
  for (const auto& [path, bytes] : sample.files) {
    FakeDisk::Image files = sample.files;
    files[path] = other.files.at(path);
    expect_refusal(files, path, "another store");
    files[path] = std::string(200, 'x');
    expect_refusal(files, path, "not a Cellar file");
    files[path].clear();
    expect_refusal(files, path, "cut short");
    files.erase(path);
    expect_refusal(files, path, "is missing");
  }
}

TEST_CASE("a snapshot cut at any byte stops the start") {
  const Sample sample(true);
  for (FakeDisk::Image files = sample.files; !files[kSnapshot].empty();) {
    files[kSnapshot].pop_back();
    expect_refusal(files, kSnapshot);
  }
}

TEST_CASE("a file in a newer format stops the start, and is not repaired") {
  const Sample sample(true);
  for (const auto& [path, bytes] : sample.files) {
    FakeDisk::Image files = sample.files;
    char* header = files[path].data();
    store<uint32_t>(header + 8, 3);
    store<uint64_t>(header + 76, XXH3_64bits(header, 76));
    expect_refusal(files, path, "is in format 3");
    FakeDisk disk(files);
    CHECK(contains(repair_disk(disk).status().message(), "use a newer Cellar"));
    CHECK(disk.after_kill() == files);
  }
}

TEST_CASE("a log that is cut short or missing before another stops the start") {
  FakeDisk disk;
  disk.before = [](std::string_view name, const std::string& path) {
    return name != "rename" || path != kSnapshot + ".tmp";
  };
  Instance instance(disk);
  for (const char* row : {"a", "b"}) must(instance.put(row, "value"));
  REQUIRE_FALSE(instance.store.snapshots().save());
  must(instance.put("c", "value"));
  const FakeDisk::Image whole = disk.after_kill();
  REQUIRE(must(load_image(whole)) == instance.contents());
  for (FakeDisk::Image files = whole; !files[kLog1].empty();) {
    files[kLog1].pop_back();
    expect_refusal(files, kLog1);
  }
  FakeDisk::Image files = whole;
  files.erase(kLog2);
  expect_refusal(files, kLog2, "is missing");
}

TEST_CASE("repair keeps what precedes the damage, sets the old files aside and says what is lost") {
  const Sample sample(GENERATE(false, true));
  FakeDisk::Image files = sample.files;
  files[sample.log][sample.ends[4] + 50] ^= 1;
  FakeDisk disk(files);
  std::vector<FakeDisk::Image> interrupted;
  disk.before = [&](std::string_view, const std::string&) {
    interrupted.push_back(disk.after_kill());
    interrupted.push_back(disk.after_power_cut());
    return true;
  };
  const Repaired repaired = must(repair_disk(disk));
  CHECK(contains(repaired.lost, "5 later ones"));
  const FakeDisk::Image after = disk.after_power_cut();
  CHECK(must(load_image(after)) == sample.history[4]);
  for (const auto& [path, bytes] : files) CHECK(after.at(repaired.set_aside + path.substr(4)) == bytes);
  for (const FakeDisk::Image& image : interrupted) {
    const auto loaded = load_image(image);
    CHECK((!loaded || *loaded == sample.history[4]));
  }
}

TEST_CASE("repair replaces a lost manifest without losing data, and keeps the snapshot when the log is lost") {
  const Sample sample(true);
  for (const std::string& lost : {kManifest, kLog2}) {
    FakeDisk::Image files = sample.files;
    files.erase(lost);
    FakeDisk disk(files);
    must(repair_disk(disk));
    CHECK(must(load_image(disk.after_kill())) == (lost == kManifest ? sample.history.back() : sample.history.front()));
  }
}

TEST_CASE("repair keeps the whole rows before the damage in a snapshot") {
  FakeDisk source;
  Instance instance(source);
  for (int i = 0; i < 400; ++i) must(instance.put(fmt::format("row{}", i), std::string(1000, 'v')));
  must(instance.store.snapshots().save());
  FakeDisk::Image files = source.after_kill();
  files[kSnapshot][files[kSnapshot].size() / 2] ^= 1;
  FakeDisk disk(files);
  CHECK(contains(must(repair_disk(disk)).lost, "of the snapshot"));
  const std::string kept = must(load_image(disk.after_kill()));
  const std::string all = instance.contents();
  CHECK(kept.size() > all.size() / 4);
  CHECK(kept.size() < all.size());
  for (const std::string_view line : split(kept, "\n")) REQUIRE(contains(all, line));
}

}  // namespace cellar::test
