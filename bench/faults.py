"""Harm for a cluster. Each fault has been undone by the time that it returns."""

import contextlib
import functools
import json
import os
import random
import signal
import time
from collections.abc import Callable, Iterator

from bench.clusters import Cluster, Group
from bench.network import Host
from bench.servers import Server, wait_until

# It takes the nodes of one shard, with the one to harm first, and for how many seconds.
Fault = Callable[[Group, list[Server], float], None]


def kill(_: Group, shard: list[Server], seconds: float) -> None:
    shard[0].kill()
    time.sleep(seconds)
    shard[0].start()


def kill_shard(_: Group, shard: list[Server], seconds: float) -> None:
    for node in shard:
        node.kill()
    for node in reversed(shard):
        time.sleep(seconds / len(shard))
        node.start()


def restart(_: Group, shard: list[Server], seconds: float) -> None:
    shard[0].stop()
    time.sleep(seconds)
    shard[0].start()


def pause(_: Group, shard: list[Server], seconds: float) -> None:
    shard[0].freeze()
    time.sleep(seconds)
    shard[0].process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def cut_off(host: Host, others: list[Host]) -> Iterator[None]:
    host.ignore(others)
    yield
    host.ignore([])


def isolate(group: Group, shard: list[Server], seconds: float) -> None:
    """From all but its clients."""
    etcd = [member.host for member in group.etcd.members] if isinstance(group, Cluster) else []
    with cut_off(shard[0].host, group.hosts() + etcd):
        time.sleep(seconds)


def split_shard(_: Group, shard: list[Server], seconds: float) -> None:
    """The others still reach both sides."""
    with cut_off(shard[0].host, [node.host for node in shard]):
        time.sleep(seconds)


def lose_tail(node: Server, size: int = 500) -> None:
    """Leaves a stopped node's folder as a power cut would: the machine has started again, and the log lacks its end."""
    path = node.folder / "cellar.cluster"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"boot": "an earlier one"}))
    log = max(node.folder.glob("*.log"))
    end = len(log.read_bytes().rstrip(b"\0"))
    if size > 0 and end > size + 4096:
        os.truncate(log, end - size)


def kill_if_not_last(group: Group, shard: list[Server]) -> bool:
    """A replica can be dropped at any moment, and nothing is promised once the last copy in sync has been harmed."""
    assert isinstance(group, Cluster)
    shard[0].kill()
    time.sleep(0.5)
    nodes = [node for each in group.status(shard[1])["shards"] for node in each["nodes"]]
    if any(node["address"] == shard[1].address and node["in_sync"] for node in nodes):
        return True
    shard[0].start()
    return False


def cut_power(group: Group, shard: list[Server], seconds: float) -> None:
    if not kill_if_not_last(group, shard):
        return
    lose_tail(shard[0])
    time.sleep(seconds / 4)
    shard[0].start()


def wipe(group: Group, shard: list[Server], seconds: float) -> None:
    assert isinstance(group, Cluster)
    former = shard[0]("CLUSTER", "MYID").decode()
    if not kill_if_not_last(group, shard):
        return
    shard[0].wipe()
    time.sleep(seconds / 4)
    shard[0].start()
    forget = functools.partial(group.tool, "cluster", "forget", former)
    wait_until(lambda: forget().returncode == 0, "a wiped node to be forgotten", 0.2)


def kill_without_etcd(group: Group, shard: list[Server], seconds: float) -> None:
    assert isinstance(group, Cluster)
    group.etcd.kill()
    kill(group, shard, seconds)
    group.etcd.start()


def pause_with_etcd_member(group: Group, shard: list[Server], seconds: float) -> None:
    """A swap that the member has taken may be made once it goes on."""
    assert isinstance(group, Cluster)
    member = random.choice(group.etcd.members).process
    member.send_signal(signal.SIGSTOP)
    pause(group, shard, seconds)
    member.send_signal(signal.SIGCONT)


def kill_in_moves(group: Group, shard: list[Server], seconds: float) -> None:
    """Empties the shard and forms it anew, and kills some node while the slots leave and while they return."""
    assert isinstance(group, Cluster)

    def disturb() -> None:
        time.sleep(random.uniform(0, 0.3))
        kill(group, [random.choice(group.nodes)], seconds / 2)
        wait_until(group.is_whole, "the moves to end", 0.1)

    ids = [node("CLUSTER", "MYID").decode() for node in shard]
    shard[0]("CLUSTER", "DRAIN", ids[0])
    disturb()
    for node, name in zip(shard, ids):
        node.kill()
        group.operate("forget", name)
    for node in shard:
        node.wipe()
        node.start()
    group.await_spares(shard)
    shard[0]("CLUSTER", "REBALANCE")
    disturb()


PROCESS_FAULTS: list[Fault] = [kill, kill_shard, restart, pause]
PARTITIONS: list[Fault] = [isolate, split_shard]
CELLAR_FAULTS: list[Fault] = [cut_power, wipe, kill_without_etcd, pause_with_etcd_member, kill_in_moves]


def strike(group: Group, fault: Fault, hits_primary: bool, seconds: float) -> None:
    shard = random.choice(group.shards())
    fault(group, shard if hits_primary else shard[::-1], seconds)
    wait_until(group.is_whole, f"the cluster to get over {fault.__name__}", 0.1)
