"""Checkpoints, --resume, --from, and the result that a failed run must not cost."""

import bisect
import contextlib
import csv
import math
import os
import resource
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import (
    BRIEF,
    ENDLESS,
    PATIENCE,
    PINNC,
    SPRING,
    Done,
    assert_close,
    columns,
    contents,
    pinnc,
    read_model,
    result,
    solved_spring,
    write,
)

SMALL = "network layers = [8]\n"
# y = sin(k t) for any whole k, so the start decides which is found.
MODES = """param k = 1.2
domain t in [0, pi]
outputs y
equations y'' + k^2 * y = 0
constraints y(0) = 0, y(pi) = 0, y'(0) = k
"""


def history(folder: str) -> list[list[str]]:
    return list(csv.reader(Path(folder, "history.csv").read_text().splitlines()))[1:]


@contextlib.contextmanager
def checkpointing(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a run into a.out, waits for a checkpoint, and in the end kills it, or has mpirun do so."""
    words = [*map(str, command), "-o", "a.out", "--checkpoint", "1e-9", "--threads", "1", "--quiet"]
    with subprocess.Popen(words) as run:
        try:
            deadline = time.monotonic() + PATIENCE
            while True:
                assert run.poll() is None and time.monotonic() < deadline
                with contextlib.suppress(FileNotFoundError):
                    if result("a.out")["status"] == "interrupted":
                        break
                time.sleep(0.01)
            yield run
        finally:
            run.send_signal(signal.SIGKILL if words[0] == PINNC else signal.SIGTERM)


def test_kill_leaves_a_checkpoint_and_the_earlier_solution() -> None:
    os.rename(solved_spring(), "a.out")
    solved = contents("a.out")
    with checkpointing(PINNC, "run", write("a.pinn", ENDLESS + SMALL)):
        time.sleep(0.05)
    assert contents("a.out/last-solved") == solved
    steps, rows = result("a.out")["steps"]["adam"], history("a.out")
    assert int(rows[-1][0]) == steps
    values = pinnc("eval", "a.out", "--grid", 1001, says="interrupted").stdout
    assert_close(columns(values)["y"], columns(Path("a.out/solution.csv").read_text())["y"], 1e-12)

    pinnc("run", "a.pinn", "--resume", "--time-limit", 0.05, status=1, says=f"from step {steps}")
    assert history("a.out")[: len(rows)] == rows
    assert contents("a.out/last-solved") == solved
    assert not any(path.is_symlink() or path.name[0] == "." for path in Path("a.out").iterdir())


def test_resume_keeps_the_seed_and_allows_a_moved_file() -> None:
    write("a.pinn", SPRING + SMALL + "train { method = penalty; adam(steps = 300) }\n")
    pinnc("run", "a.pinn", "-o", "whole", "--seed", 7, status=1)
    pinnc("run", "a.pinn", "--seed", 7, "--time-limit", 1e-9, status=1)
    before = result("a.out")
    assert before["reason"].startswith("out of time")
    os.rename("a.pinn", "moved.pinn")
    pinnc("run", "moved.pinn", "-o", "a.out", "--resume", status=1)
    after = result("a.out")
    assert (after["steps"]["adam"], after["seed"]) == (300, 7)
    assert after["seconds"]["total"] > before["seconds"]["total"]
    assert history("a.out") == history("whole")


def test_a_private_result_stays_private() -> None:
    def modes(folder: str) -> set[int]:
        return {path.stat().st_mode & 0o777 for path in Path(folder).rglob("*.*")}

    folder = solved_spring()
    usual = modes(folder)
    pinnc("run", write("a.pinn", SPRING), "-o", folder)
    assert modes(folder) == usual
    Path(folder, "model.safetensors").chmod(0o600)
    pinnc("run", write("a.pinn", BRIEF), "-o", folder, status=1)
    assert Path(folder, "last-solved").exists() and modes(folder) == {0o600}


def test_resume_goes_on_from_the_weights() -> None:
    write("a.pinn", SPRING + SMALL + "train { method = penalty; adam(steps = 300) }\n")
    with checkpointing(PINNC, "run", "a.pinn"):
        pass
    rows = history("a.out")
    pinnc("run", "a.pinn", "-o", "whole", "--threads", 1, status=1)
    pinnc("run", "a.pinn", "--resume", "--threads", 1, status=1)
    # Adam's moments start afresh, so the paths agree up to the first loss after the break.
    assert history("a.out")[: len(rows) + 1] == history("whole")[: len(rows) + 1]
    assert [int(row[0]) for row in history("a.out")] == list(range(1, 301))


def test_resume_solves_what_ran_out_of_time() -> None:
    pinnc("run", write("a.pinn", SPRING), "--time-limit", 1e-9, status=1)
    pinnc("run", "a.pinn", "--resume")
    solution = columns(Path("a.out/solution.csv").read_text())
    assert_close(solution["y"], [math.sin(2 * t) for t in solution["t"]], 1e-5)


def test_resume_does_not_train_a_finished_run() -> None:
    unmet = SPRING + "expect y(1) = 0.5 within 1e-3\n"
    for text, status in ((SPRING, 0), (BRIEF, 1), (unmet, 1)):
        write("a.pinn", text)
        folder = f"{len(text)}.out"
        pinnc("run", "a.pinn", "-o", folder, "--resume", status=status, says="from the beginning")
        before = contents(folder)
        done = pinnc("run", "a.pinn", "-o", folder, "--resume", status=status)
        assert "not trained again" in done.stdout and contents(folder) == before
        done = pinnc("run", "a.pinn", "-o", folder, "--resume", "--json", status=status)
        assert done.stdout.encode() == before["result.json"]


def test_resume_starts_an_ensemble_again() -> None:
    pinnc("run", write("a.pinn", SPRING), "--ensemble", 2, "--time-limit", 1e-9, status=1)
    pinnc("run", "a.pinn", "--resume", says="ensemble")
    assert result("a.out")["ensemble"]["solved"] == 2


def test_resume_says_what_has_changed() -> None:
    text = 'data obs = "obs.csv"\nconst c = 1\ndomain t in [0, 1]\noutputs y\nparam a = 1\n'
    text += "equations y = a * t + c\ngoal fit y(obs.t) = obs.y\n"
    table = "t,y\n0,2\n0.5,3\n1,4\n"
    write("obs.csv", table)
    pinnc("run", write("a.pinn", text), "--set", "c=2", "--time-limit", 1e-9, status=1)
    before = contents("a.out")

    def refused(says: str, *sets: str) -> None:
        options = [f"--set={one}" for one in sets]
        done = pinnc("run", "a.pinn", "--resume", *options, status=2, says=says)
        assert "--from a.out" in done.stderr and contents("a.out") == before

    refused("`--set c=2` is missing")
    refused("`c` was set to 2, and is now set to 3", "c=3")
    refused("`--set a=5` is new", "a=5", "c=2")
    write("obs.csv", table.replace("3", "3.1"))
    refused("line 3 of `obs.csv` was `0.5,3`, and is now `0.5,3.1`", "c=2")
    write("obs.csv", table)
    write("a.pinn", text.replace("a * t", "a * t^2"))
    refused("line 6 of `a.pinn` was `equations y = a * t + c`", "c=2")


def test_resume_of_damaged_files() -> None:
    pinnc("run", write("a.pinn", SPRING), "--time-limit", 1e-9, status=1)
    sound = contents("a.out")
    for name, says in (("result.json", "is damaged"), ("model.safetensors", "truncated")):
        Path("a.out", name).write_bytes(sound[name][:-9])
        pinnc("run", "a.pinn", "--resume", status=2, says=says)
        Path("a.out", name).write_bytes(sound[name])
    Path("a.out/history.csv").write_bytes(sound["history.csv"] + b"1,adam,")
    pinnc("run", "a.pinn", "--resume", says="history will have a gap")


def test_from_stays_on_its_branch() -> None:
    pinnc("run", write("a.pinn", MODES + "guess y = sin(3 * t)\n"), "--set", "k=3", "-o", "third")
    pinnc("run", write("b.pinn", MODES), "-o", "cold")
    pinnc("run", "b.pinn", "--from", "third")
    assert_close([result(name)["params"]["k"] for name in ("cold", "b.out")], [1, 3], 1e-5)
    pinnc("run", "b.pinn", "--from", "b.out/model.safetensors")
    assert_close([result("b.out")["params"]["k"]], [3], 1e-5)


def test_from_what_does_not_fit() -> None:
    folder = "brief.out"
    pinnc("run", write("brief.pinn", BRIEF), status=1)
    misfits = {
        "the outputs are `y` there, and `u` here": SPRING.replace("y", "u"),
        "the params are none there, and `k` here": MODES,
        "variables are `t` there, and `x` here": SPRING.replace(" t ", " x "),
        "layers are [8] there, and [9] here": SPRING + "network layers = [9]\n",
        "activation is `tanh` there, and `gelu` here": SPRING + "network activation = gelu\n",
    }
    for says, text in misfits.items():
        pinnc("run", write("a.pinn", text), "--from", folder, status=2, says=says)
    pinnc("run", "a.pinn", "--from", "a.pinn", status=2, says="`a.pinn`")
    assert not os.path.exists("a.out")


def test_last_solved_outlives_failures_until_the_next_success() -> None:
    folder = solved_spring()
    solved = contents(folder)
    for text in (BRIEF, BRIEF, SPRING + "expect y(1) = 0.5 within 1e-3\n", BRIEF):
        done = pinnc("run", write("a.pinn", text), "-o", folder, status=1)
        assert f"{folder}/last-solved" in done.stdout
        assert result(folder)["file"] == "a.pinn" and contents(f"{folder}/last-solved") == solved
    pinnc("eval", f"{folder}/last-solved", "--grid", 3)
    write(f"{folder}/last-solved/notes.txt", "mine")
    assert "last-solved" not in pinnc("run", write("a.pinn", SPRING), "-o", folder).stdout
    assert contents(f"{folder}/last-solved") == {"notes.txt": b"mine"}
    pinnc("run", "a.pinn", "-o", folder)
    pinnc("run", write("a.pinn", BRIEF), "-o", folder, status=1)
    assert result(f"{folder}/last-solved")["status"] == "solved"


def test_the_users_own_files_of_our_names() -> None:
    folder = solved_spring()
    write("a.pinn", BRIEF)
    write(f"{folder}/report.html", "mine")
    pinnc("run", "a.pinn", "-o", folder, status=2, says="was not written by pinnc")
    pinnc("run", "a.pinn", "-o", folder, "--no-report", status=1)
    assert contents(folder)["report.html"] == b"mine"

    pinnc("run", "a.pinn", "-o", "b.out", status=1)
    os.mkdir("b.out/last-solved")
    write("b.out/last-solved/result.json", "mine")
    pinnc("run", "a.pinn", "-o", "b.out", status=2, says="last-solved")
    assert contents("b.out/last-solved") == {"result.json": b"mine"}


def test_failed_checkpoints_warn_once() -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    write("a.pinn", BRIEF)
    done = pinnc(
        "run", "a.pinn", "--checkpoint", 1e-9, status=3, says="cannot write", preexec_fn=limit
    )
    assert done.stderr.count("no checkpoint was saved") == 1 and "20 adam" in done.stdout
    assert not os.listdir("a.out")


def test_checkpoints_do_not_change_the_result() -> None:
    for text, status in ((SPRING, 0), (BRIEF, 1)):
        pinnc("run", write("a.pinn", text), "-o", "plain", status=status)
        pinnc("run", "a.pinn", "-o", "often", "--checkpoint", 1e-9, "--no-report", status=status)
        assert read_model("plain") == read_model("often")


def test_no_memory_in_the_compiler_or_the_solver() -> None:
    def within(megabytes: int, *arguments: str) -> Done:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))

        words = [PINNC, *arguments]
        return subprocess.run(words, capture_output=True, text=True, check=False, preexec_fn=limit)

    least = bisect.bisect(
        range(1024), False, 8, key=lambda n: not within(n, "--version").returncode
    )
    if least == 1024:  # The sanitizers need far more address space.
        return
    folder = solved_spring()
    solved = contents(folder)
    write("a.pinn", SPRING + "train { method = penalty; points = 1000000; adam(steps = 1) }\n")
    for spare in (1, 2, 4, 16):
        done = within(least + spare, "run", "a.pinn", "-o", folder, "--threads", "1")
        assert done.returncode == 3 and "pinnc: error: out of memory" in done.stderr, done
        assert contents(folder) == solved
