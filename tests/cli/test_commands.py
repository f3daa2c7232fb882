"""predict, evaluate, compare, generate, info and the help."""

import csv
import json
import math
import re
import shlex
from xml.etree import ElementTree

from support import ProgramTest, parameters


def svg_texts(text):
    return [node.text for node in ElementTree.fromstring(text).iter() if node.tag.endswith("text")]


class Scoring(ProgramTest):
    def setUp(self):
        super().setUp()
        rows = [[x, kind, 1 + 2 * x + 10 * (kind == "q")] for x in range(5) for kind in "pq"]
        self.write_table("data.csv", ["x", "kind", "y"], rows)
        self.fit("--model", "model.json")
        rows = [["q", 1, 14], ["r", 1, 0], ["p", "NA", 0], ["p", 3, 4]]
        self.write_table("new.csv", ["kind", "x", "y"], rows)

    def test_predict_keeps_a_row_for_each_row(self):
        run = self.run_program("predict", "model.json", "new.csv", "--output", "out.csv")
        cells = [row["prediction"] for row in self.read_table("out.csv")]
        self.assertEqual([cell and round(float(cell), 9) for cell in cells], [13, "", "", 7])
        self.assertEqual(run.stderr.count("1 of 4 rows"), 2)
        piped = self.run_program("predict", "model.json", "-", feed=self.text_of("new.csv"))
        self.assertEqual(piped.stdout, self.text_of("out.csv"))

    def test_predict_as_json(self):
        report = self.report("predict", "model.json", "new.csv")
        self.assertEqual([p and round(p, 9) for p in report["predictions"]], [13, None, None, 7])
        counts = [report[key] for key in ["rows", "missing_value", "unseen_category"]]
        self.assertEqual(counts, [4, 1, 1])

    def test_an_overflow_is_left_empty(self):
        self.write_table("new.csv", ["x", "kind"], [[1e308, "p"]])
        report = self.report("predict", "model.json", "new.csv")
        self.assertEqual((report["predictions"], report["overflowed"]), ([None], 1))

    def test_evaluate_scores_the_usable_rows(self):
        report = self.report("evaluate", "model.json", "new.csv")
        self.assertEqual(report["rows"], 2)
        self.assertAlmostEqual(report["mean_squared_error"], (1**2 + 3**2) / 2)
        text = self.run_program("evaluate", "model.json", "new.csv").stdout
        self.assertRegex(text, r"mean squared error +5\n")

    def test_evaluate_names_a_file_with_nothing_to_score(self):
        for rows in [[], [[1, "r", 1]]]:
            self.write_table("new.csv", ["x", "kind", "y"], rows)
            self.assert_refused("new.csv has no row", "evaluate", "model.json", "new.csv")

    def test_classes_come_back_as_labels_and_never_as_formulas(self):
        rows = [[0, "=no"]] * 3 + [[0, "yes"], [1, "=no"]] + [[1, "yes"]] * 3
        self.write_table("data.csv", ["x", "y"], rows)
        self.fit("--loss", "logistic", "--model", "model.json")
        self.run_program("predict", "model.json", "data.csv", "--output", "out.csv")
        written = self.read_table("out.csv")
        self.assertEqual([row["class"] for row in written], ["'=no"] * 4 + ["yes"] * 4)
        self.assert_close([float(written[i]["probability"]) for i in (0, 4)], [0.25, 0.75], 1e-8)
        self.assertEqual(self.report("evaluate", "model.json", "data.csv")["accuracy"], 0.75)

    def test_bad_input_is_named_and_the_old_output_stays(self):
        (self.folder / "out.csv").write_text("old")
        self.write_table("new.csv", ["x", "z"], [[1, 2]])
        self.assert_refused("kind", "predict", "model.json", "new.csv", "--output", "out.csv")
        self.assert_refused("data.csv", "predict", "data.csv", "model.json")
        self.assertEqual(self.text_of("out.csv"), "old")

    def test_evaluate_names_the_line_of_a_bad_target(self):
        self.fit("--loss", "poisson", "--model", "model.json")
        self.write_table("new.csv", ["x", "kind", "y"], [[1, "r", 1], [1, "p", -1]])
        self.assert_refused("line 3.*Poisson", "evaluate", "model.json", "new.csv")


class Compare(ProgramTest):
    def test_the_default_runs_stand_beside_the_truth(self):
        self.run_program("generate", "data.csv", "--features", 3, "--model", "truth.json")
        report = self.report("compare", "data.csv", "--truth", "truth.json")
        runs = [(run["optimizer"], run["batch_size"]) for run in report["runs"]]
        self.assertEqual(runs, [("gd", 1000), ("sgd", 1), ("sgd", 32), ("adam", 32)])
        exact = report["exact"]
        for run in report["runs"]:
            self.assertAlmostEqual(run["excess_loss"], run["objective"] / exact["objective"] - 1)
            errors = [abs(a - b) for a, b in zip(parameters(run), parameters(exact), strict=True)]
            self.assertEqual(run["coefficient_error"], max(errors))
            self.assertGreater(run["epoch_seconds"], 0)
            self.assert_close(parameters(run), parameters(report["truth"]), 0.2)
        text = self.run_program("compare", "data.csv", "--truth", "truth.json").stdout
        self.assertRegex(text, r"true +exact +gd +sgd +sgd batch-size=32 +adam\n")

    def test_a_run_is_the_same_as_that_fit_with_real_epochs(self):
        flags = ["--epochs", 50, "--tolerance", 0, "--l2", 0.1]
        (run,) = self.report("compare", "data.csv", "--run", "gd learning-rate=0.01", *flags)[
            "runs"
        ]
        alone = self.fit("--optimizer", "gd", "--learning-rate", 0.01, "--no-gram-shortcut", *flags)
        self.assertEqual(parameters(run), parameters(alone))
        self.assertGreaterEqual(run["passes"], 50)

    def test_a_diverged_run_is_a_result(self):
        flags = ["--optimizer", "gd", "--learning-rate", "0.5,100", "--history", "h.csv"]
        report = self.report("compare", "data.csv", *flags, "--plot", "plot.svg")
        self.assertEqual([run["status"] for run in report["runs"]], ["converged", "diverged"])
        self.assertIn("gd learning-rate=100 (diverged)", svg_texts(self.text_of("plot.svg")))
        self.assertEqual(self.read_table("h.csv")[0]["method"], "gd learning-rate=0.5")


class Pictures(ProgramTest):
    def test_names_stay_text_everywhere(self):
        name = '=1+<b>&"\x1b[31m'
        self.write_table("data.csv", [name, "b", "y"], self.rows)
        flags = ["--drop", "b", "--plot", "plot.svg", "--history", "h.csv", "--record-every", 1]
        self.assertNotIn("\x1b", self.run_program("fit", "data.csv", *flags).stdout)
        self.assertIn('=1+<b>&"\\x1b[31m', svg_texts(self.text_of("plot.svg")))
        self.assertEqual(next(csv.reader(self.text_of("h.csv").splitlines()))[-1][:3], "'=1")
        self.assertEqual(self.fit()["features"], [name, "b"])

    def test_the_plot_has_the_minimum_and_the_test_rows(self):
        flags = ["--test-fraction", 0.2]
        minimum = self.fit(*flags)["objective"]
        self.fit(*flags, "--optimizer", "adam", "--plot", "plot.svg")
        texts = svg_texts(self.text_of("plot.svg"))
        for text in [
            "updates",
            "epochs",
            "time (ms)",
            "predicted y",
            "Fit of adam on the test rows",
        ]:
            self.assertIn(text, texts)
        self.assertIn(f"- - minimum {minimum:.4g}", texts)

    def test_a_negative_poisson_loss_is_still_drawn(self):
        self.write_table("data.csv", ["x", "y"], [[x, 50 + x * x % 7] for x in range(20)])
        report = self.fit("--loss", "poisson", "--plot", "plot.svg")
        self.assertLess(report["objective"], 0)
        above = report["training"]["deviance"] / 2
        self.assertIn(f"- - minimum {above:.4g}", svg_texts(self.text_of("plot.svg")))


class Others(ProgramTest):
    def test_generated_tables_have_the_saved_truth(self):
        recipe = ["--rows", 50, "--features", 6, "--informative", 2, "--bias", 3, "--noise", 0]
        for name in ["made.csv", "made.npy", "CAPITALS.NPY"]:
            with self.subTest(name):
                self.run_program("generate", name, *recipe, "--model", "truth.json")
                report = self.report("fit", name)
                self.assertAlmostEqual(report["intercept"], 3)
                self.report("fit", name, "--initial", "truth.json")
                self.assertEqual(sum(abs(c) > 1e-9 for c in report["coefficients"]), 2)
                error = self.report("evaluate", "truth.json", name)["mean_squared_error"]
                self.assertLess(math.sqrt(error), 1e-12)
        self.assertEqual(
            self.run_program("generate", "-", *recipe).stdout, self.text_of("made.csv")
        )
        self.assert_refused("informative", "generate", "bad.csv", "--informative", 21)
        self.assert_refused("overflows", "generate", "bad.csv", "--noise", 1e300, "--float32")
        self.assertNotIn("bad.csv", self.files())

    def test_info_follows_the_forced_instruction_set(self):
        info = self.report("info")
        for isa in info["instruction_sets"]:
            self.assertEqual(self.fit(env={"DESCENT_ISA": isa})["isa"], isa)
        self.assertIn(info["version"], self.run_program("--version").stdout)
        self.assertIn(info["isa"], self.run_program("info").stdout)

    def test_every_example_in_the_help_works(self):
        for command in [
            [],
            ["fit"],
            ["predict"],
            ["evaluate"],
            ["compare"],
            ["generate"],
            ["info"],
        ]:
            text = self.run_program(*command, "--help").stdout
            examples = re.findall(r"^ *descent ([a-z][^\n]*)$", text.split("Examples:")[1], re.M)
            self.assertTrue(examples)
            for example in examples:
                with self.subTest(example):
                    run = self.run_program(*shlex.split(example))
                    if "--json" in example:
                        json.loads(run.stdout)
