# shellcheck shell=bash
# Runs a group of throw-away servers on loopback. They and $scratch go when the script ends.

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
      echo "dev: the node on port $1 stopped; if that port is taken, choose others with --port" >&2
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
