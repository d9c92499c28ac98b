// The part of Engine that deals with tables' names, and with the history that is kept under them.
#include <algorithm>

#include "engine/core/context.h"

namespace cellar {

Table* Engine::find_any(std::string_view name) const {
  const auto found = unpublished_.find(name);
  return found != unpublished_.end() ? found->second.get() : find(name);
}

void Engine::rename(Context& context, Table& table, std::string_view name) {
  const Context::AtomicScope scope(context);
  listeners_.notify({Effect::kRenameTable, table});
  if (Buffer* out = context.report(Effect::kRenameTable)) {
    out->put_varint(table.id());
    out->put_string(name);
  }
  auto entry = listing_of(table).extract(table.name());
  entry.key() = table.name_ = name;
  table.count_definition();
  listing_of(table).insert(std::move(entry));
  listeners_.notify({Effect::kRenameTable, table});
}

void Engine::set_history(Context& context, Table& table, int64_t seconds, HistoryStart start) {
  const Context::AtomicScope scope(context);
  if (start != HistoryStart::kNone || table.schema().history_seconds == 0) table.history_started = context.now();
  table.schema_.history_seconds = seconds;
  if (seconds > 0) has_had_history = true;
  if (Buffer* out = context.report(Effect::kSetHistory)) encode_history(table, start, *out);
}

void Engine::encode_history(const Table& table, HistoryStart start, Buffer& out) {
  out.put_varint(table.id());
  out.put_string(table.name());
  out.put_varint(static_cast<uint64_t>(table.schema().history_seconds));
  out.put_fixed(start);
}

const Table* Engine::table_with_history() const {
  const auto found = std::find_if(tables_.begin(), tables_.end(),
                                  [](const auto& entry) { return entry.second->schema().history_seconds > 0; });
  return found != tables_.end() ? found->second.get() : nullptr;
}

}  // namespace cellar
