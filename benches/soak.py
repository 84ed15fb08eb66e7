#!/usr/bin/env python3
"""Keeps 50 panes busy while clients and agents come and go, and prints the server's memory each minute.

The agents are the tests' stand-in, which "cargo build --example stand-in" makes.
"""

import argparse
import json
import os
import random
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from muxbench_lib.terminal import COLS, ROWS, Terminal

PANES = 50
CLIENTS = 3
AGENTS = 6
PROVIDERS = ["claude", "codex"]
SETTLED_MINUTE = 15
MAX_GROWTH = 0.02
# About 200 lines a second, in colours and with links that never repeat.
PRINTER = r"""BEGIN { while (1) {
  for (i = 0; i < 200; i++) { n++
    printf "\033[38;2;%d;%d;9mline %d\033[m \033]8;;https://example.com/%d\033\\link\033]8;;\033\\ %60d\n",
      n % 251, n % 241, n, n, n * 7919 }
  fflush(); system("sleep 1") } }"""
KEYS = ["\x02n", "\x02p", "\x02[\x1b[5~q", "\x02w\x1b", "\x02?\x1b"]


class Server:
    def __init__(self, binary: str, home: str) -> None:
        self.binary = binary
        self.env = {"HOME": home, "PATH": f"{home}:/usr/bin:/bin", "TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def run(self, *args: str) -> str:
        ran = subprocess.run([self.binary, *args], env=self.env, cwd=self.env["HOME"], text=True, capture_output=True)
        if ran.returncode != 0:
            raise SystemExit(f"FAILED: {' '.join(args)}: {ran.stderr}")
        return ran.stdout

    def pane_pids(self) -> list[int]:
        return [pane["pid"] for pane in json.loads(self.run("panes", "-t", "busy", "--json"))]

    def pid(self) -> int:
        return int(json.loads(self.run("status", "--json"))["pid"])


class Agents:
    """Each agent starts, takes a turn, moves, takes another and is kept. The oldest makes room."""

    def __init__(self, server: Server, stand_in: str) -> None:
        self.server = server
        self.panes: list[str] = []
        self.started = 0
        for provider in PROVIDERS:
            Path(server.env["HOME"], provider).symlink_to(stand_in)
            for name in "ab":
                server.run("account", "add", provider, name, "--", name)

    def replace_one(self) -> None:
        run = self.server.run
        if len(self.panes) == AGENTS:
            oldest = self.panes.pop(0)
            run("release", "-t", oldest)
            run("kill", "-t", oldest, "--yes")
        provider = PROVIDERS[self.started % len(PROVIDERS)]
        pane = run("new-window", "-t", "agents", "--agent", provider, "--account", "a").strip()
        run("prompt", "-t", pane, "--wait", "--timeout", "60", "one")
        run("release", "-t", pane)
        run("move", "-t", pane, "--account", "b")
        reply = run("prompt", "-t", pane, "--wait", "--timeout", "60", "two")
        if reply.strip() != "b to: two":
            raise SystemExit(f"FAILED: after a move, the reply was {reply!r}")
        run("keep", "-t", pane)
        self.panes.append(pane)
        self.started += 1


def footprint(pid: int) -> tuple[float, int]:
    """PSS in MB, and open descriptors."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(rollup[rollup.index("Pss:") + 1]) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def leave(client: Terminal) -> None:
    os.kill(client.pid, signal.SIGKILL)
    os.waitpid(client.pid, 0)
    client.hang_up()


def use_for_a_minute(server: Server, agents: Agents, chance: random.Random) -> int:
    """Returns how many clients came. None is left at the end."""
    clients: list[Terminal] = []
    came, end = 0, time.monotonic() + 59
    while time.monotonic() < end:
        if len(clients) == CLIENTS:
            leave(clients.pop(chance.randrange(CLIENTS)))
        for client in clients:
            client.send(chance.choice(KEYS))
        session = "agents" if came % 5 == 0 else "busy"
        clients.append(Terminal([server.binary, "attach", "-t", session], server.env))
        came += 1
        if came % 5 == 0:
            agents.replace_one()
        pause = time.monotonic() + 1
        while (left := pause - time.monotonic()) > 0:
            for client in select.select(clients, [], [], left)[0]:
                client.read()
    for client in clients:
        leave(client)
    time.sleep(0.5)
    return came


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("stand_in", type=os.path.abspath)
    parser.add_argument("--minutes", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        server, chance = Server(options.binary, home), random.Random(1)
        try:
            # A smaller screen would grow whenever a client first came upon it, which would read as a leak.
            size = ["-x", str(COLS), "-y", str(ROWS)]
            server.run("new", "-d", "-s", "agents", *size)
            server.run("new", "-d", "-s", "busy", *size, "--", "awk", PRINTER)
            for _ in range(PANES - 1):
                server.run("new-window", "-t", "busy", "--", "awk", PRINTER)
            agents = Agents(server, options.stand_in)
            pid, panes, came = server.pid(), server.pane_pids(), 0
            readings = []
            print("minute  server MB  descriptors  clients so far  agents so far")
            for minute in range(1, options.minutes + 1):
                came += use_for_a_minute(server, agents, chance)
                megabytes, descriptors = footprint(pid)
                readings.append(megabytes)
                print(f"{minute:6}  {megabytes:9.2f}  {descriptors:11}  {came:14}  {agents.started:13}", flush=True)
            survived = len(panes) == PANES and (server.pid(), server.pane_pids()) == (pid, panes)
        finally:
            server.run("kill-server")
    print("the server and every pane survived" if survived else "FAILED: a process was replaced")
    settled = readings[SETTLED_MINUTE - 1 :]
    if len(settled) < 10:
        print(f"FAILED: measuring growth takes {SETTLED_MINUTE + 9} minutes or more")
        return 1
    # One reading can catch a passing peak.
    growth = statistics.median(settled[-5:]) / statistics.median(settled[:5]) - 1
    print(f"from minute {SETTLED_MINUTE} on, memory grew by {growth:.1%}")
    return 0 if survived and growth < MAX_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
