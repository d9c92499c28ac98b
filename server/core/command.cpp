#include "server/core/command.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/number.h"
#include "server/core/session.h"

namespace cellar {
namespace {

uint32_t implied_categories(uint32_t flags, uint32_t declared) {
  const auto when = [&](uint32_t flag, uint32_t categories) { return (flags & flag) != 0 ? categories : 0; };
  return when(kWrite, acl::kWrite) | when(kReadOnly, (declared & acl::kScripting) != 0 ? 0U : acl::kRead) |
         when(kAdmin, acl::kAdmin | acl::kDangerous) | when(kPubSub, acl::kPubSub) | when(kBlocking, acl::kBlocking) |
         ((flags & kFast) != 0 ? acl::kFast : acl::kSlow);
}

// Every container's HELP.
Status help(Session& session, Arguments& /*args*/, Reply& reply) {
  const Command& container = *session.command->container;
  reply.array(1 + 2 * container.subcommands.size());
  reply.simple(fmt::format("{} <subcommand> [<arg> ...]. Subcommands are:", upper_case(container.name)));
  for (const Command* command : container.subcommands) {
    const std::string name = upper_case(command->name.substr(container.name.size() + 1));
    reply.simple(command->syntax.empty() ? name : fmt::format("{} {}", name, command->syntax));
    reply.simple(fmt::format("    {}", command->summary));
  }
  return {};
}

class CommandTable {
 public:
  explicit CommandTable(std::span<const CommandGroup> groups) {
    for (const auto& [group, specs] : groups) {
      for (const CommandSpec& spec : specs()) add(spec, group);
    }
    for (size_t i = 0, declared = commands_.size(); i < declared; ++i) {
      const Command& command = commands_[i];
      if (command.subcommands.empty()) continue;
      add({names_.emplace_back(fmt::format("{}|help", command.name)), 2, kLoading | kStale,
           command.categories & ~acl::kSlow, kNoKeys, help, "", "Lists the subcommands."},
          command.group);
    }
  }

  const Command* find(std::string_view name) const { return slots_[slot_of(name)]; }
  std::span<const Command* const> all() const { return all_; }

 private:
  size_t slot_of(std::string_view name) const {
    size_t slot = name.size();
    for (const char c : name.substr(0, 32)) slot = slot * 37 + static_cast<uint8_t>(c | 0x20);
    for (slot %= slots_.size(); slots_[slot] != nullptr && !same_word(slots_[slot]->name, name);) {
      slot = (slot + 1) % slots_.size();
    }
    return slot;
  }

  Command& add(const CommandSpec& spec, std::string_view group) {
    Command* container = nullptr;
    if (const size_t bar = spec.name.find('|'); bar != std::string_view::npos) {
      const std::string_view name = spec.name.substr(0, bar);
      container = slots_[slot_of(name)];
      if (container == nullptr)
        container = &add({name, -2, 0, 0, kNoKeys, nullptr, "", "A container for subcommands."}, group);
    }
    Command& command = commands_.emplace_back(Command{spec, all_.size(), group, container});
    command.categories |= implied_categories(spec.flags, spec.categories);
    if (container != nullptr) container->subcommands.push_back(&command);
    CELLAR_ASSERT(std::exchange(slots_[slot_of(spec.name)], &command) == nullptr);
    all_.push_back(&command);
    return command;
  }

  std::deque<Command> commands_;
  std::deque<std::string> names_;
  std::vector<const Command*> all_;
  std::array<Command*, 2048> slots_ = {};
};

// Never destroyed, since a host may stop a server while it exits.
const CommandTable* installed = nullptr;

}  // namespace

std::vector<std::string_view> Command::keys_in(Arguments::List all) const {
  std::vector<std::string_view> found;
  const auto size = static_cast<int64_t>(all.size());
  const int64_t last = keys.last < 0 ? size + keys.last : keys.last;
  for (int64_t i = keys.first; keys.first > 0 && i <= last && i < size; i += keys.step) found.push_back(all[i]);
  if (keys.counted > 0 && keys.counted < size) {
    const int64_t count = parse_integer(all[keys.counted]).value_or(0);
    for (int64_t i = 1; count < size - keys.counted && i <= count; ++i) found.push_back(all[keys.counted + i]);
  }
  if (keys.find != nullptr) keys.find(all, found);
  return found;
}

uint8_t Command::access_to_key(size_t place, Arguments::List all) const {
  if (keys.reads != nullptr && !all.empty() && keys.reads(all)) return KeyAccess::kBoth;
  const uint8_t declared = place == 0 ? keys.access.first : keys.access.others;
  if (declared != KeyAccess::kByFlags) return declared;
  return has(kReadOnly) ? KeyAccess::kRead : KeyAccess::kWrite;
}

uint32_t category_named(std::string_view name) {
  for (size_t i = 0; i < std::size(acl::kCategoryNames); ++i) {
    if (same_word(name, acl::kCategoryNames[i])) return uint32_t{1} << i;
  }
  return 0;
}

void install_commands(std::span<const CommandGroup> groups) { installed = new CommandTable(groups); }

std::span<const Command* const> all_commands() { return installed->all(); }

const Command* find_command(std::string_view name) { return installed->find(name); }

namespace {

const Command* command_named(std::string_view name, Arguments::List request) {
  const Command* command = find_command(name);
  if (command == nullptr || command->container != nullptr) return nullptr;
  for (size_t i = 0; i < command->subcommands.size() && request.size() > 1; ++i) {
    const Command* subcommand = command->subcommands[i];
    if (same_word(subcommand->name.substr(command->name.size() + 1), request[1])) return subcommand;
  }
  return command;
}

}  // namespace

const Command* command_for(Arguments::List request) { return command_named(request[0], request); }

const Command* command_for(const Config& config, Arguments::List request) {
  for (const auto& [name, command] : config.command_names) {
    if (same_word(name, request[0])) return command_named(command, request);
  }
  return command_for(request);
}

bool is_offered(const Config& config, const Command& command) {
  const std::string name((command.container != nullptr ? *command.container : command).name);
  const auto& names = config.command_names;
  return !names.contains(name) ||
         std::any_of(names.begin(), names.end(), [&](const auto& entry) { return entry.second == name; });
}

}  // namespace cellar
