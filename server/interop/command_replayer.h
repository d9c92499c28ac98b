#pragma once

#include <optional>
#include <string>

#include "protocol/request_parser.h"
#include "server/core/session.h"
#include "server/dispatch/dispatch.h"

// Redis describes its changes as commands, both in an AOF and to its replicas. These two classes repeat them.
namespace cellar {

// Cuts the bytes into batches that hold only whole commands and whole transactions.
class CommandBatcher {
 public:
  // Where more bytes go. This ends the life of the last batch.
  Buffer& input();
  // The next batch, which takes about a slice to run; empty if more must arrive first.
  Result<std::string_view> take();
  // How many bytes have been added and not taken.
  size_t left() const { return input_.size() - start_; }
  // After a failure: where among those the fault is.
  size_t fault_at() const { return scanned_; }

 private:
  Buffer input_;
  size_t start_ = 0;
  size_t scanned_ = 0;  // from start_, to the end of the last whole command
  bool is_in_transaction_ = false;
  RequestParser parser_;
  std::vector<std::string_view> words_;
};

// Runs the commands through the ordinary handlers, as a client that has a worker of its own and may write anything,
// even to a replica or while the data is loading. Nothing counts as expired, since Redis says itself when it removes
// something. For one thread, which holds no lock between calls.
class CommandReplayer final : private Transport {
 public:
  // `source` stands for the client's address, in MONITOR and the slow log.
  CommandReplayer(Node& node, std::string source);

  Writer& writer() const { return worker_.writer(); }
  size_t database() const { return session_.database_number; }
  void select(size_t database) { session_.database_number = database; }

  // Runs `work` under the exclusive lock, with all its changes in one record of about `bytes`. It fails without running
  // it if the log has no room.
  Status as_one_step(size_t bytes, FunctionRef<Status()> work);
  // For such work. Redis passes on only commands that have succeeded, so a failure here means that the data now
  // differs from Redis's. Its message names the command and the key.
  Status run(std::string_view batch);
  // A step that loads a library of functions.
  Status load_library(std::string_view source);

  // Whether Redis has asked for an acknowledgement since the last call.
  bool take_acknowledgement_request() { return std::exchange(is_asked_, false); }

 private:
  void wake() override {}
  void wake_after(int64_t /*milliseconds*/) override {}

  Status run_words();
  Status execute(const Command* command, Arguments::List request);

  Worker worker_;
  Session session_;
  std::optional<AtomicRun> step_;
  std::vector<std::string_view> words_;
  bool is_asked_ = false;
};

}  // namespace cellar
