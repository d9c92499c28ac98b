#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/status.h"

// The #! line that starts a library, and may start a script.
namespace cellar {

// What a function, or a script with a #! line, says that it will do.
struct ScriptFlags {
  // In the order of kNames. The last two mean something only in Redis Cluster.
  enum Flag : uint8_t { kNoWrites = 1, kAllowOom = 2, kAllowStale = 4, kNoCluster = 8, kAllowCrossSlot = 16 };
  static constexpr std::array<std::string_view, 5> kNames = {"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                                             "allow-cross-slot-keys"};

  bool has(Flag flag) const { return (bits & flag) != 0; }
  // Returns false if there is no flag of that name.
  bool add(std::string_view name);
  // The CommandFlags by which a call of it is admitted, given those of the calling command.
  uint32_t applied_to(uint32_t command_flags) const;

  uint8_t bits = 0;
  // A script with no #! line says nothing, so it is refused only when it comes to a command that is.
  bool are_declared = false;
};

// These remove the line from the text, but not its line break, so that errors have the right line numbers.

// "#!lua flags=no-writes", if the script has such a line.
Result<ScriptFlags> take_script_flags(std::string_view& text);
// "#!lua name=mylib".
Result<std::string> take_library_name(std::string_view& text);

inline Result<std::string> library_name(std::string_view source) { return take_library_name(source); }

// For the name of a library or a function.
Status check_function_name(std::string_view name);

}  // namespace cellar
