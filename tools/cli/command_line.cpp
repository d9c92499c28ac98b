#include "tools/cli/command_line.h"

// CLI11 is slow to compile, so no other file includes it.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstring>
#include <span>

#include "base/number.h"
#include "base/text.h"
#include "base/version.h"

namespace cellar::tools {
namespace {

constexpr int kFailed = 1;
constexpr int kBadArguments = 2;

// CLI11's own conversion would read 010 as 8, and -1 as a very large number.
CLI::Option* add_count(CLI::App& app, const Option& option, Count count) {
  const auto store = [count, names = option.names](const std::string& text) {
    const auto number = parse_integer(text);
    if (!number || *number < 0 || static_cast<uint64_t>(*number) < count.least ||
        static_cast<uint64_t>(*number) > count.most) {
      throw CLI::ValidationError(
          fmt::format("{} takes a whole number from {} to {}, not '{}'", names, count.least, count.most, text));
    }
    *count.value = static_cast<uint64_t>(*number);
  };
  CLI::Option* added = app.add_option_function<std::string>(option.names, store, option.help);
  return *count.value >= count.least ? added->default_str(std::to_string(*count.value)) : added;
}

CLI::Option* add_target(CLI::App& app, const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.target)) return app.add_flag(option.names, **flag, option.help);
  if (const auto* count = std::get_if<Count>(&option.target)) return add_count(app, option, *count);
  if (const auto* text = std::get_if<std::string*>(&option.target)) {
    return app.add_option(option.names, **text, option.help)->default_str(**text);
  }
  if (const auto* verbatim = std::get_if<Verbatim>(&option.target)) {
    const auto store = [words = verbatim->words](const std::vector<std::string>& marked) {
      for (const std::string& word : marked) words->push_back(word.substr(1));
    };
    return app.add_option_function<std::vector<std::string>>(option.names, store, option.help);
  }
  CLI::Option* list = app.add_option(option.names, *std::get<std::vector<std::string>*>(option.target), option.help);
  return list->allow_extra_args(list->get_positional());
}

void add_options(CLI::App& app, const std::vector<Option>& options, const std::string& heading) {
  for (const Option& option : options) {
    add_target(app, option)->type_name(option.value_name)->required(option.required)->group(heading);
  }
}

std::vector<Option> connection_options(ConnectionFlags& flags) {
  return {
      {"-h", "HOST", &flags.host, "The server's host (127.0.0.1)"},
      {"-p", "PORT", Count{&flags.port, 1, UINT16_MAX}, "The server's port (6379)"},
      {"-s", "SOCKET", &flags.socket, "The server's Unix socket, in place of a host and port"},
      {"-u", "URI", &flags.uri, "The server as redis[s]://[[user:]password@]host[:port][/database]"},
      {"--user", "NAME", &flags.user, "The user to log in as"},
      {"-a", "PASSWORD", &flags.password, "The password; REDISCLI_AUTH keeps it off the command line"},
      {"--tls", "", &flags.uses_tls, "Connect with TLS, and verify the server's certificate and name"},
      {"--cacert", "FILE", &flags.tls_options.cacert, "The authorities to trust, in place of the system's"},
      {"--cert", "FILE", &flags.tls_options.cert, "The certificate to show the server"},
      {"--cert-key", "FILE", &flags.tls_options.cert_key, "That certificate's private key"},
      {"--sni", "NAME", &flags.tls_options.sni, "The name in the server's certificate, if it is not the host's"},
  };
}

// Overwrites the password of -a, and the login in any URL, since other users can list a process's arguments.
void hide_passwords(std::span<char*> arguments) {
  bool is_password = false;
  for (char* argument : arguments) {
    const std::string_view word = argument;
    const auto hide = [&](size_t from, size_t to) { std::memset(argument + from, '*', to - from); };
    const size_t scheme_end = word.find("://");
    const size_t login_end = word.rfind('@');
    if (std::exchange(is_password, false)) {
      hide(0, word.size());
    } else if (word.starts_with("-a")) {
      is_password = word.size() == 2;
      hide(2, word.size());
    } else if (login_end != std::string_view::npos && scheme_end < login_end) {
      hide(scheme_end + 3, login_end);
    }
  }
}

bool takes_verbatim_words(const Tool& tool) {
  return std::any_of(tool.options.begin(), tool.options.end(),
                     [](const Option& option) { return std::holds_alternative<Verbatim>(option.target); });
}

// The arguments as CLI11 takes them, last first. A space in front keeps it from taking a -word for an option, or [a,b]
// for a list.
std::vector<std::string> arguments_for(CLI::App& app, const std::vector<Tool>& tools, std::span<char*> arguments) {
  std::vector<std::string> words;
  const CLI::App* scope = &app;
  const Tool* tool = nullptr;
  bool is_value = false;
  bool is_verbatim = false;
  bool flags_have_ended = false;
  for (const char* argument : arguments) {
    const std::string word = words.emplace_back(argument);
    if (std::exchange(is_value, false)) continue;
    const bool may_be_flag = !flags_have_ended && word.size() > 1 && word[0] == '-';
    if (const CLI::Option* option = may_be_flag ? scope->get_option_no_throw(word) : nullptr) {
      is_value = option->get_items_expected_max() > 0;
    } else if (tool == nullptr) {
      const auto named = std::find_if(tools.begin(), tools.end(), [&](const Tool& each) { return each.name == word; });
      if (named == tools.end()) continue;
      scope = app.get_subcommand(word);
      tool = &*named;
    } else if (may_be_flag && word == "--" && takes_verbatim_words(*tool)) {
      flags_have_ended = true;
      words.pop_back();
    } else if (may_be_flag && (word[1] == '-' || (scope->get_option_no_throw(word.substr(0, 2)) != nullptr &&
                                                  parse_integer(word.substr(2))))) {
      continue;
    } else if (is_verbatim || (may_be_flag && tool->takes_minus_words)) {
      words.back().insert(0, " ");
    } else {
      is_verbatim = !may_be_flag && takes_verbatim_words(*tool);
    }
  }
  return {words.rbegin(), words.rend()};
}

Status run(const Tool& tool, const ConnectionFlags& flags) {
  CELLAR_TRY(tool.run(CELLAR_TRY(resolve_endpoint(flags))));
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) return error("cannot write to standard output");
  return {};
}

}  // namespace

int run_command_line(int argc, char** argv, const std::vector<Tool>& tools) {
  CLI::App app("Tools for a Cellar server.", "cellar");
  app.set_help_flag("--help", "Show this help");  // -h is the host, as in redis-cli
  app.set_version_flag("--version", fmt::format("cellar {}", version()), "Show the version");
  app.require_subcommand(0, 1);
  ConnectionFlags flags;
  add_options(app, connection_options(flags), "Connection");
  for (const Tool& tool : tools) {
    CLI::App& subcommand = *app.add_subcommand(tool.name, tool.summary);
    add_options(subcommand, tool.options, "Options");
    add_options(subcommand, connection_options(flags), "Connection");
    subcommand.footer(fmt::format("{}{}Example:\n  {}", tool.notes, tool.notes.empty() ? "" : "\n", tool.example));
  }
  app.footer(fmt::format("Each subcommand has its own --help.\n\nExample:\n  {}", tools.front().example));

  try {
    app.parse(arguments_for(app, tools, {argv + 1, argv + argc}));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& mistake) {
    fmt::print(stderr, "cellar: {}; see --help\n", printable(mistake.what(), 512));
    return kBadArguments;
  }
  hide_passwords({argv + 1, argv + argc});

  for (const Tool& tool : tools) {
    if (!app.got_subcommand(tool.name)) continue;
    const Status status = run(tool, flags);
    if (!status) fmt::print(stderr, "cellar {}: {}\n", tool.name, status.message());
    return status ? 0 : kFailed;
  }
  fmt::print(stderr, "{}", app.help());
  return kBadArguments;
}

}  // namespace cellar::tools
