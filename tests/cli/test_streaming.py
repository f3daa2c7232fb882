"""Tables that stay on disk."""

import json
import os
import sys
import unittest

from support import ENDLESS, SANITIZED, ProgramTest, linear_rows, memory_cap, parameters


class Streaming(ProgramTest):
    def test_full_batch_methods_give_the_answer_from_memory(self):
        self.run_program("generate", "big.npy", "--rows", 70_000, "--features", 5)
        splits = ["--test-fraction", 0.2, "--validation-fraction", 0.1]
        for flags in [
            [],
            ["--optimizer", "gd", "--loss", "huber", "--epochs", 3],
            splits,
            [*splits, "--split", "last"],
        ]:
            with self.subTest(flags):
                held = self.report("fit", "big.npy", *flags)
                streamed = self.report("fit", "big.npy", *flags, "--stream")
                self.assertEqual((held["streamed"], streamed["streamed"]), (False, True))
                self.assert_close(parameters(streamed), parameters(held), 1e-10)
                for part in {"test", "validation"} & held.keys():
                    self.assert_close(streamed[part].values(), held[part].values(), 1e-10)

    def test_a_rule_converges_on_a_table_sorted_by_its_target(self):
        rows = sorted(linear_rows(2000), key=lambda row: row[2])
        self.write_table("data.csv", ["a", "b", "y"], rows)
        report = self.fit("--stream", "--optimizer", "sgd")
        self.assertLess(report["objective"], 1.001 * self.fit()["objective"])

    def test_a_file_cut_short_during_the_fit_is_an_error(self):
        self.run_program("generate", "big.npy", "--rows", 30_000)
        process = self.start(
            *["fit", "big.npy", "--stream", "--optimizer", "sgd", *ENDLESS],
            *["--checkpoint", "run.state", "--model", "model.json"],
        )
        self.wait_for("run.state", process)
        os.truncate(self.folder / "big.npy", 1000)
        self.assertIn("big.npy", self.finish(process, code=2).stderr)
        self.assertEqual(self.files(), ["big.npy", "data.csv", "run.state"])

    @unittest.skipIf(SANITIZED or sys.platform != "linux", "needs a working RLIMIT_AS")
    def test_a_table_larger_than_the_memory_cap(self):
        self.run_program(
            "generate", "big.npy", "--rows", 600_000, "--model", "truth.json"
        )  # 100 MB
        cap = memory_cap(80)
        run = self.run_program("fit", "big.npy", "--json", "--model", "model.json", **cap)
        report = json.loads(run.stdout)
        self.assertIn("streaming", run.stderr)
        self.assertLessEqual(report["passes"], 2)  # A third checked the file.
        self.assert_close(parameters(report), parameters(self.report("fit", "big.npy")), 1e-10)
        scored = self.report("evaluate", "model.json", "big.npy", **cap)
        self.assertAlmostEqual(scored["loss"], report["objective"])

        stochastic = ["fit", "big.npy", "--optimizer", "adam", "--epochs", 1]
        self.assert_refused("--stream", *stochastic, **cap)
        self.assertTrue(self.report(*stochastic, "--stream", **memory_cap(160))["streamed"])
        self.assertFalse(self.report(*stochastic, "--features", 1, **cap)["streamed"])
        self.assert_refused("memory", *stochastic, "--stream", **memory_cap(50))
