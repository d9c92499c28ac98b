#include "server/scripting/scripts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include "server/scripting/interpreter.h"

namespace cellar {
namespace {

constexpr size_t kMostUnkept = 500;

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
  if (!interpreter_) interpreter_ = std::make_unique<Interpreter>(Interpreter::kScripts);
  interpreter_->set_memory_limit(config.script_memory_limit);
  if (!script.function) {
    // Compiling can be slow too, and is then a busy script like any other.
    ScriptRun run(session, state_, {});
    script.function = CELLAR_TRY(interpreter_->compile(script.source, run));
  }
  return *script.function;
}

Result<std::string> Scripts::add(Session& session, std::string_view text, bool kept) {
  const auto known = by_text_.find(text);
  std::string name = known != by_text_.end() ? known->second->first : sha1_hex(text);
  const auto found = known != by_text_.end() ? known->second : scripts_.find(name);
  if (found == scripts_.end()) {
    Script script{.source = text};
    script.flags = CELLAR_TRY(take_script_flags(script.source));
    CELLAR_TRY(compiled(session, script));
    if (!kept && unkept_.size() == kMostUnkept) drop_oldest();
    if (!kept) script.recency = unkept_.insert(unkept_.end(), name);
    text_bytes_ += script.source.size();
    may_declare_flags_ |= script.flags.are_declared;
    const auto entry = scripts_.emplace(name, std::move(script)).first;
    Script& added = entry->second;
    added.text = text;
    added.source = std::string_view(added.text).substr(text.size() - added.source.size());
    by_text_.emplace(added.text, entry);
  } else if (auto& recency = found->second.recency; kept && recency) {
    unkept_.erase(*recency);
    recency.reset();
  }
  return name;
}

ScriptFlags Scripts::flags_of(std::string_view name) const {
  const auto found = may_declare_flags_ ? scripts_.find(lower_case(name)) : scripts_.end();
  return found != scripts_.end() ? found->second.flags : ScriptFlags();
}

Scripts::Script* Scripts::use(const std::string& name) {
  const auto found = scripts_.find(name);
  if (found == scripts_.end()) return nullptr;
  Script& script = found->second;
  if (script.recency) unkept_.splice(unkept_.end(), unkept_, *script.recency);
  return &script;
}

Status Scripts::run(Session& session, Script& script, std::string_view name, ScriptFlags flags, Arguments::List keys,
                    Arguments::List arguments, Reply& reply) {
  const int function = CELLAR_TRY(compiled(session, script));
  const size_t limit = session.config().script_memory_limit;
  ScriptRun run(session, state_, flags);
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
  by_text_.erase(oldest.mapped().text);
  text_bytes_ -= oldest.mapped().source.size();
  if (const std::optional<int> function = oldest.mapped().function) interpreter_->release(*function);
}

void Scripts::clear() {
  by_text_.clear();
  scripts_.clear();
  unkept_.clear();
  may_declare_flags_ = false;
  text_bytes_ = 0;
  interpreter_.reset();
}

}  // namespace cellar
