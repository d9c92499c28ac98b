#include "tools/web/commands.h"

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

Result<std::string> Commands::load_script(std::string_view source) {
  return CELLAR_TRY(call({"SCRIPT", "LOAD", source})).text;
}

Result<Row> Commands::get(const std::vector<std::string_view>& words) {
  Reply cells = CELLAR_TRY(call(words));
  Row row;
  take_cells(cells, row);
  return row;
}

}  // namespace cellar::tools::web
