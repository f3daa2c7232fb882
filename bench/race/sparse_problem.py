"""The referee's side of a sparse case: the files that contenders read."""

import os
from functools import cached_property
from pathlib import Path

import numpy as np
from contests import Case
from sparse_data import LIBSVM_FILE, VOWPAL_FILE, SparseData, generate, load
from sparse_objective import SparseObjective


def write_text(data: SparseData, file: Path, labels: tuple[str, str]) -> None:
    """For each row, the label of its class and then `column:value` pairs, counted from 1."""
    import polars as pl

    x = data.entries
    rows = np.repeat(np.arange(x.shape[0], dtype=np.int32), np.diff(x.indptr))
    entries = pl.LazyFrame({"row": rows, "column": x.indices + 1, "value": x.data})
    pair = pl.format("{}:{}", "column", pl.col("value").cast(pl.String).str.strip_suffix(".0"))
    lines = entries.select("row", pair=pair).group_by("row", maintain_order=True).agg("pair")
    label = pl.Series("label", labels).gather(data.y.astype(int))
    table = lines.select(label, pl.col("pair").list.join(" ")).collect()
    table.write_csv(file, include_header=False, separator=" ", quote_style="never")


class SparseProblem:
    """A folder with a data set, which stays for the other contests on it."""

    def __init__(self, case: Case, parent: Path) -> None:
        self.case = case
        targets = "counts" if case.loss == "poisson" else "classes"
        self.path = parent / f"{case.rows}x{case.columns}-{targets}"
        if not self.path.exists():
            self.path.mkdir()
            generate(case.rows, case.columns, case.pattern, case.loss).save(self.path)
        if case.work == "libsvm":
            self._add_text(LIBSVM_FILE, ("0", "1"))
        if case.work == "sgd":
            self._add_text(VOWPAL_FILE, ("-1 |", "1 |"))
        os.sync()  # Or the system would write them out during the timing.

    @cached_property
    def objective(self) -> SparseObjective:
        return SparseObjective(self.case, self.path)

    def _add_text(self, name: str, labels: tuple[str, str]) -> None:
        if not (self.path / name).exists():
            write_text(load(self.path, self.case.columns, "float32"), self.path / name, labels)
