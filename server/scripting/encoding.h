#pragma once

#include <string>

#include "server/scripting/interpreter.h"
#include "server/scripting/sandbox.h"

// What cmsgpack and struct share.
namespace cellar::lua {

// The bytes that a library function builds outside Lua's memory. Values that share parts can stand for any amount, so
// it checks in as it grows, and raises an error past kLargestEncoding.
class Encoding {
 public:
  explicit Encoding(lua_State* state) : state_(state) {}

  size_t size() const { return bytes_.size(); }
  void append(std::string_view more) {
    if (Interpreter::of(state_).is_check_due(more.size())) check_in(state_);
    if (more.size() > kLargestEncoding - size()) luaL_error(state_, "Cannot serialise, the value is too large");
    bytes_ += more;
  }
  // The low `width` bytes of a number, which is as wide as need be. `width` is at most kWidestInteger.
  void append_integer(uint64_t value, size_t width, bool big_endian) {
    char bytes[kWidestInteger];
    for (size_t i = 0; i < width; ++i, value >>= 8) bytes[big_endian ? width - 1 - i : i] = static_cast<char>(value);
    append({bytes, width});
  }
  // Returns it from the library function.
  int push_result() {
    push_data(state_, bytes_);
    return 1;
  }

  static constexpr size_t kWidestInteger = 32;

 private:
  lua_State* state_;
  std::string bytes_;
};

// The low 64 bits of the integer in `bytes`. A signed one has its sign extended.
inline uint64_t decode_integer(std::string_view bytes, bool big_endian, bool is_signed) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
    if (i == 0 && is_signed && byte >= 0x80) value = UINT64_MAX;
    value = value << 8 | byte;
  }
  return value;
}

}  // namespace cellar::lua
