#include "server/config/keyspace_events.h"

namespace cellar {
namespace {

constexpr std::string_view kClassLetters = "g$lshzxetdnm";  // in the order of KeyEvent::Class
// The letter A stands for the classes before this one.
constexpr KeyEvent::Classes kUsualClasses = KeyEvent::bit(KeyEvent::kNew) - 1;

}  // namespace

Result<KeyspaceEventFlags> KeyspaceEventFlags::parse(std::string_view letters) {
  KeyspaceEventFlags flags;
  for (const char letter : letters) {
    if (letter == 'K' || letter == 'E') {
      (letter == 'K' ? flags.by_key : flags.by_event) = true;
    } else if (letter == 'A') {
      flags.classes |= kUsualClasses;
    } else if (const size_t kind = kClassLetters.find(letter); kind != std::string_view::npos) {
      flags.classes |= KeyEvent::bit(static_cast<KeyEvent::Class>(kind));
    } else {
      return error("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.");
    }
  }
  return flags;
}

std::string KeyspaceEventFlags::letters() const {
  const bool has_all = (classes & kUsualClasses) == kUsualClasses;
  std::string text = has_all ? "A" : "";
  for (uint8_t kind = has_all ? KeyEvent::kNew : 0; kind < KeyEvent::kMiss; ++kind) {
    if ((classes & KeyEvent::bit(static_cast<KeyEvent::Class>(kind))) != 0) text += kClassLetters[kind];
  }
  if (by_key) text += 'K';
  if (by_event) text += 'E';
  if ((classes & KeyEvent::bit(KeyEvent::kMiss)) != 0) text += 'm';
  return text;
}

}  // namespace cellar
