#include "engine/tables/packing.h"

#include "tests/support/test.h"

namespace cellar::test {

TEST_CASE("a packed delta of any width and sign reads back, and takes only the bytes that it needs") {
  for (int bits = 1; bits <= 53; ++bits) {
    const int64_t highest = (int64_t{1} << bits) - 1;
    for (const int64_t delta : {highest, -highest, highest / 2 + 1}) {
      CAPTURE(delta);
      std::string bytes(32, '\xff');
      char* const start = bytes.data() + sizeof(Timestamp);
      const char* const end = ColumnCodec::pack_tag(start, ColumnCodec::tag(16, true), delta);
      const char* at = start;
      REQUIRE(take_varint(at) == (ColumnCodec::tag(16, true) | ColumnCodec::kHasDelta));
      REQUIRE(ColumnCodec::take_delta(at) == delta);
      REQUIRE(at == end);
      REQUIRE(end - start <= 1 + (bits + 4 + 7) / 8);
    }
  }
}

}  // namespace cellar::test
