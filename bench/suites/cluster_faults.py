"""Random faults on real clusters, while their clients' histories are recorded."""

import random
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import faults
from bench.clusters import Cluster, Etcd, RedisCluster
from bench.histories import Verdict, Witnesses
from bench.network import own_network
from bench.report import Table
from bench.run import Run
from bench.servers import Program, require

FAULTS = Table("Random faults on three shards of two")

CLUSTERS_AT_ONCE = 3


def endure(program: Program, scratch: Path, kinds: list[faults.Fault], count: int, seed: int) -> Verdict:
    """The same seed gives both kinds of cluster the same faults."""
    chance = random.Random(seed)
    with own_network() as network:
        if not network.can_cut:
            print("partitions are left out, since they need root, network namespaces and nftables", file=sys.stderr)
            kinds = [kind for kind in kinds if kind not in faults.PARTITIONS]
        with (
            Cluster(program, scratch, network=network, etcd=Etcd(network, scratch, 3))
            if program.is_cellar
            else RedisCluster(program, scratch, network)
        ) as group:
            group.create(3, 2)
            witnesses = Witnesses(group.nodes)
            with witnesses.watching():
                for _ in range(count):
                    faults.strike(group, chance.choice(kinds), chance.random() < 0.75, chance.uniform(0, 7))
            return witnesses.verdict


def cluster_faults(run: Run) -> None:
    """In the first round only."""
    if run.round > 1:
        return
    common = faults.PROCESS_FAULTS + faults.PARTITIONS
    trials = [(run.cellar, "Cellar, lost files, etcd and moves", faults.CELLAR_FAULTS)]
    trials += [(each, f"{each.name.title()}, crashes, pauses and partitions", common) for each in run.contenders[:2]]
    lanes = min(CLUSTERS_AT_ONCE, run.scaled(105))
    count = run.scaled(105) // lanes
    with ProcessPoolExecutor(lanes * len(trials)) as pool:
        pending = [
            [pool.submit(endure, program, run.scratch, kinds, count, seed) for seed in range(lanes)]
            for program, _, kinds in trials
        ]
    for (program, row, _), futures in zip(trials, pending):
        verdicts = [future.result() for future in futures]
        lost = sum(verdict.lost for verdict in verdicts)
        violations = [each for verdict in verdicts for each in verdict.violations]
        require(not program.is_cellar or not (lost or violations), f"{row}: {lost} writes lost, and {violations[:5]}")
        run.record(FAULTS, row, "faults", lanes * count)
        run.record(FAULTS, row, "writes acknowledged", sum(verdict.acknowledged for verdict in verdicts))
        run.record(FAULTS, row, "lost", lost)
        run.record(FAULTS, row, "other operations not linearizable", len(violations))
