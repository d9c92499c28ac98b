#pragma once

#include <set>

#include "persistence/files/file_system.h"
#include "persistence/files/format.h"

namespace cellar {

// A log that is open for writing.
struct LogFile {
  std::unique_ptr<File> file;
  FileHeader header;
  uint64_t end = FileHeader::kSize;  // where the next frame goes
};

// A data folder: the names of its files, and the steps that change them so that a power cut finds each whole or absent.
class Folder {
 public:
  static constexpr std::string_view kManifest = "cellar.manifest";
  static constexpr std::string_view kSnapshot = "cellar.snapshot";
  static constexpr std::string_view kLedger = "cellar.history";
  static std::string log_name(uint64_t number);
  static std::string history_name(uint64_t number);

  struct Listing {
    bool empty() const { return !has_manifest && !has_snapshot && logs.empty(); }
    std::vector<std::string> names() const;

    bool has_manifest = false;
    bool has_snapshot = false;
    std::set<uint64_t> logs;
    std::set<uint64_t> history;
    std::string redis_file;  // one of Redis's own, if there is any
  };

  Folder(FileSystem& files, std::string path);

  FileSystem& files() const { return files_; }
  const std::string& path() const { return path_; }
  std::string path_of(std::string_view name) const;
  // The same, safe to print; the folder itself if `name` is empty.
  std::string shown(std::string_view name = {}) const;

  // Does nothing while the lock is held.
  Status lock();
  bool is_locked() const { return lock_ != nullptr; }
  // Whether it is locked, and has not been removed or replaced since.
  bool holds_lock() const { return is_locked() && lock_->is_at_its_path(); }
  Result<Listing> list() const;

  Result<LogFile> create_log(FileHeader header) const;
  // `newest` is the header of the newest log, which must exist.
  Status write_manifest(FileHeader newest) const;
  // A draft has a temporary name until install() syncs it and gives it the real one.
  Result<std::unique_ptr<File>> create_draft(std::string_view name) const;
  Status install(File& draft, std::string_view name) const;
  Status remove_drafts() const;
  Status remove_logs_outside(uint64_t first, uint64_t last, FunctionRef<bool(uint64_t)> is_retained) const;

  // When the folder was made, by the system clock, or 0 if that is not known. The manifest records it.
  Timestamp made = 0;

 private:
  std::string draft_path(std::string_view name) const { return path_of(name) + ".tmp"; }

  FileSystem& files_;
  std::string path_;
  std::unique_ptr<File> lock_;
};

}  // namespace cellar
