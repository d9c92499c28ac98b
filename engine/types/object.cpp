#include "engine/types/object.h"

#include "engine/types/hash.h"
#include "engine/types/list.h"
#include "engine/types/set.h"
#include "engine/types/sorted_set.h"
#include "engine/types/stream.h"

namespace cellar {

std::unique_ptr<Object> make_object(Type type) {
  switch (type) {
    case Type::kHash: return std::make_unique<Hash>();
    case Type::kList: return std::make_unique<List>();
    case Type::kSet: return std::make_unique<Set>();
    case Type::kSortedSet: return std::make_unique<SortedSet>();
    case Type::kStream: return std::make_unique<Stream>();
    default: return nullptr;
  }
}

}  // namespace cellar
