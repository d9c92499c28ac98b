#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

struct lua_State;

namespace cellar::lua {

// Lua keeps one copy of each string, in a hash table with chains, and hashes at most 32 bytes of a string. Long values
// that differ only elsewhere, as JSON documents of one shape do, share a chain, and adding n of them costs n² steps.
//
// This class keeps an index, by whole content, of the strings in long chains. While Lua looks for a string, it is shown
// a chain that has only the match, or nothing. Lua's API has no way to do that, so this class knows the layout of
// Lua 5.1's private structures. With a Lua whose layout or hash differs, it does nothing.
class StringTable {
 public:
  // `memory` is what the state's allocator has given out, which serves to check the layout.
  void attach(lua_State* state, const size_t& memory);

  // As lua_pushlstring.
  void push(lua_State* state, std::string_view text);
  // The allocator calls this before it frees any block.
  void forget(const void* block) {
    if (!indexed_.empty()) unindex(block);
  }

 private:
  struct String;
  struct Globals;
  class Disguise;

  String*& chain_of(std::string_view text) const;
  void unindex(const void* block);

  Globals* globals_ = nullptr;
  // Lua adds strings at the front, so those in the index are always the tail of their chain.
  std::unordered_map<std::string_view, String*> by_text_;
  std::unordered_set<const void*> indexed_;
  const void* indexed_chains_ = nullptr;  // Lua reorders the chains only when it replaces this array
};

}  // namespace cellar::lua
