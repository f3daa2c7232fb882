"""Runs the program under test in a scratch folder."""

import csv
import json
import os
import random
import resource
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

PROGRAM = os.environ["DESCENT"]
TIMEOUT = 120  # Only there to end a hang.
ENDLESS = ["--tolerance", "0", "--epochs", "1000000000"]
SANITIZED = b"__asan_init" in Path(PROGRAM).read_bytes()


def memory_cap(megabytes: int) -> dict[str, Any]:
    size = megabytes * 1_000_000
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}


def linear_rows(count, noise=1.0, seed=1):
    """Rows of a, b and y = 3 + 2 a - 0.5 b + noise."""
    generator = random.Random(seed)
    points = [(generator.gauss(5, 2), generator.gauss(-20, 10)) for _ in range(count)]
    return [[a, b, 3 + 2 * a - 0.5 * b + noise * generator.gauss(0, 1)] for a, b in points]


def parameters(report):
    return [report["intercept"], *report["coefficients"]]


class ProgramTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.rows = linear_rows(200)
        self.write_table("data.csv", ["a", "b", "y"], self.rows)

    def write_table(self, name, header, rows):
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *rows])

    def read_table(self, name):
        with (self.folder / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def text_of(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def start(self, *arguments, program=(PROGRAM,), **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        process = subprocess.Popen(
            [*program, *map(str, arguments)],
            cwd=self.folder,
            encoding="utf-8",
            **{**streams, "stderr": subprocess.PIPE, **options},
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.terminate)  # Unlike a kill, this lets a launcher end its ranks.
        return process

    def finish(self, process, code=0, feed=None):
        out, err = process.communicate(feed, timeout=TIMEOUT)
        self.assertEqual(process.returncode, code, err)
        return subprocess.CompletedProcess(process.args, code, out, err)

    def run_program(self, *arguments, code=0, feed=None, **options):
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(*arguments, **options), code, feed)

    def report(self, *arguments, **options):
        return json.loads(self.run_program(*arguments, "--json", **options).stdout)

    def fit(self, *flags, **options):
        return self.report("fit", "data.csv", *flags, **options)

    def assert_refused(self, pattern, *arguments, **options):
        run = self.run_program(*arguments, code=2, **options)
        self.assertRegex(run.stderr, pattern)
        return run

    def assert_close(self, values, expected, within):
        self.assertEqual(len(values), len(expected))
        for value, wanted in zip(values, expected, strict=True):
            if isinstance(wanted, list):
                self.assert_close(value, wanted, within)
            else:
                self.assertAlmostEqual(value, wanted, delta=within * max(1, abs(wanted)))

    def wait_for(self, name, process):
        deadline = time.monotonic() + TIMEOUT
        while not (self.folder / name).exists():
            self.assertIsNone(process.poll(), "the program ended first")
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)
