#pragma once

#include "tools/tables/definition.h"

namespace cellar::tools::console {

// What a command that a person has typed would do.
enum class Effect : uint8_t {
  kReads,
  kAdds,         // it writes, and removes at most the versions that its new ones replace
  kMayDiscard,   // any other write
  kAdministers,  // anything else, such as CONFIG SET or a script
};

struct Verdict {
  std::string name;  // as the server has it: "ctable|drop"
  Effect effect;
};

// Judges by the flags that the server declares, so a command is never taken for a read because it is new or renamed.
// Fails for one that the server does not know, or that is of no use on a connection that ends with its reply.
Result<Verdict> judge_command(Client& client, const Words& command);

}  // namespace cellar::tools::console
