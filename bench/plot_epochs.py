"""Draws cost per epoch against batch size: `plot_epochs.py EPOCH_BENCH.json OUT.svg`."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, each with its own marker.
RULES = {
    "sgd": ("Plain", "#0072b2", "o"),
    "momentum": ("Momentum", "#009e73", "s"),
    "adam": ("Adam", "#d55e00", "^"),
}
TICKS = {1: "1\nSGD", 10: "10", 100: "100", 1000: "1,000", 10_000: "all\nGD"}


def main(source: Path, target: Path) -> None:
    document = json.loads(source.read_text())
    costs: dict[str, dict[str, dict[str, float]]] = {}
    for run in document["benchmarks"]:
        shape, rule, batch = run["name"].split("/")[:3]
        costs.setdefault(shape, {}).setdefault(rule, {})[batch] = run["real_time"] / run["rows"]

    # Text stays text and ids stay the same, which keeps the file and its changes small.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "descent"})
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    panels = figure.subplots(1, len(costs), sharey=True, squeeze=False)[0]
    for panel, (shape, rules) in zip(panels, costs.items(), strict=True):
        for rule, by_batch in rules.items():
            label, colour, marker = RULES[rule]
            panel.plot(max(TICKS), by_batch.pop("full"), color=colour, marker=marker)
            sizes = [int(batch) for batch in by_batch]
            panel.plot(sizes, list(by_batch.values()), color=colour, marker=marker, label=label)
        rows, columns = map(int, shape.split("x"))
        panel.set(title=f"{rows:,} × {columns:,}", xlabel="Rows in a batch", xscale="log")
        panel.set_xticks(list(TICKS), list(TICKS.values()))
        panel.minorticks_off()
        panel.grid(color="#e4e4e4")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="ns a row", ylim=(0, None))
    panels[0].legend(frameon=False)
    figure.suptitle(f"Cost of one epoch ({document['context']['setting']})")
    figure.savefig(target, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
