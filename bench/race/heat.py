"""One case: makes its data, checks that the answers agree, and times the contenders in turn."""

import math
import os
import statistics
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from contests import PENALTIES, SELVES, Case
from objective import GAPS, penalised_objective
from softmax_problem import SoftmaxObjective, draw_labels
from sparse_problem import SparseProblem
from workers import Field, Worker

SAMPLE_SECONDS = 0.01
LONG_SECONDS = 3  # A peer that needs more for its answer is not run again, if it timed that.
AMORTISED_ENTRIES = 30_000_000  # That a sample of sparse epochs reads, to spread a call's cost.
CORRELATION = 0.9  # Of neighbouring columns, in the shapes that have any.
TRUE_COLUMNS = 20  # That a lasso's target depends on.
# How far answers may differ, relative to their norm. Peers add millions of terms in float32.
TOLERANCES = {"float32": 2e-3, "float64": 1e-9}
# How far descent's objective may be above a peer's, relative to it.
ROUNDING = {"float32": 1e-6, "float64": 1e-12}


class Disagreement(Exception):
    """A peer's answer is not descent's, so their times cannot be compared."""


@dataclass
class Timing:
    form: str
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float:
        """Half the interquartile range, as a fraction of the median."""
        low, high = np.quantile(self.samples, [0.25, 0.75])
        return float(high - low) / 2 / self.median


@dataclass
class Result:
    contest: str
    case: Case
    timings: dict[str, Timing]

    def ratio(self, peers: tuple[str, ...]) -> float:
        return min(self.timings[peer].median for peer in peers) / self.timings["descent"].median


class Problem:
    """Standard normal features and a noisy linear target, written where workers can read them."""

    def __init__(self, case: Case, folder: Path) -> None:
        random = np.random.default_rng([case.rows, case.columns])
        dtype = np.dtype(case.type)
        self.path = folder / "data"
        self.x = random.standard_normal((case.rows, case.columns), np.float32).astype(dtype)
        if case.correlated:
            for j in range(1, case.columns):
                self.x[:, j] *= math.sqrt(1 - CORRELATION**2)
                self.x[:, j] += CORRELATION * self.x[:, j - 1]
        truth, theta = random.normal(0, (case.columns + 1) ** -0.5, (2, case.columns + 1))
        if case.work == "lasso":
            count = min(TRUE_COLUMNS, case.columns)
            truth[:] = 0
            truth[random.choice(case.columns, count, False)] = random.normal(0, count**-0.5, count)
        margins = self.x @ truth[:-1].astype(dtype) + 0.5
        if case.loss == "softmax":
            self.y = draw_labels(random, self.x, case.classes)
            theta = random.normal(0, (case.columns + 1) ** -0.5, case.classes * len(theta))
        elif case.loss == "logistic":
            self.y = (margins + random.logistic(size=case.rows) > 0).astype(dtype)
        else:
            self.y = (margins + random.normal(0, 0.5, case.rows)).astype(dtype)

        with self.path.open("wb") as file:
            if case.work == "csv":
                import polars

                polars.DataFrame(self.x).write_csv(file, float_precision=6)
                file.flush()
                os.fsync(file)  # Or the system would write it out during the timing.
            else:
                for part in (self.y, theta.astype(dtype), self.x):
                    part.tofile(file)

    def log_loss(self, theta: Any) -> float:
        margins = self.x @ theta[:-1] + theta[-1]
        return float(np.mean(np.logaddexp(0, margins) - self.y * margins))


def problem_of(case: Case, folder: Path) -> Problem | SparseProblem:
    return SparseProblem(case, folder) if case.sparse else Problem(case, folder)


@dataclass
class Entry:
    """One form of one contender."""

    name: str
    worker: Worker
    index: int
    answer: Any
    timing: Timing
    answer_seconds: float
    least_repeats: int
    repeats: int = 1

    def time(self, repeats: int) -> float:
        return float(self.worker.ask("time", self.index, repeats)[0]) / repeats

    def calibrate(self) -> None:
        """Takes the first sample, with as many repeats as fill one."""
        if self.answer_seconds > LONG_SECONDS:
            self.timing.samples.append(self.answer_seconds)
            return
        self.repeats = self.least_repeats
        seconds = self.time(self.repeats)
        while seconds * self.repeats < SAMPLE_SECONDS:
            self.repeats = math.ceil(1.5 * SAMPLE_SECONDS / seconds)
            seconds = self.time(self.repeats)
        self.timing.samples.append(seconds)

    def sample(self) -> None:
        if self.answer_seconds > LONG_SECONDS:
            return
        if self.repeats > self.least_repeats:
            # The others have had the caches since, and woken threads may share a core at first.
            self.time(self.repeats)
        self.timing.samples.append(self.time(self.repeats))


def least_repeats(case: Case) -> int:
    """The peers' sparse epochs come in calls that first check the data or open a file."""
    if case.sparse and case.work == "sgd":
        return min(max(3, AMORTISED_ENTRIES // (case.rows * case.pattern.entries)), 100)
    return 1


def check_gap(case: Case, gap: float, entry: Entry) -> None:
    if not -case.tolerance / 100 <= gap <= case.tolerance:
        raise Disagreement(f"{entry.name} [{entry.timing.form}] is {gap:g} above the minimum")


def check(case: Case, problem: Problem | SparseProblem, ours: Entry, peer: Entry) -> None:
    if isinstance(problem, Problem) and case.work == "logistic":
        # The peer stops at its default tolerance; descent must do at least as well.
        error = problem.log_loss(peer.answer) / problem.log_loss(ours.answer) - 1
        agree = -ROUNDING[case.type] <= error <= 1e-3
    elif isinstance(problem, Problem) and case.work in PENALTIES:
        theirs, least = (
            penalised_objective(case, problem.x, problem.y, entry.answer) for entry in (peer, ours)
        )
        error = theirs / least - 1
        agree = -ROUNDING[case.type] - case.tolerance <= error <= 2 * GAPS[case.type]
    elif len(peer.answer) != len(ours.answer):
        error, agree = math.inf, False
    else:
        error = float(np.linalg.norm(peer.answer - ours.answer) / np.linalg.norm(ours.answer))
        # scikit-learn shrinks before a step and descent after, which differs by rate x l2.
        dtype = "float32" if peer.name == "vowpal" else case.type  # It has no doubles.
        agree = error <= TOLERANCES[dtype] + 2 * case.rate * case.l2
    if not agree:
        raise Disagreement(f"{peer.name} [{peer.timing.form}] and descent differ by {error:g}")


def in_contention(entries: list[Entry], factor: float) -> list[Entry]:
    """Drops the forms that never came within `factor` of their contender's best time."""

    def best(name: str) -> float:
        return min(min(entry.timing.samples) for entry in entries if entry.name == name)

    return [entry for entry in entries if min(entry.timing.samples) <= factor * best(entry.name)]


def run_heat(
    case: Case, problem: Problem | SparseProblem, names: list[str], pool: Field, budget: float
) -> dict[str, Timing]:
    """The timing of each contender's fastest form. The first name is descent's."""
    workers = [(name, worker) for name in names for worker in pool.workers(name, case.threads)]
    entries = []
    for name, worker in workers:
        own_case = replace(case, **SELVES.get(name, {}))
        for index, line in enumerate(worker.ask("prepare", *astuple(own_case), problem.path)):
            form, seconds, *words = line.split()
            answer, least = np.array(words, float), least_repeats(case)
            entries.append(Entry(name, worker, index, answer, Timing(form), float(seconds), least))
    for entry in entries:
        if isinstance(problem, SparseProblem) and case.tolerance > 0:
            check_gap(case, problem.objective.gap(entry.answer), entry)
        elif isinstance(problem, Problem) and case.work == "softmax":
            objective = SoftmaxObjective(case, problem.x, problem.y, problem.path)
            check_gap(case, objective.gap(entry.answer), entry)
        elif entry is not entries[0] and entry.name != "read":
            check(case, problem, entries[0], entry)

    for entry in entries:
        entry.calibrate()
    entries = in_contention(entries, 2)  # One sample is too little for a closer call.
    round_seconds = sum(entry.timing.median * entry.repeats for entry in entries)
    for turn in range(1, min(max(3, int(budget / round_seconds)), 15)):
        for entry in reversed(entries) if turn % 2 else entries:
            entry.sample()
        entries = in_contention(entries, 1.25)

    for _, worker in workers:
        worker.ask("release")
    forms = {name: [entry.timing for entry in entries if entry.name == name] for name in names}
    return {name: min(timings, key=lambda t: t.median) for name, timings in forms.items()}
