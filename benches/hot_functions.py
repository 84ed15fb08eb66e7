#!/usr/bin/env python3
"""Prints the functions that a plain session runs, for `src/hot_functions.txt`. See `README.md` here."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from muxbench_lib import procs
from muxbench_lib.contestants import Orca
from muxbench_lib.measures import PROMPT
from muxbench_lib.rig import Rig, require
from muxbench_lib.workloads import KEYS, READY

HEADER = "# Made by benches/hot_functions.py, and read by build.rs."
CALLGRIND = "valgrind -q --tool=callgrind --demangle=no --compress-strings=no --trace-children=yes"


def whole_profiles(folder: Path) -> list[str]:
    texts = (path.read_text() for path in folder.glob("profile.*"))
    return [text for text in texts if "\ntotals:" in text]


def play_session(binary: Path, folder: Path) -> None:
    """Starts a session, attaches, types and stops. Each process leaves a profile in `folder`."""
    rig = Rig(folder / "rig", home=folder / "home")
    try:
        options = [f"--callgrind-out-file={folder}/profile.%p", "--trace-children-skip=*/sh", str(binary)]
        wrapper = rig.write("orca-tui", f'#!/bin/sh\nexec {CALLGRIND} {shlex.join(options)} "$@"\n')
        Path(wrapper).chmod(0o700)
        mux = Orca(wrapper, rig)
        terminal = mux.start([[rig.pane(f"{PROMPT}; exec cat")]])
        rig.arrival(terminal, READY, "first frame")
        for key in KEYS[:3]:
            terminal.watch(key)
            terminal.send(f"{key}a\r")
            rig.arrival(terminal, key, "echo")
        # The first checkpoint comes a second after the output.
        rig.pump(3)
        mux.stop()
        # The two commands, the client, the keeper and the server.
        rig.wait("five profiles", lambda: len(whole_profiles(folder)) >= 5)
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


def patterns_in(profile: str, aliases: dict[str, list[str]]) -> set[str]:
    names = re.findall(r"^fn=([^'\n]+)", profile, re.MULTILINE)
    return {pattern_of(alias) for name in names for alias in aliases.get(name, [])}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: hot_functions.py BINARY, which must not be stripped")
    binary = Path(sys.argv[1]).resolve()
    aliases = aliases_in(binary)
    procs.adopt_orphans()
    with tempfile.TemporaryDirectory() as folder:
        play_session(binary, Path(folder))
        profiles = whole_profiles(Path(folder))
    runs = [patterns_in(profile, aliases) for profile in profiles]
    require(any(runs), "no function of the binary was seen; is it stripped?")
    servers = [run for run, text in zip(runs, profiles, strict=True) if " --server" in text]
    others = set().union(*(run for run in runs if run not in servers))
    # What commands and the keeper run comes first, so that they touch few of the server's pages.
    print(HEADER, *sorted(others), *sorted(set().union(*servers) - others), sep="\n")


if __name__ == "__main__":
    main()
