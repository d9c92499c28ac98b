#include "server/cluster/peer.h"

#include "server/config/password.h"

namespace cellar::cluster {

std::string digest_of_rules(const User& user) {
  constexpr size_t kDigits = 16;
  std::string rules;
  for (const Permissions& permissions : user.permissions()) rules += permissions.rules() + "\n";
  return hash_password(rules).substr(0, kDigits);
}

}  // namespace cellar::cluster
