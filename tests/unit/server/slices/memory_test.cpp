#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

bool is_oom(const Value& reply) { return reply.is_error() && reply.text.starts_with("OOM"); }

// Leaves `room` bytes under the limit.
void limit_memory(TwoClients& clients, size_t room) { clients.engine().max_memory = clients.engine().memory() + room; }

TEST_CASE("COMPRESS none is refused beforehand unless the values fit") {
  TwoClients clients;
  clients.run("CTABLE CREATE t FAMILY f COMPRESS zstd FAMILY g COMPRESS zstd");
  // Each takes 16 KiB once it is decompressed, and all of them 16 MiB.
  clients.fill(1024, "f:v", [](size_t /*row*/) { return std::string(16000, 'x'); });
  const std::string before = clients.run("CTABLE INFO t").str();
  limit_memory(clients, 15 * limits::kMiB);
  CHECK(is_oom(clients.in_slices("CTABLE ALTER t STRICT yes FAMILY f COMPRESS none")));
  CHECK(clients.run("CTABLE INFO t").str() == before);
  CHECK(clients.in_slices("CTABLE ALTER t FAMILY g COMPRESS none").str() == "+OK");

  limit_memory(clients, 17 * limits::kMiB);
  const auto write_large = [&] {
    if (clients.engine().find("t")->schema().find("f")->compress) return;
    CHECK(is_oom(clients.other.call(split("SETRANGE k 2000000 x"))));
  };
  CHECK(clients.in_slices("CTABLE ALTER t FAMILY f COMPRESS none", write_large).str() == "+OK");
  CHECK(clients.engine().memory() <= clients.engine().max_memory);
  CHECK(clients.engine().committed_memory() == clients.engine().memory());

  ReplicaEngine replica(clients.time);
  replica.engine().max_memory = 1;
  clients.feed(replica);
  finish(replica.engine(), sweep_tables);
  CHECK(replica.engine().memory() > 16 * limits::kMiB);
}

TEST_CASE("CINDEX CREATE is refused beforehand unless the index fits") {
  TwoClients clients;
  clients.fill(8000, "f:v", [](size_t i) { return std::to_string(i * 7919 % 8000) + std::string(100, 'x'); });
  Engine& engine = clients.engine();
  const size_t without = engine.memory();
  clients.run("CINDEX CREATE t f:v");
  const size_t needed = engine.memory() - without;
  clients.run("CINDEX DROP t f:v");
  const std::string before = clients.run("CTABLE INFO t").str();

  limit_memory(clients, needed / 10 * 9);
  CHECK(is_oom(clients.in_slices("CINDEX CREATE t f:v")));
  CHECK(clients.run("CTABLE INFO t").str() == before);

  limit_memory(clients, needed / 10 * 11);
  SECTION("with room") { CHECK(clients.in_slices("CINDEX CREATE t f:v").str() == "+OK"); }
  SECTION("dropped while it is built") {
    CHECK(clients.in_slices("CINDEX CREATE t f:v", [&] { clients.run("CINDEX DROP t f:v"); }).is_error());
  }
  SECTION("with room that eviction must make") {
    engine.eviction_policy = EvictionPolicy::kAllKeysLru;
    for (int i = 0; i < 2000; ++i) clients.run({"SET", std::to_string(i), std::string(1000, 'v')});
    const auto check_limit = [&] { CHECK(engine.memory() <= engine.max_memory + 64 * limits::kKiB); };
    CHECK(clients.in_slices("CINDEX CREATE t f:v", check_limit).str() == "+OK");
  }
  CHECK(engine.committed_memory() == engine.memory());
}

TEST_CASE("a short command cannot add far more than maxmemory has room for") {
  TwoClients clients;
  clients.run({"SET", "text", std::string(4 * limits::kMiB, 'v')});
  clients.run({"CPUT", "t", "r", "f:v", std::string(2 * limits::kMiB, 'v')});
  for (int i = 0; i < 200; ++i) clients.run({"SADD", "set", std::to_string(i) + std::string(10000, 'm')});
  limit_memory(clients, limits::kMiB);
  const size_t before = clients.engine().memory();
  for (const char* line : {"SETRANGE new 500000000 x", "SETRANGE text 9000000 x", "APPEND text x", "COPY text new",
                           "SUNIONSTORE new set", "ZUNIONSTORE new 1 set", "CAPPEND t r f:v x"}) {
    CAPTURE(line);
    CHECK(is_oom(clients.other.call(split(line))));
    CHECK(clients.engine().memory() == before);
  }
  CHECK(clients.run("SETRANGE text 100 x").integer() == 4 * limits::kMiB);
  CHECK(clients.run("SUNIONSTORE set set").integer() == 200);

  clients.engine().eviction_policy = EvictionPolicy::kAllKeysLru;
  CHECK(is_oom(clients.other.call(split("SETRANGE new 500000000 x"))));
  CHECK(clients.run("SETRANGE new 3000000 x").integer() == 3000001);
}

}  // namespace
}  // namespace cellar::test
