#include "server/interop/command_replayer.h"

#include <algorithm>

#include "server/acl/login.h"
#include "server/blocking/waiters.h"
#include "server/interop/dialect.h"

namespace cellar {
namespace {

constexpr size_t kReplayedBatch = 16 * limits::kKiB;

// As RequestParser::parse(), but it takes no inline command. An AOF's comment is a request with no words.
Result<size_t> parse_replayed(RequestParser& parser, std::string_view input, std::vector<std::string_view>& words) {
  words.clear();
  if (input[0] == '#') return input.find('\n') + 1;
  if (input[0] != '*') return error("a command should start there");
  Arena unused;
  return parser.parse(input, {}, unused, words);
}

// Redis passes on writes, and these. Anything else would let a file or a primary administer this server.
bool is_replayable(const Command& command) {
  constexpr std::string_view kAlsoPassedOn[] = {"select", "ping",    "publish",     "spublish",    "pfcount",
                                                "eval",   "evalsha", "script|load", "script|flush"};
  if (command.has(kWrite)) return (command.categories & acl::kTable) == 0 && command.name != "migrate";
  return std::find(std::begin(kAlsoPassedOn), std::end(kAlsoPassedOn), command.name) != std::end(kAlsoPassedOn);
}

}  // namespace

Buffer& CommandBatcher::input() {
  if (start_ == input_.size()) {
    input_.reset(limits::kMiB);
  } else if (start_ > 0) {
    input_.replace(0, start_, {});
  }
  start_ = 0;
  return input_;
}

Result<std::string_view> CommandBatcher::take() {
  const std::string_view rest = input_.view().substr(start_);
  size_t whole = 0;
  while (whole < kReplayedBatch && scanned_ < rest.size()) {
    const size_t size = CELLAR_TRY(parse_replayed(parser_, rest.substr(scanned_), words_));
    if (size == 0) break;
    scanned_ += size;
    if (words_.size() == 1)
      is_in_transaction_ = is_in_transaction_ ? !same_word(words_[0], "EXEC") : same_word(words_[0], "MULTI");
    if (!is_in_transaction_) whole = scanned_;
  }
  start_ += whole;
  scanned_ -= whole;
  return rest.substr(0, whole);
}

CommandReplayer::CommandReplayer(Node& node, std::string source)
    : Transport(-1, std::move(source), "local:0"),
      worker_(node, 0, Writer::kRedis),
      session_(worker_, node.new_session_id(), *this, Login::begin_trusted) {
  node.equip(worker_);
  worker_.context().defer_expiry();
}

Status CommandReplayer::as_one_step(size_t bytes, FunctionRef<Status()> work) {
  worker_.refresh_config();
  Status outcome = writer().run({Access::kChange, bytes}, GlobalLock::kExclusive, [&] {
    worker_.context().tick();
    step_.emplace(session_);
    Status worked = work();
    step_.reset();
    return worked;
  });
  writer().log_messages();
  worker_.context().release();
  // On a replica, blocked clients look for themselves.
  if (!OfferedKeys::of(worker_).empty()) session_.service<Waiters>().wake_all(worker_.node());
  OfferedKeys::of(worker_).clear();
  return outcome;
}

Status CommandReplayer::run(std::string_view batch) {
  for (RequestParser parser; !batch.empty();) {
    batch.remove_prefix(CELLAR_TRY(parse_replayed(parser, batch, words_)));
    if (words_.empty()) continue;
    if (const Status ran = run_words(); !ran) {
      const std::string key = words_.size() > 1 ? fmt::format(" '{}'", printable(words_[1])) : "";
      return error("{}{} cannot be repeated: {}", printable(words_[0]), key, printable(ran.message(), 256));
    }
  }
  return {};
}

Status CommandReplayer::run_words() {
  const std::string_view name = words_[0];
  if (same_word(name, "REPLCONF")) {
    is_asked_ = true;
    return {};
  }
  // A batch is one step already.
  if (same_word(name, "MULTI") || same_word(name, "EXEC")) return {};
  if (!translate_dialect(words_)) return {};
  // Redis passes on a client's command under the name that rename-command gave it, and its own under the first name.
  const Command* renamed = command_for(session_.config(), words_);
  return execute(renamed != nullptr ? renamed : command_for(words_), words_);
}

Status CommandReplayer::execute(const Command* command, Arguments::List request) {
  if (command == nullptr) return error("Cellar lacks that command");
  if (!is_replayable(*command)) return error("it is not a command that Redis passes on");
  if (!command->accepts(request.size())) return wrong_arity(command->name);
  Reply& unread = session_.reply;
  unread.bytes().reset(limits::kMiB);
  return step_->execute(*command, request, unread);
}

Status CommandReplayer::load_library(std::string_view source) {
  const std::string_view request[] = {"FUNCTION", "LOAD", "REPLACE", source};
  return as_one_step(source.size(), [&] { return execute(command_for(request), request); });
}

}  // namespace cellar
