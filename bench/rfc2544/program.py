# SPDX-License-Identifier: BSD-3-Clause

"""A DPDK program that runs beside the runner, on a terminal, as Pktgen and testpmd need."""

import contextlib
import ctypes
import os
import pty
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import InputError, RunError

# Enough for a program's start on a busy machine, or for the driver to compile a kernel.
PATIENCE_S = 600
EXIT_S = 20
ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[78])")
NOISE = re.compile(r"\s*|\d+: .*\[[0-9a-fx]+\]\]?")  # blank lines and backtraces

PRCTL = ctypes.CDLL(None).prctl
PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """Even if the runner is killed outright, no program is left polling."""
    PRCTL(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def pipe(path: Path, stack: contextlib.ExitStack) -> int:
    """A named pipe, opened at both ends so that neither side waits for the other."""
    path.unlink(missing_ok=True)
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    stack.callback(os.close, descriptor)
    return descriptor


class Program:
    def __init__(
        self,
        name: str,
        command: Sequence[object],
        log: Path,
        env: dict[str, str],
        cwd: Path | None = None,
    ) -> None:
        self.name = name
        self.log = log
        self.text = ""
        words = list(map(str, command))
        self.master, terminal = pty.openpty()
        try:
            self.process = subprocess.Popen(
                words,
                stdin=terminal,
                stdout=terminal,
                stderr=terminal,
                env=os.environ | {"TERM": "xterm"} | env,
                cwd=cwd,
                preexec_fn=end_with_parent,
            )
        except OSError as error:
            os.close(self.master)
            raise RunError(f"cannot run {words[0]}: {error.strerror}") from error
        finally:
            os.close(terminal)
        self.reader = threading.Thread(target=self.read, args=(words,), daemon=True)
        self.reader.start()

    def read(self, words: list[str]) -> None:
        with self.log.open("a", buffering=1) as log, contextlib.suppress(OSError):
            print("$", *words, file=log)
            while chunk := os.read(self.master, 65536):
                text = ESCAPES.sub("", chunk.decode(errors="replace")).replace("\r", "")
                self.text += text
                log.write(text)

    def failure(self, what: str) -> RunError:
        last = [line for line in self.text.splitlines() if not NOISE.fullmatch(line)][-6:]
        return RunError("\n    ".join([f"{self.name} {what}. {self.log} ends:", *last]))

    def check(self) -> None:
        if self.process.poll() is not None:
            self.reader.join(EXIT_S)
            failure = self.failure(f"ended with status {self.process.returncode}")
            # warpline's status for a bad option or file is also ours.
            raise InputError(failure) if self.process.returncode == InputError.status else failure

    def wait_until(
        self, condition: Callable[[], object], seconds: float = PATIENCE_S, period_s: float = 0.01
    ) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise self.failure("does not answer")
            time.sleep(period_s)

    def type(self, line: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self.master, f"{line}\n".encode())

    def stop(self, grace_s: float = 0) -> None:
        """Give it that long to end by itself, then interrupt it, then kill it."""
        for seconds, number in ((grace_s, signal.SIGINT), (EXIT_S, signal.SIGKILL)):
            try:
                self.process.wait(seconds)
            except subprocess.TimeoutExpired:
                self.process.send_signal(number)
        self.process.wait()
        self.reader.join(EXIT_S)
        os.close(self.master)
