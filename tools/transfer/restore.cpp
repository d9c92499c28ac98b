#include <algorithm>
#include <tuple>

#include "base/clock.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "tools/tables/output.h"
#include "tools/transfer/dump_reader.h"

namespace cellar::tools::transfer {
namespace {

// Cells that agree in this share a CPUT. The family counts because one family's TTL can refuse a whole command.
auto batch_of(const Cell& cell) {
  return std::tuple(family_of(cell.column), cell.timestamp, cell.deadline, cell.is_temporary);
}

// The newest cell, without its value, of each column that has a deadline and no temporary version to bring it.
std::vector<Cell> unmarked_deadlines(const Row& row) {
  std::vector<Cell> newest;
  std::string_view column;
  for (const Cell& cell : row.cells) {
    if (std::exchange(column, cell.column) != cell.column && cell.deadline >= 0 && !cell.is_temporary) {
      newest.push_back({cell.column, cell.timestamp, "", cell.deadline});
    }
  }
  return newest;
}

class Restore {
 public:
  Restore(const ImportRequest& request, DumpReader dump)
      : request_(request), dump_(std::move(dump)), wanted_(dump_.definition()), refusals_(request.dry_run, "line") {}

  Status rehearse() {
    CELLAR_TRY(check(nullptr, std::nullopt));
    return report(CELLAR_TRY(dump_.read("KiB checked", &refusals_, [&](DumpReader::Part& part) {
      restored_ += part.row.cells.size();
      return Status();
    })));
  }

  Status run(const Endpoint& server) {
    Client client = CELLAR_TRY(Client::connect(server));
    const std::optional<TableDefinition> existing = CELLAR_TRY(find_table(client, request_));
    if (existing) CELLAR_TRY(check_families(*existing));
    CELLAR_TRY(check(&client, existing));
    CELLAR_TRY(prepare_table(client, request_, existing, wanted_));

    Pipeline pipeline(client, [this](Pipeline::Tag tag, const Reply& reply) { return count_reply(tag, reply); });
    const auto tally =
        dump_.read("KiB restored", &refusals_, [&](DumpReader::Part& part) { return put(part, pipeline); });
    if (const Status outcome = tally ? pipeline.drain() : tally.status(); !outcome) {
      return error("{}; table '{}' is only partly restored", outcome.message(), request_.table);
    }
    // Indexes come last, since an older version may be too long for one.
    for (const IndexDefinition& index : wanted_.indexes) {
      Words command = {"CINDEX", "CREATE", request_.table, index.column};
      if (index.numeric) command.emplace_back("NUM");
      CELLAR_TRY(call(client, command));
    }
    return report(*tally);
  }

 private:
  // A table that was already there must keep versions as the dumped one did.
  Status check_families(const TableDefinition& table) const {
    for (const FamilyDefinition& family : wanted_.families) {
      const FamilyDefinition* found = table.family(family.name);
      if (found == nullptr) continue;
      const bool keeps_enough = found->versions == family.versions || found->versions == 0;
      if (!keeps_enough || found->min_versions != family.min_versions || found->ttl != family.ttl) {
        return error(
            "table '{}' already exists, and its family '{}' has other limits than the dump's; name a new table, or "
            "drop this one",
            request_.table, family.name);
      }
    }
    return {};
  }

  // A dump that goes unchanged into a table with no rows needs no check, and is read only once.
  Status check(Client* client, const std::optional<TableDefinition>& existing) {
    const bool shares_keys = (!request_.key.empty() || request_.replace) && CELLAR_TRY(check_keys());
    if (shares_keys) {
      for (FamilyDefinition& family : wanted_.families) family.versions = 0;
    }
    const bool meets_rows = existing && existing->rows > 0 && !request_.replace;
    if (!shares_keys && !meets_rows) return {};

    const TableDefinition table = existing.value_or(TableDefinition());
    LossCheck loss_check(meets_rows ? client : nullptr, request_.table, table);
    CELLAR_TRY(
        dump_.read("KiB compared", nullptr, [&](DumpReader::Part& part) { return compare(part, table, loss_check); }));
    Losses losses = CELLAR_TRY(loss_check.finish(now_));
    if (losses.hidden && !request_.merge) {
      return error(
          "table '{}' has newer versions than the dump in {}, the first at line {}, so restoring would not show there. "
          "Nothing was written; --replace makes the dump's rows as they were, and --merge puts its versions under the "
          "newer ones",
          request_.table, counted(losses.hidden.count, "column"), losses.hidden.line);
    }
    losses.past_ttl = {};  // the dumped table would have lost those too
    warnings_ = CELLAR_TRY(judge_losses(losses, request_, "line"));
    return {};
  }

  // Says whether rows get the same key.
  Result<bool> check_keys() {
    KeyCensus census;
    const DumpReader::Tally tally = CELLAR_TRY(dump_.read("KiB checked", nullptr, [&](DumpReader::Part& part) {
      return part.starts_row ? census.add(part.row.key, 0, part.line) : Status();
    }));
    if (request_.replace && (tally.bad_lines > 0 || !tally.check_complete())) {
      return error("the dump is damaged or cut short, so --replace could lose data; --dry-run alone says where");
    }
    const KeyCensus::Totals keys = CELLAR_TRY(census.finish());
    if (keys.repeats == 0 || request_.merge) return keys.repeats > 0;
    return error(
        "the rows at lines {} and {} get the same key. Nothing was written; add {{key}} or {{#}} to --key, or say "
        "--merge "
        "to make them versions of one row",
        keys.repeated_line, keys.repeat_line);
  }

  Status compare(DumpReader::Part& part, const TableDefinition& table, LossCheck& loss_check) const {
    drop_expired(part.row);
    std::vector<std::string_view> columns;
    int64_t earliest = limits::kTimestamp;
    for (const Cell& cell : part.row.cells) {
      CELLAR_TRY(loss_check.add(part.row.key, cell.column, cell.timestamp, part.line));
      earliest = std::min(earliest, cell.timestamp);
      const bool is_new = columns.empty() || columns.back() != cell.column;
      if (is_new && table.family(family_of(cell.column)) != nullptr) columns.emplace_back(cell.column);
    }
    return loss_check.look_up(part.row.key, columns, earliest);
  }

  // Writing a column whose deadline has passed would remove any that the table has by that name.
  size_t drop_expired(Row& row) const {
    return std::erase_if(row.cells,
                         [&](const Cell& cell) { return cell.deadline >= 0 && cell.deadline < now_ / 1000; });
  }

  Status put(DumpReader::Part& part, Pipeline& pipeline) {
    Row& row = part.row;
    if (request_.replace && part.starts_row)
      CELLAR_TRY(pipeline.send({"CDEL", request_.table, row.key, "ALL"}, {part.line}));
    expired_ += drop_expired(row);
    const std::vector<Cell> unmarked = unmarked_deadlines(row);
    const auto by_batch = [](const Cell& a, const Cell& b) { return batch_of(a) < batch_of(b); };
    std::stable_sort(row.cells.begin(), row.cells.end(), by_batch);
    std::vector<std::string_view> words;
    for (auto first = row.cells.begin(); first != row.cells.end();) {
      const auto end = std::upper_bound(first, row.cells.end(), *first, by_batch);
      const IntegerText timestamp(first->timestamp);
      const IntegerText deadline(first->deadline);
      words.assign({"CPUT", request_.table, row.key});
      for (auto cell = first; cell != end; ++cell) words.insert(words.end(), {cell->column, cell->value});
      words.insert(words.end(), {"TS", timestamp});
      if (first->is_temporary) {
        words.insert(words.end(), {"PXAT", deadline});
      } else if (first->deadline >= 0) {
        words.emplace_back("KEEPTTL");
      }
      CELLAR_TRY(pipeline.send(words, {part.line, static_cast<uint64_t>(end - first)}));
      first = end;
    }
    // Like a write, this leaves the deadline alone if the table has a newer version.
    for (const Cell& cell : unmarked) {
      CELLAR_TRY(pipeline.send({"CEXPIRE", request_.table, row.key, cell.column, "PXAT", IntegerText(cell.deadline),
                                "IF", cell.column, "TS", IntegerText(cell.timestamp)},
                               {part.line}));
    }
    return {};
  }

  Status count_reply(Pipeline::Tag tag, const Reply& reply) {
    if (reply.type != Reply::Type::kError) {
      restored_ += tag.weight;
    } else if (is_past_ttl(reply)) {
      expired_ += tag.weight;
    } else if (concerns_one_command(reply)) {
      refusals_.add(tag.origin, server_error(reply.text).message());
    } else {
      return server_error(reply.text);
    }
    return {};
  }

  Status report(const DumpReader::Tally& tally) const {
    fmt::print(stderr, "{}: {} {} with {}, {} refused\n", printable(request_.table), counted(tally.rows, "row"),
               request_.dry_run ? "would be written" : "written", counted(restored_, "version"),
               counted(refusals_.count(), "record"));
    if (expired_ > 0) {
      fmt::print(stderr, "Left out: {} whose deadline or TTL has passed since the export\n",
                 counted(expired_, "version"));
    }
    for (const std::string& warning : warnings_) fmt::print(stderr, "{}\n", warning);
    if (tally.promised) CELLAR_TRY(refusals_.verdict());
    return tally.check_complete();
  }

  const ImportRequest& request_;
  DumpReader dump_;
  TableDefinition wanted_;
  Refusals refusals_;
  Words warnings_;
  int64_t now_ = TimeSource::system().wall();
  // In versions.
  uint64_t restored_ = 0;
  uint64_t expired_ = 0;
};

}  // namespace

Status restore_dump(const Endpoint& server, const ImportRequest& request, LineReader& lines, uint64_t header_line) {
  Restore job(request, CELLAR_TRY(DumpReader::open(lines, header_line, request.key)));
  return request.dry_run ? job.rehearse() : job.run(server);
}

}  // namespace cellar::tools::transfer
