#!/usr/bin/env python3
"""Prints the functions that a plain session runs, for `src/hot_functions.txt`. See `README.md` here."""

import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from muxbench_lib import procs, workloads
from muxbench_lib.contestants import Orca
from muxbench_lib.measures import PROMPT, WAIT
from muxbench_lib.rig import Rig, require
from muxbench_lib.workloads import KEYS, READY

HEADER = "# Made by benches/hot_functions.py, and read by build.rs."
CALLGRIND = "valgrind -q --tool=callgrind --demangle=no --compress-strings=no --trace-children=yes"
# Which of these runs depends on the processor, or on the size of the environment, and valgrind changes both.
UNSEEN = ["_ZN4sha2*", "_ZN6rustix7backend4vdso*", "_ZN5alloc*bulk_steal_left17h*", "_ZN5alloc6borrow*into_owned17h*"]


def whole_profiles(folder: Path) -> list[str]:
    texts = (path.read_text() for path in folder.glob("profile.*"))
    return [text for text in texts if "\ntotals:" in text]


def type_in_one_pane(mux: Orca) -> None:
    terminal = mux.start([[mux.rig.pane(f"{PROMPT}; exec cat")]])
    mux.rig.arrival(terminal, READY, "first frame")
    for key in KEYS[:3]:
        terminal.watch(key)
        terminal.send(f"{key}a\r")
        mux.rig.arrival(terminal, key, "echo")


def fill_several_panes(mux: Orca) -> None:
    mux.rig.write("load", workloads.history().data + workloads.flood("htop", 50_000).data)
    pane = mux.rig.pane(f"{PROMPT}; gate; cat load; {WAIT}")
    terminal = mux.start([[pane], [pane, pane]])
    mux.rig.open_gate()
    mux.rig.pump(5)
    terminal.send("\x02l")
    mux.control("panes")


def profile(binary: Path, play: Callable[[Orca], None]) -> list[str]:
    """What callgrind saw of each process of a session."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rig = Rig(folder / "rig", home=folder / "home")
        try:
            options = [f"--callgrind-out-file={folder}/profile.%p", "--trace-children-skip=*/sh", str(binary)]
            wrapper = rig.write("orca-tui", f'#!/bin/sh\nexec {CALLGRIND} {shlex.join(options)} "$@"\n')
            Path(wrapper).chmod(0o700)
            mux = Orca(wrapper, rig)
            play(mux)
            # Checkpoints and packing come a while after the output.
            rig.pump(5)
            mux.stop()
            rig.wait("keeper's profile", lambda: any(" --keeper" in text for text in whole_profiles(folder)))
            return whole_profiles(folder)
        finally:
            rig.close()


def pattern_of(symbol: str) -> str:
    """Without the hashes, which change with the compiler and the dependencies."""
    stem = re.sub(r"17h[0-9a-f]{16}E.*", "17h*", symbol)
    return re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", stem)


def aliases_in(binary: Path) -> dict[str, list[str]]:
    """Functions with the same code are merged, and the linker knows the result by any one of their names."""
    listing = subprocess.run(["nm", "--defined-only", binary], capture_output=True, text=True, check=True).stdout
    by_address: dict[str, list[str]] = {}
    for address, _, name in (line.split(maxsplit=2) for line in listing.splitlines()):
        by_address.setdefault(address, []).append(name)
    return {name: names for names in by_address.values() for name in names}


def patterns_in(profiles: str, aliases: dict[str, list[str]]) -> set[str]:
    names = re.findall(r"^fn=([^'\n]+)", profiles, re.MULTILINE)
    return {pattern_of(alias) for name in names for alias in aliases.get(name, [])}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: hot_functions.py BINARY, which must not be stripped")
    binary = Path(sys.argv[1]).resolve()
    aliases = aliases_in(binary)
    procs.adopt_orphans()
    plain = profile(binary, type_in_one_pane)
    # The fewer processes run a function, the later it comes, so that the others touch few of its pages.
    tiers = [[text for text in plain if " --server" not in text], plain, profile(binary, fill_several_panes)]
    ordered = [name for tier in tiers for name in sorted(patterns_in("".join(tier), aliases))]
    require(ordered, "no function of the binary was seen; is it stripped?")
    print(HEADER, *dict.fromkeys(UNSEEN + ordered), sep="\n")


if __name__ == "__main__":
    main()
