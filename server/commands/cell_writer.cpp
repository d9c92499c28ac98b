#include "server/commands/cell_writer.h"

namespace cellar {

inline bool CellWriter::add(const LongRead::Cell& cell) {
  const auto [name, deadline, timestamp, value] = cell;
  // Any value that could be written can be read back alone.
  fits_ = cells_++ == 0 || reply_.bytes().size() - opened_ + value.size() <= limit_;
  if (!fits_) return false;
  if (timestamp != timestamp_) {
    timestamp_ = timestamp;
    timestamp_size_ = static_cast<size_t>(resp::write_header(timestamp_text_, ':', timestamp) - timestamp_text_);
  }
  char* to = reply_.bytes().reserve(6 * resp::kMaxHeader + name.size() + value.size());
  to = resp::write_bulk(copy_bytes(to, with_expiry_ ? "*4\r\n" : "*3\r\n"), name);
  (to - 2 - name.size())[family_of(name).size()] = ':';
  std::memcpy(to, timestamp_text_, sizeof timestamp_text_);
  to = resp::write_bulk(to + timestamp_size_, value);
  if (with_expiry_) to = resp::write_header(to, ':', deadline == kNever ? -1 : deadline);
  reply_.bytes().commit(to);
  return true;
}

inline Result<size_t> CellWriter::close(std::string_view key) {
  if (!fits_) {
    return error(
        "the reply for row '{}' would be larger than proto-max-bulk-len; read it in parts, with COLLIMIT or VERSIONS",
        printable(key));
  }
  reply_.close_array(opened_, cells_);
  return cells_;
}

CELLAR_FLATTEN Result<size_t> CellWriter::write(const RowView& row) {
  open();
  const auto visit = [&](const Column& column, const Version& version) {
    return add({column.name, column.deadline, version.timestamp, version.value()});
  };
  if (row.read_briefly(query_.columns, query_.window, query_.shape, visit)) return close(fits_ ? "" : row.key());
  reply_.bytes().truncate(opened_);
  return kLarge;
}

Result<std::optional<size_t>> LargeRowWriter::step(Context& context, Budget& budget) {
  LongRead::AnyCell any;
  if (!read_->step(context, writer_.query_, budget, keys_only_ ? any : static_cast<Consumer&>(*this))) {
    return std::optional<size_t>();
  }
  if (keys_only_) return std::optional<size_t>(any.found);
  return std::optional(CELLAR_TRY(writer_.close(read_->key())));
}

void LargeRowWriter::start() {
  writer_.reply_.bytes().truncate(start_);
  writer_.open();
}

bool LargeRowWriter::take(const LongRead::Cell& cell) { return writer_.add(cell); }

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
