#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

// Inside the engine a column's name is its family, a zero byte, and its qualifier. No family holds a zero, so such
// names sort by plain bytes just as columns must, and a family or a column prefix is a range of them.
namespace cellar {

inline std::string_view family_of(std::string_view name) {
  size_t size = 0;
  while (size < name.size() && name[size] != '\0') ++size;
  return {name.data(), size};
}

CELLAR_INLINE bool in_family(std::string_view name, std::string_view family, char separator = '\0') {
  return name.size() > family.size() && name[family.size()] == separator &&
         same_bytes({name.data(), family.size()}, family);
}

// The name as users write it: family:qualifier.
inline std::string written_name(std::string_view name) {
  std::string written(name);
  written[family_of(name).size()] = ':';
  return written;
}

}  // namespace cellar
