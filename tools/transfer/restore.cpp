#include <algorithm>
#include <ctime>
#include <tuple>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "tools/cli/progress.h"
#include "tools/client/pipeline.h"
#include "tools/tables/output.h"
#include "tools/transfer/dump_format.h"
#include "tools/transfer/import_request.h"

namespace cellar::tools {
namespace {

// Cells that agree in this share a CPUT. The family counts because one family's TTL can refuse a whole command.
auto batch_of(const Cell& cell) {
  return std::tuple(std::string_view(cell.column).substr(0, cell.column.find(':')), cell.timestamp, cell.deadline);
}

class Restore {
 public:
  Restore(const ImportRequest& request, LineReader& lines)
      : request_(request), lines_(lines), refusals_(request.dry_run) {}

  Status run(const Endpoint& server) {
    const Result<TableDefinition> dumped = read_dump_header(CELLAR_TRY(Json::parse(CELLAR_TRY(lines_.next()))));
    if (!dumped) return error("cannot use the dump's header: {}", dumped.status().message());
    if (request_.dry_run) {
      CELLAR_TRY(for_each_row([&](Row& row) {
        restored_ += row.cells.size();
        return Status();
      }));
    } else {
      CELLAR_TRY(write(server, *dumped));
    }
    return report();
  }

 private:
  Status write(const Endpoint& server, const TableDefinition& dumped) {
    Client client = CELLAR_TRY(Client::connect(server));
    CELLAR_TRY(match_families(client, dumped, CELLAR_TRY(prepare_table(client, request_, dumped))));
    Pipeline pipeline(client, [this](Pipeline::Tag tag, const Reply& reply) { return count_reply(tag, reply); });
    Status outcome = for_each_row([&](Row& row) { return put(row, pipeline); });
    if (outcome) outcome = pipeline.drain();
    if (!outcome) return error("{}; table '{}' is only partly restored", outcome.message(), request_.table);
    // Indexes come last, since an older version may be too long for one.
    for (const IndexDefinition& index : dumped.indexes) {
      Words command = {"CINDEX", "CREATE", request_.table, index.column};
      if (index.numeric) command.emplace_back("NUM");
      CELLAR_TRY(call(client, command));
    }
    return {};
  }

  // A table that was already there must keep versions as the dumped one did.
  Status match_families(Client& client, const TableDefinition& dumped, const TableDefinition& table) const {
    Words missing;
    for (const FamilyDefinition& family : dumped.families) {
      const FamilyDefinition* found = table.family(family.name);
      if (found == nullptr) {
        family.append_to(missing);
      } else if (found->versions != family.versions || found->min_versions != family.min_versions ||
                 found->ttl != family.ttl) {
        return error(
            "table '{}' already exists, and its family '{}' has other limits than the dump's; name a new table, or "
            "drop this one",
            request_.table, family.name);
      }
    }
    if (missing.empty()) return {};
    missing.insert(missing.begin(), {"CTABLE", "ALTER", request_.table});
    return call(client, missing).status();
  }

  Status for_each_row(FunctionRef<Status(Row&)> take) {
    Progress progress("KiB restored", lines_.size() / limits::kKiB);
    std::string last_key;
    while (!CELLAR_TRY(lines_.peek_filled()).empty()) {
      progress.update(lines_.bytes_read() / limits::kKiB);
      const Result<Json> line = Json::parse(CELLAR_TRY(lines_.next()));
      if (const auto cells = line ? read_dump_trailer(*line) : std::nullopt) {
        promised_ = cells;
        continue;
      }
      Result<Row> row = line ? read_dump_row(*line) : line.status();
      if (!row) {
        refusals_.add(lines_.number(), row.status().message());
        continue;
      }
      rows_ += row->key == std::exchange(last_key, row->key) ? 0 : 1;
      found_ += std::ssize(row->cells);
      CELLAR_TRY(take(*row));
    }
    return {};
  }

  Status put(Row& row, Pipeline& pipeline) {
    // Writing a column whose deadline has passed would remove any that the table has by that name.
    expired_ +=
        std::erase_if(row.cells, [&](const Cell& cell) { return cell.deadline >= 0 && cell.deadline < now_ms_; });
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
      if (first->deadline >= 0) words.insert(words.end(), {"PXAT", deadline});
      CELLAR_TRY(pipeline.send(words, {lines_.number(), static_cast<uint64_t>(end - first)}));
      first = end;
    }
    return {};
  }

  Status count_reply(Pipeline::Tag tag, const Reply& reply) {
    if (reply.type != Reply::Type::kError) {
      restored_ += tag.weight;
    } else if (reply.text.find("already past the TTL") != std::string::npos) {
      expired_ += tag.weight;
    } else if (concerns_one_command(reply)) {
      refusals_.add(tag.origin, server_error(reply.text).message());
    } else {
      return server_error(reply.text);
    }
    return {};
  }

  Status report() const {
    fmt::print(stderr, "{}: {} {} with {}, {} refused\n", printable(request_.table), counted(rows_, "row"),
               request_.dry_run ? "would be written" : "written", counted(restored_, "version"),
               counted(refusals_.count(), "record"));
    if (expired_ > 0) {
      fmt::print(stderr, "Left out: {} whose deadline or TTL has passed since the export\n",
                 counted(expired_, "version"));
    }
    if (!promised_) return error("the dump lacks its last line, so it was cut short and rows may be missing");
    CELLAR_TRY(refusals_.verdict());
    if (*promised_ != found_) return error("the dump has {} versions, and its last line says {}", found_, *promised_);
    return {};
  }

  const ImportRequest& request_;
  LineReader& lines_;
  Refusals refusals_;
  int64_t now_ms_ = std::time(nullptr) * 1000;
  uint64_t rows_ = 0;
  // In versions.
  std::optional<int64_t> promised_;
  int64_t found_ = 0;
  uint64_t restored_ = 0;
  uint64_t expired_ = 0;
};

}  // namespace

Status restore_dump(const Endpoint& server, const ImportRequest& request, LineReader& lines) {
  return Restore(request, lines).run(server);
}

}  // namespace cellar::tools
