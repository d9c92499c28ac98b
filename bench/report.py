"""Prints the results as Markdown tables, and draws the chart."""

import html
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Comparison:
    """The last column of a table."""

    heading: str
    text: Callable[[float, list[float]], str]  # from Cellar's median and the peers'


CHEAPER = Comparison("best peer / Cellar", lambda ours, peers: f"{min(peers) / ours:.2f}x")
SHARE = Comparison("Cellar / best peer", lambda ours, peers: f"{ours / min(peers):.2f}x")
MORE = Comparison("Cellar / best peer", lambda ours, peers: f"{ours / max(peers):.2f}x")
POINTS = Comparison("Cellar - best peer", lambda ours, peers: f"{ours - max(peers):+.1f}")


@dataclass(frozen=True)
class Table:
    title: str
    comparison: Comparison | None = None


CPU = Table("Server CPU for each operation, in microseconds", CHEAPER)
SECONDS = Table("Elapsed time, in seconds", CHEAPER)

Row = dict[str, list[float]]  # each column's samples
Results = dict[Table, dict[str, Row]]

PEERS = ("redis", "valkey", "kvrocks", "wget", "sqlite")


def describe(samples: list[float]) -> str:
    middle = statistics.median(samples)
    text = f"{middle:.0f}" if middle >= 100 else f"{middle:.3g}"
    if len(samples) == 1 or middle == 0:
        return text
    return f"{text} ±{50 * (max(samples) - min(samples)) / abs(middle):.0f}%"


def medians(row: Row, others: tuple[str, ...] = PEERS) -> tuple[float, list[float]]:
    """Cellar's, and the others'. There are no others unless a ratio can be taken."""
    ours = statistics.median(row.get("cellar", [0]))
    theirs = [statistics.median(row[name]) for name in others if name in row]
    return ours, [value for value in theirs if ours > 0 and value > 0]


def print_table(table: Table, rows: dict[str, Row]) -> None:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *(column[0].upper() + column[1:] for column in columns)]]
    lines += [[name, *(describe(row[c]) if c in row else "" for c in columns)] for name, row in rows.items()]
    for comparison, others in (table.comparison, PEERS), (
        Comparison("Cellar / baseline", SHARE.text),
        ("baseline",),
    ):
        pairs = [medians(row, others) for row in rows.values()]
        if comparison is None or not any(theirs for _, theirs in pairs):
            continue
        lines[0].append(comparison.heading)
        for line, (ours, theirs) in zip(lines[1:], pairs):
            line.append(comparison.text(ours, theirs) if theirs else "")
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n{table.title}:\n")
    for name, *cells in lines:
        print(
            "|",
            " | ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]),
            "|",
        )


def print_tables(results: Results) -> None:
    print("Medians of the rounds, ± half their range.")
    for table, rows in results.items():
        print_table(table, rows)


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


def draw_chart(results: Results, file: Path) -> bool:
    """Returns whether there was anything to draw."""
    compared = {name: medians(row) for name, row in results.get(CPU, {}).items()}
    ratios = {name: min(peers) / ours for name, (ours, peers) in compared.items() if peers}
    if ratios:
        file.write_text(chart(ratios))
    return bool(ratios)
