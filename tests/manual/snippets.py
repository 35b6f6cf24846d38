"""Each page is a test, which takes its snippets in order, in one folder.

The folder starts with the contents of examples/, a copy of examples/ itself, and build/pinnc. An
installed pinnc and libpinn are on the paths. A fence's info string says what is done with it:

    pinn            With a `domain` and `outputs` it is solved, and otherwise it is parsed.
    pinn check      It is checked, and not solved.
    pinn fragment   It is parsed, whatever it holds.
    (nothing)       As `pinn`, if it begins with a section. Otherwise it is an error.
    sh              It is run, and each command must succeed. `make` only plans its goals, and `cc`
                    does not optimise, which tests/problems/test_emit.py has it do.
    sh syntax       It is parsed. This is for commands that need root, a network or a cluster.
    console         The lines after `$ ` are run. The others are output: where one has a number with
                    a point, `...` stands for its last digits, as in 3.14...; any line that has
                    `...` must be printed, and the rest are not compared.
    c, python       It is compiled, with <pinn.h> included.
    text, json, csv It is not code. JSON must parse.
    ANY NAME.EXT    It is saved under that name for later commands. A .pinn file is checked too.
"""

import ast
import functools
import json
import os
import re
import shlex
import shutil
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import PINNC, ROOT, call, pinnc, write
from installed import BUILD, environment, install

FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
SECTION = re.compile(
    r"(\s*#.*\n)*\s*(const|param|let|domain|outputs|guess|data|model|use|equations|constraints"
    r"|goal|network|train|expect)\s"
)


@dataclass
class Snippet:
    line: int
    kind: str
    text: str


def read_snippets(page: str) -> list[Snippet]:
    fences = list(FENCE.finditer(page))
    assert len(re.findall(r"^ *```", page, re.MULTILINE)) == 2 * len(fences), "an unclosed fence"
    return [
        Snippet(page.count("\n", 0, fence.start()) + 1, fence[2].strip(), textwrap.dedent(fence[3]))
        for fence in fences
    ]


def parse_problem(text: str) -> None:
    """After a syntax error pinnc reports no other kind, so one that is added must be the only one."""
    file = write("snippet.pinn", text + "const = =\n")
    report = pinnc("check", file, status=2).stderr
    lines = set(re.findall(r"^snippet\.pinn:(\d+):\d+: error", report, re.MULTILINE))
    assert lines == {str(text.count("\n") + 1)}, report


def try_problem(text: str) -> None:
    if all(re.search(rf"^{word}\b", text, re.MULTILINE) for word in ("domain", "outputs")):
        pinnc("run", write("snippet.pinn", text), "--quiet")
    else:
        parse_problem(text)


def try_unmarked(text: str) -> None:
    assert SECTION.match(text), "give this fence an info string: see tests/manual/snippets.py"
    try_problem(text)


def run_commands(text: str) -> str:
    make = f'make() {{ command make -n -C {shlex.quote(str(ROOT))} BUILD={BUILD} "$@"; }}\n'
    cc = 'cc() { command cc "$@" -O0; }\n'
    return call("bash", "-ec", make + cc + text, env=environment(install()), input="").stdout


def run_session(text: str) -> None:
    _, *turns = re.split(r"^\$ ", text, flags=re.MULTILINE)
    assert turns, "no line begins with `$ `"
    for turn in turns:
        command, *lines = re.split(r"(?<!\\)\n", turn)
        printed = run_commands(command)
        for line in (line for line in lines if "..." in line):
            words = [r"\S*".join(map(re.escape, word.split("..."))) for word in line.split()]
            assert re.search(r"\s+".join(words), printed), f"no line like {line!r} in:\n{printed}"


def compile_c(text: str) -> None:
    options = ["-fsyntax-only", "-Wall", "-Werror", f"-I{install()}/include", "-include", "pinn.h"]
    call("cc", *options, write("snippet.c", text))


ACTIONS: dict[str, Callable[[str], object]] = {
    "": try_unmarked,
    "pinn": try_problem,
    "pinn check": lambda text: pinnc("check", write("snippet.pinn", text)),
    "pinn fragment": parse_problem,
    "sh": run_commands,
    "sh syntax": lambda text: call("bash", "-n", input=text),
    "console": run_session,
    "c": compile_c,
    "python": ast.parse,
    "json": json.loads,
    "csv": str,
    "text": str,
}


def try_snippet(snippet: Snippet) -> None:
    name = snippet.kind.partition(" ")[2]
    if "." in name:
        write(name, snippet.text)
        if name.endswith(".pinn"):
            pinnc("check", name)
    else:
        assert snippet.kind in ACTIONS, f"`{snippet.kind}` is not in tests/manual/snippets.py"
        ACTIONS[snippet.kind](snippet.text)


def try_page(page: Path) -> None:
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", "examples")
    os.mkdir("build")
    os.symlink(PINNC, "build/pinnc")
    failures = []
    for snippet in read_snippets(page.read_text()):
        try:
            try_snippet(snippet)
        except (AssertionError, SyntaxError, ValueError) as error:
            failures.append(f"{page.relative_to(ROOT)}:{snippet.line}: {error}")
    assert not failures, "\n" + "\n".join(failures)


def test_a_wrong_snippet_fails() -> None:
    for kind, text in [
        ("", "pinnc run a.pinn\n"),
        ("", "const a = (1\n"),
        ("pinn", "outputs u in\n"),
        ("pinn", "domain t in [0, 1]\noutputs y\nequations y = t\nexpect y(1) = 2\n"),
        ("pinn a.pinn", "domain t in [0, 1]\noutputs y\nequations y = s\n"),
        ("sh", "pinnc run absent.pinn\ntrue\n"),
        ("sh", "make absent\n"),
        ("console", "$ echo 3.15\n3.14...\n"),
        ("c", "int pinn_version(void);\n"),
        ("shell", "true\n"),
    ]:
        try:
            try_snippet(Snippet(1, kind, text))
        except AssertionError:
            continue
        raise AssertionError(f"a `{kind}` fence passed with: {text}")


PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("man/*.md"))]
CASES = {page.name: functools.partial(try_page, page) for page in PAGES}
