"""Uses a server through redis-py as applications do. The argument is its port."""

import sys
import threading

import redis


def check(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, got {actual!r}")


def caches(client: redis.Redis) -> None:
    check(client.set("page", "text", ex=100, nx=True), True)
    check(client.get("page"), "text")
    check(list(client.scan_iter("p*")), ["page"])
    check(client.pipeline().incr("n").hset("h", "a", 1).hgetall("h").execute(), [1, 1, {"a": "1"}])


def notices_conflicts(client: redis.Redis) -> None:
    with client.pipeline() as transaction:
        transaction.watch("n")
        client.incr("n")
        transaction.multi()
        transaction.set("n", 0)
        try:
            transaction.execute()
        except redis.WatchError:
            pass
    check(client.get("n"), "2")


def locks(client: redis.Redis) -> None:
    def add() -> None:
        for _ in range(20):
            with client.lock("lock", timeout=60, sleep=0.001) as lock:
                lock.extend(1)
                client.set("sum", int(client.get("sum") or 0) + 1)

    threads = [threading.Thread(target=add) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    check(client.get("sum"), "60")


def subscribes(client: redis.Redis) -> None:
    listener = client.pubsub()
    listener.psubscribe("news.*")
    messages = listener.listen()
    check(next(messages)["type"], "psubscribe")
    check(client.publish("news.uk", "hello"), 1)
    check(next(messages), {"type": "pmessage", "pattern": "news.*", "channel": "news.uk", "data": "hello"})


def administers(client: redis.Redis) -> None:
    check(client.client_info()["name"], "app")
    check({entry["name"] for entry in client.client_list()}, {"app"})
    check(client.info()["db1"]["expires"], 1)
    check(client.config_set("slowlog-log-slower-than", 0), True)
    client.echo("slow")
    check(client.slowlog_get(1)[0]["command"] in ("ECHO slow", b"ECHO slow"), True)  # versions differ in decoding it


for scenario in (caches, notices_conflicts, locks, subscribes, administers):
    scenario(redis.Redis("127.0.0.1", int(sys.argv[1]), db=1, client_name="app", decode_responses=True))
print("passed")
