#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/core/command.h"

namespace cellar {

// Why a request is not permitted. A later kind has got further, and so says more.
struct Denial {
  enum Kind : uint8_t { kCommand, kKey, kChannel };

  Kind kind;
  std::string_view name;  // of the command, key or channel
};

// A set of commands, with the keys and channels that they may use: what Redis calls a selector. A new one permits
// nothing.
class Permissions {
 public:
  explicit Permissions(bool every_channel = false) : every_channel_(every_channel) {}

  // One of Redis's ACL rules about commands, keys or channels.
  Status apply(std::string_view rule);

  // `keys` are the command's, in order. For a command that is blocked on them, `request` is empty.
  std::optional<Denial> check(const Command& command, Arguments::List request, Arguments::List keys) const;
  // `access` is a set of KeyAccess bits, all of which one pattern must grant.
  bool allows_key(std::string_view key, uint8_t access) const;
  // A pattern, for PSUBSCRIBE, must be one of the permitted patterns letter for letter.
  bool allows_channel(std::string_view name, bool is_pattern) const;
  bool allows_every_key() const { return every_key_; }
  bool allows_reading_every_key() const;
  bool allows_everything() const { return starts_from_all_ && command_rules_.empty() && every_key_ && every_channel_; }

  // The parts of ACL GETUSER's reply.
  std::string command_rules() const;
  std::string key_rules() const;
  std::string channel_rules() const;
  // Rules that turn a new Permissions into this one.
  std::string rules() const;

 private:
  struct KeyPattern {
    std::string glob;
    uint8_t access;
  };
  // A command that is permitted only with this first argument, as in +select|0.
  struct FirstArgument {
    const Command* command;
    std::string word;
  };

  Status add_keys(std::string_view rule);
  Status add_channels(std::string_view glob);
  Status change_commands(std::string_view rule);
  void reset_commands(bool allowed);
  void set_command(const Command& command, bool allowed);
  bool allows_command(const Command& command, Arguments::List request) const;

  std::vector<bool> commands_ = std::vector<bool>(all_commands().size());  // by Command::index
  std::vector<FirstArgument> first_arguments_;
  // How those two came about: +@all or -@all, and then these rules.
  bool starts_from_all_ = false;
  std::vector<std::string> command_rules_;

  bool every_key_ = false;
  std::vector<KeyPattern> keys_;
  bool every_channel_ = false;
  std::vector<std::string> channels_;
};

// Whether the text could be written as one word of an ACL file.
bool is_one_word(std::string_view text);
Status bad_rule();

}  // namespace cellar
