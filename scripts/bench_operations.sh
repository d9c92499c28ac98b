# shellcheck shell=bash disable=SC2034,SC2154  # the variables are shared with bench.sh and server.sh
# The suites of ./dev bench that measure single operations.

table growth none "Cost at ten times the size, as a multiple"
table plain cheaper "Server CPU for each request of a bare redis-benchmark, in microseconds"
table ycsb cheaper "YCSB: server CPU for each operation, in microseconds"
table ycsb_rate more "YCSB: thousands of operations a second"

# fill TEST [FLAG...]: has the server write that test's data.
fill() { drive -P 32 -r "$rows" -n 1 -t "$@"; }

# record_memory ROW, once the server's allocator has had time to return what the writing freed: Cellar's takes two
# seconds and the peers' ten.
record_memory() {
  sleep $((rows * 11 / 1000000))
  result memory "$1" "$(resident_mebibytes)"
}

# Cellar's rows get all three of their versions. A peer's are always full, with one.
fill_versions() {
  local server=cellar
  unpark_server cellar
  fill put-versions
  park_server cellar
}

suite_rows() {
  for server in "${servers[@]}"; do
    start_plain
    fill load
    result cpu "CPUT, new row" "${cpu[load]}"
    record_memory "rows, 1 version"
    park_server "$server"
  done
  compare_cpu "CGET" get "$rows" -P 32
  compare_cpu "CSCAN of 100 rows, merged" scan "$rows" -P 32
  compare_cpu "CPUT, row gaining versions" put "$rows" -P 32
  compare_cpu "70% CGET, 29% CPUT, 1% CSCAN" mixed $((rows / 2)) -P 32
  fill_versions
  compare_cpu "CPUT, row with all its versions" put $((rows * 3 / 2)) -P 32
  compare_cpu "CGET, row with all its versions" get "$rows" -P 32
  stop_parked_servers
}

suite_bucket() {
  for server in "${servers[@]}"; do
    start_plain
    fill scan-bucket
    park_server "$server"
  done
  compare_cpu "CSCAN of 100 rows, one bucket" scan-bucket "$rows" -P 32
  stop_parked_servers
}

# The peers take a minute to write this data, so the first round does so and takes every sample.
suite_versions() {
  ((round == 1)) || return 0
  local sample
  for server in "${servers[@]}"; do
    start_plain
    fill put-versions
    record_memory "rows, 3 versions"
    park_server "$server"
  done
  for ((sample = 0; sample < rounds; sample++)); do
    compare_cpu "CPUT, against a 3-version script" put-versions $((rows / 2)) -P 32
  done
  stop_parked_servers
}

suite_strings() {
  for server in "${servers[@]}"; do
    start_plain
    fill string-get -d 32
    record_memory "strings"
    park_server "$server"
  done
  compare_cpu "GET" string-get $((rows * 2)) -P 32 -d 32
  compare_cpu "SET" string-set $((rows * 2)) -P 32 -d 32
  compare_cpu "GET, unpipelined" string-get $((rows / 5)) -d 32
  compare_cpu "SET, unpipelined" string-set $((rows / 5)) -d 32
  stop_parked_servers
}

# No snapshot starts by itself, since a forked child's CPU time would not be counted.
start_logging() { start_plain --appendonly yes --appendfsync everysec --auto-aof-rewrite-percentage 0; }

# drive_logged TEST OPERATIONS [FLAG...]. A sync that falls due while a server is parked runs before its turn starts, so
# this counts all the time since the last turn's end.
drive_logged() {
  local before=${spent[$server]}
  drive_again "$@"
  spent[$server]=$(server_cpu_seconds)
  figure=$(calculate "(${spent[$server]} - $before) * 1e6 / $(($2 / turns + 1))")
}

# compare_logged ROW TEST OPERATIONS [FLAG...]
compare_logged() {
  declare -A spent
  for server in "${servers[@]}"; do
    unpark_server "$server"
    sleep 1.5 # for the sync of what came before
    spent[$server]=$(server_cpu_seconds)
    park_server "$server"
  done
  in_turns cpu "$1" drive_logged "${@:2}"
}

suite_logged() {
  for server in "${servers[@]}"; do
    start_logging
    fill string-set -d 32
    park_server "$server"
  done
  compare_logged "SET, log on" string-set $((rows * 2)) -P 32 -d 32
  stop_parked_servers

  for server in "${servers[@]}"; do
    start_logging
    fill load
    result cpu "CPUT, new row, log on" "${cpu[load]}"
    park_server "$server"
  done
  compare_logged "CPUT, row gaining versions, log on" put "$rows" -P 32
  fill_versions
  compare_logged "CPUT, row with all its versions, log on" put "$rows" -P 32
  stop_parked_servers
}

# grow TESTS SIZE: runs them at that size and at ten times it. The first also gives the memory.
grow() {
  local test first=${1%%,*} small_memory
  declare -A small
  start_plain
  drive -P 32 -r "$2" -n $(($2 * 2)) -t "$1"
  for test in ${1//,/ }; do small[$test]=${cpu[$test]}; done
  small_memory=${mebibytes[$first]}
  stop_server
  start_plain
  drive -P 32 -r $(($2 * 10)) -n $(($2 * 2)) -t "$1"
  stop_server
  for test in ${1//,/ }; do result growth "$test, from $2" "$(calculate "${cpu[$test]} / ${small[$test]}")"; done
  growth_of_memory=$(calculate "${mebibytes[$first]} / 10 / $small_memory")
}

suite_growth() {
  local server=cellar test growth_of_memory
  for test in load columns versions; do grow "$test" $((rows / 20)); done
  grow put-versions "$rows"
  grow load,get "$rows"
  result growth "memory for each row, from $rows" "$growth_of_memory"
}

server_cpu_seconds() { server_cli INFO cpu | LC_ALL=C awk -F: '/^used_cpu_(sys|user):/ { sum += $2 } END { printf "%.6f", sum }'; }

# run_plain TEST
run_plain() {
  local before requests=$((rows / 20 / turns + 1))
  before=$(server_cpu_seconds)
  "$benchmark" -p "$server_port" -n "$requests" -t "$1" --csv >"$scratch/output"
  (($(wc -l <"$scratch/output") > 1)) || refuse "$benchmark did not run $1"
  figure=$(calculate "($(server_cpu_seconds) - $before) * 1e6 / $requests")
}

suite_plain() {
  local test benchmark=${CELLAR_REDIS8:+$CELLAR_REDIS8/}redis-benchmark
  for server in "${servers[@]}"; do
    start_plain
    park_server "$server"
  done
  # Each LRANGE test also runs the LPUSH that fills its list.
  for test in ping_inline ping_mbulk set get incr lpush rpush lpop rpop sadd hset spop zadd zpopmin \
    lrange_100 lrange_300 lrange_500 lrange_600 mset xadd; do
    [[ $test != xadd || $("$benchmark" --version) != *" "[1-7].* ]] || continue # it came with Redis 8
    in_turns plain "${test^^}" run_plain "$test"
  done
  stop_parked_servers
}

suite_ycsb() {
  local letter
  for server in "${servers[@]}" ${programs[kvrocks]:+kvrocks}; do
    start_plain
    drive -P 32 -r $((rows / 10)) -n $((rows / 5)) -d 100 -t ycsb-a,ycsb-b,ycsb-c,ycsb-f,ycsb-d,ycsb-e
    for letter in a b c d e f; do
      # Kvrocks reports its CPU time in whole seconds.
      [[ $server == kvrocks ]] || result ycsb "${letter^^}" "${cpu[ycsb-$letter]}"
      result ycsb_rate "${letter^^}" "${rate[ycsb-$letter]}e-3"
    done
    stop_server
  done
}
