"""A server as a cache under maxmemory."""

import itertools
import random
import time

from bench.report import POINTS, SHARE, Table
from bench.run import Run
from bench.servers import NO_FILES, Server

HITS = Table("Cache-aside: reads that hit, in percent", POINTS)
CACHE_MEMORY = Table(
    "Cache-aside: resident memory over an idle server's, as a multiple of maxmemory",
    SHARE,
)

SKEW = 0.9
ONE_OFF_SHARE = 0.2
VALUE = "x" * 200
BATCH = 100
# Redis's LRU clock counts seconds, so it could tell no keys apart in a much quicker run.
READS_A_SECOND = 50_000


def hit_percentage(server: Server, keys: int) -> float:
    """Of the reads once the cache is warm."""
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
        missed = [name for name, value in zip(names, server("MGET", *names)) if value is None]
        if missed:
            server(
                "MSET",
                *(word for name in dict.fromkeys(missed) for word in (name, VALUE)),
            )
        hits.append(BATCH - len(missed))
    warm = hits[batches // 2 :]
    return 100 * sum(warm) / (BATCH * len(warm))


def cache(run: Run) -> None:
    limit = 4_000_000 + run.rows * 28
    for policy, program in itertools.product(["allkeys-lru", "allkeys-lfu"], run.contenders):
        with run.start_plain(program, *NO_FILES, "--maxmemory", str(limit), "--maxmemory-policy", policy) as server:
            idle = server.resident_mebibytes()
            run.record(HITS, policy, server.name, hit_percentage(server, run.rows))
            run.record(
                CACHE_MEMORY,
                policy,
                server.name,
                (server.resident_mebibytes() - idle) * 2**20 / limit,
            )
