"""The race's results, as Markdown tables and as JSON."""

import os
import platform
import statistics
import subprocess
from dataclasses import asdict, dataclass
from typing import Any

from contests import TARGETS, Target
from heat import Result, Timing


def hardware() -> str:
    listing = subprocess.run(
        ["lscpu"], capture_output=True, text=True, check=True, env=os.environ | {"LC_ALL": "C"}
    )
    pairs = (line.partition(":") for line in listing.stdout.splitlines())
    facts = {name.strip(): value.strip() for name, _, value in pairs}
    names = ("CPU family", "CPU(s)", "L2 cache", "L3 cache")
    details = [f"{name} {facts[name]}" for name in names if name in facts]
    return ", ".join([facts.get("Model name", platform.machine()), *details])


def duration(timing: Timing) -> str:
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))
    scale, unit = next((each for each in units if timing.median >= each[0]), units[-1])
    return f"{timing.median / scale:.4g} {unit} ±{timing.spread:.0%}"


def progress(result: Result) -> str:
    case = result.case
    peers = "".join(
        f" | {name} [{timing.form}] {duration(timing)} = {result.ratio((name,)):.2f}x"
        for name, timing in result.timings.items()
        if name != "descent"
    )
    ours = duration(result.timings["descent"])
    return f"{result.contest:9} {case.shape:>15} {case.type} {case.threads}t {ours:>15}{peers}"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def row_name(result: Result) -> str:
    case = result.case
    batch = f", batch {case.batch}" if case.batch else ""
    loss = f", {case.loss}" if case.loss != "squared" else ""
    return case.shape + batch + loss + (", L2" if case.l2 else "")


def column_name(result: Result) -> str:
    threads = result.case.threads
    return f"{result.case.type}, {threads} thread{'s' if threads > 1 else ''}"


@dataclass
class Standing:
    """A target with the results that bear on it, and those of its peers that ran."""

    target: Target
    results: list[Result]
    peers: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        mean = statistics.geometric_mean(result.ratio(self.peers) for result in self.results)
        worst = min(self.results, key=lambda result: result.ratio(self.peers))
        bounds = {"mean": self.target.mean, "worst": self.target.worst}
        return {
            "work": self.target.title,
            "peers": self.peers,
            "mean": mean,
            "worst": worst.ratio(self.peers),
            "worst_case": f"{row_name(worst)}, {column_name(worst)}",
            "target": ", ".join(f"{name} ≥ {bound:g}" for name, bound in bounds.items() if bound),
            "met": mean >= self.target.mean and worst.ratio(self.peers) >= self.target.worst,
        }

    def grid(self) -> str:
        cells = {}
        for result in self.results:
            peer = min((result.timings[name] for name in self.peers), key=lambda t: t.median)
            spread = peer.spread + result.timings["descent"].spread
            ratio = result.ratio(self.peers)
            cells[row_name(result), column_name(result)] = f"{ratio:.2f} ±{spread:.0%}"
        columns = sorted({column for _, column in cells})
        rows = dict.fromkeys(row for row, _ in cells)
        title = f"{self.target.title}: {', '.join(self.peers)}"
        body = [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]
        return table([[title, *columns], *body])


def standings(results: list[Result]) -> list[Standing]:
    found = []
    for target in TARGETS:
        covered = [r for r in results if r.contest in target.contests and target.covers(r.case)]
        peers = tuple(peer for peer in target.peers if all(peer in r.timings for r in covered))
        if covered and peers:
            found.append(Standing(target, covered, peers))
    return found


def markdown(results: list[Result], versions: list[str], complete: bool) -> str:
    rows = [["Work", "Fastest of", "Mean", "Worst", "Worst case", "Target", "Result"]]
    for standing in standings(results):
        s = standing.summary()
        figures = [f"{s['mean']:.2f}", f"{s['worst']:.2f}", s["worst_case"], s["target"]]
        verdict = ("met" if s["met"] else "missed") if s["target"] else ""
        rows.append([s["work"], ", ".join(s["peers"]), *figures, verdict])
    notes = [
        "A ratio is the peer's median time over descent's, so above 1 descent is faster.",
        "± adds the half interquartile ranges of the two. Means are geometric.",
        *([] if complete else ["This was part of the race: a result holds for these cases only."]),
        f"Hardware: {hardware()}",
        f"Software: {'; '.join(versions)}",
    ]
    grids = [standing.grid() for standing in standings(results)]
    return "\n\n".join([*grids, table(rows), "\n".join(notes)])


def document(results: list[Result], versions: list[str], complete: bool) -> dict[str, Any]:
    return {
        "hardware": hardware(),
        "software": versions,
        "complete": complete,
        "targets": [standing.summary() for standing in standings(results)],
        "results": [asdict(result) for result in results],
    }
