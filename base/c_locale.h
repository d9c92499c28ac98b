#pragma once

#include <clocale>

namespace cellar {

// A host program may have chosen a locale that writes 1.5 as 1,5, which must not change what stored text means.
inline locale_t c_locale() {
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
  return locale;
}

}  // namespace cellar
