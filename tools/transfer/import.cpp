#include "tools/transfer/import.h"

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/transfer/dump_format.h"
#include "tools/transfer/import_request.h"

namespace cellar::tools {
namespace {

Result<std::optional<char>> separator_of(const ImportRequest& request) {
  const std::string& text = request.separator;
  if (text == "\\t" || same_word(text, "tab") || (text.empty() && same_word(request.format, "tsv"))) {
    return std::optional('\t');
  }
  if (text.empty()) return std::optional<char>();
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos) return std::optional(text[0]);
  return error("--separator takes one ASCII character that is not a quote, or 'tab'; not '{}'", printable(text));
}

Result<bool> is_json_lines(const ImportRequest& request, std::string_view first_line) {
  if (same_word(request.format, "jsonl")) return true;
  if (same_word(request.format, "csv") || same_word(request.format, "tsv")) return false;
  if (!request.format.empty()) return error("--format takes csv, tsv or jsonl, not '{}'", printable(request.format));
  if (first_line == "[" || first_line == "{" || first_line.starts_with("[{")) {
    return error(
        "the file is one JSON document, and JSON Lines has an object on each line; convert it, as with jq -c '.[]'");
  }
  const std::string name = lower_case(request.file);
  return first_line.starts_with('{') || name.ends_with(".jsonl") || name.ends_with(".ndjson");
}

Status import_file(const Endpoint& server, const ImportRequest& request) {
  if (!request.time_unit.empty() && request.time_column.empty()) return error("--ts-unit needs --ts");
  CELLAR_TRY(request.design.applied_to({}));
  const CsvDialect dialect{CELLAR_TRY(separator_of(request)), same_word(request.encoding, "binary")};
  LineReader lines = CELLAR_TRY(LineReader::open(request.file, request.encoding));
  for (uint64_t skipped = 0; skipped < request.skip; ++skipped) {
    if (CELLAR_TRY(lines.next()).empty()) return error("--skip {} passes the end of the file", request.skip);
  }
  const std::string_view first_line = trimmed(CELLAR_TRY(lines.peek_filled()));
  if (first_line.find('\0') != std::string_view::npos) {
    return error(
        "the file is not text: unpack it if it is compressed, save a workbook as CSV, or try --encoding UTF-16LE");
  }

  if (is_dump_header(first_line)) {
    if (!(request.key + request.family + request.time_column + request.separator).empty()) {
      return error(
          "the file is a dump, which has its own keys, families and times; leave out --key, --family, --ts and "
          "--separator");
    }
    return restore_dump(server, request, lines);
  }
  const bool is_json = CELLAR_TRY(is_json_lines(request, first_line));
  if (is_json && dialect.separator)
    return error("the file is JSON Lines, which has no --separator; for CSV say --format csv");
  const std::unique_ptr<RecordSource> source = is_json ? read_json_lines(lines) : CELLAR_TRY(read_csv(lines, dialect));
  if (request.key.empty()) {
    return error("say how to make each row's key, as in --key '{{{}}}' or --key '{{#:pad:9}}'",
                 source->names().empty() ? "id" : printable(source->names().front()));
  }
  return import_records(server, request, lines, *source);
}

}  // namespace

Tool import_tool() {
  const auto request = std::make_shared<ImportRequest>();
  return {
      .name = "import",
      .summary = "Load CSV, TSV or JSON Lines into a table, or restore a dump",
      .options = {{"TABLE", "", &request->table, "The table, which is created if it is missing", true},
                  {"FILE", "", &request->file, "The file, or - for standard input", true},
                  {"--key", "TEMPLATE", &request->key, "How to make a record's row key; a dump needs none"},
                  {"--family", "NAME", &request->family, "The family of the columns (d)"},
                  {"--ts", "COLUMN", &request->time_column,
                   "Take each version's time from an ISO date or an epoch number"},
                  {"--ts-unit", "s|ms|us|ns", &request->time_unit, "The unit of epoch numbers (judged by their size)"},
                  {"--format", "csv|tsv|jsonl", &request->format, "The file's format (judged by its first line)"},
                  {"--separator", "CHARACTER", &request->separator, "What is between fields (judged by the header)"},
                  {"--skip", "N", Count{&request->skip, 0, INT64_MAX}, "Lines to pass over before the header"},
                  {"--encoding", "NAME", &request->encoding, "Such as windows-1252, or binary for any bytes (UTF-8)"},
                  {"--salt", "'SOURCE'", &request->design.salt,
                   "A new table's salt: ROW, 'PREFIX n' or 'FIELDS n delimiters'"},
                  {"--buckets", "N", Count{&request->design.buckets, 1, limits::kBuckets}, "A new table's buckets"},
                  {"--dry-run", "", &request->dry_run, "Check the file and show the first commands, without a server"}},
      .notes =
          "A template is text with fields: {Column}, {Column:pad:n}, {Column:desc:n}, {Column:md5:n} and\n"
          "{Column:url}, as in CKEY FORMAT. {#} is the record's number.\n",
      .example = "cellar import orders orders.csv --key '{CustomerID}|{InvoiceDate}|{#:pad:6}' --salt 'FIELDS 1 |'",
      .run = [request](const Endpoint& server) { return import_file(server, *request); },
  };
}

}  // namespace cellar::tools
