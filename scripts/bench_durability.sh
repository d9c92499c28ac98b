# shellcheck shell=bash disable=SC2034,SC2154  # the variables are shared with bench.sh and server.sh
# The durability suite of ./dev bench.

table always more "Thousands of writes a second under appendfsync always, from 50 unpipelined clients"
table peak share "Peak memory during a snapshot under full write load, as a multiple of that before it"

# The server's memory and its forked children's, in KiB, with shared pages counted once.
memory_in_use() {
  local pid
  for pid in "$server_pid" $(cat /proc/"$server_pid"/task/*/children); do
    cat "/proc/$pid/smaps_rollup" 2>/dev/null || true
  done | awk '$1 == "Pss:" { sum += $2 } END { print sum }'
}

save_now() { [[ $(server_cli SAVE) == OK ]]; }

# Each of these measures $server, which "${launch[@]}" starts.

measure_log() {
  start_server "${launch[@]}" --appendonly yes --appendfsync everysec
  drive -P 32 -r "$rows" -n "$rows" -t load,put
  kill_server
  timed "restart from the log" resume_server "${launch[@]}" --appendonly yes
  stop_server

  start_server "${launch[@]}" --appendonly yes --appendfsync always
  drive -P 1 -r 1000 -n $((rows / 20)) -t put
  result always CPUT "${rate[put]}e-3"
  stop_server
}

measure_snapshot() {
  start_server "${launch[@]}" --appendonly no
  drive -P 32 -r "$rows" -t load
  timed snapshot save_now
  kill_server
  timed "restart from a snapshot" resume_server "${launch[@]}" --appendonly no
  stop_server
}

measure_snapshot_memory() {
  local writer resting peak now
  start_server "${launch[@]}" --appendonly no
  # The first put fills each column's history, after which writes no longer add to the data.
  : >"$scratch/progress"
  cellar_bench -P 32 -r "$rows" -n $((rows * 6)) -t load,put,put,put,put,put >"$scratch/progress" &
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
    result peak CPUT "$((peak * 1000 / resting))e-3"
  else
    echo "the writes ended before $server's snapshot did, so its peak memory is left out" >&2
  fi
  wait "$writer" || true
  stop_server
}

suite_durability() {
  local launch
  for server in "${servers[@]}"; do
    # No snapshot starts by itself, so that a restart has the whole log to read.
    launch=("${programs[$server]}" --save "" --auto-aof-rewrite-percentage 0)
    [[ $server != cellar ]] || launch+=(--threads 1)
    measure_log
    measure_snapshot
    measure_snapshot_memory
  done
}
