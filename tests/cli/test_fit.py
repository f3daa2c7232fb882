"""descent fit: its answers, reports and exit codes."""

import json
import math
import shlex
import statistics
import struct

from support import ProgramTest, linear_rows, parameters

ONE_STEP = ["--no-standardize", "--no-intercept", "--tolerance", 0, "--epochs", 1]


def npy_bytes(rows):
    header = f"{{'descr': '<i8', 'fortran_order': False, 'shape': ({len(rows)}, {len(rows[0])}), }}"
    values = [value for row in rows for value in row]
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.ljust(117).encode() + b"\n"
    return start + struct.pack(f"<{len(values)}q", *values)


class Answers(ProgramTest):
    def test_one_feature_matches_the_closed_form(self):
        a, _, y = zip(*self.rows, strict=True)
        line = statistics.linear_regression(a, y)
        report = self.fit("--features", "A")
        self.assert_close(parameters(report), [line.intercept, line.slope], 1e-12)
        self.assertEqual((report["status"], report["rows"]), ("converged", 200))
        self.assertEqual((report["features"], report["target"]), (["a"], "y"))
        squares = [(line.intercept + line.slope * row[0] - row[2]) ** 2 for row in self.rows]
        self.assertAlmostEqual(report["objective"], statistics.fmean(squares) / 2)
        self.assertAlmostEqual(report["training"]["r_squared"], statistics.correlation(a, y) ** 2)

    def test_every_optimizer_reaches_the_minimum(self):
        minimum = self.fit()["objective"]
        for optimizer in ["gd", "sgd", "momentum", "adagrad", "rmsprop", "adam"]:
            with self.subTest(optimizer):
                report = self.fit("--optimizer", optimizer)
                self.assertEqual((report["optimizer"], report["status"]), (optimizer, "converged"))
                self.assertLess(report["objective"], 1.001 * minimum)

    def test_float32_and_standard_input_give_the_same_model(self):
        expected = parameters(self.fit())
        single = self.fit("--float32")
        self.assertEqual(single["precision"], "float32")
        self.assert_close(parameters(single), expected, 1e-4)
        piped = self.report("fit", "-", feed=self.text_of("data.csv"))
        self.assertEqual(parameters(piped), expected)
        self.assertFalse(piped["streamed"])

    def test_the_text_report_names_the_coefficients(self):
        self.write_table("exact.csv", ["a", "b", "y"], linear_rows(50, noise=0))
        run = self.run_program("fit", "exact.csv")
        self.assertRegex(run.stdout, r"\(intercept\) +3\na +2\nb +-0\.5\n")
        self.assertRegex(run.stdout, r"Status +converged")
        self.assertEqual(run.stderr, "")

    def test_reading_flags_override_the_guesses(self):
        (self.folder / "odd.txt").write_text("9|9|9\n1|1,5|4\n2|2,5|6\n1|4|9\n")
        flags = ["--delimiter", "|", "--decimal", ",", "--skip", 1, "--no-header", "--weights", 1]
        self.assert_close(parameters(self.report("fit", "odd.txt", *flags)), [1, 2], 1e-12)

    def test_what_was_left_out_is_reported(self):
        self.write_table("data.csv", ["a", "b", "y"], [*self.rows, [1, "NA", 2]])
        run = self.run_program("fit", "data.csv", "--json")
        (notice,) = json.loads(run.stdout)["notices"]
        self.assertEqual((notice["kind"], notice["count"]), ("missing_rows", 1))
        self.assertIn(notice["text"], run.stderr)

    def test_an_order_file_sets_the_rows_of_each_epoch(self):
        self.write_table("data.csv", ["x", "y"], [[1, 2], [1, 4], [1, 8]])
        (self.folder / "order.npy").write_bytes(npy_bytes([[2, 0], [1, 1]]))
        flags = ["--order", "order.npy", "--optimizer", "sgd", "--learning-rate", 0.5]
        report = self.fit(*flags, *ONE_STEP[:4])
        self.assertEqual((report["epochs"], report["coefficients"]), (2, [3.75]))  # 4, 3, 3.5, 3.75
        self.assert_refused("orders for 2 epochs", "fit", "data.csv", *flags, "--epochs", 3)

    def test_an_initial_model_is_matched_by_name(self):
        exact = self.fit("--model", "model.json")
        flags = ["--initial", "model.json", "--optimizer", "gd", "--learning-rate", 1e-9]
        report = self.fit("--features", "b,a", "--epochs", 1, *flags)
        self.assert_close(report["coefficients"], exact["coefficients"][::-1], 1e-9)
        self.assert_refused("no coefficient .* 'y'", "fit", "data.csv", "--target", "a", *flags)

    def test_the_history_shows_the_schedule(self):
        flags = ["--optimizer", "gd", "--learning-rate", 0.5, "--tolerance", 0, "--epochs", 3]
        report = self.fit(*flags, "--schedule", "exponential:decay=0.1", "--history", "h.csv")
        history = self.read_table("h.csv")
        rates = [0.5 * math.exp(-0.1 * update) for update in range(3)]
        self.assert_close([float(row["rate"]) for row in history], rates, 1e-12)
        self.assertAlmostEqual(float(history[-1]["objective"]), report["objective"])

    def test_a_trace_has_the_coefficients(self):
        flags = ["--optimizer", "sgd", "--tolerance", 0, "--epochs", 1, "--record-every", 50]
        report = self.fit(*flags, "--history", "h.csv")
        trace = self.read_table("h.csv")
        self.assertEqual([row["updates"] for row in trace], ["0", "50", "100", "150", "200"])
        last = [float(trace[-1][key]) for key in ["intercept", "a", "b"]]
        self.assert_close(last, parameters(report), 1e-12)


class HeldOutRows(ProgramTest):
    def test_the_last_rows_are_scored_and_not_trained_on(self):
        self.write_table("head.csv", ["a", "b", "y"], self.rows[:150])
        self.write_table("tail.csv", ["a", "b", "y"], self.rows[150:])
        head = self.report("fit", "head.csv", "--model", "model.json")
        report = self.fit("--test-fraction", 0.25, "--split", "last")
        self.assertEqual(parameters(report), parameters(head))
        tail = self.report("evaluate", "model.json", "tail.csv")
        self.assertEqual((report["rows"], report["test"]["rows"]), (150, 50))
        self.assertAlmostEqual(report["test"]["loss"], tail["loss"])

    def test_the_seed_picks_the_random_split(self):
        first, again, other = (self.fit("--test-fraction", 0.25, "--seed", s) for s in (1, 1, 2))
        self.assertEqual(first["test"], again["test"])
        self.assertNotEqual(first["test"], other["test"])

    def test_validation_stops_with_the_best_model(self):
        rows = [[x, x] for x in range(1, 9)] + [[4, 2], [8, 4]]  # The last two want half the slope.
        self.write_table("data.csv", ["x", "y"], rows)
        report = self.fit(
            *["--optimizer", "gd", "--learning-rate", 0.005, "--history", "h.csv", *ONE_STEP[:2]],
            *["--validation-fraction", 0.2, "--split", "last", "--patience", 3],
        )
        losses = [float(row["validation_loss"]) for row in self.read_table("h.csv")]
        self.assertEqual(report["status"], "stopped")
        self.assertEqual(len(losses), losses.index(min(losses)) + 1 + 3)
        self.assertAlmostEqual(report["validation"]["loss"], min(losses))


class Failures(ProgramTest):
    def test_a_failed_fit_exits_with_3_and_keeps_the_old_model(self):
        self.write_table("split.csv", ["x", "y"], [[x, int(x > 4)] for x in range(10)])
        (self.folder / "model.json").write_text("old")
        for status, flags in {
            "diverged": ["data.csv", "--optimizer", "gd", "--learning-rate", 100],
            "separable": ["split.csv", "--loss", "logistic"],
            "max_epochs": ["data.csv", "--optimizer", "gd", "--learning-rate", 1e-9],
        }.items():
            with self.subTest(status):
                run = self.run_program("fit", *flags, "--model", "model.json", "--json", code=3)
                self.assertEqual(json.loads(run.stdout)["status"], status)
                self.assertIn(status, run.stderr)
                self.assertEqual(self.text_of("model.json"), "old")

    def test_using_up_ones_own_epochs_is_success(self):
        report = self.fit("--optimizer", "gd", "--learning-rate", 1e-9, "--epochs", 5)
        self.assertEqual((report["status"], report["epochs"]), ("max_epochs", 5))

    def test_a_bad_row_is_named_by_its_line_whatever_its_role(self):
        splits = ["--test-fraction", 0.3, "--validation-fraction", 0.3]
        for bad in range(6):
            rows = [["NA", 1]] + [[x, -1 if x == bad else x] for x in range(6)]
            self.write_table("counts.csv", ["x", "y"], rows)
            for flags in ([], splits, [*splits, "--stream"]):
                with self.subTest(bad=bad, flags=flags):
                    pattern = rf"counts.csv, line {bad + 3}\b.*Poisson"
                    self.assert_refused(pattern, "fit", "counts.csv", "--loss", "poisson", *flags)

    def test_a_bad_column_is_named(self):
        self.write_table("data.csv", ["a", "huge", "y"], [[x, x * 1e200, x] for x in range(5)])
        self.assert_refused("huge.*too large", "fit", "data.csv")

    def test_bad_usage_names_the_flag(self):
        for flags, pattern in {
            "--bogus": "--bogus",
            "--epochs -1": "--epochs is '-1'",
            "--l2 1,5": "--l2 is '1,5'",
            "--learning-rate -1": "--learning-rate is -1",
            "--batch-size 0": "--batch-size is 0",
            "--optimizer adamw": "one of auto, gd",
            "--optimizer gd --batch-size 10": "--optimizer sgd",
            "--beta1 0.5": "--beta1 needs --optimizer adam",
            "--huber-delta 2": "--loss huber",
            "--patience 2": "--validation-fraction",
            "--test-fraction 1": "--test-fraction is 1",
            "--test-fraction 0.001": "200 rows",
            "--header --no-header": "--header",
            "--model ''": "--model",
            "--target yy": r"\by\b",
        }.items():
            with self.subTest(flags):
                run = self.assert_refused(pattern, "fit", "data.csv", *shlex.split(flags))
                self.assertEqual((run.stdout, run.stderr.count("\n")), ("", 1))
        self.assert_refused("--help")
        self.assert_refused("absent.csv", "fit", "absent.csv")
        self.assert_refused("mmx", "fit", "data.csv", env={"DESCENT_ISA": "mmx"})
