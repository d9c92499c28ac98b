#include "server/scripting/struct_library.h"

#include <bit>
#include <climits>
#include <cmath>

#include "server/scripting/encoding.h"

namespace cellar::lua {
namespace {

// Reads a format, which is the first argument, a field at a time.
class StructFormat {
 public:
  struct Field {
    bool is_integer() const { return std::string_view("bBhHlLTiI").find(letter) != std::string_view::npos; }

    char letter;
    size_t size;  // 0 for a string whose size the format does not give
  };

  explicit StructFormat(lua_State* state) : state_(state), rest_(luaL_checkstring(state, 1)) {}

  // It acts on the options for byte order and alignment, and returns anything else, be it valid or not.
  std::optional<Field> next() {
    while (!rest_.empty()) {
      if (Interpreter::of(state_).is_check_due(0)) check_in(state_);
      const char letter = std::exchange(rest_, rest_.substr(1))[0];
      if (letter == '<' || letter == '>') {
        big_endian_ = letter == '>';
      } else if (letter == '!') {
        alignment_ = take_size(alignof(double));
        if (!std::has_single_bit(alignment_)) luaL_error(state_, "alignment %d is not a power of 2", int(alignment_));
      } else if (letter != ' ') {
        return Field{letter, size_of(letter)};
      }
    }
    return std::nullopt;
  }

  bool big_endian() const { return big_endian_; }
  // The bytes that come before a field which would otherwise start at `offset`.
  size_t padding(const Field& field, size_t offset) const {
    if (field.size == 0 || field.letter == 'c') return 0;
    const size_t unit = std::min(field.size, alignment_);
    return (unit - (offset & (unit - 1))) & (unit - 1);
  }
  void refuse(const Field& field) const {
    luaL_argerror(state_, 1, lua_pushfstring(state_, "invalid format option '%c'", field.letter));
  }

 private:
  size_t take_size(size_t otherwise) {
    if (rest_.empty() || !is_digit(rest_[0])) return otherwise;
    size_t size = 0;
    for (; !rest_.empty() && is_digit(rest_[0]); rest_.remove_prefix(1)) {
      size = 10 * size + static_cast<size_t>(rest_[0] - '0');
      if (size > INT_MAX) luaL_error(state_, "integral size overflow");
    }
    return size;
  }

  size_t size_of(char letter) {
    switch (letter) {
      case 'b':
      case 'B':
      case 'x': return 1;
      case 'h':
      case 'H': return 2;
      case 'f': return 4;
      case 'l':
      case 'L':
      case 'T':
      case 'd': return 8;
      case 'c': return take_size(1);
      case 'i':
      case 'I': {
        const size_t size = take_size(4);
        if (size <= Encoding::kWidestInteger) return size;
        return luaL_error(state_, "integral size %d is larger than limit of %d", int(size),
                          int{Encoding::kWidestInteger});
      }
      default: return 0;
    }
  }

  lua_State* state_;
  std::string_view rest_;
  bool big_endian_ = std::endian::native == std::endian::big;
  size_t alignment_ = 1;
};

// What is out of range gives the bits that it does in Redis on x86.
uint64_t integer_bits(double number) {
  if (number >= 0) return number < 0x1p64 ? static_cast<uint64_t>(number) : 0;
  return static_cast<uint64_t>(number >= -0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
}

int pack_struct(lua_State* state) {
  StructFormat format(state);
  Encoding out(state);
  lua_pushnil(state);  // what a missing argument is reported as in Redis
  int argument = 2;
  while (const auto field = format.next()) {
    out.append_integer(0, format.padding(*field, out.size()), false);
    const auto put = [&](uint64_t bits) { out.append_integer(bits, field->size, format.big_endian()); };
    if (field->is_integer()) {
      put(integer_bits(luaL_checknumber(state, argument++)));
    } else if (field->letter == 'f') {
      put(std::bit_cast<uint32_t>(static_cast<float>(luaL_checknumber(state, argument++))));
    } else if (field->letter == 'd') {
      put(std::bit_cast<uint64_t>(luaL_checknumber(state, argument++)));
    } else if (field->letter == 'x') {
      put(0);
    } else if (field->letter == 'c' || field->letter == 's') {
      const std::string_view text = text_argument(state, argument++);
      luaL_argcheck(state, text.size() >= field->size, argument, "string too short");
      out.append(field->size == 0 ? text : text.substr(0, field->size));
      if (field->letter == 's') out.append_integer(0, 1, false);
    } else {
      format.refuse(*field);
    }
  }
  return out.push_result();
}

// "c0" takes its size from the value before it, in whose place it then comes.
size_t pop_string_size(lua_State* state, int values) {
  if (values == 0 || lua_isnumber(state, -1) == 0) luaL_error(state, "format 'c0' needs a previous size");
  const uint64_t size = integer_bits(lua_tonumber(state, -1));
  lua_pop(state, 1);
  return size;
}

// Returns the values, and then the position after them.
int unpack_struct(lua_State* state) {
  StructFormat format(state);
  const std::string_view data = text_argument(state, 2);
  auto offset = static_cast<size_t>(luaL_optinteger(state, 3, 1));
  luaL_argcheck(state, offset > 0, 3, "offset must be 1 or greater");
  --offset;
  const auto take = [&](size_t size) {
    luaL_argcheck(state, size <= data.size() && offset <= data.size() - size, 2, "data string too short");
    return data.substr(std::exchange(offset, offset + size), size);
  };
  const int base = lua_gettop(state);
  while (const auto field = format.next()) {
    offset += format.padding(*field, offset);
    const std::string_view bytes = take(field->size);
    luaL_checkstack(state, 2, "too many results");
    const auto bits = [&](bool is_signed) { return decode_integer(bytes, format.big_endian(), is_signed); };
    if (field->is_integer()) {
      const bool is_signed = field->letter == to_lower(field->letter);
      lua_pushnumber(state, is_signed ? double(static_cast<int64_t>(bits(true))) : double(bits(false)));
    } else if (field->letter == 'f') {
      lua_pushnumber(state, std::bit_cast<float>(static_cast<uint32_t>(bits(false))));
    } else if (field->letter == 'd') {
      lua_pushnumber(state, std::bit_cast<double>(bits(false)));
    } else if (field->letter == 'c') {
      push_data(state, field->size > 0 ? bytes : take(pop_string_size(state, lua_gettop(state) - base)));
    } else if (field->letter == 's') {
      const size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) luaL_error(state, "unfinished string in data");
      push_data(state, take(end - offset));
      ++offset;
    } else if (field->letter != 'x') {
      format.refuse(*field);
    }
  }
  lua_pushinteger(state, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(state) - base;
}

int size_of_struct(lua_State* state) {
  StructFormat format(state);
  size_t size = 0;
  while (const auto field = format.next()) {
    luaL_argcheck(state, field->letter != 's', 1, "option 's' has no fixed size");
    luaL_argcheck(state, field->letter != 'c' || field->size > 0, 1, "option 'c0' has no fixed size");
    if (!is_word_character(field->letter) || field->letter == '_') format.refuse(*field);
    size += format.padding(*field, size) + field->size;
  }
  lua_pushinteger(state, static_cast<lua_Integer>(size));
  return 1;
}

constexpr luaL_Reg kStructFunctions[] = {
    {"pack", pack_struct}, {"unpack", unpack_struct}, {"size", size_of_struct}, {nullptr, nullptr}};

}  // namespace

int open_struct(lua_State* state) {
  lua_newtable(state);
  luaL_register(state, nullptr, kStructFunctions);
  return 1;
}

}  // namespace cellar::lua
