#include "server/scripting/scripts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include "protocol/words.h"
#include "server/scripting/interpreter.h"

namespace cellar {
namespace {

constexpr size_t kMostUnkept = 500;

// Removes a first line such as "#!lua flags=no-writes", but not its line break.
Result<ScriptFlags> take_shebang(std::string_view& text) {
  ScriptFlags flags;
  if (!text.starts_with("#!")) return flags;
  const size_t end = text.find('\n');
  if (end == std::string_view::npos) return error("Invalid script shebang");
  Arena arena;
  std::vector<std::string_view> words;
  if (!split_words(text.substr(0, end), arena, words)) return error("Invalid engine in script shebang");
  if (words[0] != "#!lua") return error("Unexpected engine in script shebang: {}", printable(words[0]));
  text.remove_prefix(end);
  for (const std::string_view option : std::span(words).subspan(1)) {
    constexpr std::string_view kFlags = "flags=";
    if (!option.starts_with(kFlags)) return error("Unknown lua shebang option: {}", printable(option));
    for (const std::string_view flag : split(option.substr(kFlags.size()), ",")) {
      if (flag == "no-writes") {
        flags.no_writes = true;
      } else if (flag == "allow-oom") {
        flags.allow_oom = true;
      } else if (!flag.empty() && flag != "allow-stale" && flag != "no-cluster" && flag != "allow-cross-slot-keys") {
        return error("Unexpected flag in script shebang: {}", printable(flag));
      }
    }
  }
  return flags;
}

}  // namespace

std::string sha1_hex(std::string_view bytes) {
  unsigned char digest[SHA_DIGEST_LENGTH];
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Scripts::Scripts() = default;
Scripts::~Scripts() = default;

size_t Scripts::lua_bytes() const { return interpreter_ ? interpreter_->memory() : 0; }

Result<int> Scripts::compiled(Session& session, Script& script) {
  const Config& config = session.config();
  // Lua does not collect garbage when it runs short, so what earlier scripts left must not crowd out this one.
  if (lua_bytes() > config.script_memory_limit / 2) drop_interpreter();
  if (!interpreter_) interpreter_ = std::make_unique<Interpreter>();
  interpreter_->set_memory_limit(config.script_memory_limit);
  if (!script.function) {
    // Compiling can be slow too, and is then a busy script like any other.
    ScriptRun run(session, state_, {});
    script.function = CELLAR_TRY(interpreter_->compile(script.source, run));
  }
  return *script.function;
}

Result<std::string> Scripts::add(Session& session, std::string_view text, bool kept) {
  std::string name = sha1_hex(text);
  auto found = scripts_.find(name);
  if (found == scripts_.end()) {
    Script script;
    script.flags = CELLAR_TRY(take_shebang(text));
    script.source = text;
    CELLAR_TRY(compiled(session, script));
    if (!kept && unkept_.size() == kMostUnkept) drop_oldest();
    if (!kept) script.recency = unkept_.insert(unkept_.end(), name);
    text_bytes_ += text.size();
    scripts_.emplace(name, std::move(script));
  } else if (auto& recency = found->second.recency; kept && recency) {
    unkept_.erase(*recency);
    recency.reset();
  }
  return name;
}

Status Scripts::run(Session& session, const std::string& name, bool read_only, Arguments::List keys,
                    Arguments::List arguments, Reply& reply) {
  const auto found = scripts_.find(name);
  if (found == scripts_.end()) return {"NOSCRIPT", "No matching script. Please use EVAL."};
  Script& script = found->second;
  if (script.recency) unkept_.splice(unkept_.end(), unkept_, *script.recency);
  const int function = CELLAR_TRY(compiled(session, script));
  const size_t limit = session.config().script_memory_limit;
  ScriptRun run(session, state_, {read_only || script.flags.no_writes, script.flags.allow_oom});
  Status outcome = interpreter_->run(function, name, run, keys, arguments, reply);
  if (lua_bytes() > limit / 2) drop_interpreter();
  return outcome;
}

void Scripts::drop_interpreter() {
  interpreter_.reset();
  for (auto& [name, script] : scripts_) script.function.reset();
}

void Scripts::drop_oldest() {
  const auto oldest = scripts_.extract(unkept_.front());
  unkept_.pop_front();
  text_bytes_ -= oldest.mapped().source.size();
  if (const std::optional<int> function = oldest.mapped().function) interpreter_->release(*function);
}

void Scripts::clear() {
  scripts_.clear();
  unkept_.clear();
  text_bytes_ = 0;
  interpreter_.reset();
}

}  // namespace cellar
