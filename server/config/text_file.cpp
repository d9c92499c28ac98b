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

Status TextLine::locate(std::string_view file, const Status& outcome) const {
  return outcome ? outcome : error("{}, line {}: {}", printable(file), number, outcome.message());
}

Result<std::vector<TextLine>> read_lines(std::istream& file, std::string_view name) {
  std::vector<TextLine> lines;
  std::string text;
  for (size_t number = 1; std::getline(file, text); ++number) {
    if (number == 1 && text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (number == 1 && (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))) {
      return error("{} is in UTF-16; save it as UTF-8", printable(name));
    }
    const size_t start = text.find_first_not_of(" \t\r");
    if (start != std::string::npos && text[start] != '#') lines.push_back({number, text});
  }
  if (!file.eof()) return error("cannot read {}: {}", printable(name), std::strerror(errno));
  return lines;
}

Result<std::vector<TextLine>> read_lines(const std::string& path) {
  std::ifstream file(path);
  return read_lines(file, path);
}

Status for_each_line(const std::string& path, FunctionRef<Status(std::string_view)> visit) {
  for (const TextLine& line : CELLAR_TRY(read_lines(path))) CELLAR_TRY(line.locate(path, visit(line.text)));
  return {};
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
