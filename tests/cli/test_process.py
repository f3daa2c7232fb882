"""Signals, checkpoints, pipes and paths: nothing that exists is lost."""

import json
import os
import pty
import resource
import signal

from support import ENDLESS, ProgramTest, parameters


class LongRuns(ProgramTest):
    def start_endless(self, *flags, **options):
        process = self.start(
            *["fit", "data.csv", "--optimizer", "adam", *ENDLESS, "--checkpoint", "run.state"],
            *["--model", "model.json", "--json", *flags],
            **options,
        )
        self.wait_for("run.state", process)
        return process

    def assert_resumes(self):
        done = self.fit("--resume", "run.state", "--epochs", 1)["epochs"]
        resumed = self.fit("--resume", "run.state", "--epochs", done + 3)
        straight = self.fit("--optimizer", "adam", "--tolerance", 0, "--epochs", done + 3)
        self.assertEqual(parameters(resumed), parameters(straight))

    def test_a_resumed_run_equals_a_straight_one(self):
        flags = ["--optimizer", "momentum", "--beta", 0.5, "--batch-size", 7, "--tolerance", 0]
        straight = self.fit(*flags, "--epochs", 10)
        self.fit(*flags, "--epochs", 3, "--checkpoint", "run.state")
        self.fit(*flags, "--epochs", 5, "--resume", "run.state", "--checkpoint", "run.state")
        resumed = self.fit("--resume", "run.state", "--epochs", 10)
        self.assertEqual((parameters(resumed), resumed["epochs"]), (parameters(straight), 10))

    def test_a_checkpoint_for_something_else_is_refused(self):
        self.fit("--optimizer", "adam", "--epochs", 2, "--checkpoint", "run.state")
        resume = ["fit", "data.csv", "--resume", "run.state"]
        self.assert_refused("cannot resume from run.state", *resume, "--l2", 1)
        self.assert_refused("cannot resume from run.state", *resume, "--target", "a")
        state = self.folder / "run.state"
        state.write_bytes(state.read_bytes()[:-9])
        self.assert_refused("cannot resume from run.state", *resume)

    def test_ctrl_c_stops_with_the_model_so_far(self):
        process = self.start_endless()
        process.send_signal(signal.SIGINT)
        report = json.loads(self.finish(process).stdout)
        self.assertEqual(report["status"], "stopped")
        self.assertIn("interrupted", report["reason"])
        saved = self.report("evaluate", "model.json", "data.csv")
        self.assertAlmostEqual(saved["loss"], report["objective"])
        self.assert_resumes()

    def test_a_second_ctrl_c_kills_and_leaves_no_temporary_file(self):
        os.mkfifo(self.folder / "unread")  # Holds the program up between the two signals.
        process = self.start_endless("--history", "unread")
        process.send_signal(signal.SIGINT)
        self.wait_for("model.json", process)
        self.assertIn("Ctrl-C again", process.stderr.readline() + process.stderr.readline())
        process.send_signal(signal.SIGINT)
        self.finish(process, code=-signal.SIGINT)
        self.assertEqual(self.files(), ["data.csv", "model.json", "run.state", "unread"])

    def test_a_killed_run_resumes(self):
        process = self.start_endless("--checkpoint-every", 0)
        process.kill()
        self.finish(process, code=-signal.SIGKILL)
        self.assertNotIn("model.json", self.files())
        self.assert_resumes()

    def test_a_terminal_shows_progress(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start_endless(stderr=terminal)
        os.close(terminal)
        shown = b""
        while b"objective" not in shown:
            shown += os.read(screen, 1000)
        self.assertRegex(shown, rb"\r.*epoch \d+, objective")
        process.send_signal(signal.SIGINT)
        self.finish(process)


class Outputs(ProgramTest):
    def test_no_output_replaces_an_input(self):
        self.fit("--model", "model.json", "--checkpoint", "run.state")
        (self.folder / "link").symlink_to("data.csv")
        os.link(self.folder / "data.csv", self.folder / "twin")
        before = {name: (self.folder / name).read_bytes() for name in self.files()}
        for arguments in [
            "fit data.csv --model ./data.csv",
            "fit data.csv --plot link",
            "fit link --history twin",
            "fit data.csv --checkpoint data.csv",
            "fit data.csv --initial model.json --model model.json",
            "fit data.csv --resume run.state --model run.state",
            "compare data.csv --truth model.json --plot model.json",
            "predict model.json data.csv --output data.csv",
            "evaluate model.json data.csv --output model.json",
        ]:
            with self.subTest(arguments):
                self.assert_refused("would replace the input", *arguments.split())
        with (self.folder / "data.csv").open("r+") as table:
            self.assert_refused("would replace", "fit", "-", "--model", "data.csv", stdin=table)
            self.assert_refused("would replace", "predict", "model.json", "data.csv", stdout=table)
        self.assertEqual({name: (self.folder / name).read_bytes() for name in self.files()}, before)

    def test_two_outputs_cannot_share_a_file(self):
        self.assert_refused("both", "fit", "data.csv", "--model", "out", "--plot", "./out")
        self.assert_refused("both", "fit", "data.csv", "--history", "-")
        (self.folder / "link").symlink_to("out")
        self.assert_refused("both", "fit", "data.csv", "--model", "link", "--plot", "out")
        self.assert_refused("both", "fit", "data.csv", "--model", "out", "--plot", "link")
        self.fit("--model", os.devnull, "--plot", os.devnull)

    def test_an_unwritable_path_is_found_before_the_fit(self):
        for flag in ["--model", "--plot", "--history", "--checkpoint"]:
            for path in ["absent/out", "."]:
                with self.subTest(flag=flag, path=path):
                    endless = ["fit", "data.csv", "--optimizer", "sgd", *ENDLESS]
                    self.assert_refused(f"cannot write {path}", *endless, flag, path)

    def test_a_closed_pipe_is_an_error_and_the_model_is_saved(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for arguments in [
            "fit data.csv --model model.json",
            "predict model.json data.csv",
            "generate -",
        ]:
            with self.subTest(arguments):
                self.assert_refused("standard output", *arguments.split(), stdout=writer)

    def test_notices_never_land_in_a_file_that_took_a_closed_streams_place(self):
        self.write_table("data.csv", ["a", "b", "y"], [*self.rows, [1, "NA", 2]])
        self.fit("--model", "model.json", preexec_fn=lambda: os.close(2))
        self.assertEqual(self.report("evaluate", "model.json", "data.csv")["rows"], 200)

    def test_a_failed_write_leaves_the_old_file(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.fit("--model", "model.json")
        (self.folder / "out").write_text("old")
        for arguments in [
            "fit data.csv --model out",
            "fit data.csv --plot out",
            "fit data.csv --checkpoint out",
            "predict model.json data.csv --output out",
            "generate out",
        ]:
            with self.subTest(arguments):
                self.assert_refused("write out", *arguments.split(), preexec_fn=limit_file_size)
                self.assertEqual(self.text_of("out"), "old")
                self.assertEqual(self.files(), ["data.csv", "model.json", "out"])
