"""Draw the ratios of a run: `pytest bench --benchmark-json run.json`, then `python -m bench.chart run.json OUT.svg`."""

import json
import sys
from html import escape
from pathlib import Path

JOBS = [
    "loads / spvBinaryParse",
    "strip + compact / spirv-opt",
    "strip + dead code + compact / spirv-opt",
    "strip + canonicalize / spirv-opt",
    "disassemble / spvBinaryToText",
    "assemble / spvTextToBinary",
]
SERIES = {"all": ("whole corpus", "#1f6feb"), "small": ("under 8 KB", "#8cb8f7"), "large": ("8 KB and more", "#9aa4b0")}
WIDTH, LEFT, TOP, BAR, GAP = 760, 270, 56, 14, 12


def label(x, y, text, anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def bar(x, y, width, color, text):
    shape = f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{BAR - 2}" fill="{color}"/>'
    return shape + label(x + width + 5, y + BAR - 4, text)


def draw(ratios):
    scale = (WIDTH - LEFT - 50) / max(ratios[job, part] for job in JOBS for part in SERIES)
    row = len(SERIES) * BAR + GAP
    shapes = [label(WIDTH / 2, 18, "How many times faster than SPIRV-Tools, on one core", "middle")]
    shapes += [bar(LEFT + 120 * i, 30, BAR, color, name) for i, (name, color) in enumerate(SERIES.values())]
    for place, job in enumerate(JOBS):
        top = TOP + place * row
        shapes.append(label(LEFT - 8, top + 2 * BAR - 4, job, "end"))
        for i, (part, (_, color)) in enumerate(SERIES.items()):
            shapes.append(bar(LEFT, top + i * BAR, ratios[job, part] * scale, color, f"{ratios[job, part]:.0f}x"))
    size = f'width="{WIDTH}" height="{TOP + len(JOBS) * row}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    runs = [run["extra_info"] for run in json.loads(Path(sys.argv[1]).read_bytes())["benchmarks"]]
    Path(sys.argv[2]).write_text(draw({(run["job"], run["part"]): run["ratio"] for run in runs if run}))
