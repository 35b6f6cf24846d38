"""How the solver on cells gets to its answer: the stages, the start, and the trace of both."""

import functools
import math
import re
import subprocess

from harness import (
    PATIENCE,
    PINNC,
    ROOT,
    assert_close,
    columns,
    pinnc,
    read_model,
    result,
    write,
)

UNIT = "domain t in [0, 1]\n"
KINDS = {
    "an initial-value problem": """domain t in [0, 20]
    outputs y
    equations y' = cos(t) * y * (1 - y)
    constraints y(0) = 0.5
    expect y = 1 / (1 + exp(-sin(t))) within 1e-6
    """,
    "a boundary-value problem": UNIT
    + """outputs y
    equations y'' = 2 * y^3
    constraints y(0) = 10, y(1) = 1 / 1.1
    expect y = 1 / (t + 0.1) within 1e-6
    """,
    # The control is 3 (1 - t), held below 2.
    "a control on its bound": UNIT
    + """outputs x, u in [-2, 2]
    equations x' = u
    constraints x(0) = 0
    goal minimize integral(u^2 / 2 - 3 * x)
    expect goal = -13 / 9 within 1e-6, u = min(3 * (1 - t), 2) within 1e-3
    """,
    "a fit": UNIT
    + """data o = "o.csv"
    param k = 1, c = 0
    outputs y
    equations y' = k * (c - y)
    constraints y(0) = 0
    goal fit y(o.t) = 2 * (1 - exp(-4 * o.t)) + o.miss
    expect k = 4 within 1e-6, c = 2 within 1e-6
    """,
}
PAPER = sorted(path.name for path in (ROOT / "examples/paper").glob("*.pinn"))
TRACE = r"([a-z ]+): .+; violation \S+; [1-9]\d* cells, [1-9]\d* weights, (\d+) steps"


def steps(folder: str) -> int:
    return int(sum(result(folder)["steps"].values()))


def check_first_order(name: str) -> None:
    """The published problems, as they stand in examples/, each with its own `expect`."""
    for seed in range(3):
        path = ROOT / "examples" / name
        pinnc("--jit", "run", path, "--train", "adam,lbfgs", "--seed", seed, "-o", "out")
        report = result("out")
        taken = report["steps"]
        assert taken["adam"] and taken["lbfgs"] and not taken["newton"], taken
        assert report["backend"] == "llvm" and report["expectations"]


def check_own_answer(text: str) -> None:
    # Each time has two readings, whose misses cancel.
    rows = (f"{k / 8},{sign * 0.01 * k}\n" for k in range(1, 9) for sign in (-1, 1))
    write("o.csv", "t,miss\n" + "".join(rows))
    pinnc("run", write("a.pinn", text), "-o", "cold")
    pinnc("run", "a.pinn", "--from", "cold", "-o", "warm")
    assert steps("warm") <= 2 < steps("cold"), (steps("warm"), steps("cold"))


def run_in_slices(text: str) -> str:
    """Starting any part afresh would repeat it without end. Returns an unbroken run's trace."""
    whole = pinnc("run", write("a.pinn", text), "-o", "whole", "--trace", "--no-report")
    command = [PINNC, "run", "a.pinn", "--resume", "--time-limit", "1e-9", "--no-report"]
    cuts = 0
    while subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False).returncode:
        assert result("a.out")["reason"].startswith("out of time")
        assert "bookmark" in read_model("a.out")[0]
        cuts += 1
        assert cuts < 500
    assert cuts and "bookmark" not in read_model("a.out")[0]
    assert steps("a.out") <= 1.1 * steps("whole") + 20 * cuts
    for name, error in result("whole")["errors"].items():
        assert error / 10 <= result("a.out")["errors"][name] <= 10 * error
    return whole.stderr


def test_resume_carries_on_a_march_and_its_check() -> None:
    run_in_slices(KINDS["an initial-value problem"].replace("[0, 20]", "[-9000, 9000]"))
    got = columns(pinnc("eval", "a.out", "--grid", 101).stdout)
    assert_close(got["y"], [1 / (1 + math.exp(-math.sin(t))) for t in got["t"]], 1e-6)


def traced_actions(text: str, status: int = 0) -> list[str]:
    """The trace changes nothing, and its last line has all the steps."""
    pinnc("run", write("a.pinn", text + "\n"), "--quiet", "-o", "plain", status=status)
    said = pinnc("run", "a.pinn", "--trace", "--quiet", status=status).stderr.splitlines()
    lines = [line for line in (re.fullmatch(TRACE, line) for line in said) if line]
    assert len(lines) == len(said), said
    counts = [int(line[2]) for line in lines]
    assert counts == sorted(counts) and counts[-1] == steps("a.out")
    assert read_model("a.out") == read_model("plain")
    return [line[1] for line in lines]


TRACED = {
    "refine": UNIT + "outputs y\nequations y'' = -8100 * sin(90 * t), y(0) = 0, y(1) = sin(90)",
    "rescale": UNIT
    + """outputs x, u
    equations x' = u, x(0) = 0
    goal minimize integral(u^2) - 1e6 * log(1 + x(1))""",
    "narrow": UNIT
    + """outputs x, u
    equations x' = max(u, 0)^2, x(0) = 0
    goal minimize x(1) + integral((u - 2 * t + 1)^2)
    expect goal = 1 / 12 within 1e-5""",
    "tie": UNIT + "param k = 1\noutputs x\nequations x' = k + abs(x), x(0) = -1, x(1) = 1",
    "tighten": "domain t in [0, 2]\noutputs y\nequations y' = 60 * (t - 1) * y, y(0) + 3 * y(2) = 4",
    "continue": UNIT + "outputs y\nequations 1e-3 * y'' + y * y' = y, y(0) = -1, y(1) = 1.5",
}


def check_trace(action: str) -> None:
    actions = traced_actions(TRACED[action])
    assert actions[0] == "start" and action in actions and "accept" in actions[-1], actions


def test_trace_of_a_run_that_gives_up() -> None:
    text = UNIT + "outputs y\nequations y' = 1, y(0) = 0, y(1) = "
    assert traced_actions(text + "1") == ["start", "accept"]
    actions = traced_actions(text + "2", status=1)
    assert actions[-1] == "give up" and actions.count("start") == actions.count("give up") > 1


CASES = {
    **{f"adam and lbfgs: {name}": functools.partial(check_first_order, name) for name in PAPER},
    **{f"own answer: {name}": functools.partial(check_own_answer, t) for name, t in KINDS.items()},
    **{f"trace: {action}": functools.partial(check_trace, action) for action in TRACED},
}


def test_resume_carries_on_a_tighter_march() -> None:
    """The first march of so many orbits is too far off, and so is any at its effort."""
    text = "domain t in [0, 1000 * pi]\noutputs x, y\nlet r = hypot(x, y)\ntrain tolerance = 4e-5\n"
    text += "equations x'' = -x / r^3, y'' = -y / r^3\n"
    text += "constraints x(0) = 0.1, y(0) = 0, x'(0) = 0, y'(0) = sqrt(19)\n"
    assert "tighten" in run_in_slices(text)


def test_resume_carries_on_the_march_of_a_field() -> None:
    """Each slice starts from the last one's windows, so the answer is that of an unbroken run."""
    text = """domain x in [-1, 1], t in [0, 2]
        outputs u
        equations u' + u * diff(u, x) = 0.01 * diff(u, x, 2)
        constraints u(t = 0) = -sin(pi * x), u = 0 on boundary
        """
    pinnc("run", write("a.pinn", text), "-o", "whole", "--no-report", "--threads", 1)
    command = [PINNC, "run", "a.pinn", "--resume", "--trace", "--no-report", "--threads", "1"]
    limit = result("whole")["seconds"]["newton"] / 8
    windows: list[int] = []
    while True:
        done = subprocess.run(
            [*command, "--time-limit", str(limit)],
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        windows += map(int, re.findall(r"resume: after (\d+) windows", done.stderr))
        if not done.returncode:
            break
        limit *= 1.2
        assert limit < PATIENCE, done.stdout
    assert any(windows)
    assert result("a.out")["errors"] == result("whole")["errors"]
    assert read_model("a.out") == read_model("whole")


def test_a_march_is_not_kept_if_a_pulse_has_come_between_its_nodes() -> None:
    text = "const c = 5, w = 1e-4\ndomain t in [0, 1]\noutputs y\nconstraints y(0) = 1\n"
    text += "equations y' = if(abs(t - c) < w, 1 / w, 0) - y\n"
    pinnc("run", write("a.pinn", text), "-o", "none")
    pinnc("run", "a.pinn", "--set", "c=0.2123", "--from", "none")
    last = columns(pinnc("eval", "a.out", "--grid", 2).stdout)["y"][1:]
    assert_close(last, [math.exp(-1) + 2 * math.exp(0.2123 - 1)], 1e-6)
    pinnc("run", "a.pinn", "--set", "c=0.2123", "--from", "a.out", "-o", "again")
    assert result("again")["steps"]["newton"] == 0
