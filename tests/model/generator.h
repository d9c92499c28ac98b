#pragma once

#include "tests/model/model.h"
#include "tests/support/random.h"

namespace cellar::model {

// What a run's data looks like, which decides the forms that rows take in the engine.
struct Profile {
  size_t rows;          // distinct keys, roughly
  size_t qualifiers;    // distinct in each family
  size_t most_values;   // in one CPUT
  size_t large_values;  // in a hundred
  size_t removals;      // in a hundred commands: deletes and deadlines
  bool long_histories = false;
  bool one_bucket = false;
  // The clock is real there, so whatever expires has long done so or is far from it. No salt changes.
  bool for_cluster = false;
};

// Makes random, well-formed commands. It looks at the model so that they often hit data that is there.
class Generator {
 public:
  Generator(test::Random& random, const Profile& profile, const Model& model)
      : random_(random), profile_(profile), model_(model) {}

  Words next();
  Words create(const std::string& table);

 private:
  void row_command();
  void range_command();
  void table_command();
  void add_changes();
  void add_aggregates();
  void add_value_tests();
  Words row_group(size_t chance);
  Words test_of_value();
  void add(Words clause) { clauses_.push_back(std::move(clause)); }
  void maybe(size_t chance, Words clause);
  void add_columns();
  void add_time(bool reads);
  void add_shape();
  void add_rows();
  void add_tests(const std::string& keyword, const std::string& usual_column = {});
  void add_layout(size_t chance, bool alters = false);
  void add_families();
  void add_index_order();
  Words selector();
  Words expiry();
  Words finish();

  std::string key();
  std::string family();
  std::string column();
  std::string value();
  std::string long_number();
  std::string timestamp();
  std::string time_to_live(int64_t most) { return profile_.for_cluster ? "100000" : count(1, most); }
  std::string count(int64_t least, int64_t most) { return std::to_string(random_.between(least, most)); }
  const Row::value_type* stored_column();

  test::Random& random_;
  Profile profile_;
  const Model& model_;
  std::string table_;
  std::string row_;
  Words fixed_;
  std::vector<Words> clauses_;
};

}  // namespace cellar::model
