"""Recorded sessions of the real agents, and what orca-tui adds to an agent's start and hooks."""

import json
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from time import perf_counter

from .contestants import Contestant, Orca, Scripted
from .measures import PARSED, PROMPT, QUIET_TTY, WAIT, Metrics, Scale, Trial, cost_per_10s, open_session, require_parsed
from .rig import Rig, require
from .terminal import Terminal
from .workloads import DONE

RECORDINGS = Path(__file__).parent.parent / "recordings"
WINDOWS, PANES_EACH = 3, 4
CALLS = 50
LISTED, OPENINGS = 200, 20
# Long enough for the last notice to have gone.
NOTICE_SECONDS = 12
# It reports one finished turn through its hook, and then is quiet.
FINISHED_AGENT = r"""#!/bin/sh
echo $$ >>{panes}
hook=$({python} -IS -c 'import json, sys; print(json.loads(sys.argv[1])["statusLine"]["command"])' "$2")
tell() {{ printf '{{"hook_event_name": "%s", "session_id": "s%s", "%s": "%s"}}' "$1" $$ "$2" "$3" | sh -c "$hook"; }}
printf '\033]7501;state=working\033\\'
tell UserPromptSubmit prompt "Fix the retry loop of service $$"
tell Stop last_assistant_message "It now backs off, and the tests pass."
printf '\033]7501;state=done\033\\'
exec sleep 600
"""
# Replies to the recording's queries are thrown away before the pane asks one of its own.
PLAYER = """
import gzip, json, os, sys, termios, time
chunks = json.load(gzip.open(sys.argv[1]))
open("loaded", "a").write("\\n")
os.read(3, 1)
start = time.monotonic() + float(sys.argv[2])
for at, text in chunks:
    time.sleep(max(0, start + at - time.monotonic()))
    os.write(1, text.encode("latin-1"))
time.sleep(0.1)
termios.tcflush(0, termios.TCIFLUSH)
"""


def replay(mux: Contestant, scale: Scale) -> Metrics:
    rig = mux.rig
    assert isinstance(mux, Scripted)
    rig.write("player.py", PLAYER)

    def player(number: int) -> list[str]:
        recording = RECORDINGS / f"{('claude', 'codex')[number % 2]}.json.gz"
        play = shlex.join([sys.executable, "-IS", "player.py", str(recording), str(number * 0.137)])
        return rig.pane(f"{QUIET_TTY} -opost; {PROMPT}; {play}; printf {DONE}; {PARSED}; {WAIT}")

    terminal = open_session(mux, scale, [[player(0)]])
    for number in range(1, WINDOWS * PANES_EACH):
        (mux.split_right if number % PANES_EACH else mux.new_window)(player(number))
        mux.tile()
    rig.wait("start of every player", lambda: len(rig.lines("loaded")) == WINDOWS * PANES_EACH)
    rig.settle(scale.settle)
    terminal.watch(DONE)
    cpu, received = rig.cpu(), terminal.received
    rig.open_gate()
    require_parsed(rig, WINDOWS * PANES_EACH, 0.45)
    rig.arrival(terminal, DONE, "end marker", scale.patience)
    return {
        "12 replays, CPU (ms)": (rig.cpu() - cpu) * 1e3,
        "12 replays, sent (kB)": (terminal.received - received) / 1e3,
    }


def _median_ms(rig: Rig, argv: list[str], stdin: bytes = b"") -> float:
    def once() -> float:
        began = perf_counter()
        subprocess.run(argv, input=stdin, env=rig.env, check=True, capture_output=True)
        return (perf_counter() - began) * 1e3

    return statistics.median(once() for _ in range(CALLS))


def overhead(mux: Contestant, scale: Scale) -> Metrics:
    rig, true = mux.rig, str(shutil.which("true"))
    agent = rig.write("bin/claude", f'#!/bin/sh\nprintf %s "$2" >{rig.dir}/settings\nexec sleep 600\n')
    Path(agent).chmod(0o700)
    rig.write(
        "config/orca-tui/config.toml", f"[agents.claude]\ncommand = ['{agent}']\n[agents.codex]\ncommand = ['{true}']\n"
    )
    mux.control("new", "-d", "--agent", "claude")
    rig.wait("the agent's start", lambda: rig.lines("settings"))
    hook = json.loads(rig.lines("settings")[0])["hooks"]["Stop"][0]["hooks"][0]["command"]
    payload = {"hook_event_name": "Stop", "session_id": "measured", "last_assistant_message": "word " * 200}
    hook_ms = _median_ms(rig, ["/bin/sh", "-c", hook], json.dumps(payload).encode())
    require("measured" in mux.control("panes", "--json"), "the hook was not heard")
    # Typed in a pane, as a user does, so that each start is recorded as the pane's agent.
    timer = "import subprocess, sys, time\nfor _ in range(int(sys.argv[1])):\n    began = time.perf_counter()\n"
    timer += (
        "    subprocess.run(sys.argv[2:], check=True)\n    print(time.perf_counter() - began, file=open('runs', 'a'))\n"
    )
    timer += "    time.sleep(0.02)\n"
    run = [sys.executable, "-IS", "-c", timer, str(CALLS), mux.binary, "run", "codex"]
    mux.control("new", "-d", "--", *rig.pane(f"{shlex.join(run)}; {WAIT}"))
    rig.wait("every run", lambda: len(rig.lines("runs")) == CALLS)
    return {
        "a hook call (ms)": hook_ms,
        "run, with a CLI that exits at once (ms)": statistics.median(map(float, rig.lines("runs"))) * 1e3,
    }


def _open_ms(rig: Rig, terminal: Terminal, key: str, marker: str, close: str) -> float:
    def once() -> float:
        terminal.watch(marker)
        sent = terminal.send(f"\x02{key}")
        arrived = rig.arrival(terminal, marker, "list")
        terminal.send(close)
        rig.pump(0.2)
        return (arrived - sent) * 1e3

    return statistics.median(once() for _ in range(OPENINGS))


def listing(mux: Contestant, scale: Scale) -> Metrics:
    """tmux has no agents, so its list of as many windows stands beside ours."""
    rig, label = mux.rig, f"list of {LISTED} opens (ms)"
    assert isinstance(mux, Scripted)
    quiet = rig.pane(f"{PROMPT}; {WAIT}")
    if not isinstance(mux, Orca):
        terminal = open_session(mux, scale, [[quiet]] * LISTED)
        return {label: _open_ms(rig, terminal, "w", "sort:", "q")}

    agent = rig.write("bin/claude", FINISHED_AGENT.format(panes=rig.dir / "panes", python=sys.executable))
    Path(agent).chmod(0o700)
    terminal = open_session(mux, scale, [[quiet]])
    rig.write("config/orca-tui/config.toml", f"[agents.claude]\ncommand = ['{agent}']\n")
    mux.control("config", "reload")
    for _ in range(LISTED):
        mux.control("new", "-d", "--agent", "claude")
    rig.wait("every agent's reply", lambda: mux.control("panes", "--json").count('"state": "done"') == LISTED)
    rig.settle(scale.settle)
    metrics = {label: _open_ms(rig, terminal, "b", f"{LISTED}/{LISTED}", "\x03")}
    terminal.watch(f"{LISTED} agents")
    terminal.send("\x02B")
    rig.arrival(terminal, f"{LISTED} agents", "sidebar")
    rig.pump(NOTICE_SECONDS)
    return metrics | cost_per_10s(rig, f"sidebar over {LISTED} quiet agents", scale.seconds)


MEASURES = {
    "agents": [
        Trial("replay", replay, True, ("orca", "tmux")),
        Trial("overhead", overhead, True, ("orca",)),
        Trial("listing", listing, True, ("orca", "tmux")),
    ]
}
