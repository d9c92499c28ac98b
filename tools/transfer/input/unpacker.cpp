#include "tools/transfer/input/unpacker.h"

#include <archive.h>

#include "base/limits.h"
#include "base/text.h"
#include "tools/compression/inflater.h"

namespace cellar::tools::transfer {
namespace {

constexpr size_t kBlock = 64 * limits::kKiB;

Status check_is_no_other_format(std::string_view start) {
  constexpr std::string_view kSaveAsCsv = "save each sheet as \"CSV UTF-8\", and import that";
  const auto has = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
  if (start.starts_with("PAR1\x15")) {
    return error(
        "the file is Parquet, which import does not read; convert it to CSV, as with: duckdb -c \"COPY (FROM "
        "'in.parquet') TO 'out.csv'\"");
  }
  if (start.starts_with("PK\3\4")) {
    if (has("[Content_Types].xml") || has("xl/")) return error("the file is an xlsx workbook; {}", kSaveAsCsv);
    if (has("opendocument.spreadsheet")) return error("the file is an ods workbook; {}", kSaveAsCsv);
    return error(
        "the file is a zip archive; give import one file of it, as with: unzip -p ARCHIVE NAME | cellar import TABLE "
        "-");
  }
  if (start.starts_with("\xD0\xCF\x11\xE0")) return error("the file is an xls workbook; {}", kSaveAsCsv);
  return {};
}

// libarchive neither compares gzip's checksums nor reports a member whose start is damaged, so zlib checks the file.
Status check_gzip(const File& file, std::span<char> room) {
  std::optional<Inflater> member;
  std::string discarded;
  for (uint64_t offset = 0; offset < file.size();) {
    std::string_view bytes = CELLAR_TRY(file.read(offset, room));
    offset += bytes.size();
    while (!bytes.empty()) {
      if (!member && bytes.front() == '\0') {  // padding
        bytes.remove_prefix(1);
        continue;
      }
      if (!member) member.emplace(Inflater::Format::kGzip);
      if (CELLAR_TRY(member->inflate(bytes, discarded))) member.reset();
      discarded.clear();
    }
  }
  return member ? error("it is cut short") : Status();
}

}  // namespace

Unpacker::Unpacker(File file) : file_(std::move(file)), block_(kBlock), archive_(nullptr, archive_read_free) {}

Result<std::unique_ptr<Unpacker>> Unpacker::open(File file) {
  std::unique_ptr<Unpacker> unpacker(new Unpacker(std::move(file)));
  if (CELLAR_TRY(unpacker->file_.read(0, unpacker->block_)).starts_with(Inflater::kGzipMagic)) {
    const Status checked = check_gzip(unpacker->file_, unpacker->block_);
    if (!checked) return error("cannot read {}: {}", unpacker->file_.name(), checked.message());
  }
  Buffer start;
  CELLAR_TRY(unpacker->rewind());
  CELLAR_TRY(unpacker->read_into(start));
  CELLAR_TRY(check_is_no_other_format(start.view()));
  CELLAR_TRY(unpacker->rewind());
  return unpacker;
}

Status Unpacker::rewind() {
  const auto next_block = [](archive* /*reader*/, void* unpacker, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Unpacker*>(unpacker);
    const Result<std::string_view> block = self.file_.read(self.position_, self.block_);
    self.unreadable_ = block.status();
    if (!block) return ARCHIVE_FATAL;
    self.position_ += block->size();
    *bytes = block->data();
    return std::ssize(*block);
  };
  position_ = 0;
  archive_.reset(archive_read_new());
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  if (archive_read_open(archive_.get(), this, nullptr, next_block, nullptr) != ARCHIVE_OK) return failure();
  archive_entry* entry = nullptr;
  const int outcome = archive_read_next_header(archive_.get(), &entry);
  is_empty_ = outcome == ARCHIVE_EOF;
  return outcome == ARCHIVE_OK || is_empty_ ? Status() : failure();
}

Result<bool> Unpacker::read_into(Buffer& buffer) {
  if (is_empty_) return false;
  char* room = buffer.reserve(kBlock);
  const la_ssize_t count = archive_read_data(archive_.get(), room, kBlock);
  if (count < 0) return failure();
  buffer.commit(room + count);
  return count > 0;
}

Status Unpacker::failure() const {
  if (!unreadable_) return unreadable_;
  const char* why = archive_error_string(archive_.get());
  return error("cannot read {}: its compressed data is damaged or cut short ({})", file_.name(),
               printable(why == nullptr ? "no reason given" : why));
}

}  // namespace cellar::tools::transfer
