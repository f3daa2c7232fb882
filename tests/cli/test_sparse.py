"""LIBSVM files and big categories, each against the same table written densely."""

import json
import random
import sys
import unittest
from collections.abc import Iterator

from support import SANITIZED, ProgramTest, memory_cap, parameters

DEFAULTS: list[str] = []
TEST = ["--test-fraction", "0.2"]
SPLITS = [*TEST, "--validation-fraction", "0.1"]


def sparse_rows(count: int, width: int) -> Iterator[list[float]]:
    """Features that are mostly 0, and then a label of -1 or 1."""
    generator = random.Random(1)
    for _ in range(count):
        row = [generator.gauss(1, 1) if generator.random() < 0.2 else 0 for _ in range(width)]
        yield [*row, 1 if row[0] - row[1] + generator.gauss(0, 1) > 0 else -1]


class Libsvm(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        rows = list(sparse_rows(5000, 12))  # Two chunks.
        self.write_table("data.csv", [*(f"x{k}" for k in range(12)), "y"], rows)
        pairs = [" ".join(f"{k}:{x}" for k, x in enumerate(row[:-1], 1) if x) for row in rows]
        lines = [f"{row[-1]:+} {text}\n" for row, text in zip(rows, pairs, strict=True)]
        (self.folder / "data.svm").write_text("".join(lines), encoding="utf-8")

    def test_a_fit_is_the_dense_one(self) -> None:
        for flags in [DEFAULTS, ["--stream"], TEST, [*TEST, "--stream"], ["--l1", "0.01"]]:
            with self.subTest(flags):
                dense = self.fit("--loss", "logistic", *flags)
                sparse = self.report("fit", "data.svm", "--loss", "logistic", *flags)
                self.assert_close(parameters(sparse), parameters(dense), 1e-7)
                self.assertEqual(sparse["classes"], ["-1", "1"])
                for part in {"training", "test"} & dense.keys():
                    self.assert_close(sparse[part].values(), dense[part].values(), 1e-7)

    def test_a_pipe_and_a_stream_hold_out_the_same_rows(self) -> None:
        held = self.report("fit", "data.svm", *SPLITS)
        piped = self.report("fit", "-", *SPLITS, feed=self.text_of("data.svm"))
        streamed = self.report("fit", "data.svm", *SPLITS, "--stream")
        self.assertEqual(parameters(piped), parameters(held))
        self.assert_close(streamed["validation"].values(), held["validation"].values(), 1e-7)

    def test_a_saved_model_scores_and_starts_a_fit(self) -> None:
        report = self.report("fit", "data.svm", "--model", "model.json")
        scored = self.report("evaluate", "model.json", "data.svm")
        self.assertAlmostEqual(scored["loss"], report["objective"])

        new = self.report("predict", "model.json", "-", feed="0 2:3 99:1\n0\n")
        intercept, _, second, *_ = parameters(report)
        self.assert_close(new["predictions"], [intercept + 3 * second, intercept], 1e-12)
        self.assertEqual(new["notices"][0]["kind"], "unseen_index")

        still = ["--optimizer", "gd", "--learning-rate", "1e-300", "--epochs", "1"]
        started = self.report(
            "fit", "-", "--initial", "model.json", *still, feed="1 0:1 2:1\n2 1:1\n4 2:2\n"
        )
        self.assert_close(started["coefficients"], [0, *report["coefficients"][:2]], 1e-12)

    def test_rules_race_to_the_minimum(self) -> None:
        race = ["--optimizer", "sgd,adagrad,saga", "--l2", "0.01", "--plot", "race.svg"]
        for name in ["data.svm", "data.csv"]:
            runs = self.report("compare", name, *race)["runs"]
            self.assertEqual([run["optimizer"] for run in runs], ["sgd", "adagrad", "saga"])
            self.assertLess(max(run["excess_loss"] for run in runs), 2e-3)
            self.assertIn("saga", self.text_of("race.svg"))

    def test_a_generated_file_has_the_true_coefficients(self) -> None:
        recipe = ["--rows", 4000, "--features", 200, "--density", 0.05, "--noise", 0, "--bias", 3]
        self.run_program("generate", "made.svm", *recipe, "--model", "truth.json")
        self.assertAlmostEqual(self.text_of("made.svm").count(":"), 40_000, delta=1000)
        truth = json.loads(self.text_of("truth.json"))
        self.assert_close(parameters(self.report("fit", "made.svm")), parameters(truth), 1e-6)
        self.assertAlmostEqual(self.report("evaluate", "truth.json", "made.svm")["loss"], 0)
        self.assert_refused("LIBSVM", "generate", "made.npy", "--density", 0.1)
        self.assert_refused("density", "generate", "made.svm", "--density", 2)

    def test_a_report_of_many_features_is_short(self) -> None:
        text = "1 7:1\n2 300000:1\n0\n-9 1234:1\n"
        run = self.run_program("fit", "-", "--l2", "0.01", feed=text)
        self.assertRegex(run.stdout, r"\(intercept\).*\n1234 .*\n300000 .*\n7 ")
        self.assertIn("20 largest of 300000", run.stdout)
        self.assertLess(len(run.stdout + self.run_program("fit", "-", feed=text).stderr), 3000)

    @unittest.skipIf(SANITIZED or sys.platform != "linux", "needs a working RLIMIT_AS")
    def test_memory_follows_the_entries(self) -> None:
        wide = ["--rows", 20_000, "--features", 100_000, "--density", 1e-4]  # 16 GB if dense.
        cap = memory_cap(300)
        self.run_program("generate", "wide.svm", *wide, **cap)
        flags = ["--l2", "0.01", "--threads", 2, *SPLITS, "--plot", "fit.svg"]
        for more in [DEFAULTS, ["--stream"], ["--optimizer", "saga", "--epochs", "2"]]:
            self.run_program("fit", "wide.svm", *flags, *more, "--model", "model.json", **cap)
        self.assertEqual(self.report("evaluate", "model.json", "wide.svm", **cap)["rows"], 20_000)
        self.assert_refused("90000000 features", "fit", "-", feed="1 90000000:1\n2\n", **cap)


class Categories(ProgramTest):
    def test_a_category_is_its_indicators(self) -> None:
        zips = [90 + k % 70 for k in range(len(self.rows))]
        rows = [(a, code, b, y + code % 7) for code, (a, b, y) in zip(zips, self.rows, strict=True)]
        self.write_table("zips.csv", ["a", "zip", "b", "y"], rows)
        names = ["a", *(f"zip={code}" for code in range(91, 160)), "b"]
        spread = [[a, *(int(code == k) for k in range(91, 160)), b, y] for a, code, b, y in rows]
        self.write_table("data.csv", [*names, "y"], spread)

        fit = ["fit", "zips.csv", "--categorical", "zip", "--model", "model.json"]
        piped = ["fit", "-", *fit[2:]]
        for flags in [["--l2", "0.01", *TEST], ["--stream"], DEFAULTS]:
            with self.subTest(flags):
                report = self.report(*fit, *flags)
                self.assertEqual(report["features"], names)
                self.assert_close(parameters(report), parameters(self.fit(*flags)), 1e-7)
        again = self.report(*piped, feed=self.text_of("zips.csv"))
        self.assertEqual(parameters(again), parameters(report))

        scored = self.report("evaluate", "model.json", "zips.csv")
        self.assertAlmostEqual(scored["loss"], report["objective"])
        new = self.report("predict", "model.json", "-", feed="zip,a,b\n90,0,0\n5,0,0\n")
        self.assertEqual(new["predictions"], [report["intercept"], None])
