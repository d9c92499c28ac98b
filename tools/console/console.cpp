#include "tools/console/console.h"

#include "tools/console/api/api.h"
#include "tools/console/http_server.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

struct ConsoleFlags {
  std::string listen = "127.0.0.1:0";
  bool write = false;
};

Status run_console(const Endpoint& server, const ConsoleFlags& flags) {
  const console::Address address = CELLAR_TRY(console::Address::parse(flags.listen));
  console::Api api(server, flags.write);
  CELLAR_TRY(api.check_server());
  return console::serve_http(address, api, [&](std::string url) {
    CELLAR_TRY(write_out(url += '\n'));
    CELLAR_TRY(flush_out());
    fmt::print(stderr, "Open that address to see {}{}. Ctrl-C ends the console.\n", server.name(),
               flags.write ? " and change its data" : ", read-only");
    return Status();
  });
}

}  // namespace

Tool console_tool() {
  const auto flags = std::make_shared<ConsoleFlags>();
  return {
      .name = "console",
      .summary = "Show a server and its tables in a web browser",
      .options = {{"--listen", "HOST:PORT", &flags->listen, "The loopback address to serve on; port 0 is any free one"},
                  {"--write", "", &flags->write, "Allow changes; without this the console is read-only"}},
      .notes = "The first line of output is the address to open. Whoever has it can use the console.\n",
      .example = "cellar console --listen 127.0.0.1:8080",
      .run = [flags](const Endpoint& server) { return run_console(server, *flags); },
  };
}

}  // namespace cellar::tools
