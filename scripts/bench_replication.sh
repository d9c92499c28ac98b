# shellcheck shell=bash disable=SC2034,SC2154  # the variables are shared with bench.sh and server.sh
# The replication suite of ./dev bench.

table replica none "The primary's CPU for each pipelined write with one replica, in percent more than with none"

replica_cli() { redis-cli -s "$scratch/replica/socket" "$@"; }

# with_replica COMMAND...: runs the command beside an empty server that "${launch[@]}" starts, not yet a replica.
with_replica() (
  mkdir "$scratch/replica"
  "${launch[@]}" --port 0 --dir "$scratch/replica" --unixsocket "$scratch/replica/socket" >"$scratch/replica.log" 2>&1 &
  echo $! >"$scratch/replica/pid"
  # Redis ignores SIGTERM while it rewrites its log after a sync.
  trap '{ kill -KILL "$(<"$scratch/replica/pid")"; wait; } 2>/dev/null; rm -rf "$scratch/replica"' EXIT
  await_replica PONG PING
  "$@"
)

# await_replica TEXT COMMAND...
await_replica() {
  local limit=$((SECONDS + 600))
  until [[ $(replica_cli "${@:2}" 2>/dev/null) == *"$1"* ]]; do
    if ((SECONDS > limit)) || ! kill -0 "$(<"$scratch/replica/pid")"; then
      cat "$scratch/replica.log" >&2
      exit 1
    fi
    sleep 0.01
  done
}

attach_replica() {
  replica_cli REPLICAOF 127.0.0.1 "$server_port" >/dev/null
  await_replica master_link_status:up INFO replication
}

drive_writes() { drive -P 32 -r "$rows" -n "$rows" -t load,put; }

# measure_replica_cost LABEL. "alone" holds the figures without a replica.
measure_replica_cost() {
  attach_replica
  drive_writes
  # A replica that fell behind and started again would not have cost what one that keeps up does.
  [[ $(server_cli WAIT 1 60000) == 1 && $(server_cli INFO stats) == *$'\n'sync_full:1$'\r'* ]] ||
    refuse "$server's replica did not keep up"
  result replica "CPUT, new row, $1" "$(calculate "100 * ${cpu[load]} / ${alone[0]} - 100")"
  result replica "CPUT, existing row, $1" "$(calculate "100 * ${cpu[put]} / ${alone[1]} - 100")"
}

# measure_replication LABEL
measure_replication() {
  local alone
  start_server "${launch[@]}"
  drive -P 32 -r "$rows" -t load
  with_replica timed "full sync, $1" attach_replica
  stop_server

  start_server "${launch[@]}"
  drive_writes
  alone=("${cpu[load]}" "${cpu[put]}")
  stop_server
  start_server "${launch[@]}"
  with_replica measure_replica_cost "$1"
  stop_server
}

suite_replication() {
  local common launch
  for server in "${servers[@]}"; do
    common=("${programs[$server]}" --save "" --auto-aof-rewrite-percentage 0 --client-output-buffer-limit "replica 0 0 0")
    # Redis would otherwise wait five seconds for more replicas.
    if [[ $server == cellar ]]; then common+=(--threads 1); else common+=(--repl-diskless-sync-delay 0); fi
    launch=("${common[@]}" --appendonly no)
    measure_replication "no files"
    launch=("${common[@]}" --appendonly yes)
    measure_replication "log on"
  done
}
