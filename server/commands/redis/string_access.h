#pragma once

#include "engine/redis/long_string.h"
#include "server/commands/redis/key_arguments.h"

// What the commands on strings, bitmaps and HyperLogLogs share.
namespace cellar {

// Nothing if the key is missing.
inline Result<std::optional<std::string_view>> string_in(const OpenKey& key) {
  CELLAR_TRY(key.expect(Type::kString));
  return key.exists() ? std::optional(key.string()) : std::nullopt;
}

// Whether the key, which is a string or is missing, may reach that size.
inline Status check_string_growth(const Session& session, const OpenKey& key, size_t size) {
  if (key.exists() && size <= key.string().size()) return {};
  if (size > (repeats_redis(session) ? limits::kValue : session.config().max_bulk)) {
    return error("string exceeds maximum allowed size (proto-max-bulk-len)");
  }
  const auto* text = key.exists() ? static_cast<const LongString*>(key.object()) : nullptr;
  return check_room(session.context(), text != nullptr ? text->growth_for(size) : size, "the string");
}

}  // namespace cellar
