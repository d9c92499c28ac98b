#pragma once

#include "server/config/config.h"

namespace cellar {

// Fails for a setting that an embedded server may not have or change, because its host decides that.
Status check_left_by_host(const Setting& setting);

}  // namespace cellar
