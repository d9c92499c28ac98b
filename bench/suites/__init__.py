"""The suites, by the names that the command line takes. docs/tools.md says what each runs."""

from collections.abc import Callable

from bench.run import Run
from bench.suites import (
    aggregates,
    cache,
    data_types,
    durability,
    embedded,
    failover,
    history,
    importing,
    long_jobs,
    moving,
    operations,
    replication,
    soak,
    sql,
    web,
)

SUITES: dict[str, Callable[[Run], None]] = {
    "rows": operations.rows,
    "bucket": operations.bucket,
    "versions": operations.versions,
    "strings": operations.strings,
    "types": data_types.data_types,
    "logged": operations.logged,
    "plain": operations.plain,
    "ycsb": operations.ycsb,
    "growth": operations.growth,
    "cache": cache.cache,
    "tail": long_jobs.tail,
    "large": long_jobs.large,
    "table-operations": history.table_operations,
    "history": history.history,
    "soak": soak.soak,
    "durability": durability.durability,
    "large-snapshots": durability.large_snapshots,
    "replication": replication.replication,
    "waiting": replication.waiting,
    "failover": failover.failover,
    "rdb-load": moving.rdb_load,
    "cut-over": moving.cut_over,
    "embedded": embedded.embedded,
    "crawl": web.crawl,
    "search": web.search,
    "rank": web.rank,
    "import": importing.importing,
    "sql": sql.sql,
    "aggregates": aggregates.aggregates,
}
