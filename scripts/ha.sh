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

scratch=$(mktemp -d)
declare -A pids
stop_all() {
  local running
  mapfile -t running < <(jobs -p)
  if ((${#running[@]} > 0)); then
    kill "${running[@]}" 2>/dev/null || true
    kill -CONT "${running[@]}" 2>/dev/null || true # one may have been paused
  fi
  wait
  rm -rf "$scratch"
}
trap stop_all EXIT
trap exit INT TERM

# A node's own socket, so that a command can never reach another server.
ask() { redis-cli -s "$scratch/$1/socket" "${@:2}" 2>/dev/null; }

# await PORT TEXT COMMAND...: waits until the node's reply holds the text.
await() {
  until [[ $(ask "$1" "${@:3}") == *"$2"* ]]; do
    if ! kill -0 "${pids[$1]}" 2>/dev/null; then
      echo "dev ha: the node on port $1 stopped; if that port is taken, choose others with --port" >&2
      cat "$scratch/$1/log" >&2
      exit 1
    fi
    sleep 0.05
  done
}

# start_node PROGRAM PORT [SETTING...]. Sentinel needs each node to have a configuration file, which it has rewritten.
start_node() {
  local dir=$scratch/$2
  mkdir "$dir"
  printf '%s\n' "bind 127.0.0.1" "port $2" "dir \"$dir\"" "unixsocket \"$dir/socket\"" "${@:3}" >"$dir/node.conf"
  "$1" "$dir/node.conf" >"$dir/log" 2>&1 &
  pids[$2]=$!
  await "$2" PONG PING
}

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
