#include "server/acl/user.h"

#include <algorithm>

#include "server/config/password.h"

namespace cellar {

Result<User> User::named(std::string_view name, bool grants_channels) {
  if (!is_one_word(name)) return error("Usernames can't contain spaces or null characters");
  if (name.empty()) return error("Usernames can't be empty");
  return User(name, grants_channels);
}

Status User::apply(std::string_view rule, bool grants_channels) {
  if (rule.empty()) return {};
  if (std::string_view("><#!").find(rule[0]) != std::string_view::npos) return change_password(rule[0], rule.substr(1));
  if (rule.starts_with('(') && rule.ends_with(')'))
    return add_selector(rule.substr(1, rule.size() - 2), grants_channels);
  const std::string word = lower_case(rule);
  if (word == "on" || word == "off") {
    enabled_ = word == "on";
  } else if (word == "nopass" || word == "resetpass") {
    no_password_ = word == "nopass";
    hashes_.clear();
  } else if (word == "sanitize-payload" || word == "skip-sanitize-payload") {
    sanitizes_ = word == "sanitize-payload";
  } else if (word == "clearselectors") {
    permissions_.resize(1);
  } else if (word == "reset") {
    *this = User(name_, grants_channels);
  } else {
    return permissions_[0].apply(rule);
  }
  return {};
}

Status User::change_password(char action, std::string_view text) {
  const bool is_hashed = action == '#' || action == '!';
  if (is_hashed && !is_password_hash(text)) {
    return error("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters");
  }
  const std::string hash = is_hashed ? std::string(text) : hash_password(text);
  if (action == '<' || action == '!') {
    if (std::erase(hashes_, hash) > 0) return {};
    return error("The password you are trying to remove from the user does not exist");
  }
  if (std::find(hashes_.begin(), hashes_.end(), hash) == hashes_.end()) hashes_.push_back(hash);
  no_password_ = false;
  return {};
}

Status User::add_selector(std::string_view rules, bool grants_channels) {
  Permissions selector(grants_channels);
  for (const std::string_view rule : split(rules, " ")) {
    // In an ACL file, the bracket would end the selector.
    if (rule.ends_with(')')) return bad_rule();
    if (!rule.empty()) CELLAR_TRY(selector.apply(rule));
  }
  permissions_.push_back(std::move(selector));
  return {};
}

bool User::accepts(std::string_view password_hash) const {
  bool matched = no_password_;
  for (const std::string& hash : hashes_) matched |= same_hash(hash, password_hash);
  return matched && enabled_;
}

std::optional<Denial> User::check(const Command& command, Arguments::List request) const {
  const bool keys_matter = permissions_.size() > 1 || !permissions_[0].allows_every_key();
  return check(command, request, keys_matter ? command.keys_in(request) : std::vector<std::string_view>());
}

std::optional<Denial> User::check_blocked(const Command& command, Arguments::List keys) const {
  return check(command, {}, keys);
}

std::optional<Denial> User::check(const Command& command, Arguments::List request, Arguments::List keys) const {
  if (command.has(kNoAuth)) return std::nullopt;
  std::optional<Denial> nearest;
  for (const Permissions& permissions : permissions_) {
    const std::optional<Denial> denial = permissions.check(command, request, keys);
    if (!denial) return std::nullopt;
    if (!nearest || denial->kind > nearest->kind) nearest = denial;
  }
  return nearest;
}

Status User::check_extra_rights(const Command& command, const Engine& engine, Arguments::List request) const {
  return command.needs != nullptr ? check_extra_rights(command.needs(engine, request)) : Status();
}

Status User::check_extra_rights(std::span<const ExtraRight> rights) const {
  for (const auto& [kind, table] : rights) {
    const bool drops = kind == ExtraRight::kDrop;
    const std::string_view request[] = {"ctable", drops ? "drop" : "truncate", table};
    if (!check(*command_for(request), request)) continue;
    return {"NOPERM",
            fmt::format("{}, so user {} needs permission to run 'ctable|{}' on the table",
                        drops ? "This can show or discard what a table has held" : "This ALTER can discard data",
                        printable(name_), request[1])};
  }
  return {};
}

bool User::may_read(std::string_view key) const {
  return std::any_of(permissions_.begin(), permissions_.end(),
                     [&](const Permissions& permissions) { return permissions.allows_key(key, KeyAccess::kRead); });
}

bool User::may_read_every_key(const Command& command, Arguments::List request) const {
  return std::any_of(permissions_.begin(), permissions_.end(), [&](const Permissions& permissions) {
    return permissions.allows_reading_every_key() && !permissions.check(command, request, command.keys_in(request));
  });
}

bool User::may_hear(std::string_view channel, bool is_pattern) const {
  return std::any_of(permissions_.begin(), permissions_.end(),
                     [&](const Permissions& permissions) { return permissions.allows_channel(channel, is_pattern); });
}

std::string User::explain(const Denial& denial, bool detailed) const {
  constexpr std::string_view kNouns[] = {"command", "key", "channel"};
  const bool is_command = denial.kind == Denial::kCommand;
  if (!detailed && !is_command) return fmt::format("No permissions to access a {}", kNouns[denial.kind]);
  return fmt::format("User {} has no permissions to {} the '{}' {}", printable(name_), is_command ? "run" : "access",
                     printable(denial.name), kNouns[denial.kind]);
}

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> words = {enabled_ ? "on" : "off"};
  if (no_password_) words.emplace_back("nopass");
  words.emplace_back(sanitizes_ ? "sanitize-payload" : "skip-sanitize-payload");
  return words;
}

std::string User::line() const {
  std::string text = "user " + name_;
  for (const std::string_view flag : flags()) text.append(" ").append(flag);
  for (const std::string& hash : hashes_) text.append(" #").append(hash);
  text.append(" ").append(permissions_[0].rules());
  for (size_t i = 1; i < permissions_.size(); ++i) text += fmt::format(" ({})", permissions_[i].rules());
  return text;
}

Result<std::vector<std::string>> group_rules(Arguments::List words) {
  std::vector<std::string> rules;
  std::optional<std::string_view> opening;
  for (const std::string_view word : words) {
    if (opening) {
      rules.back().append(" ").append(word);
    } else {
      rules.emplace_back(word);
      if (word.starts_with('(')) opening = word;
    }
    if (word.ends_with(')')) opening.reset();
  }
  if (opening) return error("Unmatched parenthesis in acl selector starting at '{}'.", printable(*opening));
  return rules;
}

}  // namespace cellar
