"""Where throw-away servers run: on loopback, or each in a network namespace, so that it can be cut off."""

import contextlib
import ctypes
import os
import random
import socket
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

CLONE_NEWNET = 0x40000000
CLUSTER_PORT_DISTANCE = 10_000


@dataclass(frozen=True)
class Host:
    ip: str = "127.0.0.1"
    enter: tuple[str, ...] = ()  # the words that run a command there

    def ignore(self, others: Iterable["Host"]) -> None:
        """Drops all that comes from them, and from now on nothing else."""
        drops = "".join(f"ip saddr {other.ip} drop\n" for other in others if other != self)
        rules = f"flush ruleset\ntable ip cut {{\nchain input {{\ntype filter hook input priority 0\n{drops}}}\n}}\n"
        assert self.enter, "this would change the machine's own firewall"
        subprocess.run([*self.enter, "nft", "-f", "-"], input=rules, text=True, check=True)


def lasting_port() -> int:
    """A free port, with its cluster port. No connection takes either while its server is down: they are too low."""
    while True:
        port = random.SystemRandom().randrange(10_000, 20_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            socket.create_server(("127.0.0.1", port + CLUSTER_PORT_DISTANCE)).close()
            return port


class Network:
    """Loopback."""

    can_cut = False

    def new_host(self) -> Host:
        return Host()


class Bridge(Network):
    """Hosts that reach each other and the calling thread, and nothing else."""

    can_cut = True

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._count = 1
        self._ip((), "link set lo up", "link add br0 type bridge", "addr add 10.77.0.1/16 dev br0", "link set br0 up")

    def new_host(self) -> Host:
        self._count += 1
        # The namespace lasts until this process's input is closed.
        command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
        holder = self._stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert holder.stdout is not None
        holder.stdout.readline()
        host = Host(f"10.77.{self._count // 256}.{self._count % 256}", ("nsenter", f"--target={holder.pid}", "--net"))
        link = f"host{self._count}"
        self._ip((), f"link add {link} type veth peer name eth0 netns {holder.pid}", f"link set {link} master br0 up")
        self._ip(host.enter, "link set lo up", f"addr add {host.ip}/16 dev eth0", "link set eth0 up")
        return host

    @staticmethod
    def _ip(enter: tuple[str, ...], *commands: str) -> None:
        subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@contextlib.contextmanager
def own_network() -> Iterator[Network]:
    """Moves this thread, and what it starts, to a Bridge. That takes root; without, it gives loopback."""
    trial = "ip link add br0 type bridge && ip link add v0 type veth peer name v1 && nft add table ip trial"
    if subprocess.run(["unshare", "--net", "sh", "-c", trial], capture_output=True).returncode != 0:
        yield Network()
        return
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as former, contextlib.ExitStack() as stack:
        if libc.unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        stack.callback(libc.setns, former.fileno(), CLONE_NEWNET)
        yield Bridge(stack)
