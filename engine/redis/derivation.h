#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "engine/redis/bitmap.h"

namespace cellar {

// A way to compute a long string from others. The log names it and its sources, since writing the result there would
// take many times as long as computing it. So what each one computes is part of the stored format.
struct Derivation {
  static Derivation of(BitOperation operation) { return {static_cast<uint8_t>(operation)}; }
  // The union of HyperLogLogs, in the dense form, with the header of the first.
  static Derivation sketch_union() { return {kSketchUnion}; }

  // A missing key is an empty source. Nothing if the sources do not suit, or the code is unknown.
  std::optional<Buffer> compute(std::span<const std::string_view> sources) const;

  static constexpr uint8_t kSketchUnion = 16;

  uint8_t code;
};

}  // namespace cellar
