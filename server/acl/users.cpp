#include "server/acl/users.h"

#include <algorithm>

#include "server/config/text_file.h"

namespace cellar {
namespace {

User with_requirepass(User user, const Config& config) {
  CELLAR_ASSERT(user.apply("resetpass") && user.apply(config.password.empty() ? "nopass" : config.password));
  return user;
}

User first_default_user(const Config& config) {
  User user = User::named(kDefaultUser).value();
  for (const std::string_view rule : {"on", "~*", "&*", "+@all"}) CELLAR_ASSERT(user.apply(rule));
  return with_requirepass(std::move(user), config);
}

// `words` are a name and rules.
Result<User> parse_user(Words words, bool grants_channels) {
  User user = CELLAR_TRY(User::named(words[0], grants_channels));
  const Result<std::vector<std::string>> rules = group_rules(words.subspan(1));
  if (!rules) return error("a selector has no closing parenthesis");
  for (size_t i = 0; i < rules->size(); ++i) {
    // The message goes to the log, and a mistyped rule may be a password.
    if (const Status status = user.apply((*rules)[i], grants_channels); !status)
      return error("rule {}: {}", i + 1, status.message());
  }
  return user;
}

}  // namespace

Users::Users(const Config& config) {
  put(config.acl_file.empty() && config.users.empty() ? first_default_user(config) : User::named(kDefaultUser).value());
}

std::shared_ptr<const User> Users::find(std::string_view name) const {
  const ScopedLock lock(mutex_);
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : found->second;
}

Users::Map Users::all() const {
  const ScopedLock lock(mutex_);
  return users_;
}

void Users::put(User user) {
  const auto shared = std::make_shared<const User>(std::move(user));
  const ScopedLock lock(mutex_);
  users_[shared->name()] = shared;
  ++version_;
}

bool Users::remove(std::string_view name) {
  CELLAR_ASSERT(name != kDefaultUser);
  const ScopedLock lock(mutex_);
  ++version_;
  return users_.erase(std::string(name)) > 0;
}

void Users::apply_requirepass(const Config& config) { put(with_requirepass(*find(kDefaultUser), config)); }

Status Users::check_line(Words words) { return parse_user(words, false).status(); }

std::vector<std::string> Users::config_lines(const Config& config) const {
  std::vector<std::string> lines;
  for (const auto& [name, user] : config.acl_file.empty() ? all() : Map()) lines.push_back(user->line());
  if (!config.users.contains(std::string(kDefaultUser))) std::erase(lines, first_default_user(config).line());
  return lines;
}

Status Users::load(const Config& config) {
  Map loaded;
  const auto add = [&](Words words) -> Status {
    const auto user = std::make_shared<const User>(CELLAR_TRY(parse_user(words, config.grants_channels)));
    if (user->name() == kDefaultUser && user->is_open() && !config.password.empty()) {
      return error("the default user is nopass, but requirepass is set; remove one or the other");
    }
    if (loaded.emplace(user->name(), user).second) return {};
    return error("user '{}' is defined twice", printable(user->name()));
  };
  const auto add_line = [&](std::string_view text) {
    // As in Redis, an ACL file knows no quotes.
    std::string line(text);
    std::replace_if(
        line.begin(), line.end(), [](char c) { return c == '\t' || c == '\r'; }, ' ');
    std::vector<std::string_view> words = split(line, " ");
    std::erase(words, "");
    if (words.size() < 2 || !same_word(words[0], "user"))
      return error("expected the word user, a name, and then rules");
    return add(Words(words).subspan(1));
  };
  if (!config.acl_file.empty()) CELLAR_TRY(for_each_line(config.acl_file, add_line));
  for (const auto& [name, words] : config.users)
    CELLAR_TRY(add(std::vector<std::string_view>(words.begin(), words.end())));
  loaded.emplace(kDefaultUser, std::make_shared<const User>(first_default_user(config)));

  const ScopedLock lock(mutex_);
  users_.swap(loaded);
  ++version_;
  return {};
}

Status Users::save(const Config& config) const {
  std::string text;
  bool has_passwords = false;
  for (const auto& [name, user] : all()) {
    text += user->line() + '\n';
    has_passwords = has_passwords || !user->password_hashes().empty();
  }
  return replace_file(config.acl_file, text, has_passwords);
}

}  // namespace cellar
