#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "tests/support/random.h"
#include "tests/system/data_tools/importer.h"

namespace cellar::test {
namespace {

using Sheet = std::vector<std::vector<std::string>>;  // the header first

// The first rows of a sample, and others from all over it. Rows with quotes are passed over.
Sheet sheet_of(const std::string& path, size_t step) {
  const std::string file = read_file(path);
  const std::vector<std::string_view> lines = cellar::split(file, "\n");
  Sheet sheet;
  for (size_t i = 0; i < lines.size(); i += i < 10 ? 1 : step) {
    if (lines[i].empty() || contains(lines[i], "\"")) continue;
    const std::vector<std::string_view> cells = cellar::split(lines[i].substr(0, lines[i].find('\r')), ",");
    sheet.emplace_back(cells.begin(), cells.end());
  }
  return sheet;
}

// One way in which a spreadsheet or a person might save a sheet, with no doubt about its meaning.
class Resaver {
 public:
  Resaver(Random& random, size_t time_column, std::vector<size_t> amount_columns)
      : random_(random), time_column_(time_column), amount_columns_(std::move(amount_columns)) {}

  std::string save(Sheet sheet) {
    std::vector<std::string> total(sheet[0].size());
    double sum = 0;
    for (size_t row = 1; row < sheet.size(); ++row) {
      sum += std::stod(sheet[row][amount_columns_[0]]);
      sheet[row][time_column_] = time(sheet[row][time_column_]);
      for (const size_t column : amount_columns_) sheet[row][column] = amount(sheet[row][column], column);
    }
    total[0] = "Total";
    total[amount_columns_[0]] = amount(fmt::format("{:.0f}", sum), amount_columns_[0]);
    std::vector<std::string> padded(sheet[0].size());
    if (random_.percent(30)) sheet.push_back(total);
    if (random_.percent(20)) sheet.insert(sheet.begin() + 20, {padded, sheet[0]});
    if (random_.percent(30)) {
      padded[amount_columns_[0]] = random_.one_of({"(pcs)", "[n]", "count"});
      sheet.insert(sheet.begin() + 1, padded);
    }

    std::string file = random_.one_of({"", "\xEF\xBB\xBF"});
    file += random_.one_of<std::string>({"", "", "# made: Monday, 5 \"sharp\n# by: us\n", "Sales, by day\n\n",
                                         "Sales" + std::string(padded.size() - 1, separator_[0]) + ending_});
    for (const std::vector<std::string>& row : sheet) {
      for (const std::string& cell : row) {
        const bool quoted = quotes_all_ || cell.find(separator_[0]) != std::string::npos;
        file.append(&cell == row.data() ? "" : separator_).append(quoted ? '"' + cell + '"' : cell);
      }
      file += ending_;
    }
    return file;
  }

 private:
  std::string time(const std::string& iso) const {
    std::tm fields{};
    strptime(iso.c_str(), "%F %T", &fields);
    const std::time_t seconds = timegm(&fields);
    if (time_pattern_.empty()) return std::to_string(seconds);
    char text[64];
    return {text, std::strftime(text, sizeof text, time_pattern_.c_str(), &fields)};
  }

  std::string amount(std::string plain, size_t column) const {
    const bool is_negative = plain.starts_with('-');
    plain.erase(0, is_negative ? 1 : 0);
    const size_t point = std::min(plain.find('.'), plain.size());
    if (point < plain.size() && has_decimal_comma_) plain[point] = ',';
    for (size_t at = point; at > 3; at -= 3) plain.insert(at - 3, group_separator_);
    if (column != amount_columns_[0]) plain = fmt::format(fmt::runtime(currency_), plain);
    return is_negative ? fmt::format(fmt::runtime(minus_), plain) : plain;
  }

  Random& random_;
  size_t time_column_;
  std::vector<size_t> amount_columns_;  // a count, and then prices
  std::string separator_ = random_.one_of({",", ", ", ";", "\t", "|"});
  std::string ending_ = random_.one_of({"\n", "\r\n", "\r"});
  bool quotes_all_ = random_.percent(25);
  bool has_decimal_comma_ = separator_[0] != ',' && random_.percent(60);
  std::string group_separator_ = random_.one_of({"", " ", "\u00A0", "\u202F", "'", separator_[0] == ',' ? "," : "’"});
  std::string currency_ = random_.one_of({"{}", "£{}", "{} €", "USD {}"});
  std::string minus_ = random_.one_of({"-{}", "−{}", "({})", "{}-"});
  std::string time_pattern_ =
      random_.one_of({"%F %T", "%FT%TZ", "%d/%m/%Y %H:%M", "%-m/%-d/%Y %-I:%M:%S %p", "%d.%m.%Y %T", "%d-%b-%y %H:%M",
                      "%B %-d, %Y %I:%M %p", "%a, %d %b %Y %T GMT", "%a %b %e %T %Y", "%Y%m%d%H%M%S", ""});
};

TEST_CASE_METHOD(Importer, "the retail and taxi samples give the same table, however they are saved again") {
  const auto retail = shared_data("online-retail.csv");
  const auto taxi = shared_data("nyc-taxi.csv");
  if (!retail || !taxi) return;
  const uint64_t its_seed = seed(15);
  CAPTURE(its_seed);
  Random random(its_seed);

  const auto check_sample = [&](const Sheet& sheet, const std::string& flags, size_t time,
                                const std::vector<size_t>& amounts) {
    const auto table_from = [&](const std::string& file) {
      imported(file, flags);
      return client("CSCAN t VERSIONS ALL COUNT 1000");
    };
    std::string clean;
    for (const std::vector<std::string>& row : sheet) clean += fmt::format("{}\n", fmt::join(row, ","));
    const std::string expected = table_from(clean);
    REQUIRE(contains(expected, sheet[1][amounts[0]]));
    for (int round = 0; round < 15; ++round) {
      const std::string file = Resaver(random, time, amounts).save(sheet);
      CAPTURE(round, file.substr(0, 600));
      REQUIRE((table_from(file) == expected));
    }
  };
  Sheet orders = sheet_of(*retail, 140);
  // These have what few rows do: a return, thousands, and a day that cannot be a month.
  orders.push_back({"C536379", "D", "Discount", "-1200", "2010-12-23 09:41:00", "1027.5", "14527.0", "EIRE"});
  check_sample(orders, "--key {#:pad:3} --ts InvoiceDate --omit InvoiceDate", 4, {3, 5});
  Sheet rides = sheet_of(*taxi, 101);
  rides.push_back({"2015-02-28 03:00:00", "8"});
  rides.push_back({"2015-02-28 03:30:00", "1230"});
  check_sample(rides, "--key nyc --ts timestamp --omit timestamp", 0, {1});
}

}  // namespace
}  // namespace cellar::test
