#!/usr/bin/env python3
"""Record what the real CLIs draw in a session, with its timing, for muxbench to replay.

tests/mocks/sandbox benches/record_agents.py
"""

import fcntl
import gzip
import json
import os
import select
import struct
import termios
import time
from pathlib import Path

from muxbench_lib.terminal import Terminal

RECORDINGS = Path(__file__).resolve().with_name("recordings")
# It fits a quarter of muxbench's terminal.
COLUMNS, ROWS = 98, 23
REPLY = "".join(
    f"## Step {step}\\n\\nThe **retry** loop in `src/fetch.rs` waits longer each time.\\n\\n" for step in range(12)
)
SESSIONS = {
    "claude": (
        ["--permission-mode", "manual"],
        ["mock:slow 5", f"mock:say {REPLY}", "mock:bash seq 40", "mock:stall 4"],
    ),
    "codex": (["-a", "on-request"], ["mock:slow 5", REPLY.replace("\\n", " "), "mock:run seq 40", "mock:slow 4"]),
}
PAUSES = [6, 2, 2, 5]


def record(provider: str) -> None:
    args, prompts = SESSIONS[provider]
    terminal = Terminal(["/usr/bin/env", "orca-tui", "run", provider, "--", *args], os.environ)
    fcntl.ioctl(terminal.fd, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
    began, chunks = time.monotonic(), []

    def listen(seconds: float) -> None:
        end = time.monotonic() + seconds
        while select.select([terminal], [], [], max(0, end - time.monotonic()))[0]:
            terminal.read()
            while terminal.recording:
                chunks.append((round(time.monotonic() - began, 4), terminal.recording.pop().decode("latin-1")))

    listen(4)
    for prompt, pause in zip(prompts, PAUSES, strict=True):
        terminal.send(f"\x1b[200~{prompt}\x1b[201~\r")
        listen(pause)
    terminal.hang_up()
    path = RECORDINGS / f"{provider}.json.gz"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(chunks).encode(), mtime=0))
    print(f"{provider}: {len(chunks)} writes, {sum(len(text) for _, text in chunks)} bytes")


if __name__ == "__main__":
    os.chdir(Path.home() / "api")
    for name in SESSIONS:
        record(name)
