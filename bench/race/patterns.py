"""The sparse shapes, and what their rows hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Pattern:
    entries: int  # In a row, on average, without the numbers.
    ones: bool = False  # Whether each entry is the level of a category, and not a word of a text.
    numbers: int = 0  # Dense columns, which come first.

    def levels(self, columns: int) -> list[Any]:
        """The columns of each category. They share those after the numbers equally."""
        return np.array_split(np.arange(self.numbers, columns, dtype=np.int32), self.entries)

    def __str__(self) -> str:
        kind = "one" if self.ones else "word"
        numbers = f" and {self.numbers} numbers" if self.numbers else ""
        return f"{self.entries} {kind}{'s' if self.entries > 1 else ''}{numbers}"


Patterns = dict[tuple[int, int], Pattern]

SMALL: Patterns = {(12_000, 50_000): Pattern(130), (100_000, 6_000): Pattern(12, ones=True)}
LARGE: Patterns = {(400_000, 100_000): Pattern(74), (1_500_000, 1_000_000): Pattern(24, ones=True)}
SMALL_TABLES: Patterns = {(20_000, 63): Pattern(2, True, 3), (100_000, 310): Pattern(3, True, 10)}
LARGE_TABLES: Patterns = {
    (1_000_000, 505): Pattern(1, True, 5),
    (1_000_000, 508): Pattern(4, True, 8),
}


def pattern_of(rows: int, columns: int, table: bool) -> Pattern:
    """Any other shape is a table with one category, or a text."""
    if table:
        other = Pattern(1, True, min(5, columns // 2))
        return (SMALL_TABLES | LARGE_TABLES).get((rows, columns), other)
    return (SMALL | LARGE).get((rows, columns), Pattern(min(74, columns // 10 + 1)))
