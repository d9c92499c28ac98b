# shellcheck shell=bash
# Runs throw-away servers, one at a time, for the scripts beside this one. They and $scratch go when the script ends.

scratch=$(mktemp -d)
server_pid=
server_port=
declare -A parked_servers=()
trap 'stop_server; stop_parked_servers; rm -rf "$scratch"' EXIT

# The server's own socket, so that a command can never reach another server.
server_cli() { redis-cli -s "$scratch/data/socket" "$@"; }

# start_server PROGRAM [FLAG...]: starts Cellar, Redis or Valkey, empty, on a free loopback port.
start_server() {
  mkdir "$scratch/data"
  resume_server "$@"
}

# resume_server PROGRAM [FLAG...]: the same, on the files that kill_server left.
resume_server() {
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

kill_server() {
  kill -KILL "$server_pid"
  wait "$server_pid" 2>/dev/null || true
  server_pid=
}

stop_server() {
  if [[ -n $server_pid ]]; then
    # It is frozen if the script was interrupted while parking it.
    { kill "$server_pid" && kill -CONT "$server_pid"; } 2>/dev/null || true
    wait "$server_pid" || true
  fi
  server_pid=
  rm -rf "$scratch/data"
}

# park_server NAME: freezes the server and sets it aside, so that another can run.
park_server() {
  kill -STOP "$server_pid"
  mv "$scratch/data" "$scratch/parked-$1"
  parked_servers[$1]="$server_pid $server_port"
  server_pid=
}

# unpark_server NAME
unpark_server() {
  read -r server_pid server_port <<<"${parked_servers[$1]}"
  unset "parked_servers[$1]"
  mv "$scratch/parked-$1" "$scratch/data"
  kill -CONT "$server_pid"
}

stop_parked_servers() {
  local name
  for name in "${!parked_servers[@]}"; do
    server_pid=${parked_servers[$name]% *}
    unset "parked_servers[$name]"
    stop_server
    rm -rf "$scratch/parked-$name"
  done
}
