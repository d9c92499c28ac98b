#!/usr/bin/python3
"""Checks that every #include points to its own folder or to one that is listed before it, so that there is no cycle."""

import re
import subprocess
import sys
from pathlib import Path

LAYERS = """
    base protocol net/curl net/tls net
    engine/keys engine/containers engine/core engine/tables engine/redis engine/catalog
    persistence/files persistence/wal persistence/snapshot persistence/recovery persistence/history
    persistence/rdb
    database cluster
    server/config server/core server/acl server/blocking server/pubsub server/transactions server/tracking
    server/metrics server/replication server/dispatch server/scripting server/interop server/cluster
    server/commands server/commands/tables server/commands/redis server/commands/admin
    server/routing server/commands/cluster server/app
    embed/include/cellar/v1 embed/include/cellar embed embed/server embed/example embed/bench
    tools/client tools/tables tools/cli tools/sqlite tools/balance tools/bench tools/check tools/cluster tools/inspect
    tools/migrate tools/sql
    tools/compression tools/transfer/input tools/transfer/values tools/transfer/records tools/transfer/csv
    tools/transfer/versions tools/transfer
    tools/web/page tools/web tools/web/crawl tools/web/ingest tools/web/search
    tools/console/core tools/console/api tools/console tools
""".split()

# The first of each pair includes nothing from the second, although the order would allow it.
APART = [
    ("tools", "server"),
    ("tools", "embed"),
    ("engine", "net"),
    ("engine", "protocol"),
    ("engine/redis", "engine/tables"),
]


def faults_in(source: Path) -> list[str]:
    if str(source.parent) not in LAYERS:
        return [f"{source}: its folder has no place in {__file__}"]
    allowed = LAYERS[: LAYERS.index(str(source.parent)) + 1]
    included = map(Path, re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE))
    return [
        f"{source}: may not include {header}"
        for header in included
        if str(header.parent) not in allowed
        or any(source.is_relative_to(a) and header.is_relative_to(b) for a, b in APART)
    ]


if __name__ == "__main__":
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.h", "*.cpp", ":!tests"]
    sources = [Path(name) for name in subprocess.check_output(listing, text=True).split() if Path(name).exists()]
    faults = [fault for source in sources for fault in faults_in(source)]
    sys.exit("\n".join(faults) if faults else None if sources else "there are no sources here")
