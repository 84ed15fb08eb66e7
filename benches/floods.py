#!/usr/bin/env python3
"""Writes each flood of the benchmark to a file in FOLDER, as a pty would pass it on."""

import sys
from pathlib import Path

from muxbench_lib import workloads

SIZE = 16_000_000


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: floods.py FOLDER")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in workloads.FLOODS:
        (folder / name).write_bytes(workloads.flood(name, SIZE).data.replace(b"\n", b"\r\n"))


if __name__ == "__main__":
    main()
