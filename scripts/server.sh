# shellcheck shell=bash
# Runs throw-away servers, one at a time, for the demo and the trial of the packages. They and $scratch go when the script ends.

scratch=$(mktemp -d)
server_pid=
server_port=
trap 'stop_server; rm -rf "$scratch"' EXIT

# The server's own socket, so that a command can never reach another server.
server_cli() { redis-cli -s "$scratch/data/socket" "$@"; }

# start_server PROGRAM [FLAG...]: starts it, empty, on a free loopback port.
start_server() {
  mkdir "$scratch/data"
  server_port=
  while [[ -z $server_port ]] || grep -qs ":$(printf %04X "$server_port") " /proc/net/tcp /proc/net/tcp6; do
    server_port=$((20000 + RANDOM % 10000))
  done
  "$@" --bind 127.0.0.1 --port "$server_port" --dir "$scratch/data" --unixsocket "$scratch/data/socket" \
    >"$scratch/server.log" 2>&1 &
  server_pid=$!
  until [[ $(server_cli PING 2>/dev/null) == PONG ]]; do
    if ! kill -0 "$server_pid" 2>/dev/null; then
      echo "$1 did not start:" >&2
      cat "$scratch/server.log" >&2
      exit 1
    fi
    sleep 0.02
  done
}

stop_server() {
  if [[ -n $server_pid ]]; then
    kill "$server_pid" 2>/dev/null || true
    wait "$server_pid" || true
  fi
  server_pid=
  rm -rf "$scratch/data"
}
