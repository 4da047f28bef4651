#!/usr/bin/env python3
"""Draws docs/speed.png from the table of speeds in the README."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent
ROW = re.compile(r"^\| (.+) \| (.+) \| ([\d.]+) \|$", re.MULTILINE)
FASTER, SLOWER = "#2b6cb0", "#c05621"


def main() -> None:
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    rows = ROW.findall(readme.split("\n## Speed\n")[1].split("\n## ")[0])
    ratios = [float(ratio) for _, _, ratio in rows]
    figure = Figure(figsize=(9, 0.33 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [f"{work} ({peer})" for work, peer, _ in rows],
        ratios,
        color=[FASTER if ratio >= 1 else SLOWER for ratio in ratios],
    )
    labels = [f"{ratio}\N{MULTIPLICATION SIGN}" for ratio in ratios]
    axes.bar_label(bars, labels, padding=3, bbox={"color": "white", "pad": 1})
    axes.axvline(1, color="grey", linewidth=1, zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    axes.set_xlabel("times as fast as the peer, on one core")
    for side in ("top", "right"):
        axes.spines[side].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
