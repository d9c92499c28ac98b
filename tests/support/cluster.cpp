#include "tests/support/cluster.h"

#include <fmt/format.h>

namespace cellar::test {

TestCluster::TestCluster(size_t shards) {
  const std::string url = fmt::format("http://127.0.0.1:{}", free_port());
  etcd_ = std::make_unique<Process>(
      split(fmt::format("etcd --data-dir {0} --logger zap --listen-client-urls {1} --advertise-client-urls {1} "
                        "--listen-peer-urls {2} --initial-advertise-peer-urls {2} --initial-cluster default={2}",
                        etcd_folder_ / "data", url, fmt::format("http://127.0.0.1:{}", free_port()))));
  REQUIRE(eventually([&] { return contains(etcd_->err(), "serving client traffic"); }));

  const auto add_node = [&] {
    const TestServer& node = nodes_.emplace_back(
        Request{"--cluster-etcd", url, "--cluster-name", "trial", "--cluster-port", std::to_string(free_port())});
    Client client = node.connect();
    REQUIRE(eventually([&] {
      const std::string status = client.call({"CLUSTER", "STATUS"}).text;
      return contains(status, fmt::format(":{}\"", node.port())) && !contains(status, "\"up\":false");
    }));
  };
  while (nodes_.size() < shards) add_node();
  REQUIRE(nodes_.back().connect()("CLUSTER CREATE 1") == "+OK");
  add_node();
}

}  // namespace cellar::test
