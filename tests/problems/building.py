"""Compiles emitted C. Objects are kept under $EMITTED_OBJECTS, by the hash of what made them.

So the problems that need the same parts of the runtime share one, as do the runs under sanitizers.
"""

import fcntl
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from harness import ROOT, call, pinnc

OBJECTS = Path(os.environ.get("EMITTED_OBJECTS", ROOT / "build/emitted"))
STRICT = ("-Wall", "-Wextra", "-Werror")
QUICK = ("clang", "-O0", "-DPINN_PORTABLE")


def compiled(text: str, command: Sequence[str] = QUICK) -> Path:
    """Unoptimised, clang takes a third of gcc's time. So gcc then only gives its warnings."""
    OBJECTS.mkdir(parents=True, exist_ok=True)
    target = OBJECTS / (hashlib.sha256(f"{command}{text}".encode()).hexdigest()[:32] + ".o")
    with open(target.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            draft = target.with_suffix(".draft")
            call(*command, *STRICT, "-x", "c", "-c", "-", "-o", draft, input=text)
            if command[0] == "clang":
                call("gcc", *command[1:], *STRICT, "-x", "c", "-fsyntax-only", "-", input=text)
            draft.rename(target)
    return target


def build(*arguments: object, command: Sequence[str] = QUICK, whole: bool = False) -> None:
    """Makes trainer.c and ./trainer. Unless `whole`, the runtime's part is compiled by itself."""
    pinnc("emit", *arguments, "-o", "trainer.c")
    text = Path("trainer.c").read_text()
    runtime, mark, own = text.partition("// ======== The kernels")
    headers = re.split(r"// ======== \S+\.c\n", runtime)[0]
    parts = [text] if whole else [runtime, headers + mark + own]
    call("cc", *(compiled(part, command) for part in parts), "-lm", "-o", "trainer")
