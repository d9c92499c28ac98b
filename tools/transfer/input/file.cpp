#include "tools/transfer/input/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/limits.h"
#include "base/text.h"

namespace cellar::tools::transfer {

Result<File> File::open(const std::string& path) {
  std::string name = path == "-" ? "standard input" : printable(path, 512);
  std::FILE* stream = path == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (stream == nullptr) return error("cannot open {}: {}", name, std::strerror(errno));
  File file(stream, std::move(name));
  struct stat facts {};
  if (fstat(fileno(stream), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0) return file.spool();
  const off_t start = std::clamp<off_t>(ftello(stream), 0, facts.st_size);
  file.start_ = static_cast<uint64_t>(start);
  file.size_ = static_cast<uint64_t>(facts.st_size - start);
  return file;
}

Result<File> File::temporary() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string name = fmt::format("a temporary file in {} (TMPDIR names another folder)", printable(folder, 512));
  std::string path = folder + "/cellar-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  std::FILE* stream = descriptor >= 0 && unlink(path.c_str()) == 0 ? fdopen(descriptor, "w+b") : nullptr;
  if (stream == nullptr) return error("cannot make {}: {}", name, std::strerror(errno));
  return File(stream, std::move(name));
}

Result<File> File::spool() const {
  File copy = CELLAR_TRY(temporary());
  char bytes[64 * limits::kKiB];
  while (const size_t count = std::fread(bytes, 1, sizeof bytes, stream_.get())) {
    CELLAR_TRY(copy.append({bytes, count}));
  }
  if (std::ferror(stream_.get()) != 0) return error("cannot read {}: {}", name_, std::strerror(errno));
  copy.name_ = name_;
  return copy;
}

Status File::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size() || std::fflush(stream_.get()) != 0) {
    return error("cannot write to {}: {}", name_, std::strerror(errno));
  }
  size_ += bytes.size();
  return {};
}

Result<std::string_view> File::read(uint64_t offset, std::span<char> room) const {
  const size_t wanted = std::min<uint64_t>(room.size(), size_ - std::min(offset, size_));
  for (size_t done = 0; done < wanted;) {
    const ssize_t count =
        pread(fileno(stream_.get()), &room[done], wanted - done, static_cast<off_t>(start_ + offset + done));
    if (count <= 0) return error("cannot read {}: {}", name_, count < 0 ? std::strerror(errno) : "it has shrunk");
    done += static_cast<size_t>(count);
  }
  return std::string_view(room.data(), wanted);
}

}  // namespace cellar::tools::transfer
