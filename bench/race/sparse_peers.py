"""The peers of the sparse contests, one to a process: `sparse_peers.py NAME`.

Each imports its library when it starts, since the environments hold different ones.
"""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from contests import Case
from serving import Form, repeated, serve, timed
from sparse_data import LIBSVM_FILE, VOWPAL_FILE, SparseData, load
from tuning import Fit, tuned


def release(package: str) -> str:
    if package == "LIBLINEAR":
        import liblinear

        return f"{package} {liblinear.VERSION / 100:.2f}"
    return f"{package} {version(package)}"


def cost(case: Case) -> float:
    """LIBLINEAR's C, which weighs the sum of the losses against half the squared norm."""
    return 1 / (case.l2 * case.rows)


def sklearn_fit(case: Case, path: str) -> Form:
    from sklearn.linear_model import LogisticRegression

    def bind(data: SparseData) -> Fit:
        def fit(solver: str, tolerance: float) -> Any:
            model = LogisticRegression(
                C=cost(case),
                solver=solver.removesuffix("-dual"),
                dual=solver.endswith("-dual"),
                tol=tolerance,
                fit_intercept=False,
                max_iter=10_000,
                random_state=0,
            )
            return np.append(model.fit(data.entries, data.y).coef_, 0)

        return fit

    solvers = ("liblinear-dual", "liblinear", "newton-cg", "lbfgs", "sag", "saga")
    return tuned(case, path, release("scikit-learn"), solvers, bind)


def sklearn_read(case: Case, path: str) -> Form:
    """The answer is each column's sum, then the targets'."""
    from sklearn.datasets import load_svmlight_file

    read = partial(load_svmlight_file, Path(path, LIBSVM_FILE), dtype=case.type, zero_based=False)
    (x, y), seconds = timed(read)
    sums = np.append(np.bincount(x.indices, x.data), y.sum())
    return Form("load_svmlight_file", sums, repeated(read), seconds)


def sklearn_all(case: Case, path: str) -> Iterator[Form]:
    import sklearn
    from peers import sklearn_epochs

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    if case.work == "sgd":
        data = load(Path(path), case.columns, case.type)
        yield sklearn_epochs(case, data.entries, data.y)
    else:
        yield (sklearn_read if case.work == "libsvm" else sklearn_fit)(case, path)


def liblinear_fit(case: Case, path: str) -> Iterator[Form]:
    import liblinear

    bind = partial(liblinear.Logistic, cost=cost(case))
    yield tuned(case, path, release("LIBLINEAR"), tuple(liblinear.SOLVERS), bind)


def glum_fit(case: Case, path: str) -> Iterator[Form]:
    import tabmat
    from glum import GeneralizedLinearRegressor
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController()

    def bind(data: SparseData) -> Fit:
        blocks = [tabmat.DenseMatrix(data.numbers)]
        chosen = data.entries.indices.reshape(case.rows, -1).T
        for own, levels in zip(chosen, case.pattern.levels(case.columns), strict=True):
            blocks.append(tabmat.CategoricalMatrix(own - levels[0], levels, dtype=data.y.dtype))
        x = tabmat.SplitMatrix(blocks)

        def fit(solver: str, tolerance: float) -> Any:
            model = GeneralizedLinearRegressor(
                family="poisson",
                alpha=case.l2,
                solver=solver,
                gradient_tol=tolerance,
                max_iter=10_000,
                copy_X=False,
                force_all_finite=False,
            ).fit(x, data.y)
            return np.append(model.coef_, model.intercept_)

        return fit

    form = tuned(case, path, release("glum"), ("irls-ls", "irls-cd", "lbfgs"), bind)
    # Its threads can cost far more than they save.
    for threads in sorted({1, case.threads}):
        run = pools.wrap(limits=threads, user_api="openmp")(form.run)
        yield Form(f"{form.name}-{threads}t", form.answer, run)


def vowpal_epochs(case: Case, path: str) -> Iterator[Form]:
    from vowpalwabbit import Workspace

    # A constant rate, with none of its own adaptive, normalised or invariant updates.
    common = [
        *("--quiet", "--holdout_off", "--noconstant", "--loss_function=logistic"),
        *("--sgd", "--power_t=0", f"--learning_rate={case.rate}", f"--l2={case.l2}"),
        f"--bit_precision={case.columns.bit_length()}",  # Numbers as names never collide.
        f"--cache_file={Path(path, 'vowpal.cache')}",
        f"--data={Path(path, VOWPAL_FILE)}",  # Read only to make the cache.
    ]

    def run(epochs: int) -> None:
        Workspace(arg_list=[*common, f"--passes={epochs}"]).finish()

    with Workspace(arg_list=common) as learner:
        weights = [learner.get_weight(column + 1) for column in range(case.columns)]
    shrinkage = (1 - case.rate * case.l2) ** case.rows  # Which it holds apart from the weights.
    yield Form("cache", shrinkage * np.append(weights, 0), run)


CONTENDERS = {
    "sklearn-sparse": (sklearn_all, "scikit-learn"),
    "liblinear": (liblinear_fit, "LIBLINEAR"),
    "glum": (glum_fit, "glum"),
    "vowpal": (vowpal_epochs, "vowpalwabbit"),
}

if __name__ == "__main__":
    prepare, package = CONTENDERS[sys.argv[1]]
    serve(release(package), prepare)
