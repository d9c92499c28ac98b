#include "server/config/text_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "persistence/files/file_system.h"

namespace cellar {

Status for_each_line(const std::string& path, FunctionRef<Status(std::string_view)> visit) {
  std::ifstream file(path);
  std::string text;
  for (size_t number = 1; std::getline(file, text); ++number) {
    std::string_view line = text;
    if (number == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (number == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))) {
      return error("{} is in UTF-16; save it as UTF-8", printable(path));
    }
    if (const size_t start = line.find_first_not_of(" \t\r"); start == std::string_view::npos || line[start] == '#') {
      continue;
    }
    if (const Status status = visit(line); !status) {
      return error("{}, line {}: {}", printable(path), number, status.message());
    }
  }
  return file.eof() ? Status() : error("cannot read {}: {}", printable(path), std::strerror(errno));
}

Status replace_file(const std::string& name, std::string_view text, bool has_passwords) {
  std::error_code failure;
  const std::filesystem::path path = std::filesystem::weakly_canonical(std::filesystem::path(".") / name, failure);
  if (failure) return error("cannot replace {}: {}", printable(name), failure.message());
  const std::string draft = path.string() + ".new";
  FileSystem& files = FileSystem::posix();
  // Someone else may have an old draft open.
  if (files.exists(draft)) CELLAR_TRY(files.remove(draft));
  const auto file = CELLAR_TRY(files.open(draft, FileSystem::kCreate));
  if (struct stat old = {}; stat(path.c_str(), &old) == 0) {
    mode_t mode = old.st_mode & ACCESSPERMS;
    if (has_passwords && (mode & S_IRWXO) != 0) mode &= S_IRWXU;
    // What one group was allowed must not pass to another.
    if (chown(draft.c_str(), static_cast<uid_t>(-1), old.st_gid) != 0) mode &= S_IRWXU | S_IRWXO;
    if (chmod(draft.c_str(), mode) != 0) return error("cannot replace {}: {}", printable(name), std::strerror(errno));
  }
  CELLAR_TRY(file->write(0, text));
  CELLAR_TRY(file->sync());
  CELLAR_TRY(files.rename(draft, path));
  return files.sync_folder(path.parent_path());
}

}  // namespace cellar
