"""make install, uninstall, dist and deb, and the files for the shell and for Vim."""

import math
import os
import shutil
import tarfile
from pathlib import Path

from harness import ROOT, assert_close, call, columns, result, write
from installed import BUILD, install, make


def files_under(folder: str) -> set[str]:
    paths = Path(folder).rglob("*")
    return {str(p.relative_to(folder)) for p in paths if p.is_symlink() or not p.is_dir()}


def solves_the_pendulum(prefix: Path) -> None:
    os.mkdir("elsewhere")
    command, examples = prefix / "bin/pinnc", prefix / "share/doc/pinnc/examples"
    call(command, "run", examples / "pendulum.pinn", cwd="elsewhere")
    assert result("elsewhere/pendulum.out")["status"] == "solved"
    angles = columns(call(command, "eval", "elsewhere/pendulum.out", "--grid", 2).stdout)["phi"]
    assert_close([math.cos(phi) for phi in angles], [1, -1], 1e-4)
    # The standard modules and the trainer's runtime are inside the command.
    text = "use constants\ndomain t in [0, 1]\noutputs y\nequations y = t\n"
    call(command, "emit", write("line.pinn", text), "-o", "trainer.c")


def test_install_and_uninstall_under_destdir() -> None:
    place = [f"DESTDIR={Path('a stage').resolve()}", "PREFIX=/opt/my tools"]
    make("install", *place)
    prefix = Path("a stage/opt/my tools")
    pages = [page.stem for page in ROOT.glob("man/*.[1-8].md")]
    assert {"pinnc.1", "libpinn.3", "pinn.5", "pinn-tutorial.7"} <= set(pages)
    assert files_under(str(prefix)) >= {
        "bin/pinnc",
        "include/pinn.h",
        "lib/libpinn.so",
        "lib/libpinn.so.0",
        "share/bash-completion/completions/pinnc",
        "share/vim/vimfiles/syntax/pinn.vim",
        "share/doc/pinnc/examples/cooling.csv",
        *(f"share/man/man{page[-1]}/{page}" for page in pages),
    }
    assert (prefix / "lib/libpinn.so").resolve().is_file()
    search = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = call("pkg-config", "--cflags", "--libs", "libpinn", env=search).stdout
    assert flags.strip() == r"-I/opt/my\ tools/include -L/opt/my\ tools/lib -lpinn"

    write(str(prefix / "bin/other"), "")
    make("uninstall", *place)
    assert files_under("a stage") == {"opt/my tools/bin/other"}
    assert not (prefix / "share/doc/pinnc").exists()


def fresh_clone() -> Path:
    """Commits the working tree to a new repository, and clones that by its URL."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    git += ["-c", "commit.gpgsign=false", f"--git-dir={Path('origin.git').resolve()}"]
    call("git", "init", "-q", "--bare", "origin.git")
    call(*git, f"--work-tree={ROOT}", "add", "-A", cwd=ROOT)
    call(*git, f"--work-tree={ROOT}", "commit", "-qm", "The working tree", cwd=ROOT)
    call("git", "clone", "-q", Path("origin.git").resolve().as_uri(), "clone")
    shutil.rmtree("origin.git")
    return Path("clone").resolve()


def lend_objects(build: Path) -> None:
    """The sources are the same, so only the links and the manual need to be made again."""
    for part in ("gen", "compiler", "runtime"):
        shutil.copytree(BUILD / part, build / part, ignore=shutil.ignore_patterns("*.d"))
    if (BUILD / "sundials").exists():
        shutil.copytree(BUILD / "sundials", build / "sundials", symlinks=True)
    for stamp in BUILD.glob("*.stamp"):
        shutil.copy(stamp, build)
    now = Path(write("now", "")).stat().st_mtime_ns
    for path in build.rglob("*"):
        os.utime(path, ns=(now, now), follow_symlinks=False)


def test_from_a_clone_with_the_checkout_gone() -> None:
    clone, prefix = fresh_clone(), Path("prefix").resolve()
    lend_objects(clone / "build")
    make("install", "dist", f"PREFIX={prefix}", tree=clone, build=clone / "build")

    version = call(prefix / "bin/pinnc", "--version").stdout.split()[1]
    with tarfile.open(clone / f"build/pinnc-{version}.tar.gz") as archive:
        packed = {member.name for member in archive if not member.isdir()}
    tracked = call("git", "ls-files", "-z", cwd=clone).stdout.split("\0")[:-1]
    assert packed == {f"pinnc-{version}/{name}" for name in tracked}

    shutil.rmtree(clone)
    solves_the_pendulum(prefix)


def test_from_the_deb() -> None:
    os.environ["DPKG_DEB_COMPRESSOR_LEVEL"] = "0"  # xz would take most of the test's time.
    make("deb")
    names = ("pinnc", "libpinn0", "libpinn-dev")
    packages = [max(BUILD.glob(f"{name}_*.deb"), key=os.path.getmtime) for name in names]
    command, library, _ = (call("dpkg-deb", "--field", p, "Depends").stdout for p in packages)
    assert "libjansson" in command and "libllvm" not in command and "libllvm" in library
    call("lintian", "--fail-on", "error,warning", *packages)

    # A root of its own, whose empty database cannot know that the libraries are here.
    root = Path("root").resolve()
    (root / "var/lib/dpkg/updates").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", "--log=dpkg.log", "--force-depends,not-root,bad-path"]
    call(*dpkg, "--path-include=*", "--install", *packages)
    assert "LLVM" in (root / "usr/share/doc/pinnc/copyright").read_text()
    assert (root / "usr/share/man/man1/pinnc.1.gz").exists()
    assert [link.resolve().is_file() for link in root.glob("usr/lib/*/libpinn.so")] == [True]
    solves_the_pendulum(root / "usr")
    call(*dpkg, "--purge", *names)
    assert not (root / "usr").exists()


def script(name: str, text: str) -> Path:
    os.chmod(write(name, f"#!/bin/sh\n{text}\n"), 0o755)
    return Path(name).resolve()


def test_without_root_the_missing_packages_are_listed() -> None:
    for name, text in ("id", "echo 1000"), ("sudo", "exit 1"), ("apt-get", "exit 9"):
        script(name, text)
    script("dpkg-query", "echo installed here")
    plain = os.environ | {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    call(ROOT / ".ci/packages", "absent|here", env=plain)
    said = call(ROOT / ".ci/packages", "here", "a|b", "c", env=plain, status=1).stderr
    assert "'a|b, c'" in said and "PACKAGES=" in said
    call("make", "-C", ROOT, "packages", "PACKAGES=", env=plain)


def test_flags_reach_the_compiler_and_every_link() -> None:
    flags = ("CPPFLAGS=-DMINE", "LDFLAGS=-Lmine", "CC=gcc", "PACKAGES=")
    plan = make("-nB", "all", "library", *flags).stdout.replace("\\\n", "")
    steps = [line.split() for line in plan.splitlines() if line.startswith("gcc ")]
    assert all(("-DMINE" if "-c" in step else "-Lmine") in step for step in steps)
    assert sum("-c" not in step for step in steps) == 2  # The command and the library.


def test_another_llvm_rebuilds() -> None:
    stamp, times = Path("b/llvm.stamp").resolve(), []
    for version in (15, 15, 22):
        config = script("llvm-config", f"echo {version}")
        make(stamp, f"LLVM_CONFIG={config}", "PACKAGES=", build=stamp.parent)
        times.append(stamp.stat().st_mtime_ns)
    assert times[0] == times[1] < times[2]


def completions(line: str) -> set[str]:
    prefix = install()
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _pinnc "$1" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    file = prefix / "share/bash-completion/completions/pinnc"
    done = call("bash", "-c", script, file, prefix / "bin/pinnc", *line.split(" "))
    return set(filter(None, done.stdout.splitlines()))


def test_bash_completion() -> None:
    os.mkdir("a.out")
    for name in ("a b.pinn", "a.csv", "a.txt"):
        write(name, "")
    assert completions("e") == {"eval", "emit"}
    assert completions("--jit run a") == {"a b.pinn", "a.out"}
    assert completions("run --se") == {"--seed", "--sensitivities", "--set"}
    assert completions("run --seed ") == set()
    assert completions("check -") == {"--help", "--set", "--train", "--tolerance"}
    assert completions("run --train adam,l") == {"adam,lbfgs", "adam,lbfgs,newton"}
    assert completions("eval ") == {"a.out"}
    assert completions("eval a.out --") >= {"--at", "--grid"}
    assert completions("eval a.out --at ") == {"a.csv", "a.out"}


def test_vim_highlights() -> None:
    lines = [
        'data obs = "a#b.csv" # why',
        "equations spin: y' = sin(2.5e-3 * x1) for k in 1..3",
        "data = 1",
    ]
    wanted = {
        (1, "data"): "pinnSection",
        (1, "b.csv"): "pinnString",
        (1, "why"): "pinnComment",
        (2, "spin"): "pinnLabel",
        (2, "sin"): "pinnFunction",
        (2, "-3"): "pinnNumber",
        (2, "1)"): "",
        (2, "for"): "pinnClause",
        (2, "..3"): "",
        (3, "data"): "",
    }
    places = [[row, lines[row - 1].index(word) + 1] for row, word in wanted]
    groups = f"map({places}, {{_, p -> synIDattr(synID(p[0], p[1], 1), 'name')}})"
    setup = f"set nocp rtp^={install()}/share/vim/vimfiles | filetype on | syntax on"
    file = write("a.pinn", "\n".join(lines))
    ask = f"call writefile({groups}, 'groups') | qa!"
    call("vim", "-es", "-u", "NONE", "-i", "NONE", "--cmd", setup, "-c", ask, file, input="")
    assert Path("groups").read_text().splitlines() == list(wanted.values())
