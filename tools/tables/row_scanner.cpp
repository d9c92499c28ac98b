#include "tools/tables/row_scanner.h"

#include <algorithm>

namespace cellar::tools {
namespace {

constexpr size_t kLargestPage = 1000;
constexpr size_t kLargestPart = 65536;  // columns or versions

bool is_too_large(const Result<Reply>& reply) {
  return reply.status().message().find("larger than proto-max-bulk-len") != std::string_view::npos;
}

}  // namespace

std::string_view Row::value(std::string_view column) const {
  const auto cell = std::find_if(cells.begin(), cells.end(), [&](const Cell& each) { return each.column == column; });
  return cell == cells.end() ? std::string_view() : cell->value;
}

void take_cells(Reply& cells, Row& row) {
  for (Reply& cell : cells.elements) {
    std::vector<Reply>& parts = cell.elements;
    row.cells.push_back({std::move(parts.at(0).text), parts.at(1).integer, std::move(parts.at(2).text),
                         parts.size() > 3 ? parts[3].integer : -1});
  }
}

RowScanner::RowScanner(Client& client, ScanRequest request)
    : client_(client),
      request_(std::move(request)),
      page_rows_(std::clamp<size_t>(request_.first_page, 1, kLargestPage)) {
  if (!request_.only_key) return;
  page_.push_back({.type = Reply::Type::kText, .text = *request_.only_key});
  last_page_ = true;
  request_.keys_only = false;  // only its cells show that the row is there
}

Result<Row*> RowScanner::next() {
  for (;;) {
    while (taken_ == page_.size()) {
      if (last_page_) return static_cast<Row*>(nullptr);
      CELLAR_TRY(read_page());
    }
    Reply& entry = page_[taken_++];
    row_.cells.clear();
    if (entry.type == Reply::Type::kArray) {
      row_.key = std::move(entry.elements.at(0).text);
      take_cells(entry.elements.at(1), row_);
      return &row_;
    }
    row_.key = std::move(entry.text);
    if (request_.keys_only) return &row_;
    CELLAR_TRY(read_in_parts(row_));
    if (!row_.cells.empty()) return &row_;
  }
}

void RowScanner::add_time(Words& command, std::optional<int64_t> until) const {
  if (request_.since) command.insert(command.end(), {"SINCE", std::to_string(*request_.since)});
  if (until) command.insert(command.end(), {"UNTIL", std::to_string(*until)});
  if (request_.with_expiry) command.emplace_back("WITHEXPIRY");
}

void RowScanner::add_selection(Words& command) const {
  command.insert(command.end(), request_.columns.begin(), request_.columns.end());
  add_time(command, request_.until);
}

Result<Reply> RowScanner::scan(bool keys_only) {
  Words command = {"CSCAN", request_.table, "CURSOR", cursor_, "COUNT", std::to_string(page_rows_)};
  command.insert(command.end(), request_.rows.begin(), request_.rows.end());
  add_selection(command);
  if (keys_only) {
    command.emplace_back("KEYSONLY");
  } else {
    command.insert(command.end(), {"VERSIONS", request_.all_versions ? "ALL" : "1"});
  }
  return call(client_, command);
}

Status RowScanner::read_page() {
  Result<Reply> reply = scan(request_.keys_only);
  if (is_too_large(reply)) reply = scan(true);
  if (!reply) return reply.status();
  cursor_ = std::move(reply->elements.at(0).text);
  last_page_ = cursor_ == "0";
  page_ = std::move(reply->elements.at(1).elements);
  taken_ = 0;
  page_rows_ = std::min(page_rows_ * 4, kLargestPage);
  return {};
}

// A part shrinks until it fits. The server always gives one version of one column, however large.
Status RowScanner::read_in_parts(Row& row) {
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
    if (is_too_large(part) && !one_version) {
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
    if (is_too_large(part) && versions > 1) {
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
