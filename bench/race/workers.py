"""Contenders as processes of their own, of which only one is ever allowed to run.

Thread pools spin for a while after their work, and would take the cores from whoever is timed
next. So a worker is stopped by a signal whenever it is not answering.

A worker first prints its version, then answers one-line requests. Each reply ends with an empty
line.

    prepare CASE... PATH   one line for each form of the work: its name, the seconds that its
                           answer took or 0, then the answer
    time FORM REPEATS      the seconds that the repeats took, by the worker's own clock
    release                frees the case's memory
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contests import SELVES

NATIVE = ("descent", "openblas", "gemm", "eigen", "ensmallen", "read", *SELVES)
AVX2 = {
    "DESCENT_ISA": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


class RaceError(Exception):
    """The race could not be run in full."""


@contextmanager
def busy_core(threads: int) -> Iterator[None]:
    """Keeps a process spinning among the CPUs that a worker with so many threads has."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    with subprocess.Popen([sys.executable, "-S", "-c", spin]) as process:
        try:
            os.sched_setaffinity(process.pid, sorted(os.sched_getaffinity(0))[-threads:])
            yield
        finally:
            process.kill()


class Worker:
    def __init__(self, command: list[str], threads: int, settings: dict[str, str]) -> None:
        environment = dict(os.environ)
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They may force an older kernel.
            environment.pop(name, None)
        for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX"):
            environment[f"{name}_THREADS"] = str(threads)

        # JAX and oneDAL size their pools by the affinity, which the worker inherits.
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(allowed)[-threads:])
        # In a group of its own, a stopped worker is hung up on if the race is killed.
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment | settings,
            preexec_fn=os.setpgrp,
        )
        os.sched_setaffinity(0, allowed)
        self.command = " ".join(command)
        self.version = self._reply()[0]

    def ask(self, *words: object) -> list[str]:
        self.process.send_signal(signal.SIGCONT)
        print(*words, file=self.process.stdin, flush=True)
        return self._reply()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _reply(self) -> list[str]:
        lines: list[str] = []
        for line in self.process.stdout or ():
            if line == "\n":
                self.process.send_signal(signal.SIGSTOP)
                os.waitpid(self.process.pid, os.WUNTRACED)
                return lines
            lines.append(line.strip())
        raise RaceError(f"{self.command} ended with status {self.process.wait()}")


class Field:
    """Starts workers when they are first needed, and keeps them for later cases."""

    def __init__(self, programs: Path, peers: Path, onedal: Path, sparse: Path, avx2: bool) -> None:
        def python(environment: Path, name: str, script: str = "peers.py") -> list[str]:
            return [str(environment / "bin/python"), str(Path(__file__).with_name(script)), name]

        self.commands = {name: [[str(programs / f"race_{name}")]] for name in NATIVE}
        self.commands |= dict.fromkeys(SELVES, self.commands["descent"])
        self.commands |= {name: [python(peers, name)] for name in ("jax", "torch", "polars")}
        self.commands["onedal"] = [python(onedal, "onedal")]
        # PyTorch brings MKL into the first environment, and the second has OpenBLAS. Either may
        # be scikit-learn's better BLAS.
        self.commands["sklearn"] = [python(peers, "sklearn"), python(onedal, "sklearn-fits")]
        homes = {"sklearn-sparse": peers, "liblinear": peers, "glum": sparse, "vowpal": sparse}
        for name, environment in homes.items():
            self.commands[name] = [python(environment, name, "sparse_peers.py")]
        self.settings = AVX2 if avx2 else {}
        self.started: dict[tuple[str, int], list[Worker]] = {}

    def workers(self, name: str, threads: int) -> list[Worker]:
        if (name, threads) not in self.started:
            self.started[name, threads] = [
                Worker(each, threads, self.settings) for each in self.commands[name]
            ]
        return self.started[name, threads]

    def versions(self) -> list[str]:
        return list(dict.fromkeys(w.version for group in self.started.values() for w in group))

    def close(self) -> None:
        for group in self.started.values():
            for worker in group:
                worker.close()
