#!/usr/bin/env python3
"""Prints the functions that a plain session runs, for build.rs. Needs valgrind, and a binary with its symbols.

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    benches/hot_functions.py target/release/orca-tui >benches/hot-functions.txt
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

ROLES_TRACED = 4  # new, attach, the keeper and the server


def read_until(terminal: int, text: bytes) -> None:
    seen = b""
    while text not in seen:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"{text!r} never showed")
        seen += os.read(terminal, 65536)


def run_session(binary: str, home: Path) -> None:
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    tracer = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--trace-children=yes"]
    traced = [*tracer, f"--callgrind-out-file={home}/trace.%p", binary]
    config = home / ".config/orca-tui/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text("scrollback = 10000\n")
    subprocess.run([*traced, "new", "-d", "-s", "main", "--", "sh", "-c", "seq 99; exec cat"], env=env, check=True,
                   stdout=subprocess.DEVNULL)
    try:
        terminal, inner = pty.openpty()
        termios.tcsetwinsize(inner, (50, 200))
        client = subprocess.Popen([*traced, "attach", "-t", "main"], env=env, stdin=inner, stdout=inner)
        read_until(terminal, b"99")
        # A terminal's answers about its colours, its kind and its state, and then some typing.
        os.write(terminal, b"\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[?2026;2$y\x1b[?62;22c\x1b[0ntyped\r")
        read_until(terminal, b"typed")
        time.sleep(2)
    finally:
        subprocess.run([binary, "kill-server"], env=env, check=True, stdout=subprocess.DEVNULL)
    client.wait()
    time.sleep(3)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        run_session(os.path.abspath(sys.argv[1]), Path(home))
        traces = [text for path in Path(home).glob("trace.*") if (text := path.read_text())]
    if len(traces) < ROLES_TRACED:
        sys.exit("a process left no trace")
    names = {name for trace in traces for name in re.findall(r"^c?fn=\(\d+\) (_(?:ZN|R)[^'\n]+)", trace, re.MULTILINE)}
    # The hash at the end of a name changes from build to build.
    print("\n".join(sorted({re.sub(r"(17h[0-9a-f]{16}E.*|\.llvm\.\d+)$", "", name) + "*" for name in names})))


if __name__ == "__main__":
    main()
