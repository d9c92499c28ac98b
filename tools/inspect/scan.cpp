#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "tools/inspect/row_printer.h"
#include "tools/inspect/tools.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

struct ShowRequest {
  std::string table;
  Words clauses;
  uint64_t width = RowPrinter::Options().field_width;
  bool lists_cells = false;
};

// Takes "COUNT n" out of the clauses, and returns n. The word is a value if no number follows it, or in the list of IN.
std::optional<int64_t> take_count(Words& clauses) {
  for (auto word = clauses.begin(); clauses.end() - word > 1; ++word) {
    const int64_t number = parse_integer(word[1]).value_or(0);
    if (number <= 0) continue;
    if (same_word(*word, "COUNT")) {
      clauses.erase(word, word + 2);
      return number;
    }
    if (same_word(*word, "IN")) word += 1 + std::min<int64_t>(number, clauses.end() - word - 2);
  }
  return std::nullopt;
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

Status print_row(RawReply& page, RowPrinter& printer) {
  const bool has_cells = page.is_array();
  if (has_cells) page.array();
  CELLAR_TRY(printer.start_row(page.text()));
  for (size_t left = has_cells ? page.array() : 0; left > 0; --left) {
    const bool has_deadline = page.array() > 3;
    const std::string_view column = page.text();
    const int64_t timestamp = page.integer();
    const std::string_view value = page.text();
    CELLAR_TRY(printer.add_cell(column, timestamp, value, has_deadline ? std::optional(page.integer()) : std::nullopt));
  }
  return {};
}

// The tool adds its own COUNT and CURSOR, so to the server any that is left among the clauses is given twice. This
// finds what is wrong with the clauses as they were typed.
Status fault_of_clauses(Client& client, const ShowRequest& request) {
  Words command = {"CSCAN", request.table};
  command.insert(command.end(), request.clauses.begin(), request.clauses.end());
  CELLAR_TRY(call(client, command));
  return error("this follows the cursor itself; leave out CURSOR, and say AFTER to go on from a key");
}

// Returns the number of rows.
Result<int64_t> print_pages(Client& client, const ShowRequest& request, RowPrinter& printer) {
  using std::chrono::steady_clock;
  constexpr int64_t kPageRows = 1000;
  Words clauses = request.clauses;
  const int64_t most = take_count(clauses).value_or(INT64_MAX);
  std::string cursor = "0";
  int64_t rows = 0;
  steady_clock::time_point shown = steady_clock::now();
  do {
    const std::string count = std::to_string(std::min(kPageRows, most - rows));
    std::vector<std::string_view> command = {"CSCAN", request.table, "CURSOR", cursor, "COUNT", count};
    command.insert(command.end(), clauses.begin(), clauses.end());
    CELLAR_TRY(client.send(command));
    RawReply page = CELLAR_TRY(client.receive_raw());
    if (page.is_error()) {
      const std::string_view text = page.text();
      return text.ends_with("is given twice") ? fault_of_clauses(client, request) : server_error(text);
    }
    if (page.array() != 2) return error("the server's reply to CSCAN is not a page of rows");
    cursor = page.text();
    for (size_t left = page.array(); left > 0; --left, ++rows) CELLAR_TRY(print_row(page, printer));
    // A search that finds few rows in many shows them as it goes.
    if (steady_clock::now() - shown > std::chrono::seconds(2)) {
      CELLAR_TRY(printer.flush());
      shown = steady_clock::now();
    }
  } while (cursor != "0" && rows < most);
  return rows;
}

Status show_rows(const Endpoint& server, const ShowRequest& request) {
  Client client = CELLAR_TRY(Client::connect(server));
  // To CSCAN, a mistyped name is an empty table.
  CELLAR_TRY(TableDefinition::fetch(client, request.table));
  RowPrinter printer({request.width, terminal_width(), request.lists_cells});
  const Result<int64_t> rows = print_pages(client, request, printer);
  CELLAR_TRY(printer.flush());
  if (rows) fmt::print(stderr, "{}\n", counted(static_cast<uint64_t>(*rows), "row"));
  return rows.status();
}

}  // namespace

Tool scan_tool() {
  constexpr uint64_t kLeastWidth = 4;
  const auto request = std::make_shared<ShowRequest>();
  return {
      .name = "scan",
      .summary = "Show a table's rows as aligned text",
      .options = {{"TABLE", "", &request->table, "The table", true},
                  {"CLAUSE", "", Verbatim{&request->clauses}, "Those of CSCAN. COUNT n stops after n rows"},
                  {"--cells", "", &request->lists_cells, "A line for each cell, however few the columns"},
                  {"--width", "N", Count{&request->width, kLeastWidth, 4 * limits::kValue},
                   "Cut keys, columns and values that are wider"}},
      .notes = "Put -- before a clause that looks like one of these flags.\n",
      .example = "cellar scan orders PREFIX '17850.0|' WHERE d:Quantity NUM GT 6 COUNT 10",
      .run = [request](const Endpoint& server) { return show_rows(server, *request); },
  };
}

}  // namespace cellar::tools
