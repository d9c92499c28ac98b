#include "server/config/host_settings.h"

#include <algorithm>

namespace cellar {

Status check_left_by_host(const Setting& setting) {
  constexpr std::string_view kHostDecides[] = {"daemonize",
                                               "pidfile",
                                               "loglevel",
                                               "logfile",
                                               "dir",
                                               "appendonly",
                                               "appendfsync",
                                               "save",
                                               "auto-aof-rewrite-min-size",
                                               "auto-aof-rewrite-percentage",
                                               "replicaof",
                                               "min-replicas-to-write"};
  if (std::find(std::begin(kHostDecides), std::end(kHostDecides), setting.name) == std::end(kHostDecides)) return {};
  return error("an embedded server leaves that to the program that it runs in");
}

}  // namespace cellar
