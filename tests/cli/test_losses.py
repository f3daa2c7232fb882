"""Many classes, the other losses, offsets, and flags for each feature.

The tables are groups of rows whose best fit is known in closed form.
"""

import json
import math
from typing import Any
from xml.etree import ElementTree

from support import ProgramTest, parameters

# The rows of each class where x is 0, and where it is 1.
COUNTS = {"=a": (6, 1), "b,c": (3, 2), "d": (1, 7)}
SOFTMAX = ["--loss", "softmax"]


class Classes(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.rows = [[x, y] for y, each in COUNTS.items() for x in (0, 1) for _ in range(each[x])]
        self.write_table("data.csv", ["x", "y"], self.rows)

    def test_softmax_finds_each_class_s_share(self) -> None:
        logs = [[math.log(each[x]) for each in COUNTS.values()] for x in (0, 1)]
        base, other = ([value - sum(group) / 3 for value in group] for group in logs)
        slopes = [b - a for a, b in zip(base, other, strict=True)]
        for flags in map(str.split, ["", "--stream", "--categorical x"]):
            with self.subTest(flags):
                report = self.fit(*SOFTMAX, *flags)
                self.assertEqual(report["classes"], list(COUNTS))
                self.assert_close(report["intercept"], base, 1e-6)
                self.assert_close(report["coefficients"], [[slope] for slope in slopes], 1e-6)

    def test_predictions_and_metrics_name_the_classes(self) -> None:
        text = self.run_program("fit", "data.csv", *SOFTMAX, "--model", "model.json").stdout
        self.assertRegex(text, r"predicted +=a +b,c +d\n=a +6 +0 +1\nb,c +3 +0 +2\nd +1 +0 +7")
        self.assertEqual(json.loads(self.text_of("model.json"))["version"], 3)
        metrics = self.report("evaluate", "model.json", "data.csv")
        self.assertEqual(metrics["confusion"], [[6, 0, 1], [3, 0, 2], [1, 0, 7]])
        log_loss = -sum(n * math.log(n / 10) for each in COUNTS.values() for n in each) / 20
        self.assert_close([metrics["accuracy"], metrics["log_loss"]], [0.65, log_loss], 1e-9)

        self.write_table("new.csv", ["x"], [[0], ["NA"], [1]])
        self.run_program("predict", "model.json", "new.csv", "--output", "out.csv")
        first, empty, last = self.read_table("out.csv")
        self.assertEqual(list(first), [*(f"probability_{label}" for label in COUNTS), "class"])
        self.assertEqual([row.pop("class") for row in (first, empty, last)], ["'=a", "", "d"])
        self.assert_close([float(p) for p in last.values()], [0.1, 0.2, 0.7], 1e-6)
        report = self.report("predict", "model.json", "new.csv")
        self.assertEqual(report["predicted_classes"], ["=a", None, "d"])
        self.assert_close(report["predictions"][0], [0.6, 0.3, 0.1], 1e-6)

    def test_a_start_a_trace_and_a_plot_have_every_class(self) -> None:
        best = self.fit(*SOFTMAX, "--model", "model.json")
        outputs = ["--record-every", 1, "--history", "h.csv", "--plot", "fit.svg"]
        self.fit(*SOFTMAX, "--initial", "model.json", *outputs)
        start = self.read_table("h.csv")[0]
        got = [float(start[key]) for key in ("intercept[=a]", "x[d]")]
        self.assert_close(got, [best["intercept"][0], best["coefficients"][2][0]], 1e-9)
        words = ElementTree.fromstring(self.text_of("fit.svg")).itertext()
        self.assertIn("probability of that class", words)

        self.write_table("data.csv", ["x", "y"], [[x, y.upper()] for x, y in self.rows])
        self.assert_refused("no class '=A'", "fit", "data.csv", *SOFTMAX, "--initial", "model.json")

    def test_rules_are_compared_and_resumed(self) -> None:
        flags = [*SOFTMAX, "--l2", 0.1, "--lower", "x=-0.1"]
        report = self.report("compare", "data.csv", *flags, "--optimizer", "gd,adam")
        self.assertEqual(report["exact"]["coefficients"][0], [-0.1])
        for run in report["runs"]:
            self.assertLess(run["excess_loss"], 1e-3)

        flags += ["--optimizer", "adam", "--tolerance", 0]
        self.fit(*flags, "--epochs", 2, "--checkpoint", "run.state")
        resumed = self.fit("--resume", "run.state", "--epochs", 4)
        self.assertEqual(parameters(resumed), parameters(self.fit(*flags, "--epochs", 4)))

    def test_labels_that_do_not_suit_the_loss(self) -> None:
        for loss in ("logistic", "hinge", "squared"):
            self.assert_refused("--loss softmax", "fit", "data.csv", "--loss", loss)
        self.assert_refused("two classes", "fit", "data.csv", *SOFTMAX, "--positive", "d")
        self.assert_refused("takes no --offset", "fit", "data.csv", *SOFTMAX, "--offset", "x")
        held_out = ["--test-fraction", 0.4, "--split", "last"]
        self.assert_refused(
            'no training row has the class "d"', "fit", "data.csv", *SOFTMAX, *held_out
        )


class TwoClasses(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        rows = [[0, "fraud"], *[[0, "ok"]] * 9, *[[1, "fraud"]] * 3, *[[1, "ok"]] * 2]
        self.write_table("data.csv", ["x", "y"], rows)

    def logistic(self, *flags: Any) -> list[float]:
        return parameters(self.fit("--loss", "logistic", *flags))

    def test_the_positive_label_and_balanced_weights(self) -> None:
        odds = [math.log(1 / 9), math.log(27 / 2)]
        self.assert_close(self.logistic("--model", "ok.json"), [-value for value in odds], 1e-8)
        self.assert_close(self.logistic("--positive", "fraud", "--model", "fraud.json"), odds, 1e-8)
        self.assertAlmostEqual(
            self.report("predict", "fraud.json", "data.csv")["predictions"][0], 0.1
        )
        start = ["--initial", "ok.json", "--epochs", 0]
        self.assert_close(self.logistic("--positive", "fraud", *start), odds, 1e-8)
        balanced = self.logistic("--positive", "fraud", "--class-weights", "balanced")
        self.assert_close(balanced, [odds[0] + math.log(11 / 4), odds[1]], 1e-8)
        self.assertRegex(
            self.run_program("fit", "data.csv", "--loss", "logistic").stdout, "Positive +ok"
        )

    def test_proportions_with_weights_are_the_same_rows(self) -> None:
        expected = self.logistic()
        self.write_table("data.csv", ["x", "n", "y"], [[0, 5, 1], [0, 5, 0.8], [1, 5, 0.4]])
        self.assert_close(self.logistic("--weights", "n"), expected, 1e-8)

    def test_a_hinge_model_gives_margins(self) -> None:
        report = self.fit("--loss", "squared-hinge", "--model", "model.json")
        self.assertNotIn("log_loss", report["training"])
        self.run_program("predict", "model.json", "data.csv", "--output", "out.csv")
        rows = self.read_table("out.csv")
        self.assertEqual([rows[0]["class"], rows[-1]["class"]], ["ok", "fraud"])
        self.assert_close([float(rows[i]["margin"]) for i in (0, -1)], [0.8, -0.2], 1e-6)

    def test_a_class_that_only_held_out_rows_have_gets_a_notice(self) -> None:
        self.write_table("data.csv", ["x", "y"], [[1, "a"], [2, "a"], [3, "a"], [4, "b"]])
        flags = ["--no-intercept", "--l2", 1, "--test-fraction", 0.25, "--split", "last"]
        notices = self.fit("--loss", "logistic", *flags)["notices"]
        self.assertIn('"b"', next(n["text"] for n in notices if n["kind"] == "absent_class"))


class Amounts(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        rows = [[0, 1, 1], [0, 3, 7], [0, 1, 2], [1, 0.5, 5], [1, 1.5, 4], [1, 1, 9]]
        self.write_table("data.csv", ["x", "years", "y"], rows)

    def test_each_loss_fits_its_own_summary_of_a_group(self) -> None:
        means = [math.log(10 / 3), math.log(18 / 10)]
        for flags, expected in [
            (["gamma"], means),
            (["tweedie", "--tweedie-power", "1.2"], means),
            (["quantile"], [2, 3]),
            (["quantile", "--quantile", "0.9"], [7, 2]),
        ]:
            with self.subTest(flags):
                report = self.fit("--features", "x", "--loss", *flags)
                self.assert_close(parameters(report), expected, 1e-4)
        self.assert_refused("line 2.*gamma", "fit", "data.csv", "--target", "x", "--loss", "gamma")

    def test_an_exposure_scales_the_fit_and_the_predictions(self) -> None:
        flags = ["--loss", "poisson", "--exposure", "years"]
        for more in (["--stream"], ["--model", "model.json", "--plot", "fit.svg"]):
            self.assert_close(parameters(self.fit(*flags, *more)), [math.log(2), math.log(3)], 1e-8)
        predictions = self.report("predict", "model.json", "data.csv")["predictions"]
        self.assert_close(predictions, [2, 6, 2, 3, 9, 6], 1e-8)
        piped = self.report("fit", "-", *flags, feed=self.text_of("data.csv"))
        self.assertAlmostEqual(
            self.report("evaluate", "model.json", "data.csv")["loss"], piped["objective"]
        )

    def test_held_out_rows_keep_their_offsets(self) -> None:
        self.write_table(
            "data.csv", ["x", "t", "y"], [[x, x * x, 1 + 2 * x + x * x] for x in range(20)]
        )
        for more in map(str.split, ["", "--stream"]):
            held_out = ["--test-fraction", 0.2, "--validation-fraction", 0.2]
            report = self.fit("--offset", "t", *held_out, *more)
            self.assert_close(parameters(report), [1, 2], 1e-9)
            self.assert_close(
                [report[part]["loss"] for part in ("test", "validation")], [0, 0], 1e-9
            )


class EachFeature(ProgramTest):
    """Uncorrelated columns, so that each coefficient can be found alone."""

    def setUp(self) -> None:
        super().setUp()
        effects = {"p": 0, "q": -1, "r": 2}
        rows = [
            [a, kind, b, 3 * a - 2 * b + effect]
            for a in (-1, 1)
            for b in (-2, 2)
            for kind, effect in effects.items()
        ]
        self.write_table("data.csv", ["a", "Kind", "b", "y"], rows)

    def test_bounds_by_column_level_and_number(self) -> None:
        for flags, expected, held in [
            (["--lower", "0"], [3, 0, 2.5, 0], ["Kind=q", "b"]),
            (["--lower", "kind=0", "--upper", "1=0.1"], [0.1, 0, 2.5, -2], ["a", "Kind=q"]),
            (["--lower", "0,Kind=q=-inf,b=-1"], [3, -1, 2, -1], ["b"]),
        ]:
            for more in map(str.split, ["", "--float32"]):
                with self.subTest(flags + more):
                    report = self.fit(*flags, *more)
                    self.assert_close(report["coefficients"], expected, 1e-5)
                    self.assertEqual(report["at_bound"], held)
        self.assertRegex(
            self.run_program("fit", "data.csv", "--lower", 0).stdout, r"b \(at a bound\) +0\n"
        )

    def test_penalties(self) -> None:
        for flags, expected in [
            (["--unpenalized", "A"], [3, -1.6]),
            (["--penalty-factors", "2,b=4"], [1, -1]),
            (["--penalty-units", "standard"], [1.5, -1]),
        ]:
            with self.subTest(flags):
                report = self.fit("--drop", "kind", "--l2", 1, *flags)
                self.assert_close(report["coefficients"], expected, 1e-9)

    def test_libsvm_features_go_by_index(self) -> None:
        (self.folder / "data.svm").write_text("3 1:1\n-2 2:1\n0\n", encoding="utf-8")
        report = self.report("fit", "data.svm", "--no-intercept", "--lower", "2=-1")
        self.assert_close(report["coefficients"], [3, -1], 1e-8)
        self.assert_refused("no index", "fit", "data.svm", "--lower", "3=0")

    def test_bad_flags_name_the_feature(self) -> None:
        for pattern, flags in [
            ('--lower: there is no feature "c"', ["--lower", "c=0"]),
            ('--unpenalized: there is no feature "y"', ["--unpenalized", "y"]),
            ('"b".*cross', ["--lower", "b=1", "--upper", "0"]),
            ("cross", ["--lower", "1", "--upper", "0"]),
            ("--upper is 'a'", ["--upper", "a"]),
            ("--lower is '0,1'", ["--lower", "0,1"]),
            ("--lower is 'nan'", ["--lower", "nan"]),
            ("--class-weights needs", ["--class-weights", "balanced"]),
            ("--softmax-classes", ["--softmax-classes", "3"]),
        ]:
            with self.subTest(flags):
                self.assert_refused(pattern, "fit", "data.csv", *flags)
