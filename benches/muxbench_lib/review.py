"""The review of a large change: its first screen beside `git diff`, and what it does to another pane's echo."""

import itertools
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from .contestants import Contestant
from .measures import PROMPT, WAIT, Metrics, Scale, Trial, open_session
from .rig import Rig, require
from .terminal import Terminal
from .workloads import DONE, KEYS, READY

FILES, LINES_EACH, OPENINGS = 2000, 50, 15
KEY_PAUSE = 0.003


def _git(rig: Rig, folder: Path, *args: str) -> bytes:
    who = ["-c", "user.name=muxbench", "-c", "user.email=muxbench@localhost"]
    return subprocess.run(["git", *who, *args], cwd=folder, env=rig.env, check=True, capture_output=True).stdout


def _write_files(rig: Rig, folder: str, word: str) -> None:
    """Every other line has the word, so a new word removes and adds LINES_EACH lines in all."""
    for number in range(FILES):
        calls = (f"{word if line % 2 else 'same'}({number}, {line})" for line in range(LINES_EACH))
        lines = (f"    let value = {call};\n" for call in calls)
        rig.write(f"{folder}/part{number // 50:02}/file{number:04}.rs", "".join(lines))


def _changed_worktree(rig: Rig) -> Path:
    _write_files(rig, "main", "before")
    for args in ("init -b main", "add .", "commit -m first", "worktree add ../task"):
        _git(rig, rig.dir / "main", *args.split())
    _write_files(rig, "task", f"after{DONE}")
    return rig.dir / "task"


def _open_review(rig: Rig, reviewer: Terminal) -> float:
    reviewer.send("q")
    rig.pump(0.1)
    reviewer.watch(DONE)
    return reviewer.send("\x02G")


def _echoes(rig: Rig, typist: Terminal, is_over: Callable[[], object]) -> list[float]:
    delays = []
    for key in itertools.takewhile(lambda _: not is_over(), itertools.cycle(KEYS)):
        typist.watch(key)
        sent = typist.send(key)
        delays.append((rig.arrival(typist, key, "echo") - sent) * 1e3)
        rig.pump(KEY_PAUSE)
    return delays


def _spread(label: str, delays: list[float]) -> Metrics:
    cuts = statistics.quantiles(delays, n=100)
    return {f"echo {label}, p50 (ms)": cuts[49], f"echo {label}, p99 (ms)": cuts[98]}


def review(mux: Contestant, scale: Scale) -> Metrics:
    rig = mux.rig
    task = _changed_worktree(rig)
    typist = open_session(mux, scale, [[rig.pane(f"stty -icanon; {PROMPT}; {WAIT}")]])
    mux.control("new", "-d", "-s", "task", "--", *rig.pane(f"cd task; stty -echo; {PROMPT}; {WAIT}"))
    reviewer = mux.client("attach", "-t", "task")
    rig.arrival(reviewer, READY, "first frame")

    def time_git_diff() -> float:
        began = perf_counter()
        patch = _git(rig, task, "diff")
        took = perf_counter() - began
        require(patch.count(b"\n+ ") + patch.count(b"\n- ") == FILES * LINES_EACH, "git diff has another size")
        return took * 1e3

    def time_first_screen() -> float:
        sent = _open_review(rig, reviewer)
        return (rig.arrival(reviewer, DONE, "review") - sent) * 1e3

    pairs = [(time_git_diff(), time_first_screen()) for _ in range(OPENINGS)]
    alone, shown = (statistics.median(times) for times in zip(*pairs, strict=True))
    metrics = {"git diff (ms)": alone, "first screen (ms)": shown, "first screen / git diff": shown / alone}

    beside_git: list[float] = []
    beside_review: list[float] = []
    for _ in range(2 * OPENINGS):
        with subprocess.Popen(["git", "diff"], cwd=task, env=rig.env, stdout=subprocess.DEVNULL) as git:
            beside_git += _echoes(rig, typist, lambda: git.poll() is not None)
        _open_review(rig, reviewer)
        beside_review += _echoes(rig, typist, lambda: DONE in reviewer.seen)
    return metrics | _spread("beside git diff", beside_git) | _spread("while a review opens", beside_review)


MEASURES = {"review": [Trial("review", review, True, ("orca",))]}
