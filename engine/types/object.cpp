#include "engine/types/object.h"

namespace cellar {

std::unique_ptr<Object> make_object(Type /*type*/) { return nullptr; }

}  // namespace cellar
