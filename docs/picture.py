#!/usr/bin/env python3
"""Draw picture.png, beside this file, from a running session of the real CLIs.

    tests/mocks/sandbox docs/picture.py

The replies come from the mocks. Needs Pillow and Debian's fonts-dejavu-core.
"""

import json
import os
import re
import subprocess
import time
import urllib.request
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, ...]
COLUMNS, ROWS, CELL_WIDTH, CELL_HEIGHT = 150, 36, 9, 18
CLAUDE_MOCK = "http://127.0.0.1:9001"
FONTS = "/usr/share/fonts/truetype/dejavu"
BASIC = [(0, 0, 0), (224, 108, 117), (152, 195, 121), (229, 192, 123)]
BASIC += [(97, 175, 239), (198, 120, 221), (86, 182, 194), (220, 223, 228)]
DOTFILE = r"""
[[session]]
name = "api"
cwd = "~/api"
[[session.window]]
panes = [
  { agent = "claude", account = "work", args = ["--permission-mode", "manual"] },
  { agent = "codex", account = "personal", worktree = "review" },
]
[[session.window]]
panes = [{ agent = "claude", account = "work", args = ["--permission-mode", "manual", "--allowedTools=Bash"] }]

[[session]]
name = "docs"
cwd = "~/api"
[[session.window]]
panes = [
  { agent = "claude", account = "personal", chat = true, worktree = "guide" },
  { agent = "codex", account = "work", args = ["-a", "on-request"] },
]
"""
# In the order of the panes: each prompt, and what the mock makes of it.
SCRIPT = {
    "Add retries to the uploader": "mock:bash cargo test --workspace",
    "Review the retry change": r"mock:say Two findings:\n\n- The delay has no upper bound.\n- A 4xx is retried too.",
    "Fix the flaky login test": "mock:bash ./test.sh login",
    "Document the new flags": "mock:say The guide now covers `--attempts`.",
    "Upgrade the site's packages": "mock:ask npm update",
}


@dataclass(frozen=True)
class Pen:
    ink: Color = (220, 223, 228)
    paper: Color = (13, 16, 21)
    bold: bool = False
    dim: bool = False
    inverse: bool = False


def indexed(number: int) -> Color:
    if number < 16:
        return BASIC[number % 8]
    if number >= 232:
        return (8 + 10 * (number - 232),) * 3
    levels = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return tuple(level and 55 + 40 * level for level in levels)


def restyled(pen: Pen, codes: list[int]) -> Pen:
    while codes:
        code, color = codes.pop(0), None
        if code in (38, 48):
            color = indexed(codes.pop(0)) if codes.pop(0) == 5 else tuple(codes.pop(0) for _ in "rgb")
        elif code in (39, 49):
            color = Pen().ink if code == 39 else Pen().paper
        elif code // 10 in (3, 4, 9, 10):
            color = BASIC[code % 10]
        if color:
            pen = replace(pen, ink=color) if code // 10 in (3, 9) else replace(pen, paper=color)
        changes = {0: Pen(), 1: replace(pen, bold=True), 2: replace(pen, dim=True), 7: replace(pen, inverse=True)}
        changes |= {22: replace(pen, bold=False, dim=False), 27: replace(pen, inverse=False)}
        pen = changes.get(code, pen)
    return pen


def draw(screen: str) -> Image.Image:
    image = Image.new("RGB", ((COLUMNS + 2) * CELL_WIDTH, (ROWS + 1) * CELL_HEIGHT), Pen().paper)
    canvas = ImageDraw.Draw(image)
    plain, bold = (ImageFont.truetype(f"{FONTS}/DejaVuSansMono{weight}.ttf", 15) for weight in ("", "-Bold"))
    for row, line in enumerate(screen.splitlines()):
        pen, left, top = Pen(), CELL_WIDTH, row * CELL_HEIGHT + CELL_HEIGHT // 2
        for codes, char in tokens(line):
            if not char:
                pen = restyled(pen, [int(code or 0) for code in codes.split(";")])
                continue
            ink, paper = (pen.paper, pen.ink) if pen.inverse else (pen.ink, pen.paper)
            canvas.rectangle((left, top, left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1), fill=paper)
            font, char = bold if pen.bold else plain, char.replace("⎿", "└")
            canvas.text((left, top), char, font=font, fill=tuple(part * 3 // 5 for part in ink) if pen.dim else ink)
            left += CELL_WIDTH
    return image


def tokens(line: str) -> list[tuple[str, str]]:
    """Each is the parameters of a change of style, or a character. Links are left out."""
    return re.findall(r"\x1b\[([0-9;]*)m|(.)", re.sub(r"\x1b\].*?\x1b\\", "", line))


def orca(*args: str, state: str = "") -> str:
    env = os.environ | ({"XDG_STATE_HOME": state} if state else {})
    return subprocess.run(["orca-tui", *args], env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def teach_mocks() -> None:
    codex = re.findall(r"http://127.0.0.1:\d+", (Path.home() / ".codex/config.toml").read_text())[0]
    posts: list[tuple[str, object]] = [(f"{CLAUDE_MOCK}/_mock/script", SCRIPT), (f"{codex}/control/script", SCRIPT)]
    for account, used in (("work", 62), ("personal", 18)):
        posts.append((f"{CLAUDE_MOCK}/_mock/account", {"credential": account, "five_hour": used}))
        posts.append((f"{codex}/control/usage", {"account": account, "primary": used // 2}))
    for url, body in posts:
        urllib.request.urlopen(url, json.dumps(body).encode()).close()


def main() -> None:
    dotfile, outer = Path.home() / "picture.toml", str(Path.home() / "outer")
    dotfile.write_text(DOTFILE)
    teach_mocks()
    # The test that one agent runs outlasts the picture.
    test = Path.home() / "api/test.sh"
    test.write_text("#!/bin/sh\nsleep 100\n")
    test.chmod(0o700)
    orca("up", "-d", str(dotfile))
    # A pane of a second server is the terminal that looks at the first.
    attach = ["env", "-u", "XDG_STATE_HOME", "orca-tui", "attach", "-t", "api"]
    orca("new", "-d", "-x", str(COLUMNS), "-y", str(ROWS + 1), "--", *attach, state=outer)
    for number, prompt in enumerate(SCRIPT):
        orca("prompt", "-t", f"%{number}", "--timeout", "60", prompt)
    orca("send-keys", "-t", "%0", "C-b", "B", state=outer)
    time.sleep(20)
    draw(orca("capture", "--ansi", "-t", "%0", state=outer)).quantize(128).save(Path(__file__).with_suffix(".png"))


if __name__ == "__main__":
    main()
