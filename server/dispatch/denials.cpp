#include "server/dispatch/denials.h"

#include "server/acl/acl_log.h"
#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/dispatch/client_info.h"
#include "server/transactions/transaction.h"

namespace cellar {
namespace {

void add_to_acl_log(Session& session, AclLog::Reason reason, std::string_view object, std::string_view user) {
  constexpr size_t kLongestName = 4096;
  const bool in_transaction = session.state.find<Transaction>() || session.command->name == "exec";
  session.service<AclLog>().add({reason, session.in_script ? "lua" : (in_transaction ? "multi" : "toplevel"),
                                 std::string(object.substr(0, kLongestName)), std::string(user.substr(0, kLongestName)),
                                 describe_client(session), session.engine().clock().now()},
                                session.config().acl_log_length);
}

}  // namespace

void log_if_denied(Session& session, const Command* command, Arguments::List request, const Status& refusal) {
  if (refusal.code() != "NOPERM") return;
  Login& login = Login::of(session);
  // A request that the rules permit was refused for want of an ExtraRight.
  const Denial denial = login.user().check(*command, request).value_or(Denial{Denial::kCommand, command->name});
  add_to_acl_log(session, static_cast<AclLog::Reason>(denial.kind), denial.name, login.name());
}

Status log_in(Session& session, std::string_view name, std::string_view password) {
  Status outcome = Login::of(session).log_in(name, password);
  if (!outcome) add_to_acl_log(session, AclLog::kAuth, upper_case(session.command->name), name);
  return outcome;
}

}  // namespace cellar
