#include "tools/sqlite/functions.h"

#include <cmath>

#include "base/text.h"
#include "engine/keys/md5.h"
#include "engine/keys/url_key.h"
#include "tools/sqlite/api.h"

namespace cellar::tools {
namespace {

Result<std::string> md5_of(std::string_view bytes) { return md5_hex(bytes); }

template <Result<std::string> (*convert)(std::string_view)>
void text_function(sqlite3_context* result, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  const Result<std::string> text = convert(bytes_of(arguments[0]));
  text ? give_text(result, *text) : give_failure(result, text.status());
}

// Adds up as the running SQLite does, so that the last digits agree. It starts as zero bytes.
class RunningSum {
 public:
  // `sign` is -1 for a value that leaves a window.
  void add(sqlite3_value* number, int sign) {
    count_ += sign;
    const double real = sign * sqlite3_value_double(number);
    add_real(real);
    if (sqlite3_value_type(number) == SQLITE_FLOAT) {
      has_real_ = true;
      if (compensates()) overflowed_ = false;
      return;
    }
    const int64_t integer = sqlite3_value_int64(number);
    lost_ += static_cast<double>(sign * static_cast<long double>(integer) - real);
    if (has_real_ || overflowed_) return;
    overflowed_ = sign > 0 ? __builtin_add_overflow(integer_, integer, &integer_)
                           : __builtin_sub_overflow(integer_, integer, &integer_);
  }

  void give_sum(sqlite3_context* result) const {
    if (count_ == 0) return;
    if (overflowed_) return sqlite3_result_error(result, "integer overflow", -1);
    has_real_ ? give_total(result) : sqlite3_result_int64(result, integer_);
  }
  void give_total(sqlite3_context* result) const { sqlite3_result_double(result, total()); }
  void give_average(sqlite3_context* result) const {
    if (count_ > 0) sqlite3_result_double(result, total() / static_cast<double>(count_));
  }

 private:
  // From 3.43 on, SQLite adds back what rounding lost (Neumaier's method).
  static bool compensates() {
    static const bool is_recent = sqlite3_libversion_number() >= 3'043'000;
    return is_recent;
  }

  void add_real(double real) {
    const double sum = real_ + real;
    lost_ += std::abs(real_) > std::abs(real) ? (real_ - sum) + real : (real - sum) + real_;
    real_ = sum;
  }
  double total() const { return compensates() && std::isfinite(lost_) ? real_ + lost_ : real_; }

  int64_t count_ = 0;
  int64_t integer_ = 0;
  double real_ = 0;
  double lost_ = 0;
  bool has_real_ = false;
  bool overflowed_ = false;
};

template <int kSign>
void sum_step(sqlite3_context* result, int /*count*/, sqlite3_value** arguments) {
  const int type = sqlite3_value_numeric_type(arguments[0]);
  if (type == SQLITE_NULL) return;
  if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
    return give_failure(result,
                        error("{}() met '{}', which is not a number. Correct it, or leave it out with WHERE",
                              static_cast<const char*>(sqlite3_user_data(result)), printable(bytes_of(arguments[0]))));
  }
  auto* sum = static_cast<RunningSum*>(sqlite3_aggregate_context(result, sizeof(RunningSum)));
  sum == nullptr ? sqlite3_result_error_nomem(result) : sum->add(arguments[0], kSign);
}

template <void (RunningSum::*give)(sqlite3_context*) const>
void sum_result(sqlite3_context* result) {
  const auto* sum = static_cast<const RunningSum*>(sqlite3_aggregate_context(result, 0));
  const RunningSum so_far = sum == nullptr ? RunningSum() : *sum;
  (so_far.*give)(result);
}

}  // namespace

int add_functions(sqlite3* database) {
  constexpr int kPure = SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
  int code = SQLITE_OK;
  for (const auto& [name, function] : {std::pair("md5", &text_function<md5_of>),
                                       {"url_key", text_function<url_key>},
                                       {"key_url", text_function<key_url>}}) {
    if (code != SQLITE_OK) return code;
    code = sqlite3_create_function(database, name, 1, SQLITE_UTF8 | kPure, nullptr, function, nullptr, nullptr);
  }
  for (const auto& [name, result] : {std::pair("sum", &sum_result<&RunningSum::give_sum>),
                                     {"total", sum_result<&RunningSum::give_total>},
                                     {"avg", sum_result<&RunningSum::give_average>}}) {
    if (code != SQLITE_OK) return code;
    // While a statement runs, such as SELECT load_extension(...), a built-in function can be hidden only by one for
    // another encoding. Numbers have none.
    code = sqlite3_create_window_function(database, name, 1, SQLITE_UTF16 | kPure, const_cast<char*>(name), sum_step<1>,
                                          result, result, sum_step<-1>, nullptr);
  }
  return code;
}

}  // namespace cellar::tools
