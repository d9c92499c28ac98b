"""Runs jobs through Celery or RQ. The arguments are the library and the server's port."""

import operator
import sys

import celery
import redis
import rq
from celery.contrib.testing.worker import start_worker


def add_up(numbers: list[int]) -> int:
    return sum(numbers)


def run_celery(url: str) -> list[object]:
    app = celery.Celery(broker=url, backend=url)
    task = app.task(add_up)
    with start_worker(app, perform_ping_check=False):
        return [task.delay([1, 2]).get(), celery.chord([task.s([1, 2]), task.s([3, 4])])(task.s()).get()]


def run_rq(url: str) -> list[object]:
    connection = redis.Redis.from_url(url)
    queue = rq.Queue(connection=connection)
    first = queue.enqueue(operator.add, 1, 2)
    second = queue.enqueue(operator.add, 3, 7, depends_on=first)
    rq.Worker([queue], connection=connection).work(burst=True, logging_level="ERROR")
    return [first.result, second.result]


if __name__ == "__main__":
    print({"Celery": run_celery, "RQ": run_rq}[sys.argv[1]](f"redis://127.0.0.1:{sys.argv[2]}"))
