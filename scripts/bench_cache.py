"""Uses a server as a cache, and prints the percentage of reads that hit once it is warm.

Usage: bench_cache.py SOCKET KEYS
"""

import itertools
import random
import sys
import time

import redis

SKEW = 0.9
ONE_OFF_SHARE = 0.2
VALUE = b"x" * 200
BATCH = 100
# Redis's LRU clock counts seconds, so it could tell no keys apart in a much quicker run.
READS_A_SECOND = 50_000


def hit_percentage(socket: str, keys: int) -> float:
    client = redis.Redis(unix_socket_path=socket)
    dice = random.Random(1)
    weights = list(itertools.accumulate(rank**-SKEW for rank in range(1, keys + 1)))
    one_off = itertools.count(keys)
    batches = 2 * keys // BATCH + 2
    hits = []
    start = time.monotonic()
    for batch in range(batches):
        time.sleep(max(0, start + batch * BATCH / READS_A_SECOND - time.monotonic()))
        popular = dice.choices(range(keys), cum_weights=weights, k=BATCH)
        names = [f"cache:{next(one_off) if dice.random() < ONE_OFF_SHARE else key:010}" for key in popular]
        missed = [name for name, value in zip(names, client.mget(names)) if value is None]
        if missed:
            client.mset(dict.fromkeys(missed, VALUE))
        hits.append(BATCH - len(missed))
    warm = hits[batches // 2 :]
    return 100 * sum(warm) / (BATCH * len(warm))


if __name__ == "__main__":
    print(hit_percentage(sys.argv[1], int(sys.argv[2])))
