#include "server/scripting/values.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "server/scripting/interpreter.h"
#include "server/scripting/sandbox.h"

namespace cellar::lua {
namespace {

void push_elements(lua_State* state, char type, int size, std::string_view& bytes) {
  const bool is_array = type == '*';
  lua_createtable(state, is_array ? size : 0, is_array ? 0 : size);
  for (int i = 1; i <= size; ++i) {
    if (is_array) lua_pushinteger(state, i);
    push_reply(state, bytes);
    if (type == '%') push_reply(state, bytes);
    if (type == '~') lua_pushboolean(state, 1);
    lua_rawset(state, -3);
  }
  if (!is_array) wrap(state, type == '%' ? "map" : "set");
}

class Writer {
 public:
  Writer(lua_State* state, bool resp3, Reply& reply, FunctionRef<Status()> may_go_on)
      : state_(state), resp3_(resp3), reply_(reply), may_go_on_(may_go_on) {}

  Status write(size_t depth) {
    const int top = lua_gettop(state_);
    switch (lua_type(state_, top)) {
      case LUA_TSTRING: reply_.bulk(text_at(state_, top)); break;
      case LUA_TNUMBER: write_number(lua_tonumber(state_, top)); break;
      case LUA_TBOOLEAN: write_boolean(lua_toboolean(state_, top) != 0); break;
      case LUA_TTABLE:
        if (depth >= kMostNesting || lua_checkstack(state_, 4) == 0) return error("reached lua stack limit");
        CELLAR_TRY(write_table(top, depth + 1));
        break;
      default: reply_.null();
    }
    lua_settop(state_, top - 1);
    return may_go_on_();
  }

 private:
  void write_number(double number) {
    reply_.integer(std::fabs(number) < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
  }

  void write_boolean(bool value) {
    if (resp3_) return reply_.boolean(value);
    value ? reply_.integer(1) : reply_.null();
  }

  // Leaves the field on the stack only if it has that type.
  bool has(int table, const char* name, int type) {
    if (push_field(state_, table, name) == type) return true;
    lua_pop(state_, 1);
    return false;
  }

  Status write_table(int table, size_t depth) {
    if (has(table, "err", LUA_TSTRING)) {
      reply_.error(error_from(text_at(state_, -1)));
    } else if (has(table, "ok", LUA_TSTRING)) {
      reply_.simple(text_at(state_, -1));
    } else if (has(table, "double", LUA_TNUMBER)) {
      reply_.real(lua_tonumber(state_, -1));
    } else if (has(table, "big_number", LUA_TSTRING)) {
      reply_.big_number(text_at(state_, -1));
    } else if (has(table, "verbatim_string", LUA_TTABLE) && text_field(state_, table + 1, "string")) {
      reply_.verbatim(text_field(state_, table + 1, "string").value_or(""),
                      text_field(state_, table + 1, "format").value_or("txt"));
    } else if (has(table, "map", LUA_TTABLE)) {
      return write_entries(true, depth);
    } else if (has(table, "set", LUA_TTABLE)) {
      return write_entries(false, depth);
    } else {
      return write_array(table, depth);
    }
    return {};
  }

  Status write_entries(bool with_values, size_t depth) {
    const int table = lua_gettop(state_);
    const size_t opened = reply_.open();
    size_t size = 0;
    for (lua_pushnil(state_); lua_next(state_, table) != 0; ++size) {
      lua_pushvalue(state_, -2);
      CELLAR_TRY(write(depth));
      if (with_values) CELLAR_TRY(write(depth));
      lua_settop(state_, table + 1);
    }
    with_values ? reply_.close_map(opened, size) : reply_.close_set(opened, size);
    return {};
  }

  Status write_array(int table, size_t depth) {
    const size_t opened = reply_.open();
    int size = 0;
    for (; lua_rawgeti(state_, table, size + 1), !lua_isnil(state_, -1); ++size) CELLAR_TRY(write(depth));
    reply_.close_array(opened, static_cast<size_t>(size));
    return {};
  }

  lua_State* state_;
  bool resp3_;
  Reply& reply_;
  FunctionRef<Status()> may_go_on_;
};

}  // namespace

void push_reply(lua_State* state, std::string_view& bytes) {
  luaL_checkstack(state, 4, "the reply is nested too deeply");
  const char type = bytes[0];
  const std::string_view line = bytes.substr(1, bytes.find('\r') - 1);
  bytes.remove_prefix(line.size() + 3);
  const int64_t number = parse_integer(line).value_or(0);
  switch (type) {
    case ':': return lua_pushnumber(state, static_cast<double>(number));
    case '_': return lua_pushnil(state);
    case '#': return lua_pushboolean(state, line == "t" ? 1 : 0);
    case ',': lua_pushnumber(state, parse_double(line).value_or(NAN)); return wrap(state, "double");
    case '+':
    case '-': push(state, line); return wrap(state, type == '+' ? "ok" : "err");
    default:
      if (number < 0) return lua_pushboolean(state, 0);
      if (type != '$' && type != '=') return push_elements(state, type, static_cast<int>(number), bytes);
  }
  const std::string_view text = bytes.substr(0, static_cast<size_t>(number));
  bytes.remove_prefix(text.size() + 2);
  if (type == '$') return push_data(state, text);
  push(state, text.substr(4));
  wrap(state, "string");
  push(state, text.substr(0, 3));
  lua_setfield(state, -2, "format");
  wrap(state, "verbatim_string");
}

void push_error(lua_State* state, const Status& failure) {
  push(state, fmt::format("{} {}", failure.code(), failure.message()));
  wrap(state, "err");
}

int raise(lua_State* state, const Status& failure) {
  push_error(state, failure);
  return lua_error(state);
}

Status error_from(std::string_view text) {
  const size_t space = text.find(' ');
  return {text.substr(0, space), space == std::string_view::npos ? "" : text.substr(space + 1)};
}

Status write_reply(lua_State* state, bool resp3, Reply& reply, FunctionRef<Status()> may_go_on) {
  return Writer(state, resp3, reply, may_go_on).write(0);
}

}  // namespace cellar::lua
