"""A Python contender's side of the protocol in workers.py."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from contests import Case


class Form(NamedTuple):
    """One way for a contender to do the work."""

    name: str
    answer: Any
    run: Callable[[int], object]  # Repeats the work so many times.
    seconds: float = 0  # That the run behind the answer took, if it may stand as a sample.


def repeated(work: Callable[[], object]) -> Callable[[int], None]:
    def run(repeats: int) -> None:
        for _ in range(repeats):
            work()

    return run


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def serve(version: str, prepare: Callable[[Case, str], Iterator[Form]]) -> None:
    warnings.simplefilter("ignore")  # A fit that went wrong fails the comparison of answers.
    print(version, end="\n\n", flush=True)
    forms: list[Form] = []
    for line in sys.stdin:
        command, *words = line.rstrip("\n").split(" ", 13)
        if command == "time":
            print(timed(forms[int(words[0])].run, int(words[1]))[1])
        else:
            forms.clear()
        if command == "prepare":
            work, dtype, *sizes, rate, gap, layout, loss, l2, classes, path = words
            rows, columns, batch, threads = map(int, sizes)
            shape = (rows, columns, batch, threads)
            objective = (loss, float(l2), int(classes))
            case = Case(work, dtype, *shape, float(rate), float(gap), layout, *objective)
            forms.extend(prepare(case, path))
            for form in forms:
                print(form.name, form.seconds, *np.asarray(form.answer, float).tolist())
        print(flush=True)
