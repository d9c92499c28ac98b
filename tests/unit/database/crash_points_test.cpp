#include "tests/support/test.h"
#include "tests/unit/database/fixture.h"

namespace cellar::test {
namespace {

// Runs a seeded workload, with restarts and with writes during snapshots, and notes what a crash would leave before
// each operation on the disk. Every such image must load as the contents after some whole change.
class Trial {
 public:
  Trial(uint64_t seed, SyncPolicy policy) : random_(seed), luck_(seed) { settings_.appendfsync = policy; }

  // The operation with this number fails, and images are noted only near it and at the end.
  void fail_at(size_t operation) { failing_ = operation; }
  size_t operations() const { return operations_; }

  void run(int runs, int changes) {
    disk_.before = [this](std::string_view name, const std::string& path) { return before(name, path); };
    for (int i = 0; i < runs; ++i) {
      instance_.emplace(disk_, settings_);
      if (!instance_->loaded) instance_.emplace(disk_, settings_);
      must(instance_->loaded);
      REQUIRE(instance_->contents() == history_.back());
      for (int n = 1; n <= changes; ++n) {
        change();
        while (!instance_->store.durability().can_read()) static_cast<void>(instance_->store.snapshots().save());
        if (n % (changes / 2 + 1) == 0) save();
      }
      if (instance_->store.close(FinalSave::kIfNeeded)) note_synced(history_.size() - 1);
      instance_.reset();
    }
    note_images();
  }

  void verify() {
    for (const auto& [image, least] : images_) {
      const auto found =
          std::find(history_.begin() + static_cast<ptrdiff_t>(least), history_.end(), must(load_image(image)));
      REQUIRE(found != history_.end());
    }
  }

 private:
  bool before(std::string_view name, const std::string& path) {
    // The test's own thread is waiting in save(), so this one may use its writer.
    if (name == "write" && path == kSnapshot + ".tmp" && saving_) {
      for (int i = 0; i < 2; ++i) change();
    }
    if (name == "read") return operations_++ != failing_;
    const size_t number = operations_++;
    if (!failing_ || (number > *failing_ && number % 8 == *failing_ % 8)) note_images();
    return number != failing_;
  }

  void save() {
    const size_t before_cut = acknowledged_;
    saving_ = true;
    if (instance_->store.snapshots().save()) note_synced(before_cut);
    saving_ = false;
    while (!instance_->store.durability().can_read()) static_cast<void>(instance_->store.snapshots().save());
  }

  void change() {
    const Status acknowledged = instance_->change(random_);
    history_.push_back(instance_->contents());
    if (!acknowledged) return;
    acknowledged_ = history_.size() - 1;
    if (settings_.appendfsync == SyncPolicy::kAlways) note_synced(acknowledged_);
  }

  void note_synced(size_t position) { synced_ = std::max<size_t>(synced_, position); }

  void note_images() {
    const std::lock_guard lock(images_mutex_);
    const auto note = [&](size_t least, const FakeDisk::Image& image) {
      images_[image] = std::max(images_[image], least);
    };
    const size_t acknowledged = acknowledged_;
    const size_t synced = synced_;
    note(acknowledged, disk_.after_kill());
    note(synced, disk_.after_power_cut());
    note(synced, disk_.after_power_cut(&luck_));
  }

  std::mt19937_64 random_;
  std::mt19937_64 luck_;
  StoreSettings settings_;
  FakeDisk disk_;
  std::optional<size_t> failing_;
  std::atomic<size_t> operations_ = 0;
  std::atomic<bool> saving_ = false;
  std::vector<std::string> history_ = {""};
  std::atomic<size_t> acknowledged_ = 0;
  std::atomic<size_t> synced_ = 0;
  std::mutex images_mutex_;
  std::map<FakeDisk::Image, size_t> images_;  // with the earliest point in history that each may give
  std::optional<Instance> instance_;
};

}  // namespace

TEST_CASE("a kill or power cut at any operation on the disk loses nothing that was promised") {
  const SyncPolicy policy = GENERATE(SyncPolicy::kAlways, SyncPolicy::kEverySecond, SyncPolicy::kNo);
  const uint64_t workload = seed(1) + GENERATE(0, 1);
  CAPTURE(policy, workload);
  Trial trial(workload, policy);
  trial.run(2, 30);
  trial.verify();
}

TEST_CASE("a failure of any one operation on the disk loses nothing that was promised, and service resumes") {
  const SyncPolicy policy = GENERATE(SyncPolicy::kAlways, SyncPolicy::kEverySecond);
  const uint64_t workload = seed(3);
  Trial whole(workload, policy);
  whole.run(2, 4);
  for (size_t failing = 0; failing < whole.operations(); ++failing) {
    CAPTURE(policy, workload, failing);
    Trial trial(workload, policy);
    trial.fail_at(failing);
    trial.run(2, 4);
    trial.verify();
  }
}

TEST_CASE("a crash at any point in a full sync leaves the old data or the new, and a spoilt snapshot changes nothing") {
  const auto [old_changes, new_changes] = GENERATE(std::pair(10, 40), std::pair(40, 10));
  const StoreSettings settings{.appendonly = GENERATE(true, false)};
  std::mt19937_64 random(seed(5));
  CAPTURE(old_changes, settings.appendonly, seed(5));
  FakeDisk primary_disk;
  FakeDisk disk;
  std::mutex images_mutex;
  std::set<FakeDisk::Image> images;
  std::atomic<bool> noting = false;
  std::mt19937_64 luck(seed(5));
  disk.before = [&](std::string_view, const std::string&) {
    const std::lock_guard lock(images_mutex);
    if (noting) images.insert({disk.after_kill(), disk.after_power_cut(), disk.after_power_cut(&luck)});
    return true;
  };
  Instance primary(primary_disk);
  Instance replica(disk, settings);
  for (int i = 0; i < new_changes; ++i) must(primary.change(random));
  for (int i = 0; i < old_changes; ++i) must(replica.change(random));
  must(primary.store.snapshots().save());
  must(replica.store.snapshots().save());
  const std::set<std::string> old_and_new = {replica.contents(), primary.contents()};
  const auto sync = [&](std::string_view bytes) {
    const std::shared_ptr<TempSnapshotFile> snapshot = must(replica.store.role().create_temp_snapshot());
    must(snapshot->write(0, bytes));
    Role& role = replica.store.role();
    return role.replace(role.replacement_from(snapshot), [] { return true; }).get();
  };

  const std::string snapshot = primary_disk.after_kill().at(kSnapshot);
  CHECK(sync(snapshot.substr(0, snapshot.size() - 1)).code() == kDamaged);
  CHECK((!replica.store.is_loading() && replica.contents() != primary.contents()));
  noting = true;
  must(sync(snapshot));
  CHECK(replica.contents() == primary.contents());
  CHECK(must(load_image(disk.after_power_cut())) == primary.contents());
  const std::lock_guard lock(images_mutex);
  std::set<std::string> found;
  for (const FakeDisk::Image& image : images) found.insert(must(load_image(image)));
  CHECK(found == old_and_new);
}

}  // namespace cellar::test
