#!/usr/bin/env bash
# ./dev bench: measures Cellar and its peers in turn, and prints the ratios. Each bench_*.sh beside this file declares
# tables and defines suites, as functions named suite_NAME that report with `result`.
set -euo pipefail
scripts=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/server.sh
source "$scripts/server.sh"

rounds=3
rows=1000000
chart=$CELLAR_BIN/../bench.svg
declare -A programs=([cellar]=$CELLAR_BIN/cellar-server)
servers=(cellar)
server=

# table KEY COMPARISON TITLE. bench_report.py lists the comparisons.
table() { echo "$1,$2,$3" >>"$scratch/tables.csv"; }

# result TABLE ROW VALUE: one sample for $server.
result() { echo "$1,$server,$2,$3" >>"$scratch/results.csv"; }

# calculate EXPRESSION
calculate() { LC_ALL=C awk "BEGIN { print $1 }"; }

# timed ROW COMMAND...
timed() {
  local start=${EPOCHREALTIME/[.,]/}
  "${@:2}"
  result seconds "$1" "$((${EPOCHREALTIME/[.,]/} - start))e-6"
}

# start_plain [FLAG...]: starts $server with one thread and, if it can do without them, no files.
start_plain() {
  case $server in
    cellar) start_server "${programs[$server]}" --threads 1 --appendonly no --save "" "$@" ;;
    kvrocks) start_server "${programs[$server]}" --workers 1 "$@" ;;
    *) start_server "${programs[$server]}" --appendonly no --save "" "$@" ;;
  esac
}

# cellar_bench FLAG...: runs `cellar bench` against $server, in place of the current shell.
cellar_bench() {
  local emulate=(--emulate)
  [[ $server != cellar ]] || emulate=()
  exec "$CELLAR_BIN/cellar" bench -p "$server_port" --csv "${emulate[@]}" "$@"
}

# drive FLAG...: waits for that, and leaves each test's figures in these.
declare -A cpu mebibytes rate
drive() {
  local output test per_second micros bytes
  output=$(cellar_bench "$@")
  while IFS=, read -r test _ per_second _ _ _ micros bytes; do
    # shellcheck disable=SC2034  # the suites read them
    cpu[$test]=$micros rate[$test]=$per_second mebibytes[$test]=$(calculate "$bytes / 1048576")
  done <<<"${output#*$'\n'}"
}

# in_turns TABLE ROW COMMAND...: the parked servers run the command in turn, several times over, so that all of them
# meet the same noise. It leaves its figure in $figure, and each server's mean is one sample.
turns=5
seed=0
in_turns() {
  local turn figure
  declare -A sums
  for ((turn = 0; turn < turns; turn++)); do
    ((++seed))
    for server in "${servers[@]}"; do
      unpark_server "$server"
      "${@:3}"
      sums[$server]+="+$figure"
      park_server "$server"
    done
  done
  for server in "${servers[@]}"; do result "$1" "$2" "$(calculate "(${sums[$server]}) / $turns")"; done
}

# compare_cpu ROW TEST OPERATIONS [FLAG...]: a test of `cellar bench` in turns, on the data that the servers have.
compare_cpu() { in_turns cpu "$1" drive_again "${@:2}"; }
drive_again() {
  drive --reuse --seed "$seed" -r "$rows" -t "$1" -n $(($2 / turns + 1)) "${@:3}"
  figure=${cpu[$1]}
}

usage() {
  cat <<EOF
Usage: ./dev bench [--rounds N] [--rows N] [--chart FILE] [SUITE...]

  --rounds N     how many times each server runs each test ($rounds)
  --rows N       rows in the table, and operations in a test ($rows)
  --chart FILE   where to draw the ratios of CPU time (bench.svg in the build folder)
  SUITE          any of these (all of them):
$(fold -s -w 80 <<<"${suites[*]}" | sed 's/^/                 /')

The peers are taken from the folders CELLAR_REDIS8, CELLAR_VALKEY and CELLAR_KVROCKS, or else from PATH.
EOF
}

refuse() {
  echo "dev bench: $*; see ./dev bench --help" >&2
  exit 2
}

read_arguments() {
  local chosen=()
  while (($# > 0)); do
    case $1 in
      --rounds | --rows)
        [[ ${2:-} =~ ^[1-9][0-9]{0,8}$ ]] || refuse "$1 takes a whole number above 0"
        printf -v "${1#--}" %s "$2"
        shift
        ;;
      --chart)
        chart=${2:-}
        [[ -n $chart ]] || refuse "--chart takes a file"
        shift
        ;;
      --help) usage && exit ;;
      *) if [[ " ${suites[*]} " == *" $1 "* ]]; then chosen+=("$1"); else refuse "unknown argument '$1'"; fi ;;
    esac
    shift
  done
  ((${#chosen[@]} == 0)) || suites=("${chosen[@]}")
  ((rows >= 20)) || refuse "--rows must be at least 20"
}

# find_peer NAME PROGRAM [FOLDER]
find_peer() {
  if programs[$1]=$(command -v "${3:+$3/}$2"); then
    echo "$1: $("${programs[$1]}" --version)" >&2
  elif [[ -n $3 ]]; then
    refuse "there is no $2 in $3"
  else
    echo "$1: not found, so left out" >&2
    return 1
  fi
}

table cpu cheaper "Server CPU for each operation, in microseconds"
table memory share "Resident memory, in MiB"
table seconds cheaper "Elapsed time, in seconds"
for file in "$scripts"/bench_*.sh; do
  # shellcheck source=/dev/null
  source "$file"
done
mapfile -t suites < <(compgen -A function suite_ | sed 's/^suite_//')

read_arguments "$@"
if find_peer redis redis-server "${CELLAR_REDIS8:-}"; then servers+=(redis); fi
if find_peer valkey valkey-server "${CELLAR_VALKEY:-}"; then servers+=(valkey); fi
find_peer kvrocks kvrocks "${CELLAR_KVROCKS:-}" || true # only the ycsb suite runs it
: >"$scratch/results.csv"
for ((round = 1; round <= rounds; round++)); do
  for suite in "${suites[@]}"; do
    echo "round $round of $rounds: $suite" >&2
    "suite_$suite"
  done
done
/usr/bin/python3 "$scripts/bench_report.py" "$scratch/tables.csv" "$scratch/results.csv" "$chart"
