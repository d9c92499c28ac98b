# shellcheck shell=bash disable=SC2154  # bench.sh and server.sh set the variables
# The durability suite of ./dev bench.

# result TABLE ROW VALUE
result() { echo "$1,$server,$2,$3" >>"$scratch/results.csv"; }

# timed ROW COMMAND...
timed() {
  local start=${EPOCHREALTIME/[.,]/}
  "${@:2}"
  result seconds "$1" "$((${EPOCHREALTIME/[.,]/} - start))e-6"
}

# The server's memory and its forked children's, in KiB, with shared pages counted once.
memory_in_use() {
  local pid
  for pid in "$server_pid" $(cat /proc/"$server_pid"/task/*/children); do
    cat "/proc/$pid/smaps_rollup" 2>/dev/null || true
  done | awk '$1 == "Pss:" { sum += $2 } END { print sum }'
}

save_now() { [[ $(server_cli SAVE) == OK ]]; }

# Each of these measures $server, which "${launch[@]}" starts and "${load[@]}" -p PORT drives.

measure_log() {
  start_server "${launch[@]}" --appendonly yes --appendfsync everysec
  "${load[@]}" -p "$server_port" -P 32 -r "$rows" -n "$rows" -t load,put |
    sed "1d; s/^/speed,$server,logged-/" >>"$scratch/results.csv"
  kill_server
  timed "restart (log)" resume_server "${launch[@]}" --appendonly yes
  stop_server

  start_server "${launch[@]}" --appendonly yes --appendfsync always
  result always put "$("${load[@]}" -p "$server_port" -P 1 -r 1000 -n $((rows / 20)) -t put | awk -F, 'END { print 1e6 / $3 }')"
  stop_server
}

measure_snapshot() {
  start_server "${launch[@]}" --appendonly no
  "${load[@]}" -p "$server_port" -P 32 -r "$rows" -t load >/dev/null
  timed snapshot save_now
  kill_server
  timed "restart (snapshot)" resume_server "${launch[@]}" --appendonly no
  stop_server
}

measure_snapshot_memory() {
  local writer resting peak now
  start_server "${launch[@]}" --appendonly no
  # The first put fills each column's history, after which writes no longer add to the data.
  : >"$scratch/progress"
  "${load[@]}" -p "$server_port" -P 32 -r "$rows" -n $((rows * 6)) -t load,put,put,put,put,put >"$scratch/progress" &
  writer=$!
  while (($(wc -l <"$scratch/progress") < 3)) && kill -0 "$writer"; do sleep 0.05; done
  resting=$(memory_in_use) peak=$resting
  server_cli BGSAVE >/dev/null
  while [[ $(server_cli INFO persistence) == *rdb_bgsave_in_progress:1* ]]; do
    now=$(memory_in_use)
    ((now <= peak)) || peak=$now
    sleep 0.02
  done
  if kill "$writer" 2>/dev/null; then
    result peak "under put" "$((peak * 1000 / resting))e-3"
  else
    echo "the writes ended before $server's snapshot did, so its peak memory is left out" >&2
  fi
  wait "$writer" || true
  stop_server
}

suite_durability() {
  local server launch load
  for server in "${servers[@]}"; do
    # No snapshot starts by itself, since a forked child's CPU time would not be counted.
    launch=("${programs[$server]}" --save "" --auto-aof-rewrite-percentage 0)
    load=("$CELLAR_BIN/cellar" bench -c 50 --csv)
    if [[ $server == cellar ]]; then launch+=(--threads 1); else load+=(--emulate); fi
    measure_log
    measure_snapshot
    measure_snapshot_memory
  done
}
