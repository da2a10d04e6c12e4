"""Plot the loss against the time limit, from race.py's log.

    python benchmarks/race_plot.py LOG.jsonl PLOT.svg TABLE[@SPLIT]...

A point is the median over the tables of an entrant's loss over that of the best peer with the most time.
Only entrants that ran every table are drawn.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib import pyplot
from race import by_table


def main(log: Path, plot: Path, cases: list[str]) -> None:
    losses = by_table(pd.read_json(log, lines=True), cases)
    losses.columns = pd.MultiIndex.from_tuples((name, float(s)) for name, s in losses.columns.str.split(":"))
    peers = losses.drop(columns="automl", level=0)
    best = peers.xs(peers.columns.get_level_values(1).max(), axis=1, level=1).min(axis=1)
    ratios = losses.div(best, axis=0).dropna(axis=1).median().sort_index()

    figure, axes = pyplot.subplots(figsize=(6.4, 3.4), layout="constrained")
    for system, line in ratios.groupby(level=0):
        line.droplevel(0).plot(
            ax=axes, marker="o", label=system, linewidth=2.5 if system == "automl" else 1.2
        )
    axes.axhline(1, color="grey", linewidth=0.6, zorder=0)
    axes.set(
        xscale="log", xlabel="Time limit on two cores, in seconds", ylabel="Median loss over the best peer's"
    )
    axes.set_xticks(limits := ratios.index.unique(1), [f"{seconds:g}" for seconds in limits])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(plot)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
