#include "tools/migrate/source.h"

#include <algorithm>
#include <set>

#include "base/number.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

constexpr int64_t kClusterSlots = 16384;

Result<Client> connect_to_source(const Endpoint& endpoint) {
  const Result<Endpoint> loaded = with_tls_loaded(endpoint);
  Result<Client> source = loaded ? Client::connect(*loaded) : loaded.status();
  const Status answered = source ? source->call({"PING"}).status() : source.status();
  if (answered) return source;
  // The usual advice names flags that are the target's here.
  std::string_view why = answered.message();
  why = why.substr(0, std::min(why.find("; "), why.find(" Give the password")));
  return error("cannot read the source: {} (--from takes {})", why, kSourceSyntax);
}

}  // namespace

Result<Reply> reply_to(Client& server, const Words& command) {
  CELLAR_TRY(server.send(std::vector<std::string_view>(command.begin(), command.end())));
  return server.receive();
}

Result<std::optional<int64_t>> info_total(Client& server, const std::string& section, std::string_view label) {
  const Reply info = CELLAR_TRY(reply_to(server, {"INFO", section}));
  if (info.type == Reply::Type::kError) return std::nullopt;
  int64_t total = 0;
  const std::vector<std::string_view> pieces = split(info.text, label);
  for (const std::string_view after : std::span(pieces).subspan(1)) {
    total += parse_integer(after.substr(0, after.find_first_of(",\r"))).value_or(0);
  }
  return std::optional(total);
}

bool is_unknown_command(const Reply& reply) {
  return reply.type == Reply::Type::kError && lower_case(reply.text).starts_with("err unknown command");
}

// From lines such as "db0:keys=5,expires=0".
Result<std::vector<int64_t>> MigrationSource::Shard::databases() {
  std::vector<int64_t> numbers;
  const Reply info = CELLAR_TRY(client.call({"INFO", "keyspace"}));
  for (const std::string_view line : split(info.text, "\n")) {
    const auto number = line.starts_with("db") ? parse_integer(line.substr(2, line.find(':') - 2)) : std::nullopt;
    if (number) numbers.push_back(*number);
  }
  return numbers;
}

Result<std::optional<MigrationSource::Slots>> MigrationSource::slots_of(Client& server) {
  const Reply ranges = CELLAR_TRY(reply_to(server, {"CLUSTER", "SLOTS"}));
  if (ranges.type == Reply::Type::kError) {
    // Every user may ask HELLO, and a server that is too old for that has no users.
    const bool is_cluster = field_of(CELLAR_TRY(reply_to(server, {"HELLO", "2"})), "mode").text == "cluster" ||
                            CELLAR_TRY(info_total(server, "cluster", "cluster_enabled:")).value_or(0) > 0;
    if (!is_cluster) return std::nullopt;
    return error("the source is a cluster, and CLUSTER SLOTS must name its shards; {}",
                 server_error(ranges.text).message());
  }
  Slots slots;
  for (const Reply& range : ranges.elements) {
    const std::vector<Reply>& primary = range.elements.at(2).elements;
    slots.push_back({range.elements[0].integer, range.elements[1].integer, primary.at(0).text, primary.at(1).integer});
  }
  std::sort(slots.begin(), slots.end());
  return std::optional(std::move(slots));
}

Result<MigrationSource> MigrationSource::connect(Endpoint endpoint, const TlsOptions& targets) {
  if (TlsOptions& own = endpoint.tls_options; endpoint.uses_tls && own == TlsOptions{.sni = own.sni}) {
    own = {targets.cacert, targets.cert, targets.cert_key, own.sni};
  }
  MigrationSource source;
  Client seed = CELLAR_TRY(connect_to_source(endpoint));
  std::optional<Slots> slots = CELLAR_TRY(slots_of(seed));
  if (!slots) {
    source.shards_.push_back({endpoint.name(), std::move(seed)});
    return source;
  }

  int64_t served = 0;
  std::set<std::string> names;
  for (const SlotRange& range : *slots) {
    served += range.last - range.first + 1;
    Endpoint primary = endpoint;
    if (!range.host.empty()) primary.host = range.host;
    primary.port = static_cast<uint16_t>(range.port);
    if (!names.insert(primary.name()).second) continue;
    source.shards_.push_back({primary.name(), CELLAR_TRY(connect_to_source(primary))});
  }
  if (served != kClusterSlots) {
    return error("only {} of the cluster's {} slots have a primary; repair it first, with redis-cli --cluster fix",
                 served, kClusterSlots);
  }
  source.seed_.emplace(std::move(seed));
  source.slots_ = std::move(*slots);
  CELLAR_TRY(source.check_settled());
  return source;
}

Status MigrationSource::check_settled() {
  if (!seed_) return {};
  bool is_settled = CELLAR_TRY(slots_of(*seed_)) == slots_;
  for (Shard& shard : shards_) {
    // A node lists a slot that it is handing over as [slot->-node].
    is_settled &= CELLAR_TRY(reply_to(shard.client, {"CLUSTER", "NODES"})).text.find("->-") == std::string::npos;
  }
  if (is_settled) return {};
  return error(
      "the cluster is moving slots or has just done so, which could leave keys out; copy it once it is at rest");
}

}  // namespace cellar::tools
