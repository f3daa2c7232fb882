"""What is raced, on which shapes, and the targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from patterns import LARGE, LARGE_TABLES, SMALL, SMALL_TABLES, Pattern, pattern_of

Shape = tuple[int, int]

# Shapes whose features are correlated. All others have independent ones.
CORRELATED = ((20_000, 60), (8_000, 1_000), (500, 5_000))

# The classes of the softmax contests' shapes. Any other shape has ten.
CLASSES = {(2_000, 8): 3, (100_003, 20): 3, (20_000, 16): 26, (20_000, 60): 5, (5_003, 300): 20}


@dataclass(frozen=True)
class Case:
    """One timing. Workers receive the fields in this order."""

    work: str
    type: str
    rows: int
    columns: int
    batch: int
    threads: int
    rate: float  # The learning rate, or the penalty of a ridge or lasso fit.
    tolerance: float  # Of descent's fit, or 0 for its default.
    layout: str  # Of descent's input: rows, columns or sparse. Peers try all that they can use.
    loss: str
    l2: float  # Of a stochastic epoch, or a sparse or softmax fit.
    classes: int  # 1 unless the loss is softmax.

    @property
    def correlated(self) -> bool:
        return (self.rows, self.columns) in CORRELATED

    @property
    def sparse(self) -> bool:
        return self.layout == "sparse"

    @property
    def pattern(self) -> Pattern:
        """Of a sparse case."""
        return pattern_of(self.rows, self.columns, table=self.loss == "poisson")

    @property
    def shape(self) -> str:
        size = f"{self.rows:,} x {self.columns:,}" if self.columns else f"{self.rows:,}"
        if self.sparse:
            return f"{size} with {self.pattern}"
        if self.classes > 1:
            size += f" x {self.classes} classes"
        return size + (" correlated" if self.correlated else "")

    @property
    def bytes(self) -> int:
        return self.rows * self.columns * (4 if self.type == "float32" else 8)


@dataclass(frozen=True)
class Contest:
    work: str
    peers: tuple[str, ...]
    shapes: tuple[Shape, ...]  # Smallest first.
    batch: int = 0
    # Shapes on which a peer needs seconds: float32 on the fewest threads, float64 on the most.
    slow_shapes: tuple[Shape, ...] = ()
    threaded: bool = True
    same_gap: bool = False  # Whether descent may stop as far from the minimum as its peer.
    loss: str = "squared"
    l2: float = 0
    layout: str = ""  # Of descent's input, where that is not for --layout to say.
    busy: bool = False  # Whether another process holds a core meanwhile.
    only_double: bool = False

    def rate(self, columns: int) -> float:
        """Stable, and slow enough that a wrong step still shows in the answer."""
        if self.work in PENALTIES:
            return PENALTIES[self.work]
        if self.layout == "sparse":
            return SPARSE_RATE
        return 0.1 / (columns + 1) if self.work == "sgd" else 0.001

    def penalty(self, rows: int) -> float:
        """These fits have the L2 that C = 1 stands for, as in LIBLINEAR and scikit-learn."""
        return 1 / rows if self.sparse_fit or self.work == "softmax" else self.l2

    def classes(self, shape: Shape) -> int:
        return CLASSES.get(shape, 10) if self.loss == "softmax" else 1

    @property
    def sparse_fit(self) -> bool:
        return self.layout == "sparse" and self.work in ("logistic", "poisson")


# The lasso's is about a tenth of the least that would leave no coefficient.
PENALTIES = {"ridge": 0.1, "lasso": 0.05}

TALL, SQUARE = (4_000_000, 20), (10_000, 10_000)
PASSES = ((200, 20), (10_000, 20), (1_003, 101), (300_007, 5), (2_048, 1_000), (200_000, 100))
EPOCHS = ((200, 20), (10_000, 20), (100_003, 5), (20_011, 101), (4_096, 1_000))
FITS = ((200, 20), (10_000, 20), (100_003, 5), (20_000, 60), (20_011, 101))
MILLION = (1_000_000, 20)
WIDE = ((10_000, 500), (6_000, 600))
PENALISED = ((300, 1_000), (500, 5_000))
LARGE_PENALISED = ((200, 25_000), (8_000, 1_000), (4_000, 2_000), (1_500, 6_000))
NARROW = ((200, 20), (10_000, 10), (10_000, 20), (30_011, 30))
DISTANT_WIDE = ((300_000, 100), (30_000, 1_000))
DISTANT = ((2_000_000, 20), *DISTANT_WIDE)
THOUSANDS = ((2_000, 2_000), (500, 8_000), (5_003, 3_001))
BUSY = ((10_000, 20), (100_000, 20), (20_011, 101), (500_000, 20))
SOFTMAX_FITS = ((2_000, 8), (20_000, 16), (20_000, 60), (10_007, 100))
SOFTMAX_PASSES = (*SOFTMAX_FITS, (100_003, 20), (5_003, 300), (20_000, 784))
SOFTMAX_GAP = 1e-8  # From a fit's minimum, relative to it. No peer comes so near in float.
L2 = 1e-4  # scikit-learn's default.
# Powers of two, so that a float holds 1 - rate x l2, by which the peers shrink.
SPARSE_RATE, SPARSE_L2 = 2**-4, 2**-16
SPARSE_GAP = 1e-6  # From a sparse fit's minimum, relative to it, for everyone in either type.

# Contenders that are descent itself, and how their case differs.
SELVES: dict[str, dict[str, Any]] = {"packed": {"layout": "columns"}, "alone": {"threads": 1}}


def one_thread(peer: str, shapes: tuple[Shape, ...], batch: int, **how: Any) -> Contest:
    return Contest("sgd", (peer,), shapes, batch, threaded=False, **how)


def sparse(work: str, *peers: str, batch: int = 0, **how: Any) -> Contest:
    small, large = (SMALL_TABLES, LARGE_TABLES) if work == "poisson" else (SMALL, LARGE)
    return Contest(work, peers, tuple(small), batch, tuple(large), layout="sparse", **how)


CONTESTS = {
    "gradient": Contest("gradient", ("openblas", "eigen", "read"), (*PASSES, TALL, SQUARE)),
    "sgd": Contest("sgd", ("eigen", "ensmallen", "sklearn", "jax"), EPOCHS, 1, (MILLION, SQUARE)),
    "minibatch": Contest("sgd", ("eigen", "ensmallen", "jax"), EPOCHS, 32, (TALL,)),
    "sgd-l2": one_thread("sklearn", (*NARROW, MILLION), 1, l2=L2),
    "sgd-logistic": one_thread("sklearn", (*NARROW, MILLION), 1, loss="logistic", l2=L2),
    "sgd-rows": one_thread("packed", (*EPOCHS, *DISTANT), 1, layout="rows"),
    "minibatch-rows": one_thread("packed", (*EPOCHS, *DISTANT), 32, layout="rows"),
    "sgd-read": one_thread("read", DISTANT_WIDE, 1),
    "sgd-logistic-read": one_thread("read", DISTANT_WIDE, 1, loss="logistic", l2=L2),
    "minibatch-read": one_thread("read", DISTANT, 32),
    "minibatch-logistic-read": one_thread("read", DISTANT, 32, loss="logistic", l2=L2),
    "adam1": Contest("adam", ("ensmallen",), EPOCHS, 1, (MILLION,)),
    "adam32": Contest("adam", ("ensmallen",), EPOCHS, 32, (MILLION,)),
    "step": Contest("step", ("torch",), ((1_000, 0), (8_191, 0), (32_768, 0), (16_000_000, 0))),
    "gd": Contest("gd", ("openblas",), ((200, 20), (10_000, 20), (5_003, 100)), 0, ((50_021, 50),)),
    "gd-epoch": Contest("gd-epoch", ("openblas",), THOUSANDS, 0, (SQUARE,)),
    "squares": Contest("squares", ("sklearn", "onedal"), FITS, 0, (*WIDE, MILLION)),
    "logistic": Contest(
        "logistic", ("sklearn", "onedal"), FITS, 0, (*WIDE, (500_000, 20)), loss="logistic"
    ),
    "squares-busy": Contest("squares", ("alone",), BUSY, busy=True),
    "logistic-busy": Contest("logistic", ("alone",), BUSY, loss="logistic", busy=True),
    "ridge": Contest("ridge", ("sklearn",), PENALISED, 0, LARGE_PENALISED),
    "lasso": Contest("lasso", ("sklearn",), PENALISED, 0, LARGE_PENALISED),
    "ridge-gap": Contest("ridge", ("sklearn",), PENALISED, 0, LARGE_PENALISED, same_gap=True),
    "online": Contest("online", ("eigen",), ((50_000, 20),), threaded=False),
    "window": Contest("window", ("eigen",), ((5_000, 5), (5_000, 20), (5_000, 50)), threaded=False),
    "csv": Contest("csv", ("polars",), ((525_000, 20), (10_500, 1_000))),  # 100 MB each.
    "sparse-sgd": sparse("sgd", "sklearn-sparse", "vowpal", batch=1, loss="logistic", l2=SPARSE_L2),
    "sparse-logistic": sparse("logistic", "liblinear", "sklearn-sparse", loss="logistic"),
    "sparse-poisson": sparse("poisson", "glum", loss="poisson"),
    "libsvm": sparse("libsvm", "sklearn-sparse"),
    "softmax-gradient": Contest("gradient", ("gemm",), SOFTMAX_PASSES, loss="softmax"),
    "softmax": Contest("softmax", ("sklearn",), SOFTMAX_FITS, loss="softmax", only_double=True),
}


@dataclass(frozen=True)
class Target:
    """Bounds on the time of the fastest of `peers`, divided by descent's. With none, a report."""

    title: str
    contests: tuple[str, ...]
    peers: tuple[str, ...]
    mean: float = 0
    worst: float = 0
    covers: Callable[[Case], bool] = lambda _: True


OUT_OF_CACHE = 128 << 20

TARGETS = (
    Target("Loss and gradient", ("gradient",), ("openblas", "eigen"), mean=2, worst=1.2),
    Target(
        "Loss and gradient, out of cache, 2 threads",
        ("gradient",),
        ("read",),
        worst=0.85,
        covers=lambda case: case.bytes >= OUT_OF_CACHE and case.threads == 2,
    ),
    Target("SGD epoch", ("sgd",), ("sklearn", "ensmallen", "jax"), mean=10),
    Target("Mini-batch epoch", ("minibatch",), ("ensmallen", "jax"), mean=10),
    Target("SGD and mini-batch epochs", ("sgd", "minibatch"), ("eigen",), mean=4, worst=2),
    Target("SGD epoch with L2", ("sgd-l2",), ("sklearn",), mean=7, worst=3.5),
    Target("Logistic SGD epoch with L2", ("sgd-logistic",), ("sklearn",), mean=5, worst=3),
    Target("Row-major epochs", ("sgd-rows", "minibatch-rows"), ("packed",), mean=0.8, worst=0.7),
    Target(
        "Epochs out of cache",
        ("sgd-read", "sgd-logistic-read", "minibatch-read", "minibatch-logistic-read"),
        ("read",),
        mean=0.8,
        worst=0.65,
    ),
    Target("GD epoch, thousands of columns", ("gd-epoch",), ("openblas",), mean=1.6, worst=1.3),
    Target("Default fit, one core busy", ("squares-busy", "logistic-busy"), ("alone",), worst=0.5),
    Target("Adam epoch", ("adam1", "adam32"), ("ensmallen",), mean=10),
    Target(
        "Adam step, up to 32,768 parameters",
        ("step",),
        ("torch",),
        worst=2.5,
        covers=lambda case: case.rows <= 32_768,
    ),
    Target(
        "Adam step, out of cache",
        ("step",),
        ("torch",),
        worst=1,
        covers=lambda case: 16 * case.rows >= OUT_OF_CACHE,  # Four arrays of floats.
    ),
    Target("1,000 epochs of GD", ("gd",), ("openblas",), worst=50),
    Target("Least-squares fit", ("squares",), ("sklearn",), mean=8, worst=2),
    Target("Logistic fit", ("logistic",), ("sklearn",), mean=10, worst=2),
    Target("Least-squares fit", ("squares",), ("onedal",), mean=5, worst=2),
    Target("Logistic fit", ("logistic",), ("onedal",), mean=5, worst=2),
    Target("Ridge fit", ("ridge",), ("sklearn",), mean=2, worst=1.2),
    Target("Ridge fit, both to the same gap", ("ridge-gap",), ("sklearn",), mean=2, worst=1.2),
    Target("Lasso fit", ("lasso",), ("sklearn",), mean=3, worst=1.5),
    Target("Online update", ("online",), ("eigen",), mean=2),
    Target("Sliding window", ("window",), ("eigen",), worst=1),
    Target("Reading a CSV", ("csv",), ("polars",), mean=1.2),
    Target("Sparse SGD epoch", ("sparse-sgd",), ("sklearn-sparse",), mean=4, worst=2.5),
    Target("Sparse SGD epoch", ("sparse-sgd",), ("vowpal",)),
    Target(
        "Sparse logistic fit",
        ("sparse-logistic",),
        ("liblinear", "sklearn-sparse"),
        mean=4,
        worst=3,
    ),
    Target(
        "Poisson fit on categories, a million rows",
        ("sparse-poisson",),
        ("glum",),
        mean=3,
        covers=lambda case: case.rows >= 1_000_000,
    ),
    Target(
        "Poisson fit on categories, fewer rows",
        ("sparse-poisson",),
        ("glum",),
        covers=lambda case: case.rows < 1_000_000,
    ),
    Target("Reading LIBSVM", ("libsvm",), ("sklearn-sparse",), mean=10),
    Target("Softmax loss and gradient", ("softmax-gradient",), ("gemm",), mean=2.5, worst=1.5),
    Target("Softmax fit", ("softmax",), ("sklearn",), mean=4, worst=2),
)
