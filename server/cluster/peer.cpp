#include "server/cluster/peer.h"

#include "base/text.h"
#include "server/acl/login.h"
#include "server/acl/users.h"
#include "server/config/password.h"

namespace cellar::cluster {

void Peer::review_user(Session& session) {
  const uint64_t users = session.service<Users>().version();
  if (!rules || std::exchange(reviewed_users, users) == users) return;
  const User& user = Login::of(session).user();
  has_same_rules = digest_of_rules(user) == *rules;
  refusal = lacks_database ? error("the node that has this data has fewer databases") : Status();
  if (user.is_enabled()) return;
  refusal = {
      "NOPERM",
      fmt::format("user '{}' is missing or disabled on the node that has this data; give all nodes the same users",
                  printable(user.name()))};
}

std::string digest_of_rules(const User& user) {
  constexpr size_t kDigits = 16;
  std::string rules;
  for (const Permissions& permissions : user.permissions()) rules += permissions.rules() + "\n";
  return hash_password(rules).substr(0, kDigits);
}

}  // namespace cellar::cluster
