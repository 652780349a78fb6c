"""A bar chart of speed-ups, as SVG."""

import math
from html import escape

COLORS = ("#1f6fb2", "#e08a1e")
LEFT, WIDTH, BAR, TOP, LEGEND = 190, 430, 15, 58, 250


def text(x: float, y: float, words: str, style: str = "") -> str:
    printable = "".join(c if c.isprintable() else "?" for c in words)
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(printable)}</text>'


def bars(title: str, series: list[str], rows: list[tuple[str, list[float]]]) -> str:
    """One group of bars for each row, and a line at 1, where petscmic and its peer are level."""
    scale = WIDTH / max([1.0, *(value for _, values in rows for value in values if math.isfinite(value))])
    step = BAR * len(series) + 9
    height = TOP + step * len(rows) + 22
    parts = ['<rect width="100%" height="100%" fill="white"/>', text(10, 22, title, 'font-weight="bold"')]
    for k, name in enumerate(series):
        parts.append(f'<rect x="{LEFT + LEGEND * k}" y="34" width="11" height="11" fill="{COLORS[k]}"/>')
        parts.append(text(LEFT + LEGEND * k + 16, 44, name))
    parts.append(f'<path d="M{LEFT + scale:.0f} {TOP - 4}V{height - 22}" stroke="#555" stroke-dasharray="3"/>')
    parts.append(text(LEFT + scale, height - 8, "equal speed", 'text-anchor="middle" fill="#555"'))
    for r, (name, values) in enumerate(rows):
        parts.append(text(LEFT - 8, TOP + step * r + BAR * len(series) / 2 + 4, name[:26], 'text-anchor="end"'))
        for k, value in enumerate(values):
            if math.isfinite(value):
                y = TOP + step * r + BAR * k
                size = f'width="{value * scale:.0f}" height="{BAR - 1}"'
                parts.append(f'<rect x="{LEFT}" y="{y}" {size} fill="{COLORS[k]}"/>')
                parts.append(text(LEFT + value * scale + 5, y + BAR - 3, f"{value:.2f}"))
    size = f'width="{LEFT + WIDTH + 50}" height="{height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
