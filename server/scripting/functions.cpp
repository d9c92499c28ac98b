#include "server/scripting/functions.h"

#include <set>

#include "server/scripting/interpreter.h"

namespace cellar {
namespace {

// How long a new library's top level may run. One that has been stored has passed this, and must not fail it later.
constexpr size_t kLoadMillis = 500;

}  // namespace

Functions::Library::~Library() {
  for (const auto& [name, function] : functions) interpreter_.release(function.callback);
}

Functions::Functions() = default;
Functions::~Functions() = default;

size_t Functions::lua_bytes() const { return interpreter_ ? interpreter_->memory() : 0; }

Result<std::unique_ptr<Functions::Library>> Functions::compile(Session& session, std::string_view source, bool is_new) {
  CELLAR_TRY(take_library_name(source));
  if (!interpreter_) interpreter_ = std::make_unique<Interpreter>(Interpreter::kFunctions);
  interpreter_->set_memory_limit(session.config().script_memory_limit);
  auto library = std::make_unique<Library>(*interpreter_);
  ScriptRun run(session, state_, {});
  const Interpreter::Function body = CELLAR_TRY(interpreter_->compile(source, run));
  if (is_new) run.time_out_after(kLoadMillis);
  const Status loaded = interpreter_->load_library(body, run, library->functions);
  interpreter_->release(body);
  if (!loaded) return error("Error registering functions: {} {}", loaded.code(), loaded.message());
  if (library->functions.empty()) return error("No functions registered");
  return library;
}

Status Functions::catch_up(Session& session) {
  const Libraries& stored = session.engine().libraries();
  if (version_ == stored.version()) return {};
  by_name_.clear();
  std::erase_if(libraries_, [&](const auto& entry) {
    const auto found = stored.sources().find(entry.first);
    return found == stored.sources().end() || found->second != entry.second->source;
  });
  if (libraries_.empty()) interpreter_.reset();
  for (const auto& [name, source] : stored.sources()) {
    if (libraries_.contains(name)) continue;
    Result<std::unique_ptr<Library>> library = compile(session, *source, false);
    if (!library)
      return error("the stored library '{}' does not load: {}", printable(name), library.status().message());
    (*library)->source = source;
    libraries_[name] = std::move(*library);
  }
  index(stored);
  return {};
}

void Functions::index(const Libraries& stored) {
  by_name_.clear();
  for (const auto& [library_name, library] : libraries_) {
    for (const auto& [name, function] : library->functions) by_name_[name] = &function;
  }
  library_count_ = libraries_.size();
  function_count_ = by_name_.size();
  version_ = stored.version();
}

// Fails if two libraries would have a function of the same name.
Status Functions::check_names(const Compiled& added, Policy policy) const {
  std::set<std::string_view> names;
  for (const Compiled* group : {&libraries_, &added}) {
    for (const auto& [library_name, library] : *group) {
      if (group == &libraries_ && (policy == kFlush || added.contains(library_name))) continue;
      for (const auto& [name, function] : library->functions) {
        if (!names.insert(name).second) return error("Function {} already exists", function.name);
      }
    }
  }
  return {};
}

Status Functions::load(Session& session, std::span<const std::string> sources, Policy policy) {
  trim_memory(session.config());
  if (policy != kFlush) CELLAR_TRY(catch_up(session));
  Compiled added;
  size_t bytes = 0;
  for (const std::string& source : sources) {
    const std::string name = CELLAR_TRY(library_name(source));
    if (added.contains(name) || (policy == kAppend && libraries_.contains(name))) {
      return error("Library {} already exists", name);
    }
    std::unique_ptr<Library> library = CELLAR_TRY(compile(session, source, true));
    library->source = std::make_shared<const std::string>(source);
    added[name] = std::move(library);
    bytes += source.size();
  }
  CELLAR_TRY(check_names(added, policy));
  CELLAR_TRY(session.writer().admit({Access::kChange, bytes}));

  Engine& engine = session.engine();
  const Context::AtomicScope scope(session.context());
  if (policy == kFlush) {
    engine.drop_libraries(session.context());
    libraries_.clear();
  }
  for (auto& [name, library] : added) {
    engine.set_library(session.context(), name, *library->source);
    library->source = engine.libraries().sources().at(name);
    libraries_[name] = std::move(library);
  }
  index(engine.libraries());
  return {};
}

Result<const Functions::Compiled*> Functions::libraries(Session& session) {
  CELLAR_TRY(catch_up(session));
  return &libraries_;
}

Result<const RegisteredFunction*> Functions::find(Session& session, std::string_view name) {
  CELLAR_TRY(catch_up(session));
  const auto found = by_name_.find(lower_case(name));
  if (found == by_name_.end()) return error("Function not found");
  return found->second;
}

Status Functions::call(Session& session, const RegisteredFunction& function, Arguments::List request,
                       Arguments::List keys, Arguments::List arguments, Reply& reply) {
  interpreter_->set_memory_limit(session.config().script_memory_limit);
  note_call(request, session.context().now());
  ScriptRun run(session, state_, function.flags);
  Status outcome = interpreter_->run(function.callback, function.name, run, keys, arguments, reply);
  note_call({}, 0);
  trim_memory(session.config());
  return outcome;
}

// Lua does not collect garbage when it runs short, so what one call left must not crowd out the next. If the libraries
// themselves hold on to that much, they start afresh.
void Functions::trim_memory(const Config& config) {
  if (lua_bytes() <= config.script_memory_limit / 2) return;
  interpreter_->collect_garbage();
  if (lua_bytes() <= config.script_memory_limit / 2) return;
  version_.reset();
  by_name_.clear();
  libraries_.clear();
  interpreter_.reset();
}

void Functions::note_call(Arguments::List request, Timestamp started) {
  const ScopedLock lock(call_mutex_);
  running_request_ = request;
  call_started_ = started;
}

std::optional<Functions::Call> Functions::running_call() const {
  const ScopedLock lock(call_mutex_);
  if (running_request_.empty()) return std::nullopt;
  return Call{{running_request_.begin(), running_request_.end()}, call_started_};
}

}  // namespace cellar
