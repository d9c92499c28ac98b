#include "server/commands/tables/table_request.h"

// The first eight bytes say which keywords are allowed, and the rest are words with spaces between them.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellar;
  if (size < sizeof(KeywordSet)) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::vector<std::string_view> words = split(bytes.substr(sizeof(KeywordSet)), " ");
  Arguments args(words, 0);
  TableRequest request;
  if (!request.parse(args, ~load<KeywordSet>(bytes.data()))) return 0;

  const Query& query = request.query;
  std::string_view last_end;
  for (const auto& [from, before] : query.rows.ranges()) {
    CELLAR_ASSERT(std::exchange(last_end, before) <= from && from < before);
  }
  CELLAR_ASSERT(query.predicates.empty() || !query.predicates.back().has_alternative);
  for (const Predicate& test : query.value_tests) {
    for (const std::string_view value : test.values) CELLAR_ASSERT(test.accepts_value(value));
  }
  return 0;
}
