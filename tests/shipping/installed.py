"""Installs the build that is under test, as a user would."""

import os
from pathlib import Path

from harness import PINNC, ROOT, Done, call

BUILD = Path(PINNC).parent


def make(*arguments: object, tree: Path = ROOT, build: Path = BUILD) -> Done:
    # The build's dependency files know it by the name that it was made under.
    name = build.relative_to(tree) if build.is_relative_to(tree) else build
    return call("make", "-s", "-C", tree, f"BUILD={name}", "LDCONFIG=true", *arguments)


def environment(prefix: Path) -> dict[str, str]:
    """What a user of that prefix would set."""
    return os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }


def install() -> Path:
    """Returns a prefix that the tests of one process share, and must not change."""
    prefix = Path("../prefix").resolve()
    if not prefix.exists():
        make("install", f"PREFIX={prefix}")
    return prefix
