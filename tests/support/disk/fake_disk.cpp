#include "tests/support/disk/fake_disk.h"

namespace cellar::test {
namespace {

constexpr uint64_t kSector = 512;
constexpr uint64_t kZerosKept = 2000;

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

Status broken(std::string_view operation, const std::string& path) {
  return error("cannot {} {}: Input/output error", operation, path);
}

std::string padded(std::string bytes, uint64_t size) {
  bytes.resize(std::min(size, bytes.size() + kZerosKept));
  return bytes;
}

void copy_sector(const std::string& from, uint64_t sector, std::string& to) {
  if (sector * kSector >= from.size()) return;
  const std::string bytes = from.substr(sector * kSector, kSector);
  to.resize(std::max(to.size(), sector * kSector + bytes.size()));
  to.replace(sector * kSector, bytes.size(), bytes);
}

}  // namespace

template <typename Operation>
auto FakeDisk::attempt(std::string_view name, const std::string& path, Operation operation) -> decltype(operation()) {
  if (!before(name, path)) return broken(name, path);
  const std::lock_guard lock(mutex_);
  return operation();
}

class FakeDisk::Handle final : public File {
 public:
  Handle(FakeDisk& disk, std::shared_ptr<Node> node, std::string path)
      : disk_(disk), node_(std::move(node)), path_(std::move(path)) {}

  Result<uint64_t> size() override {
    return disk_.attempt("read", path_, [&] { return Result<uint64_t>(node_->now.size); });
  }

  Status read(uint64_t offset, char* to, size_t size) override {
    return disk_.attempt("read", path_, [&] {
      CELLAR_ASSERT(offset + size <= node_->now.size);
      std::fill_n(to, size, '\0');
      if (offset < node_->now.bytes.size()) node_->now.bytes.copy(to, size, offset);
      return Status();
    });
  }

  Status write(uint64_t offset, std::string_view bytes) override {
    const bool works = disk_.before("write", path_);
    if (!works) bytes = bytes.substr(0, bytes.size() / 2);
    const std::lock_guard lock(disk_.mutex_);
    const uint64_t end = offset + bytes.size();
    CELLAR_TRY(disk_.grow(*node_, end, path_));
    std::string& stored = node_->now.bytes;
    stored.resize(std::max(stored.size(), end));
    stored.replace(offset, bytes.size(), bytes);
    for (uint64_t sector = offset / kSector; sector * kSector < end; ++sector) node_->dirty_sectors.insert(sector);
    return works ? Status() : broken("write", path_);
  }

  Status reserve(uint64_t offset, uint64_t size) override {
    return disk_.attempt("extend", path_, [&] { return disk_.grow(*node_, offset + size, path_); });
  }

  Status truncate(uint64_t size) override {
    return disk_.attempt("truncate", path_, [&] {
      node_->now = {node_->now.bytes.substr(0, size), size};
      return Status();
    });
  }

  Status sync() override {
    const bool works = disk_.before("sync", path_);
    const std::lock_guard lock(disk_.mutex_);
    // As in Linux, a failure marks the sectors clean, so that a second try succeeds without saving them.
    const auto dirty = std::exchange(node_->dirty_sectors, {});
    if (!works) return broken("sync", path_);
    Contents& synced = node_->synced;
    for (const uint64_t sector : dirty) copy_sector(node_->now.bytes, sector, synced.bytes);
    synced.bytes.resize(std::min(synced.bytes.size(), node_->now.bytes.size()));
    synced.size = node_->now.size;
    return {};
  }

 private:
  FakeDisk& disk_;
  std::shared_ptr<Node> node_;
  std::string path_;
};

FakeDisk::FakeDisk(const Image& image) {
  for (const auto& [path, bytes] : image) {
    const Contents contents{bytes, bytes.size()};
    names_[path] = synced_names_[path] = std::make_shared<Node>(Node{contents, contents});
    folders_.insert(folder_of(path));
  }
}

FakeDisk::Image FakeDisk::after_kill() {
  const std::lock_guard lock(mutex_);
  Image image;
  for (const auto& [path, node] : names_) image[path] = padded(node->now.bytes, node->now.size);
  return image;
}

FakeDisk::Image FakeDisk::after_power_cut(std::mt19937_64* luck) {
  const std::lock_guard lock(mutex_);
  const auto lucky = [&] { return luck != nullptr && (*luck)() % 2 == 0; };
  Names names = synced_names_;
  std::erase_if(names, [&](const auto& entry) { return !names_.contains(entry.first) && lucky(); });
  for (const auto& [path, node] : names_) {
    if (lucky()) names[path] = node;
  }
  Image image;
  for (const auto& [path, node] : names) {
    Contents contents = node->synced;
    if (lucky()) contents.size = node->now.size;
    for (const uint64_t sector : node->dirty_sectors) {
      if (lucky()) copy_sector(node->now.bytes, sector, contents.bytes);
    }
    image[path] = padded(contents.bytes, contents.size);
  }
  return image;
}

void FakeDisk::set_capacity(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

Status FakeDisk::grow(Node& node, uint64_t size, const std::string& path) {
  if (size <= node.now.size) return {};
  uint64_t used = size - node.now.size;
  for (const auto& [name, other] : names_) used += other->now.size;
  if (used > capacity_) return {kNoSpace, fmt::format("cannot extend {}: No space left on device", path)};
  node.now.size = size;
  return {};
}

Result<std::unique_ptr<File>> FakeDisk::open(const std::string& path, Mode mode) {
  return attempt("open", path, [&]() -> Result<std::unique_ptr<File>> {
    if (mode == kCreate && !names_.contains(path)) names_[path] = std::make_shared<Node>();
    if (!names_.contains(path)) return error("cannot open {}: No such file or directory", path);
    if (mode == kCreate) names_[path]->now = {};
    return std::make_unique<Handle>(*this, names_[path], path);
  });
}

Status FakeDisk::rename(const std::string& from, const std::string& to) {
  return attempt("rename", from, [&] {
    names_[to] = names_.at(from);
    names_.erase(from);
    return Status();
  });
}

Status FakeDisk::remove(const std::string& path) {
  return attempt("remove", path, [&] { return names_.erase(path) == 1 ? Status() : broken("remove", path); });
}

bool FakeDisk::exists(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return names_.contains(path) || folders_.contains(path);
}

Status FakeDisk::make_folder(const std::string& path) {
  return attempt("create", path, [&] {
    folders_.insert(path);
    return Status();
  });
}

Result<std::vector<std::string>> FakeDisk::list(const std::string& folder) {
  return attempt("list", folder, [&] {
    std::vector<std::string> found;
    for (const auto& [path, node] : names_) {
      if (folder_of(path) == folder) found.push_back(path.substr(folder.size() + 1));
    }
    return Result<std::vector<std::string>>(found);
  });
}

Status FakeDisk::sync_folder(const std::string& folder) {
  return attempt("sync the folder", folder, [&] {
    std::erase_if(synced_names_, [&](const auto& entry) { return folder_of(entry.first) == folder; });
    for (const auto& [path, node] : names_) {
      if (folder_of(path) == folder) synced_names_[path] = node;
    }
    return Status();
  });
}

Result<std::unique_ptr<File>> FakeDisk::lock(const std::string& folder) {
  return attempt("lock", folder,
                 [&] { return Result<std::unique_ptr<File>>(std::make_unique<Handle>(*this, nullptr, folder)); });
}

}  // namespace cellar::test
