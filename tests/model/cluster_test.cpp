#include "tests/support/cluster.h"

#include "base/clock.h"
#include "tests/model/agreement.h"
#include "tests/model/generator.h"

namespace cellar::test {
namespace {

// Sends each command to a node of chance.
class AnyNode final : public Commander {
 public:
  AnyNode(const TestCluster& cluster, Random& random) : random_(random) {
    for (const TestServer& node : cluster.nodes()) clients_.push_back(node.connect());
  }

  Value call(const Request& request) override { return clients_[random_.below(clients_.size())].call(request); }

 private:
  Random& random_;
  std::vector<Client> clients_;
};

void run_on_both(Commander& cluster, model::Model& model, const Request& words) {
  INFO(shown(words));
  model.advance(TimeSource::system().wall() - model.now());
  if (words[0] == "CAGG") return require_same_groups(cluster.call(words), model.run(words));
  const std::string reply = words[0] == "CSCAN" ? scan_pages(cluster, words) : cluster.call(words).raw;
  const std::string expected = model.run(words, [&](int64_t newest) -> int64_t {
    if (reply[0] == '-' || reply == "$-1\r\n") FAIL("a good write got " << reply);
    const bool is_told = words[0] == "CPUT" || words[0] == "CMUTATE";
    const Value cells = is_told ? Value() : cluster.call({"CGET", words[1], words[2], words[3]});
    if (!is_told && cells.elements.empty()) return std::max(model.now(), newest + 1);  // its deadline had passed
    const int64_t stamp = is_told ? std::stoll(reply.substr(reply.find(':') + 1)) : cells[0][1].integer();
    if (stamp <= newest) FAIL("timestamp " << stamp << " is not after " << newest);
    return stamp;
  });
  const auto seconds_in = [](const std::string& text) { return text[0] == ':' ? std::stoll(text.substr(1)) : -3; };
  if (words[0] == "CTTL" && seconds_in(reply) > 0 && seconds_in(expected) - seconds_in(reply) < 60) return;
  require_same(reply, expected);
}

TEST_CASE("random commands through random nodes of a cluster agree with the model, while slots move") {
  const TestCluster cluster(2);
  const model::Profile profile{
      .rows = 150, .qualifiers = 4, .most_values = 3, .large_values = 2, .removals = 8, .for_cluster = true};
  CAPTURE(seed(100));
  Random random(seed(100));
  AnyNode nodes(cluster, random);
  model::Model model(TimeSource::system().wall());
  model::Generator generator(random, profile, model);
  run_on_both(nodes, model, generator.create("main"));
  for (int step = 1; step <= 6000; ++step) {
    CAPTURE(step);
    run_on_both(nodes, model, generator.next());
    if (step == 2000) REQUIRE(nodes("CLUSTER REBALANCE") == "+OK");
    if (step % 500 == 0) require_same_data(nodes, model);
  }
}

}  // namespace
}  // namespace cellar::test
