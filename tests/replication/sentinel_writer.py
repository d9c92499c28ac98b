"""Writes through redis-py's Sentinel client until SIGTERM. The arguments are the Sentinels' ports.

For each row that it wrote, it prints the row, the server's port, and how many replicas WAIT confirmed.
"""

import itertools
import signal
import sys
import time

import redis
import redis.sentinel


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    sentinels = redis.sentinel.Sentinel([("127.0.0.1", int(port)) for port in sys.argv[1:]], socket_timeout=2)
    primary = sentinels.master_for("cellar", socket_timeout=2)
    for number in itertools.count():
        pipeline = primary.pipeline(transaction=False)
        pipeline.execute_command("CPUT", "rows", f"row{number}", "f:v", number)
        pipeline.incr("count").wait(2, 100).info("server")
        try:
            *_, replicas, server = pipeline.execute()
            sys.stdout.write(f"row{number} {server['tcp_port']} {replicas}\n")
            sys.stdout.flush()
        except redis.RedisError:
            pass  # a failover is under way, and the next write asks the Sentinels again
        time.sleep(0.005)


if __name__ == "__main__":
    main()
