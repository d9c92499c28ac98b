#include "engine/redis/derivation.h"

#include "engine/redis/hyperloglog.h"

namespace cellar {

std::optional<Buffer> Derivation::compute(std::span<const std::string_view> sources) const {
  if (sources.empty()) return std::nullopt;
  if (code == kSketchUnion) return HyperLogLog::dense_union(sources);
  if (code > static_cast<uint8_t>(BitOperation::kExactlyOne)) return std::nullopt;
  return combine_bitmaps(static_cast<BitOperation>(code), sources);
}

}  // namespace cellar
