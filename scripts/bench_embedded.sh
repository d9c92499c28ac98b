# shellcheck shell=bash disable=SC2034,SC2154  # the variables are shared with bench.sh and server.sh
# The embedded suite of ./dev bench: the C++ library, in a program with the system's allocator.

table embedded cheaper "CPU for a point read, in microseconds: in process, against a peer's unpipelined GET"
table threads none "In process: thousands of operations a second, and two threads as a multiple of one"

suite_embedded() {
  local name value output
  declare -A figures labels=([reads]="get" [apart]="get, a database for each thread"
    [buffered]="logged put, kBuffered" [written]="logged put, kWritten")
  output=$("$CELLAR_BIN/cellar-embedded-bench" "$rows" "$scratch/embedded")
  rm -r "$scratch/embedded"
  while read -r name value; do figures[$name]=$value; done <<<"$output"

  server=cellar
  result embedded "get" "${figures[get_cpu]}"
  result embedded "get_row, 4 cells" "${figures[get_row_cpu]}"
  for name in reads apart buffered written; do
    result threads "${labels[$name]}, 1 thread" "${figures[${name}_1]}e-3"
    result threads "${labels[$name]}, 2 threads" "${figures[${name}_2]}e-3"
    result threads "${labels[$name]}, multiple" "$(calculate "${figures[${name}_2]} / ${figures[${name}_1]}")"
  done

  for server in "${servers[@]:1}"; do
    start_plain
    drive -P 1 -r "$rows" -n $((rows / 5)) -d 16 -t string-get
    result embedded "get" "${cpu[string-get]}"
    result embedded "get_row, 4 cells" "${cpu[string-get]}"
    stop_server
  done
}
