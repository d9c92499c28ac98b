"""Writes through redis-py's Sentinel client until SIGTERM. The arguments are the Sentinels' ports.

For each pipeline that was acknowledged, it prints the row that took its writes, the server's port, and how many
replicas were in sync.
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
        pipeline.info()
        for column in range(50):
            pipeline.execute_command("CPUT", "rows", f"row{number}", f"f:{column}", number)
        try:
            server, *_ = pipeline.execute()
            sys.stdout.write(f"row{number} {server['tcp_port']} {server['in_sync_slaves']}\n")
            sys.stdout.flush()
        except redis.RedisError:
            time.sleep(0.005)  # a failover is under way, and the next write asks the Sentinels again


if __name__ == "__main__":
    main()
