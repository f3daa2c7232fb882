"""The data of the softmax contests, and the objective by which their fits are compared."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from contests import Case

SIGNAL = 2.0  # The deviation of a class's true margin, where the columns are independent.


def draw_labels(random: np.random.Generator, x: Any, classes: int) -> Any:
    truth = random.normal(0, SIGNAL / math.sqrt(x.shape[1]), (x.shape[1], classes))
    scores = x @ truth.astype(x.dtype) + random.gumbel(size=(len(x), classes))
    labels = scores.argmax(axis=1)
    labels[:classes] = range(classes)
    return labels.astype(x.dtype)


def fit(case: Case, x: Any, y: Any, solver: str, tolerance: float) -> Any:
    """scikit-learn's parameters, class after class, each with its intercept last."""
    from sklearn.linear_model import LogisticRegression

    strength = 1 / (case.l2 * case.rows)
    model = LogisticRegression(C=strength, solver=solver, tol=tolerance, max_iter=10_000).fit(x, y)
    return np.column_stack([model.coef_, model.intercept_]).ravel()


class SoftmaxObjective:
    """In double. Whoever comes first finds the minimum, and leaves it beside the data."""

    def __init__(self, case: Case, x: Any, y: Any, path: Path) -> None:
        self.case, self.x, self.labels = case, np.asarray(x, float), y.astype(int)
        note = path.with_name(f"minimum-{case.rows}-{case.columns}")
        if not note.exists():
            note.write_text(repr(self.value(fit(case, self.x, y, "newton-cg", 1e-9))))
        self.minimum = float(note.read_text())

    def value(self, theta: Any) -> float:
        table = np.asarray(theta, float).reshape(self.case.classes, -1)
        margins = self.x @ table[:, :-1].T + table[:, -1]
        own = margins[np.arange(len(margins)), self.labels]
        loss = np.mean(np.logaddexp.reduce(margins, axis=1) - own)
        return float(loss + self.case.l2 * np.sum(table[:, :-1] ** 2) / 2)

    def gap(self, theta: Any) -> float:
        return self.value(theta) / self.minimum - 1
