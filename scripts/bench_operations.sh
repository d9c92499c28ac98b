# shellcheck shell=bash disable=SC2034,SC2154  # the variables are shared with bench.sh and server.sh
# The suites of ./dev bench that measure single operations, with no files.

table growth none "Cost at ten times the size, as a multiple"
table plain cheaper "Server CPU for each request of a bare redis-benchmark, in microseconds"
table ycsb cheaper "YCSB: server CPU for each operation, in microseconds"
table ycsb_rate more "YCSB: thousands of operations a second"

suite_rows() {
  for server in "${servers[@]}"; do
    start_plain
    drive -P 32 -r "$rows" -n "$rows" -t load,get,scan,put,mixed
    result cpu "CPUT, new row" "${cpu[load]}"
    result cpu "CPUT, row gaining versions" "${cpu[put]}"
    # A peer's row is always full, with its one version. Cellar's figure comes from the versions suite.
    [[ $server == cellar ]] || result cpu "CPUT, row with all its versions" "${cpu[put]}"
    result cpu "CGET" "${cpu[get]}"
    result cpu "CSCAN of 100 rows, merged" "${cpu[scan]}"
    result cpu "70% CGET, 29% CPUT, 1% CSCAN" "${cpu[mixed]}"
    result memory "rows, 1 version" "${mebibytes[load]}"
    stop_server
  done
}

suite_bucket() {
  for server in "${servers[@]}"; do
    start_plain
    drive -P 32 -r "$rows" -n "$rows" -t scan-bucket
    result cpu "CSCAN of 100 rows, one bucket" "${cpu[scan-bucket]}"
    stop_server
  done
}

suite_versions() {
  for server in "${servers[@]}"; do
    start_plain
    drive -P 32 -r "$rows" -n $((rows / 2)) -t put-versions
    result cpu "CPUT, against a 3-version script" "${cpu[put-versions]}"
    [[ $server != cellar ]] || result cpu "CPUT, row with all its versions" "${cpu[put-versions]}"
    result memory "rows, 3 versions" "${mebibytes[put-versions]}"
    stop_server
  done
}

suite_strings() {
  for server in "${servers[@]}"; do
    start_plain
    drive -P 32 -r "$rows" -n $((rows * 2)) -d 32 -t string-get,string-set
    result cpu "GET" "${cpu[string-get]}"
    result cpu "SET" "${cpu[string-set]}"
    result memory "strings" "${mebibytes[string-get]}"
    drive -P 1 -r "$rows" -n $((rows / 5)) -d 32 -t string-get,string-set
    result cpu "GET, unpipelined" "${cpu[string-get]}"
    result cpu "SET, unpipelined" "${cpu[string-set]}"
    stop_server
  done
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

server_cpu_seconds() { server_cli INFO cpu | awk -F: '/^used_cpu_(sys|user):/ { sum += $2 } END { print sum }'; }

suite_plain() {
  local test before requests=$((rows / 20))
  for server in "${servers[@]}"; do
    start_plain
    # Each LRANGE test also runs the LPUSH that fills its list.
    for test in ping_inline ping_mbulk set get incr lpush rpush lpop rpop sadd hset spop zadd zpopmin \
      lrange_100 lrange_300 lrange_500 lrange_600 mset xadd; do
      before=$(server_cpu_seconds)
      "${CELLAR_REDIS8:+$CELLAR_REDIS8/}redis-benchmark" -p "$server_port" -n "$requests" -t "$test" --csv >"$scratch/output"
      (($(wc -l <"$scratch/output") > 1)) || continue # Redis 7's does not know every test
      result plain "${test^^}" "$(calculate "($(server_cpu_seconds) - $before) * 1e6 / $requests")"
    done
    stop_server
  done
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
