#include "tools/transfer/import.h"

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/transfer/csv/csv_records.h"
#include "tools/transfer/csv/field_splitter.h"
#include "tools/transfer/dump_format.h"
#include "tools/transfer/import_request.h"
#include "tools/transfer/key_maker.h"
#include "tools/transfer/records/json_records.h"

namespace cellar::tools::transfer {
namespace {

enum class FileFormat : uint8_t { kCsv, kJsonLines, kJsonArray };

// A flag's name, and whether it was given.
using GivenFlags = std::initializer_list<std::pair<std::string_view, bool>>;

Status refuse_flags(std::string_view why, GivenFlags flags) {
  for (const auto& [name, is_given] : flags) {
    if (is_given) return error("{}, so {} does not apply", why, name);
  }
  return {};
}

Status refuse_csv_flags(std::string_view why, const ImportRequest& request) {
  return refuse_flags(why, {{"--separator", !request.separator.empty()},
                            {"--quotes", !request.quotes.empty()},
                            {"--header", !request.header.empty()},
                            {"--header-line", request.header_line != 0},
                            {"--keep", !request.keep.empty()},
                            {"--drop", !request.drop.empty()}});
}

Status refuse_record_flags(std::string_view why, const ImportRequest& request) {
  return refuse_flags(why, {{"--family", !request.family.empty()},
                            {"--ts", !request.time_column.empty()},
                            {"--columns", !request.columns.empty()},
                            {"--omit", !request.omit.empty()},
                            {"--text", !request.text.empty()},
                            {"--number", !request.number.empty()},
                            {"--locale", !request.locale.empty()}});
}

Result<std::optional<char>> separator_of(const ImportRequest& request) {
  const std::string& text = request.separator;
  if (text == "\\t" || same_word(text, "tab") || (text.empty() && same_word(request.format, "tsv"))) {
    return std::optional('\t');
  }
  if (text.empty()) return std::optional<char>();
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos) return std::optional(text[0]);
  return error("--separator takes one ASCII character that is not a quote, or 'tab'; not '{}'", printable(text));
}

Status treat(const Words& lists, Treatment treatment, CsvOptions& options) {
  for (const std::string& list : lists) {
    for (const std::string_view word : split(list, ",")) {
      Treatment* kind = word == "comments" ? &options.comments
                        : word == "units"  ? &options.units
                        : word == "totals" ? &options.totals
                                           : nullptr;
      if (kind == nullptr) return error("--keep and --drop take comments, units or totals, not '{}'", printable(word));
      if (*kind != Treatment::kJudge && *kind != treatment) return error("--keep and --drop both name {}", word);
      *kind = treatment;
    }
  }
  return {};
}

Result<CsvOptions> csv_options(const ImportRequest& request) {
  CsvOptions options{.separator = CELLAR_TRY(separator_of(request)),
                     .skip = request.skip,
                     .header_line = request.header_line,
                     .wanted = CELLAR_TRY(KeyMaker::parse(request.key)).fields(),
                     .any_bytes = same_word(request.encoding, "binary")};
  if (request.header_line != 0 && request.header_line <= request.skip) return error("--skip passes over --header-line");
  if (!request.time_column.empty()) options.wanted.push_back(request.time_column);
  options.is_asked_by_name = !options.wanted.empty() || !request.columns.empty() || !request.omit.empty();
  if (!request.quotes.empty()) {
    if (request.quotes != "csv" && request.quotes != "text") {
      return error("--quotes takes csv or text, not '{}'", printable(request.quotes));
    }
    options.has_quoting = request.quotes == "csv";
  }
  if (!request.header.empty()) {
    FieldSplitter splitter({});
    if (splitter.start(request.header) != FieldSplitter::Outcome::kComplete) {
      return error("--header takes names as a line of CSV has them, not '{}'", printable(request.header));
    }
    for (const std::string_view name : splitter.fields()) options.header.emplace_back(trimmed(name));
  }
  CELLAR_TRY(treat(request.keep, Treatment::kKeep, options));
  CELLAR_TRY(treat(request.drop, Treatment::kDrop, options));
  return options;
}

// `start` is the beginning of the file's text.
Result<FileFormat> format_of(const ImportRequest& request, std::string_view start) {
  const std::string format = lower_case(request.format);
  if (format == "csv" || format == "tsv") return FileFormat::kCsv;
  if (format == "jsonl") return FileFormat::kJsonLines;
  if (!format.empty() && format != "json") {
    return error("--format takes csv, tsv, jsonl or json, not '{}'", printable(request.format));
  }
  const std::string name = lower_case(request.file);
  const bool is_json = format == "json" || name.ends_with(".jsonl") || name.ends_with(".ndjson");
  if (start.starts_with('[')) {  // as may a header of CSV: [id],[name]
    const std::string_view first_item = after_comments(start.substr(1));
    if (is_json || name.ends_with(".json") || first_item.starts_with('{') || first_item.starts_with(']'))
      return FileFormat::kJsonArray;
  }
  if (trimmed(start.substr(0, start.find_first_of("\r\n"))) == "{") {
    return error(
        "the file is neither a JSON array nor JSON Lines, which has an object on each line; pick its records out, as "
        "with jq -c '.items[]'");
  }
  return is_json || start.starts_with('{') ? FileFormat::kJsonLines : FileFormat::kCsv;
}

// The number of the dump's first line, if the file is one.
Result<std::optional<uint64_t>> find_dump_header(LineReader& lines) {
  std::string_view line;
  do {
    line = CELLAR_TRY(lines.next());
  } while (!line.empty() && trimmed(line).empty());
  return is_dump_header(line) ? std::optional(lines.number()) : std::nullopt;
}

Status import_file(const Endpoint& server, const ImportRequest& request) {
  if (request.time_column.empty()) {
    CELLAR_TRY(refuse_flags("there is no --ts", {{"--ts-unit", !request.time_unit.empty()},
                                                 {"--ts-format", !request.time_format.empty()}}));
  }
  if (request.replace && request.merge) return error("give --replace or --merge, not both");
  CELLAR_TRY(request.design.applied_to({}));
  const CsvOptions options = CELLAR_TRY(csv_options(request));

  LineReader lines = CELLAR_TRY(LineReader::open(CELLAR_TRY(File::open(request.file)), request.encoding));
  CELLAR_TRY(lines.go_to(request.skip + 1));
  if (lines.number() < request.skip) return error("--skip {} passes the end of the file", request.skip);
  const std::string_view start = after_comments(CELLAR_TRY(lines.ahead(64 * limits::kKiB)));
  if (start.substr(0, start.find_first_of("\r\n")).find('\0') != std::string_view::npos) {
    return error("the file is not text: unpack it if it is neither gzip nor zstd, or try --encoding UTF-16LE");
  }
  const bool may_be_dump = start.starts_with('{');
  const FileFormat format = CELLAR_TRY(format_of(request, start));

  if (const auto header_line = may_be_dump ? CELLAR_TRY(find_dump_header(lines)) : std::nullopt) {
    constexpr std::string_view kWhy = "the file is a dump, which has its own columns and times";
    CELLAR_TRY(refuse_record_flags(kWhy, request));
    CELLAR_TRY(refuse_csv_flags(kWhy, request));
    return restore_dump(server, request, lines, *header_line);
  }
  CELLAR_TRY(refuse_flags("the file is not a dump", {{"--replace", request.replace}, {"--merge", request.merge}}));
  if (format == FileFormat::kCsv) return import_records(server, request, lines, *CELLAR_TRY(read_csv(lines, options)));
  CELLAR_TRY(refuse_csv_flags("the file is JSON, unless you say --format csv", request));
  const auto read_json = format == FileFormat::kJsonArray ? read_json_array : read_json_lines;
  return import_records(server, request, lines, *read_json(lines, request.skip));
}

std::vector<Option> import_options(ImportRequest& request) {
  return {
      {"TABLE", "", &request.table, "The table, which is created if it is missing", true},
      {"FILE", "", &request.file, "The file, which may be gzip or zstd, or - for standard input", true},
      {"--key", "TEMPLATE", &request.key, "How to make a record's row key; a dump or an export needs none"},
      {"--family", "NAME", &request.family, "The family of the columns (d)"},
      {"--columns", "A,B", &request.columns, "Store only these fields"},
      {"--omit", "A,B", &request.omit, "Do not store these fields, such as those of the key and the time"},
      {"--ts", "COLUMN", &request.time_column, "Take each version's time from a date or an epoch number"},
      {"--ts-unit", "s|ms|us|ns|excel", &request.time_unit,
       "The unit of times that are numbers (judged by their size)"},
      {"--ts-format", "PATTERN", &request.time_format, "How times are written, such as 'dd/MM/yyyy HH:mm'"},
      {"--locale", "NAME", &request.locale, "How numbers and dates are written, such as de or en-GB"},
      {"--text", "A,B", &request.text, "Store these fields, or '*' for all, as they are written"},
      {"--number", "A,B", &request.number, "Store these fields as plain numbers"},
      {"--format", "csv|tsv|jsonl|json", &request.format, "The file's format (judged by its start)"},
      {"--encoding", "NAME", &request.encoding, "Such as windows-1252, or binary for any bytes (UTF-8)"},
      {"--separator", "CHARACTER", &request.separator, "What is between fields (whatever makes the records agree)"},
      {"--quotes", "csv|text", &request.quotes, "Whether quotes enclose fields (csv; in TSV, judged by the file)"},
      {"--skip", "N", Count{&request.skip, 0, INT64_MAX}, "Lines to pass over at the start"},
      {"--header-line", "N", Count{&request.header_line, 1, INT64_MAX}, "The line that has the header"},
      {"--header", "A,B,C", &request.header, "The fields' names, for a file that has no header"},
      {"--keep", "KIND", &request.keep, "Take rows that look like comments, units or totals for records"},
      {"--drop", "KIND", &request.drop, "Leave out rows that look like comments, units or totals"},
      {"--salt", "'SOURCE'", &request.design.salt, "A new table's salt: ROW, 'PREFIX n' or 'FIELDS n delimiters'"},
      {"--buckets", "N", Count{&request.design.buckets, 1, limits::kBuckets}, "A new table's buckets"},
      {"--accept-loss", "", &request.accept_loss, "Go on although the table would not keep all of the file's versions"},
      {"--replace", "", &request.replace, "Make a dump's rows as they were, whatever the table has now"},
      {"--merge", "", &request.merge, "Add a dump's versions to its rows, even under newer ones"},
      {"--dry-run", "", &request.dry_run, "Check the file and show the first commands, without a server"}};
}

}  // namespace
}  // namespace cellar::tools::transfer

namespace cellar::tools {

Tool import_tool() {
  const auto request = std::make_shared<transfer::ImportRequest>();
  return {
      .name = "import",
      .summary = "Load CSV, TSV or JSON into a table, or restore a dump",
      .options = transfer::import_options(*request),
      .notes =
          "A template is text with fields: {Column}, {Column:pad:n}, {Column:desc:n}, {Column:md5:n} and\n"
          "{Column:url}, as in CKEY FORMAT. {#} is the record's number.\n"
          "The whole file is checked first. If it can be read in more than one way, nothing is written.\n",
      .example = "cellar import orders orders.csv --key '{CustomerID}|{InvoiceDate}|{#:pad:6}' --salt 'FIELDS 1 |'",
      .run = [request](const Endpoint& server) { return transfer::import_file(server, *request); },
  };
}

}  // namespace cellar::tools
