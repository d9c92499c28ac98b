#include "server/scripting/string_table.h"

#include <cstdint>
#include <utility>

#include "server/scripting/lua.h"

namespace cellar::lua {

static_assert(LUA_VERSION_NUM == 501);

// Lua's TString. The bytes follow it.
struct StringTable::String {
  std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }

  String* next;
  uint8_t tags[3];
  uint32_t hash;
  size_t size;
};

// The start of Lua's global_State.
struct StringTable::Globals {
  String** chains;
  uint32_t string_count;
  int chain_count;  // a power of two
  lua_Alloc allocator;
  void* allocator_argument;
  uint8_t collector_state[2];
  int sweep_position;
  void* collector_lists[6];
  size_t buffer[3];
  size_t collection_threshold;
  size_t memory;
};

// While it exists, a chain starts at `match`, which may be null, and Lua neither collects garbage nor resizes its
// table.
class StringTable::Disguise {
 public:
  Disguise(Globals& globals, String*& chain, String* match)
      : globals_(globals),
        chain_(chain),
        match_(match),
        first_(std::exchange(chain, match)),
        string_count_(std::exchange(globals.string_count, 0)),
        threshold_(std::exchange(globals.collection_threshold, SIZE_MAX)) {}
  Disguise(const Disguise&) = delete;
  Disguise& operator=(const Disguise&) = delete;
  ~Disguise() {
    const bool has_added = chain_ != match_;
    (has_added ? chain_->next : chain_) = first_;
    globals_.string_count += string_count_;
    globals_.collection_threshold = threshold_;
  }

 private:
  Globals& globals_;
  String*& chain_;
  String* match_;
  String* first_;
  uint32_t string_count_;
  size_t threshold_;
};

void StringTable::attach(lua_State* state, const size_t& memory) {
  // The start of lua_State.
  struct Thread {
    void* next;
    uint8_t tags[3];
    void* stack[2];
    Globals* globals;
  };
  globals_ = reinterpret_cast<Thread*>(state)->globals;
  constexpr std::string_view kProbe = "a new string, long enough that Lua hashes only some of its bytes, and not all";
  lua::push(state, kProbe);
  const bool is_known = globals_->allocator == lua_getallocf(state, nullptr) && globals_->memory == memory &&
                        chain_of(kProbe) != nullptr && chain_of(kProbe)->text().data() == text_at(state, -1).data();
  if (!is_known) globals_ = nullptr;
  lua_pop(state, 1);
}

// This must agree with Lua's hash.
StringTable::String*& StringTable::chain_of(std::string_view text) const {
  const size_t stride = text.size() / 32 + 1;
  auto hash = static_cast<uint32_t>(text.size());
  for (size_t end = text.size(); end >= stride; end -= stride) {
    hash ^= (hash << 5) + (hash >> 2) + static_cast<uint8_t>(text[end - 1]);
  }
  return globals_->chains[hash & static_cast<uint32_t>(globals_->chain_count - 1)];
}

void StringTable::push(lua_State* state, std::string_view text) {
  constexpr size_t kHashedWhole = 31;
  constexpr int kLongChain = 16;
  const auto is_long = [](const String* string) {
    for (int i = 0; i < kLongChain && string != nullptr; ++i) string = string->next;
    return string != nullptr;
  };
  if (text.size() <= kHashedWhole || globals_ == nullptr || !is_long(chain_of(text))) return lua::push(state, text);

  // The garbage collector is held off while a chain is disguised, so this gives it a turn.
  lua::push(state, "");
  lua_pop(state, 1);

  String*& chain = chain_of(text);
  indexed_chains_ = globals_->chains;
  for (String* string = chain; string != nullptr && indexed_.insert(string).second; string = string->next) {
    by_text_.emplace(string->text(), string);
  }
  const auto found = by_text_.find(text);
  const Disguise disguise(*globals_, chain, found != by_text_.end() ? found->second : nullptr);
  lua::push(state, text);
}

void StringTable::unindex(const void* block) {
  if (indexed_.erase(block) > 0) by_text_.erase(static_cast<const String*>(block)->text());
  if (block != indexed_chains_ && !indexed_.empty()) return;
  indexed_ = decltype(indexed_)();
  by_text_ = decltype(by_text_)();
}

}  // namespace cellar::lua
