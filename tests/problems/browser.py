"""Drives headless Chromium through its DevTools pipe. It can reach files, and no network."""

import contextlib
import json
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import PATIENCE

# Chromium reads commands from descriptor 3, and answers on 4. Its sandbox refuses to run as root.
COMMAND = """exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
    --remote-debugging-pipe --user-data-dir="$0" 3<&0 4>&1 </dev/null >&2"""


class Browser:
    """One tab. It saves downloads in the current folder."""

    def __init__(self, commands: int, answers: int) -> None:
        self.commands, self.answers = commands, answers
        self.unread = b""
        self.events: list[Any] = []
        self.session: dict[str, str] = {}
        self.ask(
            "Browser.setDownloadBehavior",
            behavior="allow",
            downloadPath=os.getcwd(),
            eventsEnabled=True,
        )
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.ask(f"{domain}.enable")

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], PATIENCE)[0], "Chromium hangs"
            more = os.read(self.answers, 1 << 16)
            assert more, "Chromium has ended, or is not installed"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def ask(self, method: str, **params: object) -> Any:
        command = {"id": 1, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        assert "result" in answer, answer
        return answer["result"]

    def seen(self, method: str) -> list[Any]:
        """The events of one kind since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path: str | Path) -> None:
        self.events.clear()
        self.ask("Page.navigate", url=Path(path).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, script: str) -> Any:
        answer = self.ask(
            "Runtime.evaluate",
            expression=script,
            returnByValue=True,
            awaitPromise=True,
            userGesture=True,
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def download(self, script: str) -> Path:
        """Runs a script that saves a file, and returns that."""
        self.events.clear()
        self.evaluate(script)
        while not (
            ends := {event["state"] for event in self.seen("Browser.downloadProgress")}
            - {"inProgress"}
        ):
            self.receive()
        assert ends == {"completed"}
        return Path(self.seen("Browser.downloadWillBegin")[0]["suggestedFilename"])


@contextlib.contextmanager
def browser() -> Iterator[Browser]:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        subprocess.Popen(
            ["sh", "-c", COMMAND, profile],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process,
    ):
        assert process.stdin and process.stdout
        try:
            yield Browser(process.stdin.fileno(), process.stdout.fileno())
        finally:
            process.terminate()
