"""Sparse data sets: how they are drawn, and the files through which workers get them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from patterns import Pattern
from scipy import sparse

# The files of a data set, as sparse_rows.hpp reads them. Floats are the same data in either type.
FILES = {
    "offsets": "int32",
    "indices": "int32",
    "values": "float32",  # Empty if all are 1.
    "numbers": "float32",  # Column by column.
    "targets": "float32",
}
LIBSVM_FILE = "rows.libsvm"
VOWPAL_FILE = "rows.vw"


@dataclass
class SparseData:
    entries: Any  # Compressed rows, with nothing in the columns of the numbers.
    numbers: Any
    y: Any

    def matrix(self) -> Any:
        """All the columns, as compressed rows."""
        count = self.numbers.shape[1]
        if count == 0:
            return self.entries
        return sparse.hstack([sparse.csr_matrix(self.numbers), self.entries[:, count:]], "csr")

    def save(self, folder: Path) -> None:
        x = self.entries
        values = x.data if np.any(x.data != 1) else []
        parts = (x.indptr, x.indices, values, self.numbers.T, self.y)
        for (name, dtype), part in zip(FILES.items(), parts, strict=True):
            np.asarray(part, dtype).tofile(folder / name)


def load(folder: Path, columns: int, dtype: str = "float64") -> SparseData:
    offsets, indices, *reals = (np.fromfile(folder / name, FILES[name]) for name in FILES)
    values, numbers, y = (part.astype(dtype) for part in reals)
    if len(values) == 0:
        values = np.ones(len(indices), dtype)
    entries = sparse.csr_matrix((values, indices, offsets), (len(y), columns))
    return SparseData(entries, numbers.reshape(-1, len(y)).T, y)


def zipf(count: int, random: Any) -> Any:
    """Chances that fall as 1 / rank, in no order."""
    chances = 1 / np.arange(1, count + 1)
    return random.permutation(chances / chances.sum())


def draw(chances: Any, count: int, random: Any) -> Any:
    """Independent draws, far sooner than from random.choice."""
    places = np.arange(len(chances), dtype=np.int32)
    return random.permutation(np.repeat(places, random.multinomial(count, chances)))


def texts(rows: int, columns: int, pattern: Pattern, random: Any) -> Any:
    """TF-IDF rows of unit norm, with a log-normal number of different words."""
    chances = zipf(columns, random)
    spread = 0.6
    wanted = pattern.entries * random.lognormal(-(spread**2) / 2, spread, rows)
    lengths = np.geomspace(1, 100 * pattern.entries, 50)
    different = [np.sum(1 - (1 - chances) ** length) for length in lengths]
    offsets = np.append(0, np.interp(wanted, different, lengths).round().astype(int).cumsum())
    words = draw(chances, offsets[-1], random)
    x = sparse.csr_matrix((np.ones(len(words), np.float32), words, offsets), (rows, columns))
    x.sum_duplicates()
    rarity = 1 + np.log(rows / np.maximum(np.bincount(x.indices, minlength=columns), 1))
    x.data = (1 + np.log(x.data)) * rarity.astype(np.float32)[x.indices]
    x.data /= np.repeat(np.sqrt(np.add.reduceat(x.data**2, x.indptr[:-1])), np.diff(x.indptr))
    return x


def categories(rows: int, columns: int, pattern: Pattern, random: Any) -> Any:
    """Indicators of categories with a few common levels and many rare ones."""
    levels = pattern.levels(columns)
    indices = np.column_stack([own[draw(zipf(len(own), random), rows, random)] for own in levels])
    offsets = pattern.entries * np.arange(rows + 1)
    ones = np.ones(indices.size, np.float32)
    return sparse.csr_matrix((ones, indices.ravel(), offsets), (rows, columns))


def generate(rows: int, columns: int, pattern: Pattern, loss: str) -> SparseData:
    """Targets follow the loss's own model, with normal coefficients."""
    random = np.random.default_rng([rows, columns])
    entries = (categories if pattern.ones else texts)(rows, columns, pattern, random)
    numbers = random.standard_normal((rows, pattern.numbers), np.float32)
    truth = random.standard_normal(columns, np.float32)
    margins = entries @ truth + numbers @ truth[: pattern.numbers]
    margins /= margins.std()
    if loss == "poisson":
        return SparseData(entries, numbers, random.poisson(np.exp(0.7 * margins - 1)))
    return SparseData(entries, numbers, 2 * margins + random.logistic(size=rows) > 0)
