// Runs the tests in clients/python/tests, each file against a server of its own.
#include <string>

#include "tests/support/certificates.h"
#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

// `variables` are NAME=value. The time zone is not UTC, so that a time which is taken as local shows.
void run_python_tests(const std::string& module, const TestServer& server, const Request& variables = {}) {
  Request command = {"env", "TZ=EST5", "CELLAR_PORT=" + std::to_string(server.port()),
                     "PYTHONPATH=" + source_path("clients/python/src") + ":" + source_path("clients/python/tests")};
  command.insert(command.end(), variables.begin(), variables.end());
  command.insert(command.end(), {"/usr/bin/python3", "-B", "-m", "unittest", module});
  const Finished finished = run(command);
  INFO(finished.out << finished.err);
  CHECK(finished.status == 0);
  CHECK_THAT(finished.err, !says("Ran 0 tests"));
}

TEST_CASE("the Python package has happybase's calls") { run_python_tests("test_happybase", TestServer()); }

TEST_CASE("the Python package has Cellar's own features") { run_python_tests("test_features", TestServer()); }

TEST_CASE("the Python package writes and reads frames") {
  run_python_tests("test_frames", TestServer(), {"CELLAR_TOOL=" + program("cellar")});
}

TEST_CASE("the Python package's manual prints what it says") { run_python_tests("test_manual", TestServer()); }

TEST_CASE("the Python package installs from a wheel and a git URL") {
  run_python_tests("test_installing", TestServer());
}

TEST_CASE("the Python package logs in, and repeats only what is safe to repeat") {
  const Certificates certificates;
  const TempDir folder;
  const int tls_port = free_port();
  Request flags = certificates.server_flags(tls_port);
  flags.insert(flags.end(), {"--unixsocket", folder / "socket"});
  run_python_tests("test_failures", TestServer(flags),
                   {"CELLAR_TLS_PORT=" + std::to_string(tls_port), "CELLAR_CERTIFICATES=" + certificates / ".",
                    "CELLAR_SOCKET=" + folder / "socket"});
}

TEST_CASE("the Python package sends each row to the owner of its slot") {
  const TestServer reference({"--cluster-enabled", "yes", "--cluster-port", std::to_string(free_port())},
                             redis_program("redis-server"));
  run_python_tests("test_routing", TestServer(), {"REDIS_CLUSTER_PORT=" + std::to_string(reference.port())});
}

}  // namespace
}  // namespace cellar::test
