#pragma once

#include <string>

#include "base/status.h"
#include "engine/core/key_events.h"

namespace cellar {

// The value of notify-keyspace-events, which has a letter for each class of event and each kind of channel.
struct KeyspaceEventFlags {
  static Result<KeyspaceEventFlags> parse(std::string_view letters);
  std::string letters() const;

  KeyEvent::Classes classes = 0;
  bool by_key = false;    // K: __keyspace@0__:key gets the event's name
  bool by_event = false;  // E: __keyevent@0__:event gets the key
};

}  // namespace cellar
