#include "server/commands/tables/cell_writer.h"

namespace cellar {
namespace {

constexpr size_t kChunkBytes = 256 * limits::kKiB;
constexpr size_t kCellOverhead = 6 * resp::kMaxHeader;

Status row_too_large(std::string_view key) {
  return error(
      "the reply for row '{}' would be larger than proto-max-bulk-len; read it in parts, with COLLIMIT or VERSIONS",
      printable(key));
}

}  // namespace

// Needs kCellOverhead bytes besides the name's and the value's.
CELLAR_INLINE char* CellWriter::put_cell(char* to, std::string_view name, Timestamp timestamp, std::string_view value,
                                         bool with_expiry) {
  if (timestamp != timestamp_) {
    timestamp_ = timestamp;
    timestamp_size_ = static_cast<size_t>(resp::write_header(timestamp_text_, ':', timestamp) - timestamp_text_);
  }
  to = resp::write_bulk(copy_bytes(to, with_expiry ? "*4\r\n" : "*3\r\n"), name);
  (to - 2 - name.size())[family_of(name).size()] = ':';
  std::memcpy(to, timestamp_text_, sizeof timestamp_text_);
  return resp::write_bulk(to + timestamp_size_, value);
}

CELLAR_INLINE void CellWriter::add(std::string_view name, Deadline deadline, Timestamp timestamp,
                                   std::string_view value) {
  char* to = reply_.bytes().reserve(kCellOverhead + name.size() + value.size());
  to = put_cell(to, name, timestamp, value, with_expiry_);
  reply_.bytes().commit(with_expiry_ ? resp::write_header(to, ':', deadline == kNever ? -1 : deadline) : to);
}

CELLAR_FLATTEN size_t CellWriter::write(const RowView& row) {
  if (!wants_newest_) return write_selected(row);
  const size_t opened = reply_.open();
  Buffer& out = reply_.bytes();
  size_t cells = 0;
  bool is_small = true;
  const bool has_read = row.try_read_newest([&](std::string_view name, const Version& version) {
    is_small = version.lone() == nullptr;
    if (!is_small) return false;
    char* to = out.reserve(kCellOverhead + name.size() + version.size);
    out.commit(put_cell(to, name, version.timestamp, version.value(), false));
    ++cells;
    return true;
  });
  if (!has_read || !is_small) {
    out.truncate(opened);
    return write_selected(row);
  }
  reply_.close_array(opened, cells);
  return cells;
}

CELLAR_FLATTEN size_t CellWriter::write_selected(const RowView& row) {
  const size_t opened = reply_.open();
  size_t cells = 0;
  const auto visit = [&](const Column& column, const Version& version) {
    add(column.name, column.deadline, version.timestamp, version.value());
    ++cells;
    return true;
  };
  const bool is_brief = row.read_briefly(query_, visit);
  if (!is_brief || reply_.bytes().size() - opened > limit_) {
    reply_.bytes().truncate(opened);
    return kLarge;
  }
  reply_.close_array(opened, cells);
  return cells;
}

Result<std::optional<size_t>> LargeRowWriter::run_slice(Context& context, Budget& budget) {
  using Cells = std::optional<size_t>;
  if (LongRead::AnyCell any; keys_only_) {
    return read_->run_slice(context, writer_.query_, budget, any) ? Cells(any.found) : Cells();
  }
  if (!has_read_) {
    has_read_ = read_->run_slice(context, writer_.query_, budget, *this);
    if (!has_read_) return Cells();
    if (!fits_) return row_too_large(read_->key());
    end_chunk();
    reply_.array(cells_);
    reply_.bytes().reserve(bytes_ + kChunkBytes);  // with room for what follows, such as a cursor
  }
  for (; !chunks_.empty(); chunks_.pop_front()) {
    if (budget.is_spent()) return Cells();
    reply_.bytes().append(chunks_.front().view());
    budget.spend(chunks_.front().size());
  }
  return Cells(cells_);
}

void LargeRowWriter::start() {
  chunks_.clear();
  chunk_.bytes().clear();
  cells_ = bytes_ = 0;
  fits_ = true;
}

bool LargeRowWriter::take(const LongRead::Cell& cell) {
  if (chunk_.bytes().size() >= kChunkBytes) end_chunk();
  // Any value that could be written can be read back alone.
  fits_ = cells_++ == 0 || bytes_ + cell.value.size() <= writer_.limit_;
  if (!fits_) return false;
  const size_t before = chunk_.bytes().size();
  writer_.add(cell.column, cell.deadline, cell.timestamp, cell.value);
  bytes_ += chunk_.bytes().size() - before;
  return true;
}

void LargeRowWriter::end_chunk() { chunks_.push_back(std::move(chunk_.bytes())); }

SlicedRead::SlicedRead(std::string_view table_name, TableRequest& parsed, Reply& begun, size_t start)
    : table(table_name), request(std::exchange(parsed, {})) {
  reply.set_resp3(begun.resp3());
  reply.bytes().append(begun.bytes().view().substr(start));
  begun.bytes().truncate(start);
}

void SlicedRead::deliver(Reply& to) {
  to.bytes().empty() ? to.bytes().swap(reply.bytes()) : to.bytes().append(reply.bytes().view());
}

}  // namespace cellar
