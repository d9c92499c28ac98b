#include <algorithm>

#include "base/text.h"
#include "tests/support/local_session.h"
#include "tests/support/manual_time.h"
#include "tests/support/random.h"
#include "tests/support/test.h"
#include "tests/system/redis/command_generator.h"

namespace cellar::test {
namespace {

TEST_CASE("random commands do in a transaction, which locks only their keys, what they do outside one") {
  constexpr std::string_view kByChance[] = {"SPOP", "SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER", "RANDOMKEY"};
  std::vector<std::string_view> families = CommandGenerator::families();
  families.emplace_back();
  const std::string_view family = GENERATE_COPY(from_range(families));
  const uint64_t start = seed(500);
  CAPTURE(family, start);
  ManualTime time;
  LocalSession plain(time);
  LocalSession queued(time);
  CommandGenerator generator(start, family);
  for (int left = family.empty() ? 10000 : 1000; left > 0; --left) {
    const Request request = generator.next();
    const Command* command = find_command(request[0]);
    if (std::count(std::begin(kByChance), std::end(kByChance), upper_case(request[0])) > 0) continue;
    // Outside a transaction these would wait.
    const bool blocks = command != nullptr && command->has(kBlocking);
    const auto in_transaction = [&](LocalSession& client, bool runs_alone) {
      client("MULTI");
      const Value accepted = client.call(request);
      if (runs_alone) client("PING");
      const Value replies = client.call({"EXEC"});
      return accepted.is_error() ? accepted.str() : replies[0].str();
    };
    const std::string expected = blocks ? in_transaction(plain, true) : plain.call(request).str();
    if (const std::string reply = in_transaction(queued, false); reply != expected) {
      FAIL(encode(request) << " gave " << reply << " instead of " << expected);
    }
  }
  CHECK(queued("DBSIZE") == plain("DBSIZE"));
}

}  // namespace
}  // namespace cellar::test
