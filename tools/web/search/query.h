#pragma once

#include "tools/client/client.h"

namespace cellar::tools::web {

struct Query {
  std::string table;
  std::string words;
  std::string domain;  // empty for all
  size_t most = 10;
};

struct Hit {
  std::string key;  // of the page's row
  std::string url;
  std::string title;
  std::string snippet;
  double score = 0;
  double rank = 0;
};

// The pages that have all the words and none of those written as -word, best first, from the index that `cellar rank`
// built. Pages that have gone since then are left out.
Result<std::vector<Hit>> search(Client& client, const Query& query);

}  // namespace cellar::tools::web
