"""Draws each row's lead as a bar on a logarithmic scale, in SVG."""

import math
from html import escape

from .race import Result
from .rows import Group
from .table import NOISE, lead_text

# Lengths are in pixels.
WIDTH = 820
MARGIN = 16
HEADER_HEIGHT = 76
LINE_HEIGHT = 18
BAR_HEIGHT = 12
BASELINE = 4  # from the middle of a line to the foot of its text
GAP = 6
PLOT_LEFT = 190
PLOT_RIGHT = 590
PEER_LEFT = 645
# The scale, as powers of two. A longer bar ends at the edge, and its label has the value.
LOWEST_POWER = -2
HIGHEST_POWER = 3

INK = "#1f2328"
FAINT_INK = "#59636e"
GRID = "#dde1e6"
AHEAD = "#2a6fbb"
LEVEL = "#8c959f"
BEHIND = "#d1600f"


def x_of(lead: float) -> float:
    power = min(max(math.log2(lead), LOWEST_POWER), HIGHEST_POWER)
    share = (power - LOWEST_POWER) / (HIGHEST_POWER - LOWEST_POWER)
    return PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + BASELINE:.1f}" {style}>{escape(content)}</text>'


def bar(y: float, result: Result, lead: float) -> list[str]:
    left, right = sorted((x_of(1), x_of(lead)))
    colour = AHEAD if lead >= NOISE else LEVEL if lead * NOISE > 1 else BEHIND
    return [
        text(MARGIN + GAP, y, result.row.name),
        f'<rect x="{left:.1f}" y="{y - BAR_HEIGHT / 2}" width="{right - left:.1f}"'
        f' height="{BAR_HEIGHT}" fill="{colour}"/>',
        text(right + GAP, y, lead_text(lead), 'class="value"'),
        text(PEER_LEFT, y, result.peer_name or "", 'class="faint"'),
    ]


def axis(bottom: float) -> list[str]:
    shapes = [text(PEER_LEFT, HEADER_HEIGHT - GAP * 2, "best peer", 'class="faint"')]
    for power in range(LOWEST_POWER, HIGHEST_POWER + 1):
        x = x_of(2**power)
        colour = INK if power == 0 else GRID
        shapes.append(f'<path d="M{x} {HEADER_HEIGHT}V{bottom}" stroke="{colour}"/>')
        for y in (HEADER_HEIGHT - GAP * 2, bottom + GAP * 2):
            shapes.append(text(x, y, f"{2**power:g}x", 'class="faint" text-anchor="middle"'))
    return shapes


def draw(results: list[Result]) -> str:
    title = "tarn against the best peer of each row"
    legend = (
        "The peer's time or memory divided by tarn's, on a log scale: right of 1x, tarn leads."
        " Bars stop at the scale's ends."
    )
    shapes = []
    y = float(HEADER_HEIGHT)
    for group in Group:
        members = [(each, each.lead) for each in results if each.row.group is group and each.lead]
        if members:
            y += LINE_HEIGHT
            shapes.append(text(MARGIN, y, group.value, 'font-weight="bold"'))
            for result, lead in members:
                y += LINE_HEIGHT
                shapes += bar(y, result, lead)
            y += GAP
    bottom = y + GAP
    height = bottom + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
            f' viewBox="0 0 {WIDTH} {height}"'
            f' font-family="sans-serif" font-size="12" fill="{INK}">',
            f"<title>{title}</title>",
            f"<style>.faint {{ fill: {FAINT_INK}; font-size: 11px }}"
            " .value { stroke: white; stroke-width: 3px; paint-order: stroke }</style>",
            '<rect width="100%" height="100%" fill="white"/>',
            text(MARGIN, MARGIN, title, 'font-size="15" font-weight="bold"'),
            text(MARGIN, MARGIN + LINE_HEIGHT + GAP, legend, 'class="faint"'),
            *axis(bottom),
            *shapes,
            "</svg>\n",
        ]
    )
