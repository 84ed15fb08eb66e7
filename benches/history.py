#!/usr/bin/env python3
"""Times the first screen of history with 10,000 conversations, and of a 100 MB transcript."""

import argparse
import json
import os
import select
import statistics
import tempfile
import time
import uuid
from pathlib import Path

from muxbench_lib.terminal import Terminal
from soak import Server, footprint, leave

CONVERSATIONS = 10_000
LONG_BYTES = 100_000_000
RUNS = 5
PATIENCE = 20
# Each is drawn only by the screen that is being timed.
TITLE_MARK, END_MARK = "¤", "§"


def record(number: int, text: str) -> str:
    kind, parent = ("user", "assistant")[number % 2], f"id-{number - 1}-" if number else None
    message = {"uuid": f"id-{number}-", "parentUuid": parent, "type": kind, "cwd": "/", "message": {"content": text}}
    return json.dumps(message) + "\n"


def write_store(home: Path) -> None:
    """The long conversation is the newest."""
    for number in range(CONVERSATIONS):
        path = home / f".claude/projects/folder-{number % 100}/{uuid.UUID(int=number)}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(record(0, f"{TITLE_MARK} {number}") + record(1, "A reply. " * 500))
    time.sleep(0.1)
    with path.open("a") as long:
        count = LONG_BYTES // 2000
        long.writelines(record(number, "Some **more** text. " * 100) for number in range(2, count))
        long.write(record(count, END_MARK))


def wait_for(client: Terminal, keys: str, mark: str) -> float:
    """Milliseconds from the keys to the mark."""
    client.watch(mark)
    sent = client.send(keys)
    while mark not in client.seen:
        if not select.select([client], [], [], PATIENCE)[0]:
            raise TimeoutError(f"{mark} never showed")
        client.read()
    return (client.seen[mark] - sent) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    with tempfile.TemporaryDirectory() as home:
        write_store(Path(home))
        server, lists, transcripts = Server(parser.parse_args().binary, home), [], []
        try:
            server.run("new", "-d", "-s", "ready")
            for _ in range(RUNS):
                client = Terminal([server.binary, "attach"], server.env)
                wait_for(client, "", "ready")
                lists.append(wait_for(client, "\x02h", TITLE_MARK))
                transcripts.append(wait_for(client, "\x14", END_MARK))
                megabytes = footprint(server.pid())[0]
                leave(client)
        finally:
            server.run("kill-server")
    print(f"history {statistics.median(lists):.0f} ms, transcript {statistics.median(transcripts):.0f} ms")
    print(f"server {megabytes:.0f} MB with both open")


if __name__ == "__main__":
    main()
