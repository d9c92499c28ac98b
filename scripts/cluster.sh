#!/usr/bin/env bash
# ./dev cluster: etcd and three shards of two nodes on loopback, until it is interrupted. Their files then go.
set -euo pipefail

port=7500
if [[ $# == 2 && $1 == --port && $2 =~ ^[1-9][0-9]{0,4}$ ]] && (($2 <= 55500)); then
  port=$2
elif (($# > 0)); then
  echo "dev cluster: its only flag is --port N, the first of eight ports in a row ($port)" >&2
  exit 2
fi
mapfile -t nodes < <(seq "$port" $((port + 5)))
etcd_url=http://127.0.0.1:$((port + 6))
etcd_peer=http://127.0.0.1:$((port + 7))

# shellcheck source=scripts/nodes.sh
source "$(dirname "${BASH_SOURCE[0]}")/nodes.sh"

etcd --data-dir "$scratch/etcd" --logger zap --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
  --listen-peer-urls "$etcd_peer" --initial-advertise-peer-urls "$etcd_peer" --initial-cluster "default=$etcd_peer" \
  >"$scratch/etcd.log" 2>&1 &
# Only its own log shows that the port is not another etcd's.
until grep -q 'serving client traffic' "$scratch/etcd.log"; do
  if ! kill -0 $! 2>/dev/null; then
    echo "dev cluster: etcd stopped; if its ports are taken, choose others with --port" >&2
    tail -n 3 "$scratch/etcd.log" >&2
    exit 1
  fi
  sleep 0.05
done

for node in "${nodes[@]}"; do
  start_node "$CELLAR_BIN/cellar-server" "$node" "cluster-etcd $etcd_url" "cluster-name dev" "threads 1"
done
for node in "${nodes[@]}"; do await "$port" "127.0.0.1:$node" CLUSTER STATUS; done
while [[ $(ask "$port" CLUSTER STATUS) == *'"up":false'* ]]; do sleep 0.05; done
"$CELLAR_BIN/cellar" cluster create -s "$scratch/$port/socket" 2>"$scratch/create.log" || {
  cat "$scratch/create.log" >&2
  exit 1
}

cat <<EOF

Try this in another terminal:
  redis-cli -p $port CPUT users ada info:name Ada
  kill -9 ${pids[$port]}
  redis-cli -p ${nodes[1]} CGET users ada
  $CELLAR_BIN/cellar-server $scratch/$port/node.conf    # comes back as a replica
  $CELLAR_BIN/cellar cluster status -p ${nodes[1]}

Ready. The nodes' events follow, and Ctrl-C stops everything.
EOF
tail -q -n 0 -f "$scratch"/*/log &
wait $!
