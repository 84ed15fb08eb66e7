"""The same operations at the usual size and at ten times that."""

import functools
import shlex
import statistics
import subprocess
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

from . import workloads
from .contestants import Contestant, Orca, Scripted, Tmux
from .measures import PARSED, PROMPT, QUIET_TTY, WAIT, Metrics, Scale, Trial, open_session, require_parsed
from .rig import require
from .terminal import Terminal
from .workloads import KEYS, READY

PANES, LINES, CLIENTS, KEPT = 25, 10_000, 1, 1000
REPEATS = 21
AGENT = "#!/bin/sh\nprintf '\\033]7501;state=idle\\033\\\\'\nexec sleep 3600\n"


def _shown_after(mux: Contestant, terminal: Terminal, keys: str, marker: str) -> float:
    terminal.watch(marker)
    sent = terminal.send(keys)
    delay = mux.rig.arrival(terminal, marker, "echo") - sent
    mux.rig.pump(0.02)
    return delay * 1e3


def _timed(mux: Contestant, *args: str) -> float:
    mux.rig.pump(0.05)
    began = perf_counter()
    mux.control(*args)
    return (perf_counter() - began) * 1e3


def _median(sample: Callable[[], float]) -> float:
    return statistics.median(sample() for _ in range(REPEATS))


def _keep_many(mux: Contestant, count: int) -> None:
    ids = [str(uuid.UUID(int=number)) for number in range(count)]
    for name in ids:
        mux.rig.write(f"claude/projects/folder/{name}.jsonl", "")
    names = mux.rig.write("conversations", "".join(f"claude:{name}\n" for name in ids))
    mux.rig.run("xargs", "-a", names, "-n1", "-P8", mux.binary, "keep", "--json", "--conversation", timeout=600)
    require(len(mux.control("kept").splitlines()) == count + 1, "a keep was lost")


def _worst_echo_during(mux: Contestant, terminal: Terminal, keys: Iterator[str], start: Callable[[], object]) -> float:
    worst = 0.0
    for _ in range(5):
        start()
        worst = max(worst, *(_shown_after(mux, terminal, key, key) for key in (next(keys) for _ in range(6))))
    return worst


def operations(times: int, mux: Contestant, scale: Scale) -> Metrics:
    rig, label, keys = mux.rig, f"{times}x", iter(KEYS)
    assert isinstance(mux, Scripted)
    agent = rig.write("bin/claude", AGENT)
    Path(agent).chmod(0o700)
    rig.env["CLAUDE_CONFIG_DIR"] = str(rig.dir / "claude")
    rig.write("config/orca-tui/config.toml", f"scrollback = 100000\n[agents.claude]\ncommand = ['{agent}']\n")
    rig.write("tmux.conf", "set -g history-limit 100000\nset -g mode-keys emacs\n")
    rig.write("load", workloads.history(LINES * times).data)
    flags = mux.flags if isinstance(mux, Tmux) else []
    long = rig.pane(f"{QUIET_TTY}; {PROMPT}; cat load; {PARSED}; {PROMPT}; {WAIT}")
    looker = open_session(mux, scale, [[long]])
    require_parsed(rig, 1)
    mux.split_right(rig.pane(WAIT))
    long_session = mux.session
    for _ in range(PANES * times - 5):
        mux.control(*flags, "new-window", "-d", "-t", long_session + (":" if flags else ""), "--", *rig.pane(WAIT))
    for _ in range(CLIENTS * times - 1):
        mux.attach()
    # The typist has a session of its own, with two windows that each fill the screen.
    mux.session = "typist"
    rig.write("page", workloads.history(45).data)
    pages = [rig.pane(f"{QUIET_TTY}; cat page; printf '{mark}{READY}'; exec cat") for mark in (KEYS[-1], KEYS[-2])]
    typist = mux.start([[pages[0]], [pages[1]]])
    if isinstance(mux, Orca):
        mux.control("new", "-d", "-s", "agent", "--agent", "claude")
        _keep_many(mux, KEPT * times)
    rig.pump(2)

    def frame_pair() -> float:
        return (_shown_after(mux, typist, "\x02l", KEYS[-1]) + _shown_after(mux, typist, "\x02l", KEYS[-2])) / 2

    def keep() -> float:
        mux.control("release", "-t", "agent")
        return _timed(mux, "keep", "-t", "agent")

    def resize() -> None:
        step = (
            ["resize-pane", "-t", f"{long_session}:0.0", "-L", "3"] if flags else ["resize", "-t", "%0", "--left", "3"]
        )
        subprocess.Popen(f"exec {shlex.join([mux.binary, *flags, *step])}", shell=True, env=rig.env)

    def search() -> None:
        looker.send("\x07q\x02[\x12absent\r")

    listing = [*flags, "list-panes", "-t", "typist:"] if flags else ["panes", "-t", "typist"]
    metrics = {
        f"{label} key p50 (ms)": _median(lambda: _shown_after(mux, typist, key := next(keys), key)),
        f"{label} whole frame (ms)": _median(frame_pair),
        f"{label} panes -t (ms)": _median(lambda: _timed(mux, *listing)),
    }
    if isinstance(mux, Orca):
        metrics[f"{label} keep (ms)"] = _median(keep)
        rig.pump(2)
    metrics[f"{label} worst echo in a resize (ms)"] = _worst_echo_during(mux, typist, keys, resize)
    looker.send("\x02o")
    metrics[f"{label} worst echo in a search (ms)"] = _worst_echo_during(mux, typist, keys, search)
    return metrics


MEASURES = {
    "size": [Trial(f"{times}x", functools.partial(operations, times), True, ("orca", "tmux")) for times in (1, 10)]
}
