"""descent-mpi, and the library's own test program, on 1, 2 and 4 ranks of this machine."""

import json
import os
import pwd
import shutil
import signal

from support import ENDLESS, TIMEOUT, ProgramTest, parameters

# Shared memory between the ranks, and loopback to the launcher: nothing leaves this machine.
OPEN_MPI = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


class Ranks(ProgramTest):
    def launch(self, ranks, program):
        """Options for start() that run a program on that many ranks."""
        launcher = [os.environ["MPIEXEC"], "--host", "localhost:4", "--bind-to", "none"]
        options = {
            "program": [*launcher, "-n", str(ranks), *program],
            "env": {**os.environ, **OPEN_MPI, "HOME": str(self.folder)},
        }
        if os.geteuid() == 0:  # Open MPI does not run as root, which a container's user often is.
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        return options

    def copy_of(self, variable):
        """The program in the scratch folder, where any user can reach it."""
        copy = self.folder / variable.lower()
        if not copy.exists():
            shutil.copy(os.environ[variable], copy)
        return str(copy)

    def on(self, ranks):
        return self.launch(ranks, [self.copy_of("DESCENT_MPI")])

    def start_endless(self):
        """A job of two ranks, and the process id of the second."""
        note_id = 'echo $$ > "rank$OMPI_COMM_WORLD_RANK"; exec "$0" "$@"'
        job = self.start(
            *["fit", "data.csv", "--optimizer", "adam", *ENDLESS, "--json"],
            *["--checkpoint", "run.state", "--checkpoint-every", 0],
            **self.launch(2, ["sh", "-c", note_id, self.copy_of("DESCENT_MPI")]),
        )
        self.wait_for("run.state", job)
        return job, int(self.text_of("rank1"))

    def assert_matches_one_process(self, ranks, *arguments):
        alone = self.report("fit", *arguments)
        shared = self.report("fit", *arguments, **self.on(ranks))
        self.assertEqual(shared["ranks"], ranks)
        for key in ["status", "rows", "features"]:
            self.assertEqual(shared[key], alone[key])
        self.assert_close(parameters(shared), parameters(alone), 1e-10)
        for part in {"training", "validation", "test"} & alone.keys():
            self.assert_close(shared[part].values(), alone[part].values(), 1e-10)

    def assert_one_message(self, pattern, *arguments):
        run = self.assert_refused(pattern, "fit", *arguments, **self.on(4))
        self.assertEqual((run.stdout, run.stderr.count("descent: ")), ("", 1))

    def test_the_library(self):
        for ranks in (1, 2, 4):
            with self.subTest(ranks):
                job = self.start(**self.launch(ranks, [self.copy_of("CLUSTER_TEST")]))
                out, err = job.communicate(timeout=TIMEOUT)
                self.assertEqual(out.count("All tests passed"), ranks, out + err)

    def test_parts_of_one_file(self):
        self.run_program("generate", "data.npy", "--rows", 1001, "--features", 4)
        splits = ["--test-fraction", 0.2, "--validation-fraction", 0.1]
        self.assert_matches_one_process(1, "data.csv")
        self.assert_matches_one_process(2, "data.npy", "--stream", "--loss", "huber", *splits)
        self.assert_matches_one_process(4, "data.csv", "--optimizer", "gd", *splits)

    def test_uneven_and_empty_files_with_their_own_categories(self):
        cuts = [0, 0, 1, 30, 200]
        for part in range(4):
            rows = [[f"k{max(part, 2)}", *row] for row in self.rows[cuts[part] : cuts[part + 1]]]
            self.write_table(f"part{part}.csv", ["kind", "a", "b", "y"], rows)
        self.assert_matches_one_process(4, *(f"part{part}.csv" for part in range(4)))

    def test_libsvm(self) -> None:
        shape = ["--rows", 3000, "--features", 30, "--density", 0.2]
        self.run_program("generate", "data.svm", *shape)
        self.assert_matches_one_process(2, "data.svm", "--test-fraction", 0.2)
        # The first index and the last are each on one rank, and two ranks have no file.
        (self.folder / "more.svm").write_text("5 0:1 31:2\n7 0:2\n", encoding="utf-8")
        self.assert_matches_one_process(4, "data.svm", "more.svm")
        self.assert_matches_one_process(4, "data.svm", "more.svm", "--stream")
        (self.folder / "more.svm").write_text("5 1:1\n7 2:2 2:3\n", encoding="utf-8")
        self.assert_one_message("more.svm, line 2", "data.svm", "more.svm")

    def test_a_category_whose_values_differ_between_ranks(self) -> None:
        rows = [[k // 2, *row] for k, row in enumerate(self.rows)]
        self.write_table("data.csv", ["zip", "a", "b", "y"], rows)
        self.assert_matches_one_process(4, "data.csv", "--categorical", "zip")
        self.assert_matches_one_process(2, "data.csv", "--categorical", "zip", "--stream")

    def test_classes_that_differ_between_ranks(self) -> None:
        rows = [[a, b, f"k{k // 70}"] for k, (a, b, _) in enumerate(self.rows)]
        self.write_table("data.csv", ["a", "b", "y"], rows)
        flags = ["data.csv", "--loss", "softmax", "--l2", 0.1, "--test-fraction", 0.3]
        self.assert_matches_one_process(4, *flags, "--class-weights", "balanced")
        self.assert_matches_one_process(2, *flags, "--stream")
        run = self.assert_refused('class "k2"', "fit", *flags, "--split", "last", **self.on(4))
        self.assertEqual(run.stderr.count("no training row"), 1)

    def test_exposures_and_bounds(self) -> None:
        rows = [[a, b, 1 + k % 3, abs(y)] for k, (a, b, y) in enumerate(self.rows)]
        self.write_table("data.csv", ["a", "b", "t", "y"], rows)
        flags = ["data.csv", "--loss", "gamma", "--exposure", "t"]
        self.assert_matches_one_process(2, *flags, "--upper", "a=0.01", "--test-fraction", 0.2)
        self.write_table("data.csv", ["a", "b", "t", "y"], [*rows, [1, 1, 0, 1]])
        self.assert_one_message("line 202.*above 0", *flags)

    def test_fewer_rows_than_ranks(self):
        self.write_table("data.csv", ["x", "y"], [[1, 3], [2, 5], [3, 8]])
        self.assert_matches_one_process(4, "data.csv")

    def test_the_first_rank_writes_the_outputs(self):
        outputs = ["--model", "model.json", "--plot", "plot.svg", "--history", "h.csv"]
        report = self.fit("--optimizer", "adam", *outputs, **self.on(2))
        self.assertLess(report["objective"], 1.001 * self.fit()["objective"])
        saved = self.report("evaluate", "model.json", "data.csv")
        self.assertAlmostEqual(saved["loss"], report["objective"])
        self.assertEqual(len(self.read_table("h.csv")), report["epochs"])

    def test_bad_input_on_one_rank_ends_all_with_one_message(self):
        self.assert_one_message("absent/model.json", "data.csv", "--model", "absent/model.json")
        self.assert_one_message("--bogus", "data.csv", "--bogus")
        self.write_table("data.csv", ["a", "b", "y"], [*self.rows, [1, "oops", 2]])
        self.assert_one_message("line 202", "data.csv")
        self.write_table("data.csv", ["x", "y"], [[x, 198 - x] for x in range(200)])
        self.assert_one_message("line 201.*Poisson", "data.csv", "--loss", "poisson")

    def test_a_killed_job_resumes(self):
        job, second_rank = self.start_endless()
        os.kill(second_rank, signal.SIGKILL)
        self.finish(job, code=128 + signal.SIGKILL)
        done = self.fit("--resume", "run.state", "--epochs", 1, **self.on(2))["epochs"]
        epochs = ["--epochs", done + 3]
        resumed = self.fit("--resume", "run.state", *epochs, **self.on(2))
        straight = self.fit("--optimizer", "adam", "--tolerance", 0, *epochs, **self.on(2))
        self.assertEqual(parameters(resumed), parameters(straight))

    def test_an_interrupt_on_one_rank_stops_all(self):
        job, second_rank = self.start_endless()
        os.kill(second_rank, signal.SIGINT)
        self.assertIn("interrupted", json.loads(self.finish(job).stdout)["reason"])
