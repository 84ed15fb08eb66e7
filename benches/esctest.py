#!/usr/bin/env python3
"""Runs esctest2 in a pane of orca-tui or tmux, and prints the name of each test that passes.

esctest2 reads the screen with DECRQCRA, which neither answers. Here it reads it with the multiplexer's capture command.
"""

import argparse
import importlib
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

COLS, ROWS = "80", "25"
PATIENCE = 900
OPTIONS = ["--expected-terminal=xterm", "--xterm-checksum=334", "--timeout=0.5", "--no-print-logs"]


def run_in_pane(suite: str, home: str, reverse_wrap: str, capture: list[str]) -> None:
    sys.path.insert(0, suite)
    # The two import each other, which works only in this order.
    importlib.import_module("esccmd")
    escutil: Any = importlib.import_module("escutil")
    esclog: Any = importlib.import_module("esclog")
    log = esclog.LogInfo
    compare = escutil.AssertScreenCharsInRectEqual
    rows: list[str] = []

    def compare_with_capture(rect: Any, expected: list[str]) -> None:
        # The answer shows that all earlier output has been drawn.
        escutil.GetCursorPosition()
        captured = subprocess.run(capture, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
        rows[:] = captured.stdout.expandtabs().split("\n")
        compare(rect, expected)

    def character_at(rect: Any) -> int:
        row = rows[rect.top() - 1] if rect.top() <= len(rows) else ""
        return ord(row[rect.left() - 1 : rect.left()] or " ")

    def log_and_drain(message: str) -> None:
        log(message)
        # The modes that a test left set, and the answers that it left unread, would fail the tests after it.
        if message.startswith("Run test: "):
            os.write(1, b"\x1bc\x1b[5n")
            unread = b""
            while not unread.endswith(b"\x1b[0n"):
                unread += os.read(0, 4096)

    esclog.LogInfo = log_and_drain
    escutil.AssertScreenCharsInRectEqual = compare_with_capture
    escutil.GetChecksumOfRect = character_at
    sys.argv = ["esctest.py", *OPTIONS, f"--xterm-reverse-wrap={reverse_wrap}", f"--logfile={home}/log"]
    try:
        runpy.run_path(f"{suite}/esctest.py")
    finally:
        Path(home, "done").touch()


def run_suite(program: Path, suite: Path, reverse_wrap: str, home: Path) -> str:
    """Returns esctest2's log."""
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    env["XDG_RUNTIME_DIR"] = str(home)
    if program.name == "tmux":
        mux = [str(program), "-S", str(home / "socket"), "-f", "/dev/null"]
        capture = [*mux, "capture-pane", "-p"]
    else:
        mux = [str(program)]
        capture = [*mux, "capture"]
    inside = [sys.executable, str(Path(__file__).resolve()), "--in-pane", str(suite), str(home), reverse_wrap, *capture]
    try:
        start = [*mux, "new", "-d", "-x", COLS, "-y", ROWS, "--", *inside]
        subprocess.run(start, env=env, cwd=home, stdout=subprocess.DEVNULL, check=True)
        deadline = time.monotonic() + PATIENCE
        while not (home / "done").exists():
            if time.monotonic() > deadline:
                sys.exit(f"esctest2 did not finish in {PATIENCE} s")
            time.sleep(0.5)
    finally:
        subprocess.run([*mux, "kill-server"], env=env, capture_output=True, check=False)
    return (home / "log").read_text(errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="an orca-tui or tmux binary")
    parser.add_argument("checkout", type=Path, help="a checkout of github.com/ThomasDickey/esctest2")
    parser.add_argument("--reverse-wrap", default="383", help="the xterm patch whose reverse wraparound is expected")
    parser.add_argument("--log", type=Path, help="keep esctest2's log here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="esctest-", dir="/tmp") as home:
        log = run_suite(args.program.resolve(), args.checkout.resolve() / "esctest", args.reverse_wrap, Path(home))
    if args.log:
        args.log.write_text(log)
    results = re.split(r"^Run test: ", log, flags=re.MULTILINE)[1:]
    passed = [result.split()[0] for result in results if "Passed." in result.splitlines()]
    print("\n".join(passed))
    print(f"{len(passed)} of {len(results)} passed", file=sys.stderr)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--in-pane"]:
        run_in_pane(sys.argv[2], sys.argv[3], sys.argv[4], sys.argv[5:])
    else:
        main()
