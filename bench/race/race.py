"""Races descent against its peers and prints the ratios beside their targets."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, nullcontext
from itertools import groupby
from pathlib import Path

import report
from contests import CONTESTS, SOFTMAX_GAP, SPARSE_GAP, Case, Contest, Shape
from heat import Disagreement, Result, problem_of, run_heat
from objective import GAPS
from workers import NATIVE, Field, RaceError, busy_core

TYPES = ["float32", "float64"]


def shape(text: str) -> Shape:
    rows, _, columns = text.partition("x")
    return int(rows), int(columns or 0)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="race",
        description=__doc__,
        epilog="example: race --native --contests gradient sgd --shapes 10000x20 --threads 1",
    )
    add = parser.add_argument
    add("--contests", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    add("--shapes", nargs="+", type=shape, metavar="ROWSxCOLUMNS", help="for step, ROWS parameters")
    add("--types", nargs="+", choices=TYPES, default=TYPES)
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--layout", choices=["columns", "rows"], default="columns", help="of descent's input")
    add("--native", action="store_true", help="only the C++ peers, which start at once")
    add("--avx2", action="store_true", help="hold both sides to AVX2, where a CPU has more")
    add("--quick", action="store_true", help="two small shapes a contest, and three rounds")
    add("--json", type=Path, metavar="FILE", help="also write every sample there")
    add("--folders", nargs=4, type=Path, required=True, help=argparse.SUPPRESS)  # From `run`.
    return parser


def cases(contest: Contest, options: argparse.Namespace) -> Iterator[Case]:
    shapes = contest.shapes + contest.slow_shapes
    if options.quick:
        shapes = ((20_000, 20),) if contest.work == "csv" else shapes[:2]
    for rows, columns in options.shapes or shapes:
        slow = not options.shapes and (rows, columns) in contest.slow_shapes
        width = 0 if contest.work == "step" else columns
        for dtype in ["float64"] if contest.only_double else options.types:
            end = min if dtype == "float32" else max
            counts = [end(options.threads)] if slow else options.threads
            if contest.busy:
                counts = [max(options.threads)]
            for threads in counts if contest.threaded else [1]:
                rate = contest.rate(width)
                gap = GAPS[dtype] if contest.same_gap else 0
                if contest.sparse_fit:
                    gap = SPARSE_GAP
                if contest.work == "softmax":
                    gap = SOFTMAX_GAP
                sizes = (rows, width, contest.batch, threads)
                layout = contest.layout or options.layout
                objective = (contest.loss, contest.penalty(rows), contest.classes((rows, columns)))
                yield Case(contest.work, dtype, *sizes, rate, gap, layout, *objective)


def race(options: argparse.Namespace, pool: Field, folder: Path) -> tuple[list[Result], list[str]]:
    """The results, and the cases that were left out because the answers differed."""
    results, failures = [], []
    budget = 0 if options.quick else 0.3
    for name in options.contests:
        contest = CONTESTS[name]
        peers = [peer for peer in contest.peers if peer in NATIVE or not options.native]
        if not peers:
            continue
        for _, group in groupby(cases(contest, options), lambda case: (case.shape, case.type)):
            same_data = list(group)
            problem = problem_of(same_data[0], folder)
            for case in same_data:
                try:
                    with busy_core(case.threads) if contest.busy else nullcontext():
                        timings = run_heat(case, problem, ["descent", *peers], pool, budget)
                    results.append(Result(name, case, timings))
                    print(report.progress(results[-1]), file=sys.stderr)
                except Disagreement as error:
                    failures.append(f"{name}, {case.shape}, {case.type}: {error}")
    return results, failures


def main() -> None:
    arguments = parser()
    options = arguments.parse_args()
    complete = all(
        value == arguments.get_default(name)
        for name, value in vars(options).items()
        if name not in ("json", "folders", "avx2")
    )
    cpus = len(os.sched_getaffinity(0))
    if not all(1 <= threads <= cpus for threads in options.threads):
        arguments.error(f"--threads must be from 1 to {cpus}, the number of CPUs")

    programs, peers, onedal, sparse_peers = options.folders
    field = Field(programs, peers, onedal, sparse_peers, avx2=options.avx2)
    with closing(field) as pool, tempfile.TemporaryDirectory() as folder:
        results, failures = race(options, pool, Path(folder))
    complete = complete and not failures
    print(report.markdown(results, pool.versions(), complete))
    if options.json:
        document = report.document(results, pool.versions(), complete)
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    if failures:
        raise RaceError("\n  ".join(["these cases were left out:", *failures]))


if __name__ == "__main__":
    try:
        main()
    except RaceError as error:
        sys.exit(f"race: {error}")
