"""Sends a command every half millisecond, and prints the p99.9 and worst latency in ms.

Usage: bench_probe.py SOCKET COMMAND [ARGUMENT...]
It prints "ready" first, and stops when its standard input ends.
"""

import select
import sys
import time

import redis

INTERVAL = 0.0005


def probe(socket: str, command: list[str]) -> list[float]:
    client = redis.Redis(unix_socket_path=socket, single_connection_client=True)
    print("ready", flush=True)
    latencies = []
    while not select.select([sys.stdin], [], [], INTERVAL)[0]:
        start = time.perf_counter()
        client.execute_command(*command)
        waited = time.perf_counter() - start
        # A stall also delays each command that would have been sent during it.
        latencies += [waited - missed * INTERVAL for missed in range(1 + int(waited / INTERVAL))]
    return sorted(latencies)


if __name__ == "__main__":
    seconds = probe(sys.argv[1], sys.argv[2:])
    print(1000 * seconds[int(len(seconds) * 0.999)], 1000 * seconds[-1])
