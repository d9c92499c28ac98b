#include "base/version.h"

namespace cellar {

std::string_view version() { return CELLAR_VERSION; }

}  // namespace cellar
