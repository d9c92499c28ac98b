#include "server/config/config_reader.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>

#include "base/text.h"
#include "protocol/words.h"
#include "server/config/text_file.h"

namespace cellar {
namespace {

constexpr size_t kDeepestInclude = 16;

// Its parts are views of the command line's own bytes.
struct Flag {
  std::string_view name;     // empty for arguments that follow no flag
  std::string_view in_name;  // the words after a space in it, as in "--save 60 1"
  std::vector<std::string_view> values;
};

// Takes the file, and any - at either end, off the arguments. The result says whether there was a -.
bool take_files(Words& arguments, std::string_view& file) {
  if (!arguments.empty() && !arguments[0].starts_with('-')) {
    file = arguments[0];
    arguments = arguments.subspan(1);
  }
  if (arguments.empty() || (arguments.front() != "-" && arguments.back() != "-")) return false;
  arguments = arguments.front() == "-" ? arguments.subspan(1) : arguments.first(arguments.size() - 1);
  return true;
}

std::vector<Flag> flags_in(Words arguments) {
  std::vector<Flag> flags;
  // A value may start with two hyphens, as a password can, if its name still needs one. Only save needs none.
  bool needs_value = false;
  for (std::string_view argument : arguments) {
    if (std::exchange(needs_value, false) || !argument.starts_with("--")) {
      if (flags.empty()) flags.emplace_back();
      flags.back().values.push_back(argument);
      continue;
    }
    argument.remove_prefix(2);
    const size_t end = argument.find_first_of("= \t");
    Flag& flag = flags.emplace_back(Flag{argument.substr(0, end)});
    if (end == std::string_view::npos) {
      needs_value = !same_word(flag.name, "save") && find_setting(flag.name) != nullptr;
    } else if (argument[end] == '=') {
      flag.values.push_back(argument.substr(end + 1));
    } else {
      flag.in_name = argument.substr(end + 1);
    }
  }
  return flags;
}

Status unknown_setting(std::string_view name) {
  if (same_word(name, "loadmodule")) return error("loadmodule: Cellar cannot load Redis's modules");
  if (same_word(name, "sentinel")) return error("sentinel: Cellar is no Sentinel; redis-sentinel can watch it");
  // What follows an = may be a password.
  const size_t equals = name.find('=');
  if (equals == std::string_view::npos) {
    return error("unknown setting '{}'; cellar-server --help lists them", printable(name));
  }
  return error("unknown setting '{}=...'; a space goes between a name and its value",
               printable(name.substr(0, equals)));
}

class ConfigReader {
 public:
  explicit ConfigReader(const ConfigChecks* checks) : checks_(checks) {}

  void read_main_file(const std::string& path) {
    config_.file = std::filesystem::absolute(path);
    note(read_file(path));
  }

  void read_standard_input() { note(read(read_lines(std::cin, "standard input"), "standard input")); }

  void read_flag(const Flag& flag) {
    if (flag.name.empty()) {
      return note(error("expected a flag such as --port, and got '{}'",
                        printable(flag.values.empty() ? "--" : flag.values[0])));
    }
    Arena arena;
    std::vector<std::string_view> words;
    if (!split_words(flag.in_name, arena, words)) return note(error("{}: unbalanced quotes", printable(flag.name)));
    // As with --save "60 1", the rules of a user may be one argument.
    const bool is_line = flag.values.size() == 1 && same_word(flag.name, "user");
    if (is_line && !split_words(flag.values[0], arena, words)) return note(error("user: unbalanced quotes"));
    if (!is_line) words.insert(words.end(), flag.values.begin(), flag.values.end());
    if (words.empty() && same_word(flag.name, "save")) words.emplace_back();
    note(apply(flag.name, words));
  }

  Result<Config> finish() && {
    if (!config_.users.empty() && !config_.acl_file.empty()) {
      note(error("there are both user lines and an aclfile; define the users in one place"));
    }
    if (faults_.size() == 1) return error("{}", faults_[0]);
    if (!faults_.empty()) {
      std::string all;
      for (const std::string& fault : faults_) all += "\n  " + fault;
      return error("{} settings cannot be used:{}", faults_.size(), all);
    }
    config_.names_dir = is_named("dir");
    config_.names_appendonly = is_named("appendonly");
    for (std::string* path :
         {&config_.acl_file, &config_.tls_cert_file, &config_.tls_key_file, &config_.tls_ca_file,
          &config_.tls_ca_folder, &config_.tls_client_cert_file, &config_.tls_client_key_file, &config_.tls_dh_file}) {
      if (!path->empty() && files_at(*path).size() == 1) *path = files_at(*path)[0];
    }
    return std::move(config_);
  }

 private:
  bool is_named(std::string_view name) const { return named_.contains(find_setting(name)); }

  void note(const Status& outcome) {
    if (!outcome) faults_.emplace_back(outcome.message());
  }

  // Redis changes to `dir`, and so finds a relative path there. Cellar stays where it is, and looks there first.
  std::vector<std::string> files_at(const std::string& pattern) const {
    std::vector<std::string> found;
    for (const std::string& place : {pattern, (std::filesystem::path(config_.dir) / pattern).string()}) {
      glob_t matches = {};
      if (glob(place.c_str(), 0, nullptr, &matches) == 0)
        found.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
      globfree(&matches);
      if (!found.empty() || !is_named("dir")) break;
    }
    return found;
  }

  Status read_file(const std::string& path) {
    std::error_code missing;  // which reading it reports
    const std::filesystem::path real = std::filesystem::canonical(path, missing);
    if (std::find(open_.begin(), open_.end(), real) != open_.end()) return error("{} includes itself", printable(path));
    if (open_.size() > kDeepestInclude) return error("includes are nested more than {} deep", kDeepestInclude);
    open_.push_back(real);
    Status outcome = read(read_lines(path), path);
    open_.pop_back();
    return outcome;
  }

  Status read(const Result<std::vector<TextLine>>& lines, std::string_view source) {
    if (!lines) return lines.status();
    for (const TextLine& line : *lines) {
      Arena arena;
      std::vector<std::string_view> words;
      const bool is_whole = split_words(line.text, arena, words);
      if (is_whole && words.empty()) continue;
      note(line.locate(source, is_whole ? apply(words[0], Words(words).subspan(1)) : error("unbalanced quotes")));
    }
    return {};
  }

  Status apply(std::string_view name, Words words) {
    const auto named = [](std::string_view setting, const Status& outcome) {
      return outcome ? outcome : error("{}: {}", setting, outcome.message());
    };
    if (same_word(name, "include")) return named("include", include(words));
    if (same_word(name, "user")) return named("user", add_user(words));
    if (same_word(name, "rename-command")) return named("rename-command", rename_command(words));
    const Setting* setting = find_setting(name);
    return setting == nullptr ? unknown_setting(name) : named(lower_case(name), set(*setting, words));
  }

  Status set(const Setting& setting, Words words) {
    const bool adds = !named_.insert(&setting).second && (setting.traits & Setting::kAdds) != 0;
    const std::string earlier = adds ? setting.access.show(config_) : "";
    CELLAR_TRY(setting.set(config_, words));
    if (!adds || setting.access.show(config_).empty()) return {};
    const std::string both = earlier + " " + setting.access.show(config_);
    return setting.set(config_, std::array{std::string_view(both)});
  }

  // A pattern may match nothing, but a plain name must exist.
  Status include(Words words) {
    if (words.size() != 1) return error("expected one file or pattern");
    const std::string pattern(words[0]);
    const std::vector<std::string> files = files_at(pattern);
    if (files.empty() && pattern.find_first_of("*?[") == std::string::npos) return read_file(pattern);
    for (const std::string& file : files) CELLAR_TRY(read_file(file));
    return {};
  }

  Status add_user(Words words) {
    if (words.empty()) return error("expected a name, and then rules");
    if (checks_ != nullptr) CELLAR_TRY(checks_->check_user(words));
    config_.users[std::string(words[0])].assign(words.begin(), words.end());
    return {};
  }

  Status rename_command(Words words) {
    if (words.size() != 2) return error("expected a command and its new name, or \"\" to remove it");
    if (checks_ == nullptr) return {};
    const auto meaning_of = [&](const std::string& name) {
      const auto renamed = config_.command_names.find(name);
      return renamed != config_.command_names.end() ? renamed->second : checks_->is_command(name) ? name : "";
    };
    const std::string old_name = lower_case(words[0]);
    const std::string new_name = lower_case(words[1]);
    const std::string command = meaning_of(old_name);
    if (command.empty()) return error("there is no command '{}'", printable(words[0]));
    if (new_name != old_name && !meaning_of(new_name).empty()) return error("another command has that name");
    config_.command_names[old_name] = "";
    if (!new_name.empty()) config_.command_names[new_name] = command;
    return {};
  }

  const ConfigChecks* checks_;
  Config config_ = Config::defaults();
  std::set<const Setting*> named_;
  std::vector<std::filesystem::path> open_;  // the files that are being read
  std::vector<std::string> faults_;
};

}  // namespace

Result<Config> read_config(Words arguments, const ConfigChecks& checks) {
  ConfigReader reader(&checks);
  std::string_view file;
  const bool reads_input = take_files(arguments, file);
  if (file.data() != nullptr) reader.read_main_file(std::string(file));
  if (reads_input) reader.read_standard_input();
  for (const Flag& flag : flags_in(arguments)) reader.read_flag(flag);
  return std::move(reader).finish();
}

Result<Config> read_config_file(const std::string& path) {
  ConfigReader reader(nullptr);
  reader.read_main_file(path);
  return std::move(reader).finish();
}

void hide_secrets(std::span<char*> arguments) {
  const std::vector<std::string_view> views(arguments.begin(), arguments.end());
  for (Flag& flag : flags_in(views)) {
    const Setting* setting = find_setting(flag.name);
    const bool is_secret = setting != nullptr ? (setting->traits & Setting::kSecret) != 0
                                              : same_word(flag.name, "user") || same_word(flag.name, "rename-command");
    flag.values.push_back(flag.in_name);
    for (const std::string_view value : flag.values) {
      if (is_secret) std::fill_n(const_cast<char*>(value.data()), value.size(), '*');
    }
  }
}

}  // namespace cellar
