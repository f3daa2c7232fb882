"""The objective of a sparse fit, and how far an answer is from its minimum."""

import json
import os
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from contests import Case
from scipy import optimize, sparse, special
from sparse_data import FILES, load

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
SEARCHES = CACHE / "descent" / "searches"


class SparseObjective:
    """In double. Parameters end with the intercept, which a logistic fit holds at 0.

    The Poisson loss is half the deviance, so that perfect predictions cost nothing.
    """

    def __init__(self, case: Case, folder: Path) -> None:
        data = load(folder, case.columns)
        self.poisson = case.loss == "poisson"
        constant = sparse.csr_matrix(np.full((case.rows, 1), float(self.poisson)))
        self.x = sparse.hstack([data.matrix(), constant], "csr")
        self.y = data.y
        self.l2 = np.append(np.full(case.columns, case.l2), 0)

        checksums = [zlib.crc32((folder / name).read_bytes()) for name in FILES]
        fingerprint = zlib.crc32(repr((checksums, case.l2, case.tolerance)).encode())
        self.searches = SEARCHES / f"{folder.name}-{fingerprint:08x}"
        self.minimum: float = self.remembered("minimum", self._minimise)

    def gap(self, theta: Any) -> float:
        """Relative to the minimum."""
        return self._value_and_gradient(np.asarray(theta, float))[0] / self.minimum - 1

    def remembered(self, name: str, search: Callable[[], Any]) -> Any:
        """What `search` finds for this objective, which is kept for later races."""
        file = self.searches / f"{name}.json"
        if not file.exists():
            found = json.dumps(search())
            self.searches.mkdir(parents=True, exist_ok=True)
            file.write_text(found)
        return json.loads(file.read_text())

    def _value_and_gradient(self, theta: Any) -> tuple[float, Any]:
        margins = self.x @ theta
        if self.poisson:
            means = np.exp(margins)
            losses = special.kl_div(self.y, means)
        else:
            means = special.expit(margins)
            losses = np.logaddexp(0, margins) - self.y * margins
        gradient = (means - self.y) @ self.x / len(means) + self.l2 * theta
        return float(losses.mean() + self.l2 @ theta**2 / 2), gradient

    def _curvatures(self, theta: Any) -> Any:
        margins = self.x @ theta
        each = np.exp(margins) if self.poisson else special.expit(margins) * special.expit(-margins)
        return each / len(margins)

    def _minimise(self) -> float:
        """By SciPy's Newton-CG, on parameters scaled to give the Hessian a unit diagonal."""
        start = np.zeros(self.x.shape[1])
        diagonal = self._curvatures(start) @ self.x.power(2) + self.l2
        scales = np.where(diagonal > 0, diagonal, 1) ** -0.5

        def value_and_gradient(point: Any) -> tuple[float, Any]:
            value, gradient = self._value_and_gradient(scales * point)
            return value, scales * gradient

        @lru_cache(1)
        def curvatures(point: bytes) -> Any:
            return self._curvatures(scales * np.frombuffer(point))

        def product(point: Any, direction: Any) -> Any:
            step = scales * direction
            changes = curvatures(point.tobytes()) * (self.x @ step)
            return scales * (changes @ self.x + self.l2 * step)

        # With a unit diagonal, the gap is about the square of the gradient.
        result = optimize.minimize(
            value_and_gradient, start, method="trust-ncg", jac=True, hessp=product, tol=1e-6
        )
        if not result.success:
            raise ArithmeticError(f"no reference minimum: {result.message}")
        return float(result.fun)
