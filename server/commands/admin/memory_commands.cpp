#include <uv.h>

#include "base/limits.h"
#include "base/memory.h"
#include "server/commands/groups.h"
#include "server/metrics/diagnostics.h"
#include "server/scripting/functions.h"
#include "server/scripting/scripts.h"

// MEMORY, but for USAGE, which is about one key.
namespace cellar {
namespace {

struct MemoryUse {
  explicit MemoryUse(Session& session)
      : data(session.engine().memory()),
        peak(session.service<Diagnostics>().note_memory(data)),
        backlog(session.node().store().role().backlog().extent().bytes),
        clients(session.node().client_memory.total()),
        scripts(session.service<Scripts>().text_bytes()),
        functions(session.engine().libraries().bytes()),
        lua(session.service<Scripts>().lua_bytes() + session.service<Functions>().lua_bytes()) {
    uv_resident_set_memory(&resident);
  }

  size_t overhead() const { return backlog + clients + scripts + functions + lua; }
  size_t total() const { return data + overhead(); }

  size_t data;
  size_t peak;  // of the data
  size_t backlog;
  size_t clients;
  size_t scripts;
  size_t functions;
  size_t lua;
  size_t resident = 0;
};

double share_of(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<size_t>(whole, 1));
}

Status memory_stats(Session& session, Arguments& /*args*/, Reply& reply) {
  const MemoryUse use(session);
  size_t keys = 0;
  for (const auto& [id, table] : session.engine().everything()) keys += BucketStats::of(*table).rows;
  const size_t peak = use.peak + use.overhead();
  const std::pair<std::string_view, size_t> counts[] = {
      {"peak.allocated", peak},
      {"total.allocated", use.total()},
      {"replication.backlog", use.backlog},
      {"clients.normal", use.clients},
      {"lua.caches", use.scripts},
      {"functions.caches", use.functions},
      {"script.VMs", use.lua},
      {"overhead.total", use.overhead()},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys > 0 ? use.data / keys : 0},
      {"dataset.bytes", use.data},
      {"fragmentation.bytes", use.resident - std::min(use.resident, use.total())}};
  const std::pair<std::string_view, double> ratios[] = {{"dataset.percentage", 100 * share_of(use.data, use.total())},
                                                        {"peak.percentage", 100 * share_of(use.total(), peak)},
                                                        {"fragmentation", share_of(use.resident, use.total())}};
  reply.map(std::size(counts) + std::size(ratios));
  for (const auto& [name, count] : counts) {
    reply.bulk(name);
    reply.integer(count);
  }
  for (const auto& [name, ratio] : ratios) {
    reply.bulk(name);
    reply.real(ratio);
  }
  return {};
}

Status memory_doctor(Session& session, Arguments& /*args*/, Reply& reply) {
  // Less than this is no problem, whatever its share.
  constexpr size_t kNotable = 64 * limits::kMiB;
  const MemoryUse use(session);
  const size_t limit = session.config().memory_limit();
  std::string text;
  if (limit > 0 && share_of(use.data, limit) > 0.9 && session.engine().eviction_policy == EvictionPolicy::kNoEviction) {
    text += fmt::format("The data takes {} of maxmemory's {} bytes, at which writes get OOM.\n", use.data, limit);
  }
  if (use.resident > kNotable + use.total() + use.total() / 2) {
    text += fmt::format(
        "The process holds {} bytes, and uses {}. The data once took {}. MEMORY PURGE returns the pages that are "
        "free.\n",
        use.resident, use.total(), use.peak);
  }
  if (use.clients > kNotable) {
    text += fmt::format("Clients' buffers take {} bytes. CLIENT LIST shows whose, as tot-mem.\n", use.clients);
  }
  if (use.scripts + use.lua > kNotable) {
    text += fmt::format("Scripts take {} bytes. SCRIPT FLUSH forgets those of EVAL.\n", use.scripts + use.lua);
  }
  reply.verbatim(text.empty() ? "No memory problem was found.\n" : text);
  return {};
}

Status memory_purge(Session& /*session*/, Arguments& /*args*/, Reply& reply) {
  purge_allocator();
  reply.ok();
  return {};
}

Status malloc_stats(Session& /*session*/, Arguments& /*args*/, Reply& reply) {
  reply.verbatim(allocator_report().value_or("Stats not supported for the current allocator"));
  return {};
}

constexpr CommandSpec kMemoryCommands[] = {
    {"memory|stats", 2, 0, 0, kNoKeys, memory_stats, "", "Says what the memory is used for."},
    {"memory|doctor", 2, 0, 0, kNoKeys, memory_doctor, "", "Names any problem with memory, with advice."},
    {"memory|purge", 2, 0, 0, kNoKeys, memory_purge, "", "Returns free pages to the system now."},
    {"memory|malloc-stats", 2, 0, 0, kNoKeys, malloc_stats, "", "Returns the allocator's own report."},
};

}  // namespace

CommandSpecs memory_commands() { return kMemoryCommands; }

}  // namespace cellar
