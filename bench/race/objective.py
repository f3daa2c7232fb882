"""The objective of a ridge or lasso fit, by which its answers are compared."""

from typing import Any

import numpy as np
from contests import Case

# How far above the minimum a peer's objective may be, relative to it.
GAPS = {"float32": 1e-4, "float64": 1e-6}


def penalised_objective(case: Case, x: Any, y: Any, theta: Any) -> float:
    """In double, whatever the data's type. The intercept is last, and has no penalty."""
    slopes = np.asarray(theta[:-1], float)
    residuals = x @ slopes + float(theta[-1]) - y
    size = np.abs(slopes).sum() if case.work == "lasso" else slopes @ slopes / 2
    return float(np.mean(residuals**2) / 2 + case.rate * size)
