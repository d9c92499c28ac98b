#include "tools/balance/spread.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/keys/md5.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {
namespace {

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

Result<std::string> end_key(Client& client, const std::string& table, Words direction) {
  RowScanner scanner(client, {.table = table, .rows = std::move(direction), .keys_only = true, .first_page = 1});
  const Row* row = CELLAR_TRY(scanner.next());
  return row == nullptr ? std::string() : row->key;
}

// Delimiters as one word for redis-cli. Where they allow it, a shell reads the same word.
std::string quoted_delimiters(std::string_view delimiters) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\'' && c != '\\'; };
  if (std::all_of(delimiters.begin(), delimiters.end(), is_plain)) return fmt::format("'{}'", delimiters);
  std::string quoted = "\"";
  for (const char c : delimiters) quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  return quoted + '"';
}

}  // namespace

Result<std::vector<Series>> read_buckets(Client& client, const std::string& table) {
  std::vector<Series> all = {{"rows"}, {.name = "bytes", .in_bytes = true}, {"reads"}, {"writes"}};
  const Reply buckets = CELLAR_TRY(client.call({"CTABLE", "BUCKETS", table}));
  for (Series& series : all) {
    for (const Reply& bucket : buckets.elements) {
      series.values.push_back(static_cast<uint64_t>(field_of(bucket, series.name).integer));
    }
  }
  return all;
}

Result<KeySurvey> survey_keys(Client& client, const std::string& table, const TableDefinition* design,
                              FunctionRef<void(uint64_t)> progress) {
  const auto buckets = static_cast<uint32_t>(design != nullptr ? design->buckets : 0);
  std::optional<RangePartitions> ranges;
  if (design != nullptr) {
    const std::string first = CELLAR_TRY(end_key(client, table, {}));
    ranges.emplace(first, CELLAR_TRY(end_key(client, table, {"REV"})), buckets);
  }
  KeySurvey survey;
  survey.salted.values = survey.ranges.values = std::vector<uint64_t>(buckets);
  uint64_t rows = 0;
  CELLAR_TRY(for_each_row(client, {.table = table, .keys_only = true, .first_page = 1000}, [&](const Row& row) {
    progress(++rows);
    survey.bytes += row.key.size();
    if (!ranges) return Status();
    ++survey.salted.values[bucket_of(md5_head(design->salt.source(row.key)), buckets)];
    ++survey.ranges.values[ranges->of(row.key)];
    return Status();
  }));
  return survey;
}

std::string alter_command(const std::string& table, const TableDefinition& design) {
  Words salt = salt_words(design.salt);
  if (design.salt.kind == Salt::Kind::kFields) salt.back() = quoted_delimiters(salt.back());
  return fmt::format("CTABLE ALTER {} BUCKETS {} SALT {}", table, design.buckets, fmt::join(salt, " "));
}

}  // namespace cellar::tools
