#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "tools/client/client.h"
#include "tools/inspect/position_file.h"
#include "tools/inspect/tools.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

struct ChangesRequest {
  std::string table;
  std::string state;
  bool follows = false;
  bool starts_now = false;
};

// Whether a failure is one that waiting will not mend. Others come of a server that is away, stopping or loading.
bool is_lasting(const Status& failure) {
  const std::string_view text = failure.message();
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("replied: ERR ")) return !has("max number of clients") && !has("the store is closing");
  return has("replied: GONE") || has("replied: NOPERM") || has("replied: NOAUTH") || has("replied: WRONGPASS");
}

void append_event(RawReply& page, std::string& out) {
  page.array();
  append_json_bytes(page.text(), out += R"({"kind":)");
  append_json_bytes(page.text(), out += R"(,"key":)");
  out += R"(,"cells":[)";
  for (size_t cells = page.array(), i = 0; i < cells; ++i) {
    page.array();
    append_json_bytes(page.text(), out += i == 0 ? "[" : ",[");
    out.append(",").append(IntegerText(page.integer())).append(",");
    append_json_bytes(page.text(), out);
    out += ']';
  }
  out += "]}\n";
}

bool is_output_a_file() {
  struct stat facts {};
  return fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode);
}

// Whether the output is being added to a file in which a run that was killed left half a line.
bool is_output_in_mid_line() {
  if (!is_output_a_file()) return false;
  std::ifstream file("/proc/self/fd/1", std::ios::binary);
  char last = '\n';
  file.seekg(-1, std::ios::end).get(last);
  return last != '\n';
}

class ChangePrinter {
 public:
  ChangePrinter(const Endpoint& server, const ChangesRequest& request, std::string position)
      : server_(server), request_(request), position_(std::move(position)), out_(is_output_in_mid_line() ? "\n" : "") {}

  Status run() {
    for (;;) {
      Result<RawReply> page = fetch();
      if (!page) {
        CELLAR_TRY(recover_from(page.status()));
        continue;
      }
      if (std::exchange(failures_, 0) > 0) fmt::print(stderr, "Following again\n");
      const bool is_last = CELLAR_TRY(print(*page));
      if (is_last && !request_.follows) return {};
    }
  }

 private:
  static constexpr size_t kPageEvents = 10000;
  // The server replies within the first, so a silence as long as the second means that it has gone without a word.
  static constexpr int kBlockMillis = 5000;
  static constexpr int kPatienceMillis = 30000;

  Result<RawReply> fetch() {
    if (!client_) client_.emplace(CELLAR_TRY(Client::connect(server_, request_.follows ? kPatienceMillis : -1)));
    const IntegerText count(kPageEvents);
    const IntegerText block(kBlockMillis);
    std::vector<std::string_view> command = {"CCHANGES", request_.table, position_, "COUNT", count};
    // The first token must not wait for an event, since NOW would be another moment after a reconnection.
    if (has_token_ && request_.follows && failures_ == 0) command.insert(command.end(), {"BLOCK", block});
    CELLAR_TRY(client_->send(command));
    RawReply page = CELLAR_TRY(client_->receive_raw());
    if (page.is_error()) return server_error(page.text());
    return page;
  }

  Status recover_from(const Status& failure) {
    if (failure.message().find("replied: GONE") != std::string_view::npos) {
      return error("changes would be missed, so this stops. {}. To start again, {}run with --now", failure.message(),
                   request_.state.empty() ? "" : fmt::format("remove {} and ", printable(request_.state, 512)));
    }
    if (!request_.follows || !has_token_ || is_lasting(failure)) return failure;
    if (failures_++ == 0) fmt::print(stderr, "Reconnecting: {}\n", failure.message());
    client_.reset();
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min<uint64_t>(50 * failures_, 1000)));
    return {};
  }

  // Returns whether the page reached the present: whether neither of its limits ended it.
  Result<bool> print(RawReply page) {
    const bool is_small = page.bytes().size() < limits::kPageBytes / 2;
    if (page.array() != 2) return error("the server's reply to CCHANGES is not a page of events");
    const std::string_view token = page.text();
    const size_t events = page.array();
    for (size_t i = 0; i < events; ++i) append_event(page, out_);
    CELLAR_TRY(write_out(out_));
    CELLAR_TRY(flush_out());
    has_token_ = true;
    if (std::exchange(position_, token) != token && !request_.state.empty()) {
      // The position must not get to the disk before the events do.
      if (events > 0 && is_output_a_file() && fdatasync(STDOUT_FILENO) != 0) {
        return error("cannot write to standard output: {}", std::strerror(errno));
      }
      CELLAR_TRY(save_position(request_.state, position_));
    }
    return is_small && events < kPageEvents;
  }

  const Endpoint& server_;
  const ChangesRequest& request_;
  std::optional<Client> client_;
  std::string position_;
  bool has_token_ = false;  // from this server, which shows that the flags are right
  uint64_t failures_ = 0;   // in a row
  std::string out_;
};

Status print_changes(const Endpoint& server, const ChangesRequest& request) {
  std::string position = request.state.empty() ? "" : CELLAR_TRY(load_position(request.state));
  if (position.empty()) position = request.starts_now ? "NOW" : "START";
  return ChangePrinter(server, request, std::move(position)).run();
}

}  // namespace

Tool changes_tool() {
  const auto request = std::make_shared<ChangesRequest>();
  return {
      .name = "changes",
      .summary = "Print a table's changes as JSON Lines",
      .options = {{"TABLE", "", &request->table, "The table, which needs HISTORY", true},
                  {"--follow", "", &request->follows, "Wait for more, and reconnect if the server goes away"},
                  {"--state", "FILE", &request->state, "Keep the position in this file, and resume from it"},
                  {"--now", "", &request->starts_now, "With no position to resume from, leave out past changes"}},
      .notes = "After a kill, the last events may be printed again. None is left out.\n",
      .example = "cellar changes orders --follow --state orders.position >> orders.jsonl",
      .run = [request](const Endpoint& server) { return print_changes(server, *request); },
  };
}

}  // namespace cellar::tools
