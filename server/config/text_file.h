#pragma once

#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "base/status.h"

// The files that people edit: the configuration and the ACL file.
namespace cellar {

// Visits each line that is neither blank nor a # comment. A failure gains the file's name and the line's number.
Status for_each_line(const std::string& path, FunctionRef<Status(std::string_view)> visit);

// Replaces the file's contents at once and durably, keeping its group, its permissions and any link to it. It becomes
// private to its owner if it is new, or if it is to hold passwords and was open to everyone.
Status replace_file(const std::string& name, std::string_view text, bool has_passwords);

}  // namespace cellar
