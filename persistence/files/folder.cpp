#include "persistence/files/folder.h"

#include <charconv>
#include <climits>

#include "base/text.h"

namespace cellar {

Folder::Folder(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {
  while (path_.size() > 1 && path_.back() == '/') path_.pop_back();
}

std::string Folder::log_name(uint64_t number) { return fmt::format("{:06}.log", number); }

std::string Folder::history_name(uint64_t number) { return fmt::format("{:06}.history", number); }

std::string Folder::path_of(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

std::string Folder::shown(std::string_view name) const {
  return printable(name.empty() ? path_ : path_of(name), PATH_MAX);
}

Status Folder::lock() {
  if (holds_lock()) return {};
  lock_.reset();
  lock_ = CELLAR_TRY(files_.lock(path_));
  return {};
}

std::vector<std::string> Folder::Listing::names() const {
  std::vector<std::string> all;
  if (has_manifest) all.emplace_back(kManifest);
  if (has_snapshot) all.emplace_back(kSnapshot);
  for (const uint64_t number : logs) all.push_back(log_name(number));
  return all;
}

Result<Folder::Listing> Folder::list() const {
  Listing listing;
  const auto names = CELLAR_TRY(files_.list(path_));
  for (const std::string& name : names) {
    listing.has_manifest |= name == kManifest;
    listing.has_snapshot |= name == kSnapshot;
    if (name == "dump.rdb" || name == "appendonlydir" || name == "appendonly.aof") listing.redis_file = name;
    uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number > 0 && name == log_name(number)) listing.logs.insert(number);
    if (number > 0 && name == history_name(number)) listing.history.insert(number);
  }
  return listing;
}

Result<LogFile> Folder::create_log(FileHeader header) const {
  header.kind = FileKind::kLog;
  auto file = CELLAR_TRY(files_.open(path_of(log_name(header.log_number)), FileSystem::kCreate));
  CELLAR_TRY(file->write(0, header.encode()));
  CELLAR_TRY(file->sync());
  CELLAR_TRY(files_.sync_folder(path_));
  return LogFile{std::move(file), header};
}

Status Folder::write_manifest(FileHeader newest) const {
  newest.kind = FileKind::kManifest;
  newest.created = made;
  const auto draft = CELLAR_TRY(create_draft(kManifest));
  CELLAR_TRY(draft->write(0, newest.encode()));
  return install(*draft, kManifest);
}

Result<std::unique_ptr<File>> Folder::create_draft(std::string_view name) const {
  return files_.open(draft_path(name), FileSystem::kCreate);
}

Status Folder::install(File& draft, std::string_view name) const {
  CELLAR_TRY(draft.sync());
  CELLAR_TRY(files_.rename(draft_path(name), path_of(name)));
  return files_.sync_folder(path_);
}

Status Folder::remove_drafts() const {
  for (const std::string_view name : {kSnapshot, kManifest}) {
    if (files_.exists(draft_path(name))) CELLAR_TRY(files_.remove(draft_path(name)));
  }
  return {};
}

Status Folder::remove_logs_outside(uint64_t first, uint64_t last, FunctionRef<bool(uint64_t)> is_retained) const {
  const Listing listing = CELLAR_TRY(list());
  for (const uint64_t number : listing.logs) {
    if ((number < first && !is_retained(number)) || number > last) CELLAR_TRY(files_.remove(path_of(log_name(number))));
  }
  return files_.sync_folder(path_);
}

}  // namespace cellar
