#include "tools/web/ingest/archive_input.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/limits.h"

namespace cellar::tools::web {
namespace {

constexpr size_t kPiece = 256 * limits::kKiB;

}  // namespace

Result<ArchiveInput> ArchiveInput::open(const std::string& path) {
  std::FILE* file = std::fopen(path == "-" ? "/dev/stdin" : path.c_str(), "rb");
  if (file == nullptr) return error("{}", std::strerror(errno));
  ArchiveInput input(file);
  input.read_raw();
  input.gzipped_ = input.raw_.starts_with(Inflater::kGzipMagic);
  if (!input.gzipped_) input.bytes_.swap(input.raw_);
  return input;
}

bool ArchiveInput::read_raw() {
  raw_.erase(0, std::exchange(raw_taken_, 0));
  const size_t kept = raw_.size();
  raw_.resize(kept + kPiece);
  raw_.resize(kept + std::fread(&raw_[kept], 1, kPiece, file_.get()));
  if (std::ferror(file_.get()) != 0) failure_ = error("{}", std::strerror(errno));
  return raw_.size() > kept;
}

// Bytes before the next member, other than padding, are what is left of one whose start was damaged.
bool ArchiveInput::find_member() {
  const bool after_damage = std::exchange(after_damage_, false);
  bool stray = false;
  for (;;) {
    if (raw_.size() - raw_taken_ < Inflater::kGzipMagic.size() && read_raw()) continue;
    const std::string_view rest = std::string_view(raw_).substr(raw_taken_);
    if (rest.empty() || rest.starts_with(Inflater::kGzipMagic)) break;
    stray = stray || (rest[0] != '\0' && rest[0] != '\r' && rest[0] != '\n');
    ++raw_taken_;
  }
  if (stray && !after_damage) damage_ = error("its compressed data is damaged (it does not start as gzip does)");
  if (!damage_ || raw_taken_ == raw_.size()) return false;
  member_ = std::make_unique<Inflater>(Inflater::Format::kGzip);
  return true;
}

// False when no more will come.
bool ArchiveInput::fill() {
  if (taken_ > bytes_.size() / 2) bytes_.erase(0, std::exchange(taken_, 0));
  if (!gzipped_) {
    const bool more = read_raw();
    bytes_ += std::exchange(raw_, {});
    return more;
  }
  if (!damage_ || (!member_ && !find_member())) return false;
  std::string_view input = std::string_view(raw_).substr(raw_taken_);
  const Result<bool> ended = member_->inflate(input, bytes_);
  raw_taken_ = raw_.size() - input.size();
  damage_ = ended.status();
  if (ended && !*ended && member_->starved() && !read_raw()) damage_ = error("the file is cut short");
  if (!damage_ || *ended) member_.reset();
  return true;
}

std::string_view ArchiveInput::peek(size_t size) {
  while (bytes_.size() - taken_ < size && fill()) {
  }
  return std::string_view(bytes_).substr(taken_, size);
}

bool ArchiveInput::skip(uint64_t size) {
  while (size > 0) {
    const size_t step = peek(std::min<uint64_t>(size, kPiece)).size();
    if (step == 0) return false;
    taken_ += step;
    position_ += step;
    size -= step;
  }
  return true;
}

void ArchiveInput::pass_damage() {
  skip(bytes_.size() - taken_);
  damage_ = {};
  after_damage_ = true;
}

}  // namespace cellar::tools::web
