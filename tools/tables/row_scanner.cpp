#include "tools/tables/row_scanner.h"

#include <algorithm>

#include "base/limits.h"

namespace cellar::tools {
namespace {

constexpr size_t kLargestPage = 1000;
constexpr size_t kLargestPart = 65536;  // columns or versions

bool is_too_large(std::string_view failure) {
  return failure.find("larger than proto-max-bulk-len") != std::string_view::npos;
}

// As assignment, but inline, which is much quicker for a few bytes.
void copy_into(std::string& to, std::string_view bytes) {
  if (to.size() != bytes.size()) to.resize(bytes.size());
  copy_bytes(to.data(), bytes);
}

std::vector<std::string_view> views_of(const Words& words) { return {words.begin(), words.end()}; }

}  // namespace

std::string_view Row::value(std::string_view column) const {
  const auto cell =
      std::find_if(cells.begin(), cells.end(), [&](const Cell& each) { return same_bytes(each.column, column); });
  return cell == cells.end() ? std::string_view() : cell->value;
}

void take_cells(Reply& cells, Row& row) {
  for (Reply& cell : cells.elements) {
    std::vector<Reply>& parts = cell.elements;
    row.cells.push_back({std::move(parts.at(0).text), parts.at(1).integer, std::move(parts.at(2).text)});
  }
}

RowScanner::RowScanner(Client& client, ScanRequest request)
    : client_(client),
      request_(std::move(request)),
      page_rows_(std::clamp<size_t>(request_.first_page, 1, kLargestPage)) {}

Result<Row*> RowScanner::next() {
  for (;;) {
    while (unread_.bytes().empty()) {
      if (last_page_) return static_cast<Row*>(nullptr);
      CELLAR_TRY(request_.keys ? get_page() : read_page());
    }
    if (CELLAR_TRY(take_row())) return &row_;
  }
}

// Returns whether the row is one to give.
Result<bool> RowScanner::take_row() {
  const bool has_cells = unread_.is_array();
  if (request_.keys) {
    row_.key = (*request_.keys)[keys_taken_++];
    const std::string_view failure = has_cells ? "" : unread_.text();
    if (!has_cells && !is_too_large(failure)) return server_error(failure);
  } else {
    if (has_cells) unread_.array();
    copy_into(row_.key, unread_.text());
    if (request_.keys_only) return true;
  }
  has_cells ? read_cells() : CELLAR_TRY(read_in_parts(row_));
  if (!row_.cells.empty() || !request_.with_empty) return !row_.cells.empty();
  return request_.keys ? has_row() : true;
}

Result<bool> RowScanner::has_row() {
  const std::string& key = row_.key;
  return !CELLAR_TRY(client_.call({"CSCAN", request_.table, "FROM", key, "TO", key, "KEYSONLY"}))
              .elements.at(1)
              .elements.empty();
}

// The last row's strings are used again, which saves allocating them.
void RowScanner::read_cells() {
  row_.cells.resize(unread_.array());
  for (Cell& cell : row_.cells) {
    unread_.array();
    if (const std::string_view column = unread_.text(); !same_bytes(column, cell.column)) cell.column = column;
    cell.timestamp = unread_.integer();
    copy_into(cell.value, unread_.text());
  }
}

void RowScanner::add_time(Words& command, std::optional<int64_t> until) const {
  if (request_.since) command.insert(command.end(), {"SINCE", std::to_string(*request_.since)});
  if (until) command.insert(command.end(), {"UNTIL", std::to_string(*until)});
}

void RowScanner::add_selection(Words& command) const {
  command.insert(command.end(), request_.columns.begin(), request_.columns.end());
  add_time(command, request_.until);
}

Status RowScanner::ask_for_page(bool keys_only) {
  Words command = {"CSCAN", request_.table, "CURSOR", cursor_, "COUNT", std::to_string(page_rows_)};
  command.insert(command.end(), request_.rows.begin(), request_.rows.end());
  add_selection(command);
  if (request_.with_empty) command.emplace_back("WITHEMPTY");
  if (keys_only) {
    command.emplace_back("KEYSONLY");
  } else {
    command.insert(command.end(), {"VERSIONS", request_.all_versions ? "ALL" : "1"});
  }
  next_page_ = CELLAR_TRY(client_.send_ahead(views_of(command)));
  return {};
}

Status RowScanner::read_page() {
  for (bool keys_only = request_.keys_only;; keys_only = true) {
    if (!next_page_) CELLAR_TRY(ask_for_page(keys_only));
    if (next_page_->empty()) CELLAR_TRY(client_.await());
    page_ = std::move(*std::exchange(next_page_, nullptr));
    unread_ = RawReply(page_.view());
    if (!unread_.is_error()) break;
    if (const std::string_view failure = unread_.text(); keys_only || !is_too_large(failure))
      return server_error(failure);
  }
  if (unread_.array() != 2) return error("the server's reply to CSCAN is not a page of rows");
  cursor_ = unread_.text();
  unread_.array();
  last_page_ = cursor_ == "0";
  const bool is_full = std::exchange(page_rows_, std::min(page_rows_ * 4, kLargestPage)) == kLargestPage;
  return request_.reads_ahead && is_full && !last_page_ ? ask_for_page(request_.keys_only) : Status();
}

// The page is the replies to a CGET for each of the next keys.
Status RowScanner::get_page() {
  const Words& keys = *request_.keys;
  const size_t end = std::min(keys_taken_ + page_rows_, keys.size());
  Words command = {"CGET", request_.table, "", "VERSIONS", request_.all_versions ? "ALL" : "1"};
  if (request_.keys_only) command.insert(command.end(), {"COLLIMIT", "1"});
  add_selection(command);
  for (size_t i = keys_taken_; i < end; ++i) {
    command[2] = keys[i];
    CELLAR_TRY(client_.send(views_of(command)));
  }
  page_.clear();
  for (size_t i = keys_taken_; i < end; ++i) page_.append(CELLAR_TRY(client_.receive_raw()).bytes());
  unread_ = RawReply(page_.view());
  last_page_ = end == keys.size();
  page_rows_ = page_.size() > limits::kPageBytes ? page_rows_ / 2 + 1 : std::min(page_rows_ * 4, kLargestPage);
  return {};
}

// A part shrinks until it fits. The server always gives one version of one column, however large.
Status RowScanner::read_in_parts(Row& row) {
  row.cells.clear();
  for (size_t columns = kLargestPart;;) {
    const bool one_version = columns == 0;
    const size_t limit = std::max<size_t>(columns, 1);
    Words command = {"CGET",
                     request_.table,
                     row.key,
                     "COLLIMIT",
                     std::to_string(limit),
                     "VERSIONS",
                     request_.all_versions && !one_version ? "ALL" : "1"};
    add_selection(command);
    if (!row.cells.empty()) command.insert(command.end(), {"COLAFTER", row.cells.back().column});
    Result<Reply> part = call(client_, command);
    if (is_too_large(part.status().message()) && !one_version) {
      columns /= 2;
      continue;
    }
    if (!part) return part.status();
    const size_t cells = part->elements.size();
    take_cells(*part, row);
    if (cells < limit) return {};
    if (one_version && request_.all_versions) CELLAR_TRY(read_older_versions(row));
    columns = std::clamp<size_t>(columns * 2, 1, kLargestPart);
  }
}

// The rest of the row's last column.
Status RowScanner::read_older_versions(Row& row) {
  for (size_t versions = kLargestPart;;) {
    Words command = {"CGET", request_.table, row.key, row.cells.back().column, "VERSIONS", std::to_string(versions)};
    add_time(command, row.cells.back().timestamp);
    Result<Reply> part = call(client_, command);
    if (is_too_large(part.status().message()) && versions > 1) {
      versions /= 2;
      continue;
    }
    if (!part) return part.status();
    const size_t cells = part->elements.size();
    take_cells(*part, row);
    if (cells < versions) return {};
  }
}

Status for_each_row(Client& client, ScanRequest request, FunctionRef<Status(Row&)> visit) {
  RowScanner scanner(client, std::move(request));
  for (;;) {
    Row* row = CELLAR_TRY(scanner.next());
    if (row == nullptr) return {};
    CELLAR_TRY(visit(*row));
  }
}

}  // namespace cellar::tools
