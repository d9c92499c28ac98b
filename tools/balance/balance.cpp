#include "tools/balance/balance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/limits.h"
#include "base/text.h"
#include "engine/keys/md5.h"
#include "tools/balance/picture.h"
#include "tools/cli/progress.h"
#include "tools/tables/output.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {
namespace {

struct BalanceRequest {
  std::string table;
  std::string svg;
  DesignFlags design;
};

// Ranges of equal width from a first key to a last, as an unsalted table that is split in advance has.
class RangePartitions {
 public:
  RangePartitions(std::string_view first, std::string_view last, size_t count)
      : shared_(static_cast<size_t>(std::mismatch(first.begin(), first.end(), last.begin(), last.end()).first -
                                    first.begin())),
        low_(position(first)),
        high_(std::max(low_, position(last))),
        count_(count) {}

  // A key that was written since the ends were read may lie outside them.
  size_t of(std::string_view key) const {
    return static_cast<size_t>((std::clamp(position(key), low_, high_) - low_) * count_ / (high_ - low_ + 1));
  }

 private:
  static constexpr size_t kBytesCompared = 6;

  uint64_t position(std::string_view key) const {
    uint64_t value = 0;
    for (size_t i = shared_; i < shared_ + kBytesCompared; ++i) {
      value = value << 8 | (i < key.size() ? static_cast<unsigned char>(key[i]) : 0U);
    }
    return value;
  }

  size_t shared_;
  uint64_t low_;
  uint64_t high_;
  size_t count_;
};

// What reading every key shows.
struct KeySurvey {
  uint64_t bytes = 0;
  Series salted{"salted"};
  Series ranges{"ranges"};
};

Result<std::string> end_key(Client& client, const std::string& table, Words direction) {
  RowScanner scanner(client, {.table = table, .rows = std::move(direction), .keys_only = true, .first_page = 1});
  const Row* row = CELLAR_TRY(scanner.next());
  return row == nullptr ? std::string() : row->key;
}

Result<KeySurvey> survey_keys(Client& client, const BalanceRequest& request, const TableDefinition& design) {
  const auto buckets = static_cast<uint32_t>(design.buckets);
  std::optional<RangePartitions> ranges;
  if (request.design.given()) {
    const std::string first = CELLAR_TRY(end_key(client, request.table, {}));
    ranges.emplace(first, CELLAR_TRY(end_key(client, request.table, {"REV"})), buckets);
  }
  KeySurvey survey;
  survey.salted.values = survey.ranges.values = std::vector<uint64_t>(buckets);
  Progress progress("keys read", static_cast<uint64_t>(design.rows));
  uint64_t rows = 0;
  CELLAR_TRY(for_each_row(client, {.table = request.table, .keys_only = true, .first_page = 1000}, [&](const Row& row) {
    progress.update(++rows);
    survey.bytes += row.key.size();
    if (!ranges) return Status();
    ++survey.salted.values[bucket_of(md5_head(design.salt.source(row.key)), buckets)];
    ++survey.ranges.values[ranges->of(row.key)];
    return Status();
  }));
  return survey;
}

Result<Chart> chart_of_present(Client& client, const std::string& name, const TableDefinition& table) {
  Chart chart{
      fmt::format("{}: {}, {}, {}", name, describe_design(table), counted(static_cast<uint64_t>(table.rows), "row"),
                  format_bytes(static_cast<uint64_t>(table.bytes))),
      {{"rows"}, {.name = "bytes", .in_bytes = true}, {"reads"}, {"writes"}}};
  const Reply buckets = CELLAR_TRY(client.call({"CTABLE", "BUCKETS", name}));
  for (Series& series : chart.series) {
    for (const Reply& bucket : buckets.elements) {
      series.values.push_back(static_cast<uint64_t>(field_of(bucket, series.name).integer));
    }
  }
  for (size_t bucket = 0; bucket < buckets.elements.size(); ++bucket) {
    std::string reasons;
    for (const Series& series : chart.series) {
      if (!series.is_hot(bucket)) continue;
      reasons += fmt::format("{}{} {:.1f}x", reasons.empty() ? "" : ", ", series.name, series.times_even(bucket));
    }
    if (!reasons.empty()) chart.findings.push_back(fmt::format("Bucket {} is hot: {} an even share.", bucket, reasons));
  }
  if (chart.findings.empty()) chart.findings.emplace_back("No bucket is hot.");
  return chart;
}

std::string describe_spread(std::string_view what, const Series& rows) {
  return fmt::format("{}: the fullest has {:.1f}x an even share of the rows, and {} of {} are empty.", what,
                     rows.times_even(rows.largest()), std::count(rows.values.begin(), rows.values.end(), 0),
                     rows.values.size());
}

// Delimiters as one word for redis-cli. Where they allow it, a shell reads the same word.
std::string quoted_delimiters(std::string_view delimiters) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\'' && c != '\\'; };
  if (std::all_of(delimiters.begin(), delimiters.end(), is_plain)) return fmt::format("'{}'", delimiters);
  std::string quoted = "\"";
  for (const char c : delimiters) quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  return quoted + '"';
}

std::string alter_command(const std::string& table, const TableDefinition& design) {
  Words salt = salt_words(design.salt);
  if (design.salt.kind == Salt::Kind::kFields) salt.back() = quoted_delimiters(salt.back());
  return fmt::format("CTABLE ALTER {} BUCKETS {} SALT {}", table, design.buckets, fmt::join(salt, " "));
}

Status save(const std::string& path, const std::string& picture) {
  std::ofstream file(path, std::ios::binary);
  file << picture;
  file.close();
  return file ? Status() : error("cannot write {}: {}", printable(path, 512), std::strerror(errno));
}

Status balance(const Endpoint& server, const BalanceRequest& request) {
  Client client = CELLAR_TRY(Client::connect(server));
  const TableDefinition table = CELLAR_TRY(TableDefinition::fetch(client, request.table));
  const TableDefinition proposed = CELLAR_TRY(request.design.applied_to(table));
  // Before the survey, whose own reads would count.
  std::vector<Chart> charts = {CELLAR_TRY(chart_of_present(client, request.table, table))};
  const KeySurvey survey = CELLAR_TRY(survey_keys(client, request, proposed));
  charts[0].findings.push_back(
      fmt::format("Keys take {}, {:.0f}% of the table's memory.", format_bytes(survey.bytes),
                  100 * static_cast<double>(survey.bytes) / static_cast<double>(std::max<int64_t>(table.bytes, 1))));
  if (request.design.given()) {
    charts.push_back(
        {fmt::format("The same rows under {}, beside unsalted range partitions", describe_design(proposed)),
         {survey.salted, survey.ranges},
         {describe_spread("Salted buckets", survey.salted), describe_spread("Range partitions", survey.ranges)}});
  }
  std::string text = draw_text(charts);
  if (request.design.given()) {
    text += fmt::format("\nTo apply this design while the table is in use, paste this into redis-cli:\n{}\n",
                        alter_command(request.table, proposed));
  }
  CELLAR_TRY(write_out(text));
  return request.svg.empty() ? Status() : save(request.svg, draw_svg(charts));
}

}  // namespace

Tool balance_tool() {
  const auto request = std::make_shared<BalanceRequest>();
  return {
      .name = "balance",
      .summary = "Draw how a table's rows and traffic spread over its buckets",
      .options = {{"TABLE", "", &request->table, "The table", true},
                  {"--svg", "FILE", &request->svg, "Save the picture too"},
                  {"--salt", "'SOURCE'", &request->design.salt,
                   "Try the keys under ROW, 'PREFIX n' or 'FIELDS n delimiters'"},
                  {"--buckets", "N", Count{&request->design.buckets, 1, limits::kBuckets},
                   "Try the keys in this many buckets"}},
      .notes = "It reads every key, and changes nothing. For another design, it prints the command that applies it.\n",
      .example = "cellar balance orders --salt 'FIELDS 2 |' --buckets 32 --svg orders.svg",
      .run = [request](const Endpoint& server) { return balance(server, *request); },
  };
}

}  // namespace cellar::tools
