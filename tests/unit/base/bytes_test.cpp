#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/memory.h"
#include "tests/support/test.h"

namespace cellar::test {

TEST_CASE("a reader gives back what a buffer was given, and fails on any shorter input") {
  Buffer buffer;
  buffer.put_varint(UINT64_MAX);
  buffer.put_signed(-300);
  buffer.put_string("text");
  buffer.put_fixed(uint32_t{7});
  for (size_t size = 0; size <= buffer.size(); ++size) {
    ByteReader reader(buffer.view().substr(0, size));
    const auto fields = std::tuple{reader.varint(), reader.signed_varint(), reader.string(), reader.fixed<uint32_t>()};
    REQUIRE(reader.ok() == (size == buffer.size()));
    if (reader.ok()) CHECK(fields == std::tuple{UINT64_MAX, -300, "text", 7U});
  }
}

TEST_CASE("a buffer copies every short length exactly, and replaces in the middle") {
  const std::string source = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+-*/=<>";
  for (size_t size = 0; size <= source.size(); ++size) {
    Buffer buffer;
    buffer.append("[-]");
    buffer.replace(1, 1, source.substr(0, size));
    CHECK(buffer.view() == "[" + source.substr(0, size) + "]");
  }
}

TEST_CASE("strings compare as their bytes do, wherever they first differ") {
  const auto sign = [](int order) { return (order > 0 ? 1 : 0) - (order < 0 ? 1 : 0); };
  for (size_t size = 0; size <= 20; ++size) {
    const std::string plain(size, '\x7f');
    std::vector<std::string> others = {plain, plain + '\0'};
    for (size_t place = 0; place < size; ++place) {
      // What follows the difference points the other way.
      others.push_back(plain.substr(0, place) + '\x80' + std::string(size - place - 1, '\0'));
      others.push_back(plain.substr(0, place) + '\x7e' + std::string(size - place - 1, '\xff'));
      others.push_back(std::string(plain).replace(place, 1, 1, '\0'));
      others.push_back(plain.substr(0, place));
    }
    for (const std::string& other : others) {
      CAPTURE(plain, other);
      REQUIRE(sign(compare_bytes(plain, other)) == sign(plain.compare(other)));
      REQUIRE(sign(compare_bytes(other, plain)) == sign(other.compare(plain)));
      REQUIRE(same_bytes(plain, other) == (plain == other));
    }
  }
}

TEST_CASE("size classes are jemalloc's") {
  CHECK(size_class(1) == 16);
  CHECK(size_class(128) == 128);
  CHECK(size_class(129) == 160);
  CHECK(size_class(257) == 320);
  CHECK(size_class(4097) == 5120);
}

}  // namespace cellar::test
