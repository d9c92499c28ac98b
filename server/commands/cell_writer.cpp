#include "server/commands/cell_writer.h"

namespace cellar {

inline void CellWriter::write_cell(const Column& column, Timestamp timestamp, std::string_view value) {
  if (timestamp != timestamp_) {
    timestamp_ = timestamp;
    timestamp_size_ = static_cast<size_t>(resp::write_header(timestamp_text_, ':', timestamp) - timestamp_text_);
  }
  const std::string_view name = column.name;
  char* to = reply_.bytes().reserve(6 * resp::kMaxHeader + name.size() + value.size());
  to = resp::write_bulk(copy_bytes(to, with_expiry_ ? "*4\r\n" : "*3\r\n"), name);
  (to - 2 - name.size())[family_of(name).size()] = ':';
  std::memcpy(to, timestamp_text_, sizeof timestamp_text_);
  to = resp::write_bulk(to + timestamp_size_, value);
  if (with_expiry_) to = resp::write_header(to, ':', column.deadline == kNever ? -1 : column.deadline);
  reply_.bytes().commit(to);
}

CELLAR_FLATTEN Result<size_t> CellWriter::write(const RowView& row) {
  const size_t opened = reply_.open();
  size_t cells = 0;
  bool fits = true;
  row.read(query_.columns, query_.window, query_.shape, [&](const Column& column, const Version& version) {
    const std::string_view value = version.value();
    // Any value that could be written can be read back alone.
    fits = cells++ == 0 || reply_.bytes().size() - opened + value.size() <= limit_;
    if (fits) write_cell(column, version.timestamp, value);
    return fits;
  });
  if (!fits) {
    return error(
        "the reply for row '{}' would be larger than proto-max-bulk-len; read it in parts, with COLLIMIT or VERSIONS",
        printable(row.key()));
  }
  reply_.close_array(opened, cells);
  return cells;
}

}  // namespace cellar
