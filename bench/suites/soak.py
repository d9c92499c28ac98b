"""Ten minutes, at the usual --rows, of 5,000 clients that come and go with a mixed load."""

import asyncio
import random
import resource
import time
from collections import Counter

from bench.report import Table
from bench.run import Run
from bench.servers import Server, require

SOAK = Table("Soak")

CLIENTS = 5000
KEYS = 20_000
END = b"$3\r\nend\r\n"
# The data reaches its full size early, and then only turns over.
WORK = """\
CPUT soak {key} d:a {value} d:b {value}
CGET soak {other}
CSCAN soak FROM {key} COUNT 10
CINCRBY soak {other} d:visits 1
CDEL soak gone:{other} ALL
CPUT soak gone:{key} d:a {value}
SET string:{key} {value} PX 5000
GET string:{other}
MULTI
LPUSH list:{key} {value}
LTRIM list:{key} 0 2
ZADD ranks {length} {key}
EXEC
EVAL "return redis.call('HSET', KEYS[1], 'f', ARGV[1])" 1 hash:{key} {value}
PUBLISH news {value}
ECHO end
"""


async def client(port: int, seconds: float, dice: random.Random, counts: Counter[str]) -> None:
    """An error reply or a lost connection fails the run."""
    deadline = time.monotonic() + seconds
    longest_pause = seconds / 150
    await asyncio.sleep(dice.uniform(0, longest_pause))
    while time.monotonic() < deadline:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        counts["connections"] += 1
        for _ in range(dice.randint(1, 10)):
            length = dice.randint(1, 300)
            work = WORK.format(
                key=dice.randrange(KEYS),
                other=dice.randrange(KEYS),
                value="x" * length,
                length=length,
            )
            writer.write(work.encode())
            replies = await reader.readuntil(END)
            require(
                b"\n-" not in b"\n" + replies,
                f"the server answered with an error: {replies!r}",
            )
            counts["commands, none of which failed"] += work.count("\n")
            await asyncio.sleep(dice.uniform(0, longest_pause))
        writer.close()
        await writer.wait_closed()


async def apply_load(run: Run, server: Server) -> None:
    seconds = run.scaled(600)
    counts: Counter[str] = Counter()
    dice = random.Random(1)
    clients = asyncio.gather(*(client(server.port, seconds, dice, counts) for _ in range(min(CLIENTS, run.rows // 20))))
    for part in range(1, 6):
        await asyncio.sleep(seconds / 5)
        run.record(
            SOAK,
            f"resident MiB after {part * seconds / 5:g} s",
            "cellar",
            server.resident_mebibytes(),
        )
    await clients
    for name, count in counts.items():
        run.record(SOAK, name, "cellar", count)


def soak(run: Run) -> None:
    """With the default settings, in the first round only."""
    if run.round > 1:
        return
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with run.start(run.cellar) as server:
        run.record(SOAK, "resident MiB, empty", "cellar", server.resident_mebibytes())
        run.fill(server, "load")
        asyncio.run(apply_load(run, server))
        server("FLUSHALL")
        time.sleep(run.scaled(10))
        run.record(
            SOAK,
            f"resident MiB, {run.scaled(10)} s after FLUSHALL",
            "cellar",
            server.resident_mebibytes(),
        )
