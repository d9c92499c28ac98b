#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/status.h"

// The files that people edit: the configuration and the ACL file.
namespace cellar {

struct TextLine {
  // Adds the file's name and the line's number to a failure.
  Status locate(std::string_view file, const Status& outcome) const;

  size_t number;
  std::string text;
};

// The lines that are neither blank nor a # comment.
Result<std::vector<TextLine>> read_lines(std::istream& file, std::string_view name);
Result<std::vector<TextLine>> read_lines(const std::string& path);
// Visits them until one fails.
Status for_each_line(const std::string& path, FunctionRef<Status(std::string_view)> visit);

// Replaces the file's contents at once and durably, keeping its group, its permissions and any link to it. It becomes
// private to its owner if it is new, or if it is to hold passwords and was open to everyone.
Status replace_file(const std::string& name, std::string_view text, bool has_passwords);

}  // namespace cellar
