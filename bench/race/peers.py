"""The contenders that have a Python interface, one to a process: `peers.py NAME`.

Each imports its library when it starts, since the two environments hold different ones.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import softmax_problem
from contests import PENALTIES, Case
from objective import GAPS, penalised_objective
from serving import Form, repeated, serve

LAYOUTS = {"rows": "C", "columns": "F"}


def load(case: Case, path: str, layout: str = "rows") -> tuple[Any, Any]:
    values = np.memmap(path, case.type, "r")
    x = values[case.rows + case.classes * (case.columns + 1) :].reshape(case.rows, case.columns)
    order: Any = LAYOUTS[layout]
    return np.array(x, order=order), np.array(values[: case.rows])


def fits(case: Case, path: str, models: dict[str, Any]) -> Iterator[Form]:
    import sklearn

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    for layout in LAYOUTS:
        for name, model in models.items():
            x, y = load(case, path, layout)  # Its own, since copy_X=False centres it in place.
            model.fit(x, y)
            answer = np.append(model.coef_, model.intercept_)
            yield Form(f"{name}-{layout}", answer, repeated(partial(model.fit, x, y)))


def penalised_models(case: Case, path: str) -> dict[str, Any]:
    """Each iterative form gets the loosest tolerance that brings it close enough to the minimum."""
    from sklearn.linear_model import Lasso, Ridge

    makers: dict[str, Callable[..., Any]]
    if case.work == "ridge":
        ridge = partial(Ridge, alpha=case.rate * case.rows, copy_X=False)
        best = ridge(solver="cholesky")
        models = {"cholesky": best}
        makers = {solver: partial(ridge, solver=solver) for solver in ("lsqr", "sparse_cg")}
    else:
        lasso = partial(Lasso, alpha=case.rate, copy_X=False, max_iter=100_000)
        best = lasso(tol=GAPS[case.type] / 10)
        models = {}
        makers = {"cyclic": lasso}
        if case.rows > case.columns:
            makers["gram"] = partial(lasso, precompute=True)

    x, y = load(case, path, "columns")

    def objective(model: Any) -> float:
        model.fit(x.copy("F"), y.copy())
        return penalised_objective(case, x, y, np.append(model.coef_, model.intercept_))

    enough = objective(best) * (1 + GAPS[case.type])
    for name, make in makers.items():
        for digits in range(1, 9):
            if objective(model := make(tol=10.0**-digits)) <= enough:
                models[f"{name}-1e-{digits}"] = model
                break
    return models


def softmax_fit(case: Case, path: str) -> Form:
    """On rows, which the solvers would otherwise copy the data into."""
    import sklearn
    from tuning import fastest

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    x, y = load(case, path)
    fit = partial(softmax_problem.fit, case, x, y)
    objective = softmax_problem.SoftmaxObjective(case, x, y, Path(path))
    # sag and saga are many times slower, and liblinear has no softmax.
    solvers = ("lbfgs", "newton-cg", "newton-cholesky")
    solver, tolerance = fastest(fit, solvers, lambda theta: objective.gap(theta) <= case.tolerance)
    return Form(
        f"{solver}-{tolerance:.0e}",
        fit(solver, tolerance),
        repeated(partial(fit, solver, tolerance)),
    )


def sklearn_fits(case: Case, path: str) -> Iterator[Form]:
    from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

    if case.work == "squares":
        models = {
            "LinearRegression": LinearRegression(copy_X=False),
            "Ridge": Ridge(alpha=0, solver="cholesky", copy_X=False),
        }
        yield from fits(case, path, models)
    elif case.work in PENALTIES:
        yield from fits(case, path, penalised_models(case, path))
    elif case.work == "softmax":
        yield softmax_fit(case, path)
    elif case.work == "logistic":
        # liblinear, sag and saga are several times slower on dense data.
        solvers = ("lbfgs", "newton-cholesky", "newton-cg")
        yield from fits(case, path, {s: LogisticRegression(C=np.inf, solver=s) for s in solvers})


def sklearn_all(case: Case, path: str) -> Iterator[Form]:
    import sklearn

    if case.work != "sgd":
        yield from sklearn_fits(case, path)
        return
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    yield sklearn_epochs(case, *load(case, path))


def sklearn_epochs(case: Case, x: Any, y: Any) -> Form:
    from sklearn.linear_model import SGDClassifier, SGDRegressor

    logistic = case.loss == "logistic"
    make = partial(SGDClassifier, loss="log_loss") if logistic else SGDRegressor

    # All the repeats are epochs of one fit, which spreads the cost of the call.
    def run(epochs: int, shuffle: bool = True) -> Any:
        return make(
            penalty="l2" if case.l2 else None,
            alpha=case.l2,
            learning_rate="constant",
            eta0=case.rate,
            max_iter=epochs,
            tol=None,
            shuffle=shuffle,
            fit_intercept=not case.sparse,  # On sparse rows it would damp the intercept's steps.
        ).fit(x, y)

    model = run(1, shuffle=False)
    return Form(type(model).__name__, np.append(model.coef_, model.intercept_), run)


def onedal(case: Case, path: str) -> Iterator[Form]:
    import daal4py
    from sklearnex.linear_model import LogisticRegression

    if case.work == "logistic":
        model = LogisticRegression(penalty=None, n_jobs=case.threads)
        yield from fits(case, path, {"lbfgs": model})
        return

    # The library's own interface, which skips the estimator's checks.
    def train(x: Any, y: Any) -> Any:
        precision = "float" if case.type == "float32" else "double"
        training = daal4py.linear_regression_training(fptype=precision, interceptFlag=True)
        return training.compute(x, y).model.Beta

    daal4py.daalinit(case.threads)
    for layout in LAYOUTS:
        x, y = load(case, path, layout)
        work = partial(train, x, y.reshape(-1, 1))
        yield Form(layout, np.roll(work().ravel(), -1), repeated(work))


def jax_epochs(case: Case, path: str) -> Iterator[Form]:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    x, y = load(case, path)
    table = jax.device_put(np.column_stack([x, np.ones_like(y), y]))
    whole = case.rows - case.rows % case.batch

    def update(theta: Any, rows: Any) -> Any:
        features = rows[:, :-1]
        return theta - case.rate / len(rows) * ((features @ theta - rows[:, -1]) @ features)

    def form(gather_first: bool) -> Form:
        @jax.jit
        def epoch(theta: Any, table: Any, order: Any) -> Any:
            def take(indices: Any) -> Any:
                return table.at[indices].get(mode="promise_in_bounds", unique_indices=True)

            def step(theta: Any, batch: Any) -> tuple[Any, None]:
                return update(theta, batch if gather_first else take(batch)), None

            batches = order[:whole].reshape(-1, case.batch)
            theta, _ = jax.lax.scan(step, theta, take(batches) if gather_first else batches)
            return update(theta, take(order[whole:])) if whole < case.rows else theta

        # NumPy shuffles many times faster than jax.random.permutation, which sorts.
        random = np.random.default_rng(0)
        order = np.arange(case.rows)
        theta = epoch(np.zeros(case.columns + 1, case.type), table, order).block_until_ready()

        def work() -> None:
            random.shuffle(order)
            epoch(theta, table, order).block_until_ready()

        return Form("gathered" if gather_first else "indexed", theta, repeated(work))

    yield form(gather_first=False)
    yield form(gather_first=True)


def torch_step(case: Case, path: str) -> Iterator[Form]:
    import torch

    torch.set_num_threads(case.threads)
    gradient = torch.from_numpy(load(case, path)[1])
    # NumPy asks for huge pages, which the other side has too.
    theta, m, v = (torch.from_numpy(np.zeros(case.rows, case.type)) for _ in range(3))
    steps = np.zeros(1, np.float32)
    # The kernel behind Adam(fused=True), without the optimizer's bookkeeping in Python.
    kernel = partial(
        torch._fused_adam_,
        *([theta], [gradient], [m], [v], [], [torch.from_numpy(steps)]),
        lr=case.rate,
        beta1=0.9,
        beta2=0.999,
        weight_decay=0,
        eps=1e-8,
        amsgrad=False,
        maximize=False,
    )

    def run(repeats: int) -> None:
        first = int(steps[0]) + 1
        for step in range(first, first + repeats):
            steps[0] = step
            kernel()

    run(3)
    yield Form("fused", theta[-1000:].numpy().copy(), run)


def polars_read(case: Case, path: str) -> Iterator[Form]:
    import polars

    number = polars.Float32 if case.type == "float32" else polars.Float64
    schema = dict.fromkeys(polars.read_csv(path, n_rows=1).columns, number)
    read = partial(polars.read_csv, path, schema=schema)
    yield Form("read_csv", read().cast(polars.Float64).sum().row(0), repeated(read))


CONTENDERS = {
    "sklearn": (sklearn_all, "scikit-learn"),
    "sklearn-fits": (sklearn_fits, "scikit-learn"),
    "onedal": (onedal, "scikit-learn-intelex"),
    "jax": (jax_epochs, "jax"),
    "torch": (torch_step, "torch"),
    "polars": (polars_read, "polars"),
}

if __name__ == "__main__":
    prepare, package = CONTENDERS[sys.argv[1]]
    serve(f"{package} {version(package)}", prepare)
