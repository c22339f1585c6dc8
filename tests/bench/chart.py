"""Draws each engine's total time as an SVG bar chart."""

from collections.abc import Mapping
from xml.sax.saxutils import escape

from bench.job import Report
from bench.table import total

LABELS = {"spark": "Spark", "firesteel": "Firesteel", "comet": "Comet", "duckdb": "DuckDB, without Spark"}
WIDTH, LEFT, TOP, ROW, LONGEST = 680, 170, 44, 32, 440


def draw(title: str, reports: Mapping[str, Report]) -> str:
    totals = sorted(((total(report), name) for name, report in reports.items()), reverse=True)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{TOP + ROW * len(totals) + 8}" '
        'font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (seconds, name) in enumerate(totals):
        top, length = TOP + row * ROW, round(LONGEST * seconds / totals[0][0])
        colour = "#d9480f" if name == "firesteel" else "#adb5bd"
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 16}" text-anchor="end">{escape(LABELS.get(name, name))}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length}" height="22" fill="{colour}"/>',
            f'<text x="{LEFT + length + 6}" y="{top + 16}">{seconds:.0f} s</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
