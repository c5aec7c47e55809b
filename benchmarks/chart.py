"""Draws the speedups in a report of `accel bench --json`, one row for each group."""

import argparse
import json
import statistics
from pathlib import Path

from matplotlib import pyplot, ticker

TEXT_COLOR = "#24292f"
FASTER_COLOR = "#0969da"
SLOWER_COLOR = "#cf222e"


def draw_chart(report: Path, picture: Path) -> None:
    """Writes the same bytes for the same report."""
    run = json.loads(report.read_text(encoding="utf-8"))
    groups: dict[str, list[float]] = {}
    for result in run["results"]:
        if result.get("speedup") is not None:
            groups.setdefault(result["group"], []).append(result["speedup"])
    if not groups:
        raise SystemExit(f"{report} has no case with a baseline")
    means = {name: statistics.geometric_mean(each) for name, each in groups.items()}
    names = sorted(groups, key=lambda name: means[name])

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "accel"})
    figure, axes = pyplot.subplots(
        figsize=(8, 1.4 + 0.3 * len(names)), layout="constrained"
    )
    axes.axvline(1, color=TEXT_COLOR, linewidth=0.8)
    for row, name in enumerate(names):
        speedups = groups[name]
        colors = [
            FASTER_COLOR if speedup >= 1 else SLOWER_COLOR for speedup in speedups
        ]
        axes.scatter(speedups, [row] * len(speedups), c=colors, alpha=0.5, linewidths=0)
        axes.scatter(means[name], row, color=TEXT_COLOR, marker="|", s=160)
    axes.set_yticks(range(len(names)), names)
    axes.secondary_yaxis("right").set_yticks(
        range(len(names)), [f"{means[name]:,.2f}x" for name in names]
    )
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}x"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.grid(alpha=0.25)
    axes.set_xlabel("Speedup. A dot is a case, and a bar its group's geometric mean.")
    axes.set_title(f"accel beside {run['baseline']}, on {run['device_name']}")
    figure.savefig(picture, metadata={"Date": None})


def main() -> None:
    """Reads the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="what accel bench --json printed")
    parser.add_argument("picture", type=Path, help="an SVG or PNG file to write")
    arguments = parser.parse_args()
    draw_chart(arguments.report, arguments.picture)


if __name__ == "__main__":
    main()
