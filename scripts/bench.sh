#!/usr/bin/env bash
# ./dev bench: runs `cellar bench` against Cellar and its peers in turn, and prints the ratios.
set -euo pipefail
scripts=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/server.sh
source "$scripts/server.sh"
# shellcheck source=scripts/bench_durability.sh
source "$scripts/bench_durability.sh"
# shellcheck source=scripts/bench_import.sh
source "$scripts/bench_import.sh"

rounds=3
rows=1000000
suites=(rows bucket strings growth durability import)
declare -A programs=([cellar]=$CELLAR_BIN/cellar-server)
servers=(cellar)

usage() {
  cat <<EOF
Usage: ./dev bench [--rounds N] [--rows N] [SUITE...]

  --rounds N   how many times each server runs each test ($rounds)
  --rows N     rows in the table, and operations in a test ($rows)
  SUITE        any of: ${suites[*]} (all of them)

Redis is taken from the folder CELLAR_REDIS8 and Valkey from CELLAR_VALKEY, or else from PATH.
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
      --help) usage && exit ;;
      *) if [[ " ${suites[*]} " == *" $1 "* ]]; then chosen+=("$1"); else refuse "unknown argument '$1'"; fi ;;
    esac
    shift
  done
  ((${#chosen[@]} == 0)) || suites=("${chosen[@]}")
  ((rows >= 20)) || refuse "--rows must be at least 20"
}

# find_peer NAME [FOLDER]
find_peer() {
  if programs[$1]=$(command -v "${2:+$2/}$1-server"); then
    servers+=("$1")
    echo "$1: $("${programs[$1]}" --version)" >&2
  elif [[ -n $2 ]]; then
    refuse "there is no $1-server in $2"
  else
    echo "$1: not found, so left out" >&2
  fi
}

# measure TABLE BENCH_FLAG...: one run on each server, freshly started. TABLE is "speed" or "growth".
measure() {
  local server server_flags bench_flags
  for server in "${servers[@]}"; do
    if [[ $server == cellar ]]; then
      server_flags=(--threads 1) bench_flags=()
    else
      server_flags=() bench_flags=(--emulate)
    fi
    start_server "${programs[$server]}" "${server_flags[@]}" --appendonly no --save ""
    if [[ $* == *string-* && -z $(server_cli COMMAND INFO SET) ]]; then
      echo "$server has no SET, so it is left out of the strings suite" >&2
    else
      "$CELLAR_BIN/cellar" bench -p "$server_port" -c 50 -P 32 --csv "${bench_flags[@]}" "${@:2}" |
        sed "1d; s/^/$1,$server,/" >>"$scratch/results.csv"
    fi
    stop_server
  done
}

suite_rows() { measure speed -r "$rows" -n "$rows" -t load,get,scan,put,mixed; }
suite_bucket() { measure speed -r "$rows" -n "$rows" -t scan-bucket; }
suite_strings() { measure speed -r "$rows" -n "$rows" -d 32 -t string-get,string-set; }
suite_growth() {
  local test size
  for test in load columns versions; do
    for size in $((rows / 20)) $((rows / 2)); do measure growth -r "$size" -t "$test"; done
  done
}

read_arguments "$@"
find_peer redis "${CELLAR_REDIS8:-}"
find_peer valkey "${CELLAR_VALKEY:-}"
for ((round = 1; round <= rounds; round++)); do
  for suite in "${suites[@]}"; do
    echo "round $round of $rounds: $suite" >&2
    "suite_$suite"
  done
done
LC_ALL=C awk -F, -v server_names="${servers[*]}" -f "$scripts/bench_summary.awk" "$scratch/results.csv"
