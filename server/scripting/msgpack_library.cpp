#include "server/scripting/msgpack_library.h"

#include <bit>
#include <cmath>

#include "server/scripting/encoding.h"

namespace cellar::lua {
namespace {

// The first byte of each kind of value. A small integer, or a short string, array or map, adds its size to a "fix" one.
// The others come in runs, each followed by twice as many bytes as the one before.
enum Marker : uint8_t {
  kFixMap = 0x80,
  kFixArray = 0x90,
  kFixString = 0xA0,
  kNil = 0xC0,
  kFalse = 0xC2,
  kTrue = 0xC3,
  kFloat32 = 0xCA,
  kFloat64 = 0xCB,
  kUint8 = 0xCC,
  kInt8 = 0xD0,
  kString8 = 0xD9,
  kArray16 = 0xDC,
  kMap16 = 0xDE,
  kFixNegative = 0xE0,
};

class MessagePacker {
 public:
  explicit MessagePacker(lua_State* state) : state_(state), out_(state) {}

  // Encodes and pops the top of the stack.
  void pack(int depth) {
    // As in Redis, a table below this depth is nil, which is how a cycle ends.
    constexpr int kDeepest = 16;
    const int type = lua_type(state_, -1);
    if (type == LUA_TSTRING) {
      pack_string(text_at(state_, -1));
    } else if (type == LUA_TNUMBER) {
      pack_number(lua_tonumber(state_, -1));
    } else if (type == LUA_TBOOLEAN) {
      mark(lua_toboolean(state_, -1) != 0 ? kTrue : kFalse);
    } else if (type == LUA_TTABLE && depth < kDeepest) {
      pack_table(depth + 1);
    } else {
      mark(kNil);
    }
    lua_pop(state_, 1);
  }

  int push_result() { return out_.push_result(); }

 private:
  void mark(uint64_t marker) { out_.append_integer(marker, 1, true); }

  // Uses the first marker of the run whose width holds `bits`.
  void mark_run(uint8_t marker, size_t width, uint64_t value, size_t bits) {
    for (; 8 * width < bits; width *= 2) ++marker;
    mark(marker);
    out_.append_integer(value, width, true);
  }

  void mark_size(uint8_t fixed, size_t most_fixed, uint8_t run, size_t width, uint64_t size) {
    size <= most_fixed ? mark(fixed + size) : mark_run(run, width, size, std::bit_width(size));
  }

  void pack_string(std::string_view text) {
    mark_size(kFixString, 31, kString8, 1, text.size());
    out_.append(text);
  }

  void pack_number(double number) {
    if (number >= -0x1p63 && number < 0x1p63 && number == std::trunc(number)) {
      const auto bits = static_cast<uint64_t>(static_cast<int64_t>(number));
      if (number >= 0) return mark_size(0, 127, kUint8, 1, bits);
      return number >= -32 ? mark(bits) : mark_run(kInt8, 1, bits, std::bit_width(~bits) + 1);
    }
    const auto narrow = static_cast<float>(number);
    if (narrow == number) return mark_run(kFloat32, 4, std::bit_cast<uint32_t>(narrow), 32);
    mark_run(kFloat64, 8, std::bit_cast<uint64_t>(number), 64);
  }

  // A table whose keys are just 1 to n is an array.
  void pack_table(int depth) {
    luaL_checkstack(state_, 4, "in cmsgpack.pack");
    size_t size = 0;
    double highest = 0;
    for (lua_pushnil(state_); lua_next(state_, -2) != 0; ++size) {
      lua_pop(state_, 1);
      const double key = lua_type(state_, -1) == LUA_TNUMBER ? lua_tonumber(state_, -1) : 0;
      highest = key >= 1 && key == std::trunc(key) ? std::max(highest, key) : HUGE_VAL;
    }
    if (highest == static_cast<double>(size)) {
      mark_size(kFixArray, 15, kArray16, 2, size);
      for (size_t i = 1; i <= size; ++i) {
        lua_rawgeti(state_, -1, static_cast<int>(i));
        pack(depth);
      }
      return;
    }
    mark_size(kFixMap, 15, kMap16, 2, size);
    for (lua_pushnil(state_); lua_next(state_, -2) != 0;) {
      lua_pushvalue(state_, -2);
      pack(depth);
      pack(depth);
    }
  }

  lua_State* state_;
  Encoding out_;
};

class MessageUnpacker {
 public:
  MessageUnpacker(lua_State* state, std::string_view bytes) : state_(state), rest_(bytes) {}

  size_t remaining() const { return rest_.size(); }

  // Pushes the next value.
  void unpack(size_t depth) {
    if (Interpreter::of(state_).is_check_due(0)) check_in(state_);
    const auto marker = static_cast<uint8_t>(take(1)[0]);
    const auto is_in = [&](uint8_t first, int count) { return marker >= first && marker < first + count; };
    // What follows a marker of the run that starts at `first`, with that width.
    const auto number = [&](uint8_t first, size_t width) {
      return decode_integer(take(width << (marker - first)), true, first == kInt8);
    };
    if (marker < kFixMap || marker >= kFixNegative) return lua_pushinteger(state_, static_cast<int8_t>(marker));
    if (is_in(kFixMap, 16)) return unpack_table(marker - kFixMap, true, depth);
    if (is_in(kFixArray, 16)) return unpack_table(marker - kFixArray, false, depth);
    if (is_in(kFixString, 32)) return push_data(state_, take(marker - kFixString));
    if (marker == kNil) return lua_pushnil(state_);
    if (is_in(kFalse, 2)) return lua_pushboolean(state_, marker - kFalse);
    if (marker == kFloat32)
      return lua_pushnumber(state_, std::bit_cast<float>(static_cast<uint32_t>(number(marker, 4))));
    if (marker == kFloat64) return lua_pushnumber(state_, std::bit_cast<double>(number(marker, 8)));
    if (is_in(kUint8, 4)) return lua_pushinteger(state_, static_cast<int64_t>(number(kUint8, 1)));
    if (is_in(kInt8, 4)) return lua_pushinteger(state_, static_cast<int64_t>(number(kInt8, 1)));
    if (is_in(kString8, 3)) return push_data(state_, take(number(kString8, 1)));
    if (is_in(kArray16, 2)) return unpack_table(number(kArray16, 2), false, depth);
    if (is_in(kMap16, 2)) return unpack_table(number(kMap16, 2), true, depth);
    luaL_error(state_, "Bad data format in input.");
  }

 private:
  std::string_view take(uint64_t size) {
    if (size > rest_.size()) luaL_error(state_, "Missing bytes in input.");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  void unpack_table(uint64_t size, bool is_map, size_t depth) {
    if (depth == kMostNesting) luaL_error(state_, "Found too many nested data structures (%d)", int{kMostNesting + 1});
    luaL_checkstack(state_, 4, "in cmsgpack.unpack");
    lua_newtable(state_);
    for (uint64_t i = 1; i <= size; ++i) {
      is_map ? unpack(depth + 1) : lua_pushinteger(state_, static_cast<lua_Integer>(i));
      unpack(depth + 1);
      lua_rawset(state_, -3);
    }
  }

  lua_State* state_;
  std::string_view rest_;
};

int pack_messages(lua_State* state) {
  const int count = lua_gettop(state);
  if (count == 0) return luaL_argerror(state, 0, "MessagePack pack needs input.");
  luaL_checkstack(state, 1, "too many arguments for cmsgpack.pack");
  MessagePacker packer(state);
  for (int i = 1; i <= count; ++i) {
    lua_pushvalue(state, i);
    packer.pack(0);
  }
  return packer.push_result();
}

// Returns the offset of what is left, or -1 at the end, and then at most `most` values. With 0 for both arguments it
// returns all of the values, and no offset.
int unpack_messages(lua_State* state, int most, int offset) {
  const std::string_view bytes = text_argument(state, 1);
  const auto size = static_cast<int>(bytes.size());
  if (offset < 0 || most < 0) {
    return luaL_error(state, "Invalid request to unpack with offset of %d and limit of %d.", offset, size);
  }
  if (offset > size) return luaL_error(state, "Start offset %d greater than input length %d.", offset, size);
  const bool takes_all = most == 0 && offset == 0;
  MessageUnpacker unpacker(state, bytes.substr(static_cast<size_t>(offset)));
  int count = 0;
  for (; unpacker.remaining() > 0 && (takes_all || count < most); ++count) {
    luaL_checkstack(state, 2, "too many return values at once; use unpack_one or unpack_limit instead.");
    unpacker.unpack(0);
  }
  if (takes_all) return count;
  lua_pushinteger(state, unpacker.remaining() == 0 ? -1 : size - static_cast<int>(unpacker.remaining()));
  lua_insert(state, -count - 1);
  return count + 1;
}

constexpr luaL_Reg kMsgpackFunctions[] = {
    {"pack", pack_messages},
    {"unpack", [](lua_State* state) { return unpack_messages(state, 0, 0); }},
    {"unpack_one", [](lua_State* state) { return unpack_messages(state, 1, luaL_optint(state, 2, 0)); }},
    {"unpack_limit",
     [](lua_State* state) {
       const int most = luaL_checkint(state, 2);
       return unpack_messages(state, most, luaL_optint(state, 3, 0));
     }},
    {nullptr, nullptr},
};

}  // namespace

int open_msgpack(lua_State* state) {
  lua_newtable(state);
  luaL_register(state, nullptr, kMsgpackFunctions);
  return 1;
}

}  // namespace cellar::lua
