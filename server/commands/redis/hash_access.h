#pragma once

#include "engine/redis/hash.h"
#include "server/commands/redis/key_arguments.h"

// How commands reach a hash, some of whose fields may have expired. Both ways may remove the key, and give an empty map
// for one that is missing.
namespace cellar {

// The time to give to a FieldMap, so that it passes over what has expired.
inline Timestamp field_time(const Session& session) { return session.context().expiry_time(); }

// Some expired fields may be left.
inline Result<const FieldMap*> fields_to_read(const Session& session, OpenKey& key) {
  const Hash* hash = CELLAR_TRY(key.as<Hash>());
  if (!has_passed(hash->first_deadline(), field_time(session)) || !session.context().may_remove_expired()) {
    return &hash->fields();
  }
  key.expire_fields();
  return &CELLAR_TRY(key.as<Hash>())->fields();
}

// None of the expired fields that are left is among every `step`th of the names.
inline Result<const FieldMap*> fields_to_write(const Session& session, OpenKey& key, Arguments::List names,
                                               size_t step = 1) {
  const Hash* hash = CELLAR_TRY(key.as<Hash>());
  if (!has_passed(hash->first_deadline(), field_time(session))) return &hash->fields();
  key.expire_fields(names, step);
  return &CELLAR_TRY(key.as<Hash>())->fields();
}

}  // namespace cellar
