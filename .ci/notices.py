#!/usr/bin/env python3
"""Prints the licence notices of every crate that is compiled into orca-tui on this platform."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE_FILE = re.compile(r"licen[cs]e|unlicense|copying|copyright|notice", re.IGNORECASE)
RULE = "=" * 79
INTRODUCTION = """\
Third-party notices for orca-tui

The binary contains the Rust standard library (MIT OR Apache-2.0, copyright The Rust Project Developers) and the
crates below, unmodified. The source of each is published under its name and version, and `cargo vendor` in orca-tui's
source fetches them all. The texts that they come with follow the list.

The names of colours are those of rgb.txt, from the X Window System (MIT, copyright The Open Group).
"""


@dataclass(frozen=True)
class Crate:
    title: str
    licence: str
    authors: list[str]
    folder: Path

    def notices(self) -> list[str]:
        named = [path for path in sorted(self.folder.iterdir()) if NOTICE_FILE.match(path.name)]
        files = [file for path in named for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        return [file.read_text(encoding="utf-8", errors="replace").strip("\n") for file in files]


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def compiled_crates() -> list[Crate]:
    # The metadata also lists what only tests, build scripts and features that are off would use.
    tree = cargo("tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}")
    compiled = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    metadata = json.loads(cargo("metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"))
    crates = []
    for package in metadata["packages"]:
        if (package["name"], f"v{package['version']}") in compiled:
            title = f"{package['name']} {package['version']}"
            crates.append(Crate(title, package["license"], package["authors"], Path(package["manifest_path"]).parent))
    return sorted(crates, key=lambda crate: crate.title)


def stand_in_notice(crate: Crate) -> str:
    """For a crate that names its licence and brings no text of it."""
    if "MIT" not in re.split(r" OR |/", crate.licence):
        sys.exit(f"{crate.title} brings no text of its licence, {crate.licence}; teach .ci/notices.py that text")
    holders = ", ".join(crate.authors) or f"the authors of {crate.title}"
    terms = (ROOT / "LICENSE").read_text(encoding="utf-8").partition("Permission is hereby granted")
    return f"MIT License\n\nCopyright (c) {holders}\n\n{terms[1]}{terms[2].rstrip()}"


def main() -> None:
    print(INTRODUCTION)
    users: dict[str, list[str]] = defaultdict(list)
    for crate in compiled_crates():
        print(f"{crate.title}: {crate.licence}")
        for notice in crate.notices() or [stand_in_notice(crate)]:
            users[notice].append(crate.title)
    for notice, titles in users.items():
        print("", RULE, *titles, RULE, "", notice, sep="\n")


if __name__ == "__main__":
    main()
