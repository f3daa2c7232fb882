"""Prints pytorch_trajectories.txt: where PyTorch's optimizers go on a small bumpy function.

Run it with a Python that has PyTorch. Each line is a name, then the parameters after every step.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import optim

# The test repeats these and the function.
START = [1.5, -0.5, 0.25]
SCALES = [1.0, 10.0, 1e-4]  # The last gradient is small enough for epsilon to matter.
RATE = 0.05
STEPS = 24
BETA = 0.8

# PyTorch's buffer is b = β b + g, so descent's m = β m + (1 − β) g is (1 − β) b. Its `dampening`
# is no substitute: it skips the first step, and Nesterov refuses it.
DAMPENED = RATE * (1 - BETA)

OPTIMIZERS: dict[str, Callable[..., Any]] = {
    "sgd": partial(optim.SGD, lr=RATE),
    "momentum": partial(optim.SGD, lr=DAMPENED, momentum=BETA),
    "nesterov": partial(optim.SGD, lr=DAMPENED, momentum=BETA, nesterov=True),
    "adagrad": partial(optim.Adagrad, lr=RATE, eps=1e-8),
    "rmsprop": partial(optim.RMSprop, lr=RATE, alpha=0.9),
    "adam": partial(optim.Adam, lr=RATE),
    "adam_constants": partial(optim.Adam, lr=RATE, betas=(0.7, 0.95), eps=1e-3),
    "adamw": partial(optim.AdamW, lr=RATE, weight_decay=0.1),
}


def trajectory(make: Callable[..., Any]) -> list[float]:
    theta = torch.tensor(START, dtype=torch.float64, requires_grad=True)
    scales = torch.tensor(SCALES, dtype=torch.float64)
    optimizer = make([theta])
    values = []
    for step in range(STEPS):
        optimizer.zero_grad()
        (scales * (theta**2 / 2 + torch.sin(theta + step) / 2)).sum().backward()
        optimizer.step()
        values += theta.tolist()
    return values


if __name__ == "__main__":
    print(f"# Written by record_pytorch.py with PyTorch {torch.__version__}.")
    for name, make in OPTIMIZERS.items():
        print(name, *trajectory(make))
