// Measures the library for the benchmark program in bench/. Each line of output is a name and a figure.
#include <cellar/cellar.h>

#include <array>
#include <atomic>
#include <charconv>
#include <ctime>
#include <future>
#include <iostream>
#include <random>

namespace {

constexpr std::array<std::string_view, 4> kColumns = {"f:a", "f:b", "f:c", "f:d"};
constexpr std::string_view kValue = "0123456789abcdef";

// Rows are those of `cellar bench`: four 16-byte values under a 40-byte key.
class Keys {
 public:
  std::string_view of(uint64_t number) {
    const uint64_t scrambled = (number + 1) * 0x9e3779b97f4a7c15;
    for (size_t i = 0; i < 16; ++i) text_[text_.size() - 1 - i] = "0123456789abcdef"[scrambled >> 4 * i & 15];
    return text_;
  }

 private:
  std::string text_ = std::string(40, 'k');
};

struct Cost {
  double cpu_micros;  // of the whole process, for each operation
  double per_second;
};

// Each thread does `count` operations on random rows.
template <typename Operation>
Cost measure(unsigned threads, uint64_t count, uint64_t rows, const Operation& operation) {
  static std::atomic<unsigned> seeds = 0;
  const auto work = [&](unsigned thread) {
    Keys keys;
    std::mt19937_64 random(++seeds);
    for (uint64_t i = 0; i < count; ++i) operation(thread, keys.of((random() >> 32) * rows >> 32));
  };
  const std::clock_t cpu_start = std::clock();
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::future<void>> running(threads);
  for (unsigned thread = 0; thread < threads; ++thread) running[thread] = std::async(std::launch::async, work, thread);
  for (auto& thread : running) thread.get();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const auto operations = static_cast<double>(threads * count);
  return {static_cast<double>(std::clock() - cpu_start) * 1e6 / CLOCKS_PER_SEC / operations,
          operations / elapsed.count()};
}

// Two threads on one table, and on a table each in databases that share nothing, as well as one thread.
template <typename Operation>
void compare_sharing(const std::string& name, const std::array<cellar::Table, 2>& tables, uint64_t rows, uint64_t count,
                     const Operation& operation) {
  constexpr unsigned kTurns = 8;  // so that all meet the same noise
  const auto shared = [&](unsigned /*thread*/, std::string_view key) { operation(tables[0], key); };
  const auto apart = [&](unsigned thread, std::string_view key) { operation(tables[thread], key); };
  std::array<double, 3> rates = {};
  for (unsigned turn = 0; turn < kTurns; ++turn) {
    rates[0] += measure(1, count / kTurns + 1, rows, shared).per_second / kTurns;
    rates[1] += measure(2, count / kTurns + 1, rows, shared).per_second / kTurns;
    rates[2] += measure(2, count / kTurns + 1, rows, apart).per_second / kTurns;
  }
  std::cout << name << "_one " << rates[0] << '\n';
  std::cout << name << "_shared " << rates[1] << '\n';
  std::cout << name << "_apart " << rates[2] << '\n';
}

cellar::Table fill(cellar::Database& database, uint64_t rows) {
  database.create_table("bench");
  cellar::Table table = database.table("bench");
  std::vector<cellar::ColumnValue> values;
  values.reserve(kColumns.size());
  for (const std::string_view column : kColumns) values.push_back({column, kValue});
  Keys keys;
  for (uint64_t number = 0; number < rows; ++number) table.put(keys.of(number), values);
  return table;
}

void get_from(const cellar::Table& table, std::string_view key) {
  if (table.get(key, "f:b") != kValue) throw std::runtime_error("a value is missing");
}

void measure_reads(uint64_t rows) {
  cellar::Database database = cellar::Database::in_memory();
  const cellar::Table table = fill(database, rows);
  const auto get = [&](unsigned /*thread*/, std::string_view key) { get_from(table, key); };
  const auto get_row = [&](unsigned /*thread*/, std::string_view key) {
    if (table.get_row(key).value().cells.size() != kColumns.size()) throw std::runtime_error("a cell is missing");
  };
  std::cout << "get_cpu " << measure(1, rows, rows, get).cpu_micros << '\n';
  std::cout << "get_row_cpu " << measure(1, rows, rows, get_row).cpu_micros << '\n';

  cellar::Database second = cellar::Database::in_memory();
  const std::array tables = {table, fill(second, rows)};
  compare_sharing("reads", tables, rows, rows, get_from);
  compare_sharing("scans", tables, rows, rows / 100, [](const cellar::Table& scanned, std::string_view key) {
    cellar::Scan scan = scanned.scan({.from = std::string(key)});
    auto row = scan.begin();
    for (int left = 100; left > 1 && row != scan.end(); --left) ++row;
  });
}

void measure_writes(const std::filesystem::path& folder, uint64_t rows) {
  for (const char* name : {"first", "second"}) {
    cellar::Database loading = cellar::Database::open(folder / name, cellar::Durability::kBuffered);
    const cellar::Table table = fill(loading, rows);
    // With all their versions, rows no longer grow, so every run does the same work.
    Keys keys;
    for (uint64_t i = 0; i < 2 * rows; ++i) table.put(keys.of(i % rows), "f:b", kValue);
  }
  using Mode = std::pair<const char*, cellar::Durability>;
  for (const auto& [name, durability] :
       {Mode{"buffered", cellar::Durability::kBuffered}, Mode{"written", cellar::Durability::kWritten}}) {
    cellar::Database first = cellar::Database::open(folder / "first", durability);
    cellar::Database second = cellar::Database::open(folder / "second", durability);
    // After these, the writes are too few for the log to call for a snapshot.
    first.snapshot();
    second.snapshot();
    compare_sharing(name, {first.table("bench"), second.table("bench")}, rows, rows / 3,
                    [](const cellar::Table& table, std::string_view key) { table.put(key, "f:b", kValue); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view count = argc == 3 ? argv[1] : "";
  uint32_t rows = 0;
  if (std::from_chars(count.begin(), count.end(), rows).ptr != count.end() || rows == 0) {
    std::cerr << "Usage: cellar-embedded-bench ROWS SCRATCH-FOLDER\n";
    return 2;
  }
  try {
    std::cout << std::fixed;
    measure_reads(rows);
    measure_writes(argv[2], rows);
  } catch (const std::exception& error) {
    std::cerr << "cellar-embedded-bench: " << error.what() << '\n';
    return 1;
  }
}
