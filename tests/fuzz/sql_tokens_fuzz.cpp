// The text of a query.
#include <cstdint>

#include "base/status.h"
#include "tools/sqlite/tokens.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view sql(reinterpret_cast<const char*>(data), size);
  const std::vector<std::string_view> tokens = cellar::tools::sql_tokens(sql);
  const char* last = sql.begin();
  for (const std::string_view token : tokens) {
    CELLAR_ASSERT(!token.empty() && token.begin() >= last && token.end() <= sql.end());
    last = token.end();
  }
  CELLAR_ASSERT(!cellar::tools::has_row_value_in(tokens) || sql.find(')') != std::string_view::npos);
  return 0;
}
