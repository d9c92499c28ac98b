# shellcheck shell=bash disable=SC2034,SC2154  # the variables are shared with bench.sh and server.sh
# The suites of ./dev bench that put a server under pressure: eviction, long jobs and a soak.

table hits points "Cache-aside: reads that hit, in percent"
table cache_memory share "Cache-aside: resident memory over an idle server's, as a multiple of maxmemory"
table tail cheaper "Another client's p99.9 latency during a long job, in milliseconds"
table worst cheaper "Another client's worst latency during a long job, in milliseconds"
table soak none "Soak"

resident_mebibytes() { awk '$1 == "VmRSS:" { print $2 / 1024 }' "/proc/$server_pid/status"; }

suite_cache() {
  local policy idle hits limit=$((4000000 + rows * 28))
  for policy in allkeys-lru allkeys-lfu; do
    for server in "${servers[@]}"; do
      start_plain --maxmemory "$limit" --maxmemory-policy "$policy"
      idle=$(resident_mebibytes)
      hits=$(/usr/bin/python3 "$scripts/bench_cache.py" "$scratch/data/socket" "$rows")
      result hits "$policy" "$hits"
      result cache_memory "$policy" "$(calculate "($(resident_mebibytes) - $idle) * 1048576 / $limit")"
      stop_server
    done
  done
}

# probed ROW COMMAND...: runs the command, and waits a second for what it leaves to the background, while another client
# writes to a row of the same table.
probed() {
  local request=(HSET probe d:a 1) input output probe tail worst
  [[ $server != cellar ]] || request=(CPUT cellar-bench probe d:a 1)
  coproc /usr/bin/python3 "$scripts/bench_probe.py" "$scratch/data/socket" "${request[@]}"
  input=${COPROC[1]} probe=$!
  exec {output}<&"${COPROC[0]}"
  read -r -u "$output"
  "${@:2}" >/dev/null
  sleep 1
  exec {input}>&-
  read -r -u "$output" tail worst
  exec {output}<&-
  wait "$probe"
  result tail "$1" "$tail"
  result worst "$1" "$worst"
}

# send CELLAR_COMMAND PEER_COMMAND
send() {
  local words
  if [[ $server == cellar ]]; then read -ra words <<<"$1"; else read -ra words <<<"$2"; fi
  server_cli -e "${words[@]}"
}

save_in_background() {
  server_cli -e BGSAVE
  while [[ $(server_cli INFO persistence) == *rdb_bgsave_in_progress:1* ]]; do sleep 0.1; done
}

wait_for_expiry() { while (($(server_cli DBSIZE) > 1)); do sleep 0.1; done; }

suite_tail() {
  local deadline
  for server in "${servers[@]}"; do
    start_plain
    probed "hash resizes, from one pipelining writer" drive -c 1 -P 32 -r "$rows" -t string-set -n 1
    server_cli FLUSHALL >/dev/null
    deadline=$((EPOCHSECONDS + 3 + rows / 200000))
    awk -v rows="$rows" -v at="$deadline" 'BEGIN { while (rows--) printf "SET %d value EXAT %d\r\n", rows, at }' |
      server_cli --pipe >/dev/null
    while ((EPOCHSECONDS < deadline - 1)); do sleep 0.1; done
    probed "mass expiry" wait_for_expiry
    drive -P 32 -r "$rows" -t load
    probed "snapshot" save_in_background
    probed "index build (ZRANGESTORE)" send "CINDEX CREATE cellar-bench d:a" \
      "ZRANGESTORE cellar-bench:copy cellar-bench:index 0 -1"
    probed "CTABLE DROP (FLUSHDB ASYNC)" send "CTABLE DROP cellar-bench" "FLUSHDB ASYNC"
    drive -P 32 -r "$rows" -t load
    probed "CDELRANGE (ZREMRANGEBYLEX)" send "CDELRANGE cellar-bench PREFIX bench" "ZREMRANGEBYLEX cellar-bench:index - +"
    stop_server
  done
}

# Ten minutes at the usual --rows, with the default settings, in the first round only.
suite_soak() {
  ((round == 1)) || return 0
  local server=cellar seconds=$((rows * 600 / 1000000)) clients part connections commands
  start_server "${programs[cellar]}"
  result soak "resident MiB, empty" "$(resident_mebibytes)"
  drive -P 32 -r "$rows" -t load
  /usr/bin/python3 "$scripts/bench_soak.py" "$server_port" "$seconds" >"$scratch/output" &
  clients=$!
  for part in 1 2 3 4 5; do
    sleep $((seconds / 5))
    result soak "resident MiB after $((part * seconds / 5)) s" "$(resident_mebibytes)"
  done
  wait "$clients"
  read -r connections commands <"$scratch/output"
  result soak "connections" "$connections"
  result soak "commands, none of which failed" "$commands"
  server_cli -e FLUSHALL >/dev/null
  sleep 10
  result soak "resident MiB, 10 s after FLUSHALL" "$(resident_mebibytes)"
  stop_server
}
