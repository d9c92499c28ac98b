#!/usr/bin/env bash
# ./dev ha: a primary, two replicas and three Sentinels on loopback, until it is interrupted. Their files then go.
set -euo pipefail

port=7400
if [[ $# == 2 && $1 == --port && $2 =~ ^[1-9][0-9]{0,4}$ ]] && (($2 <= 65530)); then
  port=$2
elif (($# > 0)); then
  echo "dev ha: its only flag is --port N, the first of six ports in a row ($port)" >&2
  exit 2
fi
servers=("$port" $((port + 1)) $((port + 2)))
sentinels=($((port + 3)) $((port + 4)) $((port + 5)))

# shellcheck source=scripts/nodes.sh
source "$(dirname "${BASH_SOURCE[0]}")/nodes.sh"

start_node "$CELLAR_BIN/cellar-server" "$port"
for replica in "${servers[@]:1}"; do
  start_node "$CELLAR_BIN/cellar-server" "$replica" "replicaof 127.0.0.1 $port"
  await "$replica" master_link_status:up INFO replication
done
for sentinel in "${sentinels[@]}"; do
  start_node redis-sentinel "$sentinel" "sentinel monitor cellar 127.0.0.1 $port 2" \
    "sentinel down-after-milliseconds cellar 2000" "sentinel failover-timeout cellar 10000"
done
for sentinel in "${sentinels[@]}"; do await "$sentinel" slaves=2,sentinels=3 INFO sentinel; done

cat <<EOF
Primary     127.0.0.1:$port (process ${pids[$port]})
Replicas    ports ${servers[*]:1}
Sentinels   ports ${sentinels[*]}, which know the primary as "cellar"

Try this in another terminal:
  redis-cli -p $port CPUT users ada info:name Ada
  kill -9 ${pids[$port]}
  redis-cli -p ${sentinels[0]} SENTINEL GET-MASTER-ADDR-BY-NAME cellar    # changes within seconds
  $CELLAR_BIN/cellar-server $scratch/$port/node.conf    # comes back as a replica

Ready. The first Sentinel's events follow, and Ctrl-C stops everything.
EOF
tail -n 0 -f "$scratch/${sentinels[0]}/log" &
wait $!
