"""Writes a regression table whose neighbouring columns correlate: `correlated_rows.py OUT.npy`.

On independent columns, one step of gradient descent all but reaches the minimum, and a comparison
of methods shows nothing.
"""

import sys

import numpy as np

ROWS, COLUMNS, CORRELATION = 200_000, 20, 0.9

random = np.random.default_rng(1)
covariance = CORRELATION ** np.abs(np.subtract.outer(range(COLUMNS), range(COLUMNS)))
x = random.multivariate_normal(np.zeros(COLUMNS), covariance, ROWS, method="cholesky")
y = x @ random.standard_normal(COLUMNS) + random.normal(0, 0.3, ROWS)
np.save(sys.argv[1], np.column_stack([x, y]))
