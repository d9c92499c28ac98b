"""Redis's commands beyond plain keys, each from one client that pipelines all of its requests."""

import functools
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import redis

from bench.report import CHEAPER, Table
from bench.run import Run
from bench.servers import Server, Word, encode

TYPES_CPU = Table("Redis's other types: server CPU for each command, in microseconds", CHEAPER)

Request = Sequence[Word]
# What to send first, for a turn of that many requests.
Preparation = Callable[[int], Iterable[Request]]

dice = random.Random()

SCRIPT = "local old = redis.call('GET', KEYS[1]); redis.call('SET', KEYS[1], ARGV[1]); return old"
LIBRARY = f"#!lua name=bench\nredis.register_function('swap', function(KEYS, ARGV) {SCRIPT} end)"


@dataclass(frozen=True)
class Operation:
    name: str
    request: Callable[[int], Request]  # from its number in the turn
    prepare: Preparation = lambda _: ()
    count: int = 30_000  # in a turn, at the usual --rows
    first: Sequence[Request] = ()  # sent on the measured connection


def stream(count: int) -> Iterable[Request]:
    yield from (("XADD", "s", i + 1, "job", f"{i:016}") for i in range(count))
    yield ("XGROUP", "CREATE", "s", "g", 0)


def delivered_stream(count: int) -> Iterable[Request]:
    return [*stream(count), ("XREADGROUP", "GROUP", "g", "first", "STREAMS", "s", ">")]


def hashes(size: int, *options: Word) -> Preparation:
    return lambda count: (("HSETEX", f"h{i // size}", *options, "FIELDS", 1, f"f{i % size}", i) for i in range(count))


def bitmaps(_: int) -> Iterable[Request]:
    size = 2**17
    return [
        ("SET", "a", dice.randbytes(size)),
        ("SET", "b", dice.randbytes(size)),
        ("SETBIT", "last", 8 * size - 1, 1),
    ]


def sketches(size: int) -> Preparation:
    return lambda _: (("PFADD", name, *(f"{name}{i}" for i in range(size))) for name in "abc")


def place() -> tuple[str, str]:
    return f"{dice.uniform(10, 12):.6f}", f"{dice.uniform(45, 47):.6f}"


def places(_: int) -> Iterable[Request]:
    return (("GEOADD", "g", *place(), f"p{i}") for i in range(10_000))


def weighted_list(_: int) -> Iterable[Request]:
    numbers = dice.sample(range(10**6), 100)
    return [
        ("RPUSH", "l", *numbers),
        *(("SET", f"w{number}", dice.randrange(1000)) for number in numbers),
    ]


def texts(_: int) -> Iterable[Request]:
    return (("SET", name, "".join(dice.choices("acgt", k=200))) for name in "ab")


def strings(count: int) -> Iterable[Request]:
    return (("SET", f"k{i}", i) for i in range(count))


def any_place() -> str:
    return f"p{dice.randrange(10_000)}"


def any_field() -> Request:
    return "FIELDS", 1, f"f{dice.randrange(20)}"


OPERATIONS = [
    Operation(
        "XREADGROUP",
        lambda i: ("XREADGROUP", "GROUP", "g", i % 4, "COUNT", 1, "STREAMS", "s", ">"),
        stream,
    ),
    Operation("XACK", lambda i: ("XACK", "s", "g", i + 1), delivered_stream),
    Operation(
        "XAUTOCLAIM",
        lambda i: ("XAUTOCLAIM", "s", "g", i % 4, 0, i + 1, "COUNT", 1),
        delivered_stream,
    ),
    Operation(
        "HEXPIRE, 20 fields",
        lambda i: ("HEXPIRE", f"h{i // 20}", 1000 + i, *any_field()),
        hashes(20),
    ),
    Operation(
        "HEXPIRE, one large hash",
        lambda i: ("HEXPIRE", "h0", 1000, "FIELDS", 1, f"f{i}"),
        hashes(10**9),
    ),
    Operation("HSETEX", lambda i: ("HSETEX", f"h{i // 20}", "EX", 1000, *any_field(), i)),
    Operation(
        "HGETEX",
        lambda i: ("HGETEX", f"h{i // 20}", "EX", 2000, *any_field()),
        hashes(20, "EX", 1000),
    ),
    Operation("HTTL", lambda i: ("HTTL", f"h{i // 20}", *any_field()), hashes(20, "EX", 1000)),
    Operation("SETBIT", lambda _: ("SETBIT", "a", dice.randrange(2**20), 1), bitmaps),
    Operation("GETBIT", lambda _: ("GETBIT", "a", dice.randrange(2**20)), bitmaps),
    Operation(
        "BITFIELD",
        lambda i: ("BITFIELD", "a", "INCRBY", "u8", f"#{i}", 1, "GET", "i20", i),
        bitmaps,
    ),
    Operation("BITCOUNT, 128 KiB", lambda _: ("BITCOUNT", "a"), bitmaps, 3000),
    Operation("BITPOS, 128 KiB", lambda _: ("BITPOS", "last", 1), bitmaps, 3000),
    Operation("BITOP, 128 KiB", lambda _: ("BITOP", "AND", "c", "a", "b"), bitmaps, 2000),
    Operation("PFADD, sparse", lambda i: ("PFADD", f"p{i // 1000}", i)),
    Operation("PFADD, dense", lambda i: ("PFADD", "a", i), sketches(10_000)),
    Operation("PFCOUNT, cached", lambda _: ("PFCOUNT", "a"), sketches(10_000)),
    Operation("PFCOUNT, 3 dense", lambda _: ("PFCOUNT", "a", "b", "c"), sketches(10_000), 2000),
    Operation("PFMERGE, 3 dense", lambda _: ("PFMERGE", "a", "b", "c"), sketches(10_000), 3000),
    Operation("PFMERGE, 3 sparse", lambda _: ("PFMERGE", "a", "b", "c"), sketches(200), 100),
    Operation("GEOADD", lambda i: ("GEOADD", "g", *place(), f"p{i}")),
    Operation("GEODIST", lambda _: ("GEODIST", "g", any_place(), any_place()), places),
    Operation("GEOPOS", lambda _: ("GEOPOS", "g", any_place()), places),
    Operation(
        "GEOSEARCH, 20 found",
        lambda _: (
            "GEOSEARCH",
            "g",
            "FROMLONLAT",
            *place(),
            "BYRADIUS",
            "4.7",
            "km",
            "ASC",
            "WITHDIST",
        ),
        places,
        2000,
    ),
    Operation("SORT, 100 numbers", lambda _: ("SORT", "l"), weighted_list, 2000),
    Operation(
        "SORT, 100 with BY and GET",
        lambda _: ("SORT", "l", "BY", "w*", "GET", "w*"),
        weighted_list,
        1000,
    ),
    Operation("LCS, 200 bytes", lambda _: ("LCS", "a", "b"), texts, 500),
    Operation(
        "MSETEX, 3 keys",
        lambda i: ("MSETEX", 3, f"a{i}", i, f"b{i}", i, f"c{i}", i, "EX", 1000),
    ),
    Operation("EVAL, two calls", lambda i: ("EVAL", SCRIPT, 1, f"k{i}", i), count=10_000),
    Operation(
        "FCALL, two calls",
        lambda i: ("FCALL", "swap", 1, f"k{i}", i),
        lambda _: [("FUNCTION", "LOAD", "REPLACE", LIBRARY)],
        10_000,
    ),
    Operation("SPUBLISH, unheard", lambda i: ("SPUBLISH", f"c{i}", i)),
    Operation(
        "GET, tracked",
        lambda i: ("GET", f"k{i}"),
        strings,
        first=[("CLIENT", "TRACKING", "ON")],
    ),
]
NOTIFYING = Operation("SET, with a keyspace subscriber", lambda i: ("SET", f"k{i}", i))


def cpu_micros(preparation: bytes, requests: bytes, count: int, server: Server) -> float:
    server.pipe([encode(["FLUSHALL", "SYNC"]), preparation])
    before = server.cpu_seconds()
    server.pipe([requests])
    return 1e6 * (server.cpu_seconds() - before) / count


def cpu_micros_while_heard(measure: Callable[[Server], float], server: Server) -> float:
    server("CONFIG", "SET", "notify-keyspace-events", "KEA")
    with redis.Redis(unix_socket_path=server.socket).pubsub() as subscriber:
        subscriber.subscribe("__keyevent@0__:set")
        subscriber.get_message(timeout=60)
        return measure(server)


def knows(server: Server, commands: set[Word]) -> bool:
    with server.thawed():
        return all(server("COMMAND", "INFO", *commands))


def data_types(run: Run) -> None:
    with run.side_by_side(lambda _: None) as servers:
        for operation in [*OPERATIONS, NOTIFYING]:
            dice.seed(run.round)
            count = run.scaled(operation.count)
            preparation = list(operation.prepare(count))
            requests = [*operation.first, *map(operation.request, range(count))]
            measure: Callable[[Server], float] = functools.partial(
                cpu_micros,
                b"".join(map(encode, preparation)),
                b"".join(map(encode, requests)),
                count,
            )
            if operation is NOTIFYING:
                measure = functools.partial(cpu_micros_while_heard, measure)
            commands = {request[0] for request in [*preparation, *requests]}
            run.in_turns(
                TYPES_CPU,
                operation.name,
                [server for server in servers if knows(server, commands)],
                measure,
            )
