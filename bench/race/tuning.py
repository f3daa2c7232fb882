"""Finds a peer's fastest way to come within a case's tolerance of a sparse fit's minimum."""

import math
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

from contests import Case
from numpy.linalg import LinAlgError
from serving import Form, repeated, timed
from sparse_data import SparseData, load
from sparse_objective import SparseObjective
from threadpoolctl import threadpool_limits

# From a solver's name and its own tolerance to the parameters, intercept last.
Fit = Callable[[str, float], Any]

LONGEST_FIT = 300.0  # In seconds.


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raises TimeoutError, as soon as compiled code hands back to Python."""

    def give_up(*_: object) -> NoReturn:
        raise TimeoutError

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def loosest(
    solve: Callable[[float], Any], enough: Callable[[Any], bool], limit: float
) -> tuple[float, float]:
    """The CPU seconds and tolerance of the loosest fit that is enough. Past `limit`, infinity."""

    def seconds(tolerance: float) -> float | None:
        """Nothing if the fit ends in time but is not enough."""
        start = time.process_time()
        try:
            with cpu_limit(limit):
                theta = solve(tolerance)
        except TimeoutError:
            return math.inf
        spent = time.process_time() - start
        return spent if enough(theta) else None

    for tolerance in (10.0**-digits for digits in range(-1, 13)):
        if (spent := seconds(tolerance)) is not None:
            # A gap goes as the square of a tolerance, so powers of ten alone would be coarse.
            return min((spent, tolerance), (seconds(3 * tolerance) or math.inf, 3 * tolerance))
    return math.inf, 0


def fastest(fit: Fit, solvers: tuple[str, ...], enough: Callable[[Any], bool]) -> tuple[str, float]:
    """A solver and its tolerance. Each is given up once it is slower than one before it."""
    best, limit = None, LONGEST_FIT
    for solver in solvers:
        with threadpool_limits(1):  # A pool that spins would count as CPU time.
            seconds, tolerance = loosest(partial(fit, solver), enough, limit)
        outcome = f"{seconds:.3g} s at {tolerance:.0e}" if seconds < limit else "given up"
        print(f"  searching: {solver}, {outcome}", file=sys.stderr)
        if seconds < limit:
            best, limit = (solver, tolerance), seconds
    if best is None:
        raise ArithmeticError(f"none of {', '.join(solvers)} came close enough to the minimum")
    return best


def tuned(
    case: Case, path: str, peer: str, solvers: tuple[str, ...], bind: Callable[[SparseData], Fit]
) -> Form:
    """The fastest of a peer's solvers, which come likeliest first. `bind` gives them the data."""
    threadpool_limits(1, "blas")  # Its threads have little to do here, and would fight OpenMP's.
    objective = SparseObjective(case, Path(path))

    @cache
    def fit_in(dtype: str) -> Fit:
        return bind(load(Path(path), case.columns, dtype))

    def enough(theta: Any) -> bool:
        return objective.gap(theta) <= case.tolerance

    solver, found = objective.remembered(peer, lambda: fastest(fit_in("float64"), solvers, enough))
    # The search was in double on one thread. Rounding may need more, or hold floats back for good.
    for dtype, tolerance in ((case.type, found), (case.type, found / 3), ("float64", found)):
        work = partial(fit_in(dtype), solver, tolerance)
        try:
            theta, seconds = timed(work)
        except LinAlgError:  # A Hessian may be singular in float alone.
            if dtype == "float64":
                raise
            continue
        if enough(theta):
            break
    return Form(f"{solver}-{tolerance:.0e}-{dtype}", theta, repeated(work), seconds)
