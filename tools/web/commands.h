#pragma once

#include <optional>

#include "tools/client/pipeline.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools::web {

// The first two words of a request that runs a script.
struct Script {
  std::string_view command;
  std::string text;
};

// Lets writes travel with the commands after them. An error reply fails the call that comes across it.
// The client may be used for nothing else until settle() or call() has returned.
class Commands {
 public:
  explicit Commands(Client& client);
  Commands(const Commands&) = delete;
  Commands& operator=(const Commands&) = delete;

  // Does not wait for the reply.
  Status post(const std::vector<std::string_view>& words) { return pipeline_.send(words, {}); }
  Status settle() { return pipeline_.drain(); }
  // Settles, and returns the reply to what was posted last.
  Result<Reply> last_reply();
  Result<Reply> call(const std::vector<std::string_view>& words);
  // The same for a CGET.
  Result<Row> get(const std::vector<std::string_view>& words);
  // Whether the server is a cluster's node, where a script stays within one slot and changes no table's definition.
  Result<bool> is_cluster();
  // The script finds the answer of is_cluster() in `in_cluster`.
  Result<Script> load_script(std::string_view source);

 private:
  std::optional<bool> is_cluster_;
  Reply last_;
  Pipeline pipeline_;
};

}  // namespace cellar::tools::web
