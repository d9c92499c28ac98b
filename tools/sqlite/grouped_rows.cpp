#include "tools/sqlite/grouped_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/byte_reader.h"
#include "base/memory.h"
#include "base/number.h"

namespace cellar::tools {
namespace {

// In SQLite's order.
constexpr char kSortsAsNull = 0;
constexpr char kSortsAsNumber = 1;
constexpr char kSortsAsText = 2;
constexpr char kSortsAsBlob = 3;

// Appends bytes that sort as the value does in SQL, and are never the start of another value's. Returns false for a
// value that is not of the column's type.
Result<bool> append_sortable(std::string_view value, ColumnType type, NumberReader& numbers, std::string& out) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (value.empty()) {
    out += kSortsAsNull;
  } else if (type == ColumnType::kText) {
    out += is_sql_text(value) ? kSortsAsText : kSortsAsBlob;
    for (size_t zero; (zero = value.find('\0')) != std::string_view::npos; value.remove_prefix(zero + 1)) {
      out.append(value.substr(0, zero + 1)) += '\1';
    }
    out.append(value).append(2, '\0');
  } else {
    uint64_t bits = 0;
    if (type == ColumnType::kInteger) {
      const std::optional<int64_t> integer = parse_integer(value);
      if (!integer) return false;
      bits = static_cast<uint64_t>(*integer) ^ kSign;
    } else {
      const std::optional<SqlNumber> number = CELLAR_TRY(numbers.read(value));
      if (!number) return false;
      bits = std::bit_cast<uint64_t>(static_cast<double>(*number) + 0.0);  // which makes -0.0 into 0.0
      bits = (bits & kSign) != 0 ? ~bits : bits | kSign;
    }
    char bytes[1 + sizeof bits] = {kSortsAsNumber};
    store(bytes + 1, __builtin_bswap64(bits));
    out.append(bytes, sizeof bytes);
  }
  return true;
}

// Numbers the different strings that it is given, from 0. Open addressing keeps a lookup to two cache lines, which
// makes it several times quicker than an unordered_map while a scan streams through the cache.
class GroupNumbers {
 public:
  uint32_t number_of(std::string_view name) {
    uint32_t& slot = slot_for(name);
    if (slot != kFree) return slot;
    const auto number = slot = static_cast<uint32_t>(names_.size());
    names_.emplace_back(name);
    if (names_.size() * 4 > slots_.size()) {
      slots_.assign(slots_.size() * 2, kFree);
      for (uint32_t i = 0; i <= number; ++i) slot_for(names_[i]) = i;
    }
    return number;
  }

  std::vector<uint32_t> in_order() const {
    std::vector<uint32_t> numbers(names_.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    std::sort(numbers.begin(), numbers.end(),
              [&](uint32_t a, uint32_t b) { return compare_bytes(names_[a], names_[b]) < 0; });
    return numbers;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  uint32_t& slot_for(std::string_view name) {
    for (size_t at = std::hash<std::string_view>()(name);; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kFree || same_bytes(names_[slot], name)) return slot;
    }
  }

  std::vector<std::string> names_;
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(64, kFree);
};

}  // namespace

Result<GroupedRows> GroupedRows::read(RowScanner& scanner, const SqlTable& table, const Plan& plan,
                                      NumberReader& numbers) {
  GroupedRows grouped;
  grouped.has_keys_ = plan.uses_key;
  GroupNumbers groups;
  std::vector<std::pair<uint32_t, uint32_t>> rows;  // each one's group and size
  for (std::string order; const Row* row = CELLAR_TRY(scanner.next()); order.clear()) {
    for (const auto& [position, descends] : plan.grouping) {
      const SqlColumn& column = table.column(position);
      const size_t start = order.size();
      const std::string_view value = row->value(column.name);
      if (!CELLAR_TRY(append_sortable(value, column.type, numbers, order)))
        return changed_type(column.name, row->key, value);
      for (size_t i = start; descends && i < order.size(); ++i) order[i] = static_cast<char>(~order[i]);
    }
    const size_t before = grouped.rows_.size();
    if (plan.uses_key) grouped.rows_.put_string(row->key);
    for (const std::string& column : plan.columns) grouped.rows_.put_string(row->value(column));
    rows.emplace_back(groups.number_of(order), grouped.rows_.size() - before);
  }

  // A counting sort, which keeps each group's rows in the scan's order.
  const std::vector<uint32_t> in_order = groups.in_order();
  std::vector<size_t> places(in_order.size());
  for (const auto& [group, size] : rows) ++places[group];
  for (size_t place = 0; const uint32_t group : in_order) place += std::exchange(places[group], place);
  grouped.starts_.resize(rows.size());
  for (size_t start = 0; const auto& [group, size] : rows) {
    grouped.starts_[places[group]++] = start;
    start += size;
  }
  for (const std::string& column : plan.columns) grouped.row_.cells.push_back({column});
  return grouped;
}

const Row* GroupedRows::next() {
  constexpr size_t kAhead = 4;
  if (next_ == starts_.size()) return nullptr;
  if (next_ + kAhead < starts_.size()) prefetch(rows_.data() + starts_[next_ + kAhead]);
  ByteReader stored(rows_.view().substr(starts_[next_++]));
  if (has_keys_) row_.key = stored.string();
  for (Cell& cell : row_.cells) cell.value = stored.string();
  return &row_;
}

}  // namespace cellar::tools
