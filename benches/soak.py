#!/usr/bin/env python3
"""Keeps 50 panes busy while clients come and go, and prints the server's memory and descriptors each minute."""

import argparse
import json
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from muxbench_lib.terminal import Terminal

PANES = 50
CLIENTS = 3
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
        self.env = {"HOME": home, "PATH": "/usr/bin:/bin", "TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def run(self, *args: str) -> str:
        return subprocess.check_output([self.binary, *args], env=self.env, text=True)

    def pane_pids(self) -> list[int]:
        return [pane["pid"] for pane in json.loads(self.run("panes", "--json"))]

    def pid(self) -> int:
        return int(json.loads(self.run("status", "--json"))["pid"])


def footprint(pid: int) -> tuple[float, int]:
    """PSS in MB, and open descriptors."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(rollup[rollup.index("Pss:") + 1]) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def leave(client: Terminal) -> None:
    os.kill(client.pid, signal.SIGKILL)
    os.waitpid(client.pid, 0)
    client.hang_up()


def use_for_a_minute(server: Server, chance: random.Random) -> int:
    """Returns how many clients came. None is left at the end."""
    clients: list[Terminal] = []
    came, end = 0, time.monotonic() + 59
    while time.monotonic() < end:
        if len(clients) == CLIENTS:
            leave(clients.pop(chance.randrange(CLIENTS)))
        for client in clients:
            client.send(chance.choice(KEYS))
        clients.append(Terminal([server.binary, "attach"], server.env))
        came += 1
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
    parser.add_argument("--minutes", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        server, chance = Server(options.binary, home), random.Random(1)
        try:
            server.run("new", "-d", "--", "awk", PRINTER)
            for _ in range(PANES - 1):
                server.run("new-window", "--", "awk", PRINTER)
            pid, panes, came = server.pid(), server.pane_pids(), 0
            print("minute  server MB  descriptors  clients so far")
            for minute in range(1, options.minutes + 1):
                came += use_for_a_minute(server, chance)
                megabytes, descriptors = footprint(pid)
                print(f"{minute:6}  {megabytes:9.1f}  {descriptors:11}  {came:14}", flush=True)
            survived = len(panes) == PANES and (server.pid(), server.pane_pids()) == (pid, panes)
        finally:
            server.run("kill-server")
    print("the server and every pane survived" if survived else "FAILED: a process was replaced")
    return 0 if survived else 1


if __name__ == "__main__":
    sys.exit(main())
