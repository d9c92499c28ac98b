#include "engine/redis/object.h"

#include "engine/redis/hash.h"
#include "engine/redis/list.h"
#include "engine/redis/set.h"
#include "engine/redis/sorted_set.h"
#include "engine/redis/stream.h"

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
