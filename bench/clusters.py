"""Throw-away clusters: Cellar's with its etcd, and Redis's."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Any, TypeVar

import redis

from bench.network import CLUSTER_PORT_DISTANCE, Host, Network, lasting_port
from bench.servers import ENDS_WITH_PARENT, Program, Server, require, wait_until

Self = TypeVar("Self", bound="Group")


class EtcdMember:
    def __init__(self, host: Host, scratch: Path, scheme: str) -> None:
        self.host = host
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        port = lasting_port()
        self.url = f"{scheme}://{host.ip}:{port}"
        self.peer_url = f"http://{host.ip}:{port + CLUSTER_PORT_DISTANCE}"
        self.flags: list[str] = []

    def start(self) -> None:
        command = [*self.host.enter, *ENDS_WITH_PARENT, "etcd", "--name", self.folder.name, "--logger", "zap"]
        command += ["--data-dir", str(self.folder / "data"), "--listen-client-urls", self.url]
        command += ["--advertise-client-urls", self.url, "--listen-peer-urls", self.peer_url]
        command += ["--initial-advertise-peer-urls", self.peer_url, *self.flags]
        with open(self.folder / "output", "w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)

    def has_started(self) -> bool:
        output = (self.folder / "output").read_text()
        require(self.process.poll() is None, f"etcd did not start:\n{output}")
        return "serving client traffic" in output

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Etcd:
    def __init__(self, network: Network, scratch: Path, size: int = 1, *flags: str) -> None:
        scheme = "https" if "--cert-file" in flags else "http"
        self.members = [EtcdMember(network.new_host(), scratch, scheme) for _ in range(size)]
        everyone = ",".join(f"{member.folder.name}={member.peer_url}" for member in self.members)
        for member in self.members:
            member.flags = ["--initial-cluster", everyone, *flags]
        self.urls = ",".join(member.url for member in self.members)
        self.start()

    def start(self) -> None:
        for member in self.members:
            member.start()
        wait_until(lambda: all(member.has_started() for member in self.members), "etcd to start")

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def call(self, path: str, **request: object) -> Any:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.members[0].url}/v3/{path}", json.dumps(request).encode()) as answer:
            return json.load(answer)


class Group(contextlib.AbstractContextManager["Group"]):
    """What both kinds of cluster have. Its nodes go at the end of the `with` block."""

    def __init__(self, program: Program, scratch: Path, network: Network, flags: tuple[str, ...]) -> None:
        self.program = program
        self.scratch = scratch
        self.network = network
        self.flags = (*flags, *(("--protected-mode", "no") if network.can_cut else ()))
        self.nodes: list[Server] = []

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.__exit__()

    def add_node(self, *flags: str) -> Server:
        host = self.network.new_host()
        self.nodes.append(Server(self.program, self.scratch, *self.flags, *flags, host=host, port=lasting_port()))
        return self.nodes[-1]

    def hosts(self) -> list[Host]:
        return [node.host for node in self.nodes]

    def cpu_seconds(self) -> float:
        return sum(node.cpu_seconds() for node in self.nodes)

    def create(self, shards: int, copies: int) -> None:
        raise NotImplementedError

    def shards(self) -> list[list[Server]]:
        """The nodes of each, with its primary first."""
        raise NotImplementedError

    def is_whole(self) -> bool:
        """Whether every shard serves, and has all its copies."""
        raise NotImplementedError


class Cluster(Group):
    def __init__(
        self, program: Program, scratch: Path, *flags: str, network: Network = Network(), etcd: Etcd | None = None
    ) -> None:
        self.etcd = etcd or Etcd(network, scratch)
        own = ("--cluster-etcd", self.etcd.urls, "--cluster-name", "trial", "--threads", "1")
        super().__init__(program, scratch, network, (*own, *flags))

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.etcd.kill()
        for member in self.etcd.members:
            shutil.rmtree(member.folder)

    def running(self) -> list[Server]:
        return [node for node in self.nodes if node.process.poll() is None]

    def tool(self, *words: object, node: Server | None = None) -> subprocess.CompletedProcess[str]:
        """Runs the cellar program."""
        node = node or self.running()[0]
        command = [str(self.program.path.with_name("cellar")), *map(str, words), "-s", node.socket]
        command += ["-a", node.password] if node.password else []
        return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def operate(self, *words: object) -> None:
        finished = self.tool("cluster", *words)
        require(finished.returncode == 0, finished.stderr)

    def status(self, node: Server | None = None) -> Any:
        return json.loads((node or self.running()[0])("CLUSTER", "STATUS"))

    def add_spares(self, count: int, *flags: str) -> list[Server]:
        added = [self.add_node(*flags) for _ in range(count)]
        self.await_spares(added)
        return added

    def await_spares(self, nodes: list[Server]) -> None:
        def spares() -> set[str]:
            return {spare["address"] for spare in self.status()["spares"] if spare["up"]}

        wait_until(lambda: spares() >= {node.address for node in nodes}, "nodes to register")

    def create(self, shards: int, copies: int) -> None:
        self.add_spares(shards * copies)
        self.operate("create", "--copies", copies)

    def shards(self) -> list[list[Server]]:
        by_address = {node.address: node for node in self.nodes}
        return [[by_address[node["address"]] for node in shard["nodes"]] for shard in self.status()["shards"]]

    def is_whole(self) -> bool:
        status = self.status()
        nodes = [node for shard in status["shards"] for node in shard["nodes"]]
        return (
            status["etcd"]
            and not status["balancing"]
            and all(shard["serving"] and len(shard["nodes"]) == status["copies"] for shard in status["shards"])
            and all(node["up"] and node["in_sync"] for node in nodes)
        )


class RedisCluster(Group):
    """With its log on, and as quick to fail over as Cellar."""

    def __init__(self, program: Program, scratch: Path, network: Network = Network()) -> None:
        flags = ("--cluster-enabled", "yes", "--appendonly", "yes", "--cluster-node-timeout", "3000")
        super().__init__(program, scratch, network, (*flags, "--repl-diskless-sync-delay", "0"))

    def create(self, shards: int, copies: int) -> None:
        addresses = [self.add_node().address for _ in range(shards * copies)]
        command = ["redis-cli", "--cluster", "create", *addresses, "--cluster-replicas", str(copies - 1)]
        subprocess.run([*command, "--cluster-yes"], capture_output=True, check=True)
        wait_until(self.is_whole, "Redis Cluster to form")

    def shards(self) -> list[list[Server]]:
        primaries = [node for node in self.nodes if node.info("role") == "master"]
        return [[each, *(n for n in self.nodes if n.info("master_port") == str(each.port))] for each in primaries]

    def is_whole(self) -> bool:
        with contextlib.suppress(redis.ConnectionError):
            return all(
                b"cluster_state:ok" in node("CLUSTER", "INFO")
                and b"fail" not in node("CLUSTER", "NODES")
                and node.info("master_link_status") in ("", "up")
                for node in self.nodes
            )
        return False
