"""Keeps 5,000 clients coming and going with a mixed load, and prints how many connections and commands they made.

Usage: bench_soak.py PORT SECONDS
An error reply or a lost connection ends it with a failure.
"""

import asyncio
import random
import resource
import sys
import time
from collections import Counter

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


async def client(port: int, deadline: float, dice: random.Random, counts: Counter[str]) -> None:
    await asyncio.sleep(dice.uniform(0, 4))
    while time.monotonic() < deadline:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        counts["connections"] += 1
        for _ in range(dice.randint(1, 10)):
            length = dice.randint(1, 300)
            work = WORK.format(key=dice.randrange(KEYS), other=dice.randrange(KEYS), value="x" * length, length=length)
            writer.write(work.encode())
            replies = await reader.readuntil(END)
            if b"\n-" in b"\n" + replies:
                raise RuntimeError(f"the server answered with an error: {replies!r}")
            counts["commands"] += work.count("\n")
            await asyncio.sleep(dice.uniform(0, 4))
        writer.close()
        await writer.wait_closed()


async def main(port: int, seconds: float) -> None:
    counts: Counter[str] = Counter()
    dice = random.Random(1)
    await asyncio.gather(*(client(port, time.monotonic() + seconds, dice, counts) for _ in range(CLIENTS)))
    print(counts["connections"], counts["commands"])


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    asyncio.run(main(int(sys.argv[1]), float(sys.argv[2])))
