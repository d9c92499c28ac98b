"""Prints the results of ./dev bench as Markdown tables, and draws the chart.

Usage: bench_report.py TABLES RESULTS CHART
TABLES has lines of key,comparison,title and RESULTS lines of key,server,row,value.
"""

import html
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

Row = dict[str, list[float]]  # each server's samples
Table = dict[str, Row]

# The last column of a table: its heading, and its text from Cellar's median and the peers'. "none" leaves it out.
COMPARISONS: dict[str, tuple[str, Callable[[float, list[float]], str]]] = {
    "cheaper": ("best peer / Cellar", lambda ours, peers: f"{min(peers) / ours:.2f}x"),
    "share": ("Cellar / best peer", lambda ours, peers: f"{ours / min(peers):.2f}x"),
    "more": ("Cellar / best peer", lambda ours, peers: f"{ours / max(peers):.2f}x"),
    "points": ("Cellar - best peer", lambda ours, peers: f"{ours - max(peers):+.1f}"),
}


def read_results(path: Path) -> dict[str, Table]:
    tables: dict[str, Table] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for line in path.read_text().splitlines():
        key, server, rest = line.split(",", 2)
        row, value = rest.rsplit(",", 1)
        tables[key][row][server].append(float(value))
    return tables


def describe(samples: list[float]) -> str:
    middle = statistics.median(samples)
    text = f"{middle:.0f}" if middle >= 100 else f"{middle:.3g}"
    if len(samples) == 1 or middle == 0:
        return text
    return f"{text} ±{50 * (max(samples) - min(samples)) / middle:.0f}%"


def medians(row: Row) -> tuple[float, list[float]]:
    """Cellar's, and the peers'. There are no peers unless a ratio can be taken."""
    peers = {server: statistics.median(samples) for server, samples in row.items()}
    ours = peers.pop("cellar", 0)
    return ours, [value for value in peers.values() if ours > 0 and value > 0]


def print_table(title: str, comparison: str, table: Table) -> None:
    servers = list(dict.fromkeys(server for row in table.values() for server in row))
    lines = [["", *(server.capitalize() for server in servers)]]
    lines += [[name, *(describe(row[s]) if s in row else "" for s in servers)] for name, row in table.items()]
    if comparison != "none" and len(servers) > 1:
        heading, compare = COMPARISONS[comparison]
        lines[0].append(heading)
        for line, (ours, peers) in zip(lines[1:], map(medians, table.values())):
            line.append(compare(ours, peers) if peers else "")
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n{title}:\n")
    for name, *cells in lines:
        print("|", " | ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), "|")


def chart(ratios: dict[str, float]) -> str:
    left, top, pitch, longest = 250, 48, 24, 440
    scale = longest / max(1, *ratios.values())
    bottom = top + pitch * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + longest + 70}" height="{bottom + 32}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="16" y="26" font-weight="bold">Operations for the same server CPU,'
        " against the better of Redis and Valkey</text>",
    ]
    for number, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y = top + pitch * number
        colour = "#2a6f97" if ratio >= 1 else "#c8553d"
        parts += [
            f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{html.escape(name)}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * scale:.0f}" height="17" fill="{colour}"/>',
            f'<text x="{left + max(ratio, 1) * scale + 6:.0f}" y="{y + 13}">{ratio:.1f}x</text>',
        ]
    par = f"{left + scale:.0f}"
    parts += [
        f'<path d="M{par} {top - 6}V{bottom}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{par}" y="{bottom + 16}" text-anchor="middle">the peer</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def main(declarations: Path, results: Path, chart_file: Path) -> None:
    tables = read_results(results)
    print("Medians of the rounds, ± half their range.")
    for line in declarations.read_text().splitlines():
        key, comparison, title = line.split(",", 2)
        if key in tables:
            print_table(title, comparison, tables[key])
    compared = {name: medians(row) for name, row in tables["cpu"].items()}
    if ratios := {name: min(peers) / ours for name, (ours, peers) in compared.items() if peers}:
        chart_file.write_text(chart(ratios))
        print(f"\nThe chart is in {chart_file.resolve()}", file=sys.stderr)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
