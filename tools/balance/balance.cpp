#include "tools/balance/balance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/limits.h"
#include "base/text.h"
#include "tools/balance/picture.h"
#include "tools/balance/spread.h"
#include "tools/cli/progress.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

struct BalanceRequest {
  std::string table;
  std::string svg;
  DesignFlags design;
};

Result<KeySurvey> survey_with_progress(Client& client, const BalanceRequest& request, const TableDefinition& design) {
  Progress progress("keys read", static_cast<uint64_t>(design.rows));
  return survey_keys(client, request.table, request.design.given() ? &design : nullptr,
                     [&](uint64_t rows) { progress.update(rows); });
}

Result<Chart> chart_of_present(Client& client, const std::string& name, const TableDefinition& table) {
  Chart chart{
      fmt::format("{}: {}, {}, {}", name, describe_design(table), counted(static_cast<uint64_t>(table.rows), "row"),
                  format_bytes(static_cast<uint64_t>(table.bytes))),
      CELLAR_TRY(read_buckets(client, name))};
  for (size_t bucket = 0; bucket < chart.series.front().values.size(); ++bucket) {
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
  const KeySurvey survey = CELLAR_TRY(survey_with_progress(client, request, proposed));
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
