#pragma once

#include "tests/support/server.h"

namespace cellar::test {

// Whether the word is in a list that spaces divide.
bool is_any(std::string_view word, std::string_view list);

// A Redis to compare with.
TestServer start_redis();

// Sends commands to both servers. Replies must be the same bytes, but for what Redis leaves to chance or to the clock.
class Comparison {
 public:
  Comparison(const TestServer& cellar, const TestServer& redis, const std::string& protocol);

  // From now on, each command must also raise the same keyspace events.
  void compare_events(const TestServer& cellar, const TestServer& redis);
  // The Cellar is a cluster's node. A command's keys then have one hash tag, but for one command in four.
  void go_through_cluster() { is_cluster_ = true; }
  // `family` is as for CommandGenerator.
  void run(uint64_t seed, int commands, std::string_view family = {});
  void compare(const Request& request);
  void compare_all_data();

 private:
  Request fit_for_cluster(Request request, size_t step);
  void exactly(const Request& request);
  bool any_key_is(const Request& request, std::string_view encodings);
  bool encodings_differ(const Request& request);
  Value call(Client& client, const Request& request) const;
  std::pair<Value, Value> call_both(const Request& request);
  Request read_all(const std::string& key);
  bool is_sorted_by_chance(const Request& request);
  void compare_pop(Request request);
  void compare_scan(const Request& request, const Value& ours, const Value& theirs);
  void compare_sample(const Request& request, const Value& ours);
  void align_deadline(const Request& request);
  void align_field_deadlines(const Request& request);
  void compare_field_deadlines(const std::string& key);
  void align_order(const std::string& key);

  bool is_cluster_ = false;
  Client cellar_;
  Client redis_;
  std::optional<Client> cellar_events_;
  std::optional<Client> redis_events_;
  const bool is_redis_7_ = redis_is_before(8);
};

}  // namespace cellar::test
