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
                                               "cluster-etcd",
                                               "min-replicas-to-write",
                                               "databases",
                                               "supervised",
                                               "syslog-enabled",
                                               "oom-score-adj",
                                               "shutdown-on-sigterm",
                                               "shutdown-on-sigint"};
  // The encoding limits hold for the whole process.
  const bool is_encoding_limit =
      setting.name.find("-max-listpack-") != std::string_view::npos || setting.name == "set-max-intset-entries";
  if (!is_encoding_limit &&
      std::find(std::begin(kHostDecides), std::end(kHostDecides), setting.name) == std::end(kHostDecides))
    return {};
  return error("an embedded server leaves that to the program that it runs in");
}

}  // namespace cellar
