#pragma once

#include "engine/keys/salt.h"
#include "tools/client/client.h"

namespace cellar::tools {

using Words = std::vector<std::string>;

// Client::call() for words that own their bytes.
Result<Reply> call(Client& client, const Words& words);
// The value after `name` in a map; a null when it is not there.
const Reply& field_of(const Reply& map, std::string_view name);

struct FamilyDefinition {
  std::string name;
  int64_t versions = 3;  // 0 for all
  int64_t min_versions = 0;
  int64_t ttl = 0;
  std::string compress = "none";

  // FAMILY and its options, as CTABLE takes them.
  void append_to(Words& command) const;
};

struct IndexDefinition {
  std::string column;
  bool numeric = false;
};

// What CTABLE INFO says of a table.
struct TableDefinition {
  // Nothing when the table is missing.
  static Result<std::optional<TableDefinition>> find(Client& client, const std::string& table);
  // A missing table is a failure.
  static Result<TableDefinition> fetch(Client& client, const std::string& table);

  // Creates the table and its families, but not its indexes.
  Status create(Client& client, const std::string& table) const;
  const FamilyDefinition* family(std::string_view name) const;

  int64_t buckets = 16;
  Salt salt;
  bool strict = false;
  bool cache = false;
  bool spread = true;
  int64_t history = 0;  // in seconds; create() leaves it out
  std::vector<FamilyDefinition> families;
  std::vector<IndexDefinition> indexes;

  int64_t rows = 0;
  int64_t cells = 0;
  int64_t bytes = 0;
};

// A salt as the words after SALT in one piece of text, such as "FIELDS 1 |".
Result<Salt> parse_salt(std::string_view text);
Words salt_words(const Salt& salt);
// For people: "16 buckets, SALT ROW".
std::string describe_design(const TableDefinition& definition);

// The flags --salt and --buckets. Empty or 0 means not given.
struct DesignFlags {
  bool given() const { return !salt.empty() || buckets != 0; }
  Result<TableDefinition> applied_to(TableDefinition definition) const;

  std::string salt;
  uint64_t buckets = 0;
};

}  // namespace cellar::tools
