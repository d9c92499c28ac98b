#include "tools/web/commands.h"

#include "tools/tables/definition.h"

namespace cellar::tools::web {

Commands::Commands(Client& client)
    : pipeline_(client, [this](Pipeline::Tag /*tag*/, Reply& reply) {
        last_ = std::move(reply);
        return last_.type == Reply::Type::kError ? server_error(last_.text) : Status();
      }) {}

Result<Reply> Commands::call(const std::vector<std::string_view>& words) {
  CELLAR_TRY(post(words));
  return last_reply();
}

Result<Reply> Commands::last_reply() {
  CELLAR_TRY(settle());
  return std::move(last_);
}

Result<bool> Commands::is_cluster() {
  if (!is_cluster_) is_cluster_ = field_of(CELLAR_TRY(call({"HELLO"})), "mode").text == "cluster";
  return *is_cluster_;
}

// EVALSHA spares the server hashing the source at each call. But a cluster's new primary would not know the name.
Result<Script> Commands::load_script(std::string_view source) {
  const bool in_cluster = CELLAR_TRY(is_cluster());
  const std::string whole = fmt::format("local in_cluster = {} {}", in_cluster, source);
  if (in_cluster) return Script{"EVAL", whole};
  return Script{"EVALSHA", CELLAR_TRY(call({"SCRIPT", "LOAD", whole})).text};
}

Result<Row> Commands::get(const std::vector<std::string_view>& words) {
  Reply cells = CELLAR_TRY(call(words));
  Row row;
  take_cells(cells, row);
  return row;
}

}  // namespace cellar::tools::web
