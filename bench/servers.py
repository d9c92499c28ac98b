"""Throw-away servers on loopback."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redis

from bench.network import Host

Word = str | bytes | int

NO_FILES = ("--appendonly", "no", "--save", "")
# What Cellar does by default, for a peer. It is spared the snapshots, since a forked child's CPU would not be counted.
PEER_LOG = ("--appendonly", "yes", "--auto-aof-rewrite-percentage", "0", "--save", "")
ENDS_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")


class BenchError(Exception):
    """A measurement could not be made."""


def require(condition: object, failure: str) -> None:
    if not condition:
        raise BenchError(failure)


def wait_until(condition: Callable[[], object], what: str, interval: float = 0.01) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(interval)


def encode(words: Sequence[Word]) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(part), part) for part in parts)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass(frozen=True)
class Program:
    name: str
    path: Path

    @property
    def is_cellar(self) -> bool:
        return self.name in ("cellar", "baseline")

    @property
    def one_thread(self) -> tuple[str, ...]:
        return ("--threads", "1") if self.is_cellar else ("--workers", "1") if self.name == "kvrocks" else ()


class Server(contextlib.AbstractContextManager["Server"]):
    """A running server with an empty folder of its own. Both go at the end of the `with` block.

    With `config`, it runs from a file that holds that text, as Sentinels and the servers that they watch must.
    """

    def __init__(
        self,
        program: Program,
        scratch: Path,
        *flags: str,
        config: str | None = None,
        host: Host = Host(),
        port: int = 0,
    ) -> None:
        self.program = program
        self.name = program.name
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.host = host
        self.port = port or free_port()
        self.address = f"{host.ip}:{self.port}"
        self.password = flags[flags.index("--requirepass") + 1] if "--requirepass" in flags else None
        # Commands go through its own socket, so that they can never reach another server.
        self.socket = str(self.folder / "socket")
        self.arguments = [*flags, "--bind", host.ip, "--port", str(self.port)]
        self.arguments += ["--dir", str(self.folder), "--unixsocket", self.socket]
        if config is not None:
            (self.folder / "node.conf").write_text(config)
            self.arguments.insert(0, str(self.folder / "node.conf"))
        self._client = redis.Redis(unix_socket_path=self.socket, password=self.password)
        self._client.response_callbacks.clear()
        self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)  # the run's own folder takes what a dying child leaves

    def start(self) -> None:
        """Starts it again after kill(), and returns once it has loaded its files."""
        command = [*self.host.enter, *ENDS_WITH_PARENT, str(self.program.path), *self.arguments]
        with open(self.folder / "output", "a") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        wait_until(self._answers, f"{self.name} to start")

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise BenchError(f"{self.name} did not start:\n{self.output()}")
        with contextlib.suppress(redis.ConnectionError):  # which LOADING is too
            return bool(self("PING"))
        return False

    def kill(self) -> None:
        """With any child that it has forked."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._client.connection_pool.disconnect()

    def stop(self) -> None:
        self.process.terminate()
        require(self.process.wait() == 0, f"{self.name} did not stop cleanly:\n{self.output()}")
        self._client.connection_pool.disconnect()

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def wipe(self) -> None:
        """Empties the folder of a Cellar that is not running."""
        for path in self.folder.glob("*.*"):
            path.unlink()

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    @contextlib.contextmanager
    def thawed(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        yield
        self.freeze()

    def __call__(self, *words: Word) -> Any:
        return self._client.execute_command(*words)

    def pipe(self, requests: Iterable[bytes]) -> None:
        """Sends encoded requests through `redis-cli --pipe`."""
        command = ["redis-cli", "-s", self.socket, "--pipe"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as loader:
            assert loader.stdin is not None
            loader.stdin.writelines(requests)
        require(loader.returncode == 0, f"{self.name} refused some of its data")

    def info(self, field: str) -> str:
        lines = self("INFO").decode().splitlines()
        return str(
            next(
                (line.split(":", 1)[1] for line in lines if line.startswith(f"{field}:")),
                "",
            )
        )

    def cpu_seconds(self) -> float:
        return float(self.info("used_cpu_sys")) + float(self.info("used_cpu_user"))

    def resident_mebibytes(self) -> float:
        return kibibytes(Path(f"/proc/{self.process.pid}/status"), "VmRSS") / 1024

    def peak_mebibytes(self) -> float:
        """The most that has been resident since the start, or since forget_peak()."""
        return kibibytes(Path(f"/proc/{self.process.pid}/status"), "VmHWM") / 1024

    def forget_peak(self) -> None:
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")

    def is_saving(self) -> bool:
        return self.info("rdb_bgsave_in_progress") == "1"

    def settle(self, seconds: float) -> None:
        """Ends the work that earlier writes have left: Cellar's next snapshot, and a sync of the log."""
        if self.program.is_cellar:
            self("SAVE")
        time.sleep(seconds)

    def save_in_background(self) -> None:
        self("BGSAVE", "SCHEDULE")
        wait_until(lambda: not self.is_saving(), "a snapshot", 0.1)

    def follow(self, primary: "Server") -> None:
        self("REPLICAOF", "127.0.0.1", primary.port)
        wait_until(lambda: self.info("master_link_status") == "up", "a full sync")


def kibibytes(proc_file: Path, field: str) -> int:
    lines = proc_file.read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
