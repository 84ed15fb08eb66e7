"""Floods in the manner of real programs. Each function makes one piece of endless output."""

import json
import random
from collections.abc import Callable

from .terminal import COLS, ROWS

# The status line, and a border, may take some of the terminal.
PANE_ROWS, PANE_COLS = ROWS - 3, COLS - 4
NAMES = "parse render socket buffer session config worker index token layout cursor history".split()
CODE = (
    "let value = self.items.get(index)?; | if count == 0 { return Ok(()); } | } | "
    "for (row, line) in lines.iter().enumerate() { | // The order matters here. | "
    "fn apply(&mut self, change: &Change) -> Result<(), Error> { | match state {"
).split(" | ")


def _path(rng: random.Random) -> str:
    return "src/" + "/".join(rng.choices(NAMES, k=rng.randint(1, 3))) + ".rs"


def _code(rng: random.Random) -> str:
    return rng.choice(CODE).replace("index", rng.choice(NAMES))


def _sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(NAMES, k=words))


def _highlighted(rng: random.Random) -> str:
    return " ".join(f"\x1b[38;5;{rng.randrange(256)}m{word}\x1b[m" for word in _code(rng).split())


def compiler(rng: random.Random) -> str:
    """rustc's warnings, under cargo's progress bar."""
    blue, line = "\x1b[0m\x1b[1m\x1b[38;5;12m", rng.randrange(100, 999)
    return (
        f"\x1b[K\x1b[0m\x1b[1m\x1b[33mwarning\x1b[0m\x1b[1m: unused {_sentence(rng, 3)}\x1b[0m\n"
        f"   {blue}--> \x1b[0m{_path(rng)}:{line}:9\n    {blue}|\x1b[0m\n"
        f"{blue}{line} |\x1b[0m     {_code(rng)}\n    {blue}|\x1b[0m     \x1b[1;33m^^^^^^^\x1b[0m\n\n"
        f"\x1b[1m\x1b[36m    Building\x1b[0m [{'=' * (line // 40):25}] {line}/999: {rng.choice(NAMES)}\r"
    )


def tests(rng: random.Random) -> str:
    """pytest, which writes a dot at a time."""
    dots = "\x1b[32m.\x1b[0m" * rng.randint(5, 60)
    return f"tests/test_{rng.choice(NAMES)}.py {dots}\x1b[32m{' ' * 40}[{rng.randrange(100):3}%]\x1b[0m\n"


def grep(rng: random.Random) -> str:
    def marked(style: str, text: object) -> str:
        return f"\x1b[{style}m\x1b[K{text}\x1b[m\x1b[K"

    place = marked("35", _path(rng)) + marked("36", ":") + marked("32", rng.randrange(999)) + marked("36", ":")
    tabs = "\t" * rng.randint(1, 3)
    return f"{place}{tabs}{_code(rng)} {marked('01;31', 'match')} {_sentence(rng, 3)}\n"


def listing(rng: random.Random) -> str:
    """ls -l --color --hyperlink."""
    name = _path(rng)
    link = f"\x1b]8;;file://host/home/user/{name}\x07{name.rpartition('/')[2]}\x1b]8;;\x07"
    return f"-rwxr-xr-x 1 user user {rng.randrange(10**6):7} Mar  3 09:41 \x1b[01;32m{link}\x1b[0m\n"


def patches(rng: random.Random) -> str:
    """git log -p."""
    head = f"\x1b[33mcommit {rng.randbytes(20).hex()}\x1b[m\n\n    {_sentence(rng, 7)}\n\n"
    hunk = f"\x1b[1m--- a/{_path(rng)}\x1b[m\n\x1b[36m@@ -10,7 +10,9 @@\x1b[m\n"
    signs = rng.choices((" ", "\x1b[31m-", "\x1b[32m+\x1b[m\x1b[32m"), k=14)
    return head + hunk + "".join(f"{sign}\t\t{_code(rng)}\x1b[m\n" for sign in signs)


def diff_bars(rng: random.Random) -> str:
    """A pager for patches, which colours each line to the edge."""
    return f"\x1b[48;2;0;{rng.choice((0, 40))};0m\x1b[38;2;200;200;200m{_code(rng)}\x1b[0K\x1b[0m\n"


def progress(rng: random.Random) -> str:
    """A package manager's bar, which is written over with no erase."""

    def bar(done: int) -> str:
        return f"\r{done * 2:3}%|{'█' * done:50}| {done * 37}/1850 [00:{done:02}<00:09, {rng.uniform(1, 99):5.2f}MB/s]"

    return f"Downloading {rng.choice(NAMES)}\n" + "".join(map(bar, range(0, 51, 2))) + "\n"


def json_log(rng: random.Random) -> str:
    spans = [{"name": rng.choice(NAMES), "text": _sentence(rng, 6)} for _ in range(rng.randint(3, 150))]
    return json.dumps({"id": rng.randbytes(8).hex(), "spans": spans}) + "\n"


def numbers(rng: random.Random) -> str:
    """seq."""
    start = rng.randrange(10**6)
    return "".join(f"{number}\n" for number in range(start, start + 50))


def clearing(rng: random.Random) -> str:
    """A loop that clears the screen, and prints a table."""
    return "\x1b[H\x1b[2J" + "".join(f"{_path(rng):50} Running {rng.randrange(99):4}m\n" for _ in range(30))


def editor(rng: random.Random) -> str:
    """vim, as a key is held down."""
    scroll = rng.choice((f"\x1b[{PANE_ROWS};1H\n\x1b[r\x1b[{PANE_ROWS};1H", "\x1b[1;1H\x1b[L\x1b[r"))
    line = rng.randrange(9999)
    return (
        f"\x1b[?1049h\x1b[?25l\x1b[1;{PANE_ROWS}r{scroll}\x1b[33m{line:4} \x1b[m{_highlighted(rng)}"
        f"\x1b[{PANE_ROWS + 1};170H\x1b[K{line},1\x1b[10C{line % 100}%\x1b[{PANE_ROWS};6H\x1b[?25h"
    )


def monitor(rng: random.Random) -> str:
    """htop, which changes cells here and there."""
    frame = ["\x1b[?1049h"]
    for row in range(2, 6):
        frame.append(f"\x1b[{row};7H\x1b(B\x1b[0;32m{'|' * rng.randrange(70)}\x1b[31m||\x1b[90m\x1b[9X\x1b[88G9.1%")
    for row in rng.sample(range(8, PANE_ROWS), 20):
        frame.append(
            f"\x1b[{row};1H\x1b(B\x1b[m{rng.randrange(99999):6} user\x1b[22G\x1b[36m{rng.randrange(999):3}M"
            f"\x1b[39m\x1b[47G{rng.uniform(0, 99):4.1f}\x1b[66G\x1b[0;1;32m{_path(rng)}\x1b(B\x1b[m\x1b[K"
        )
    return "".join(frame)


def claude(rng: random.Random) -> str:
    """Claude Code adds a line above its composer, with a move in place of each space."""
    words = "\x1b[1C".join(rng.choices(NAMES, k=14))
    rule = f"\x1b[38;2;136;136;136m{'─' * PANE_COLS}\x1b[39m"
    spinner = f"\x1b[38;2;215;119;87m{rng.choice('✻✢✶')}\x1b[1CThinking…\x1b[39m"
    return f"\x1b[?2026h\r\x1b[4A\x1b[2K⏺\x1b[1C{words}\n\x1b[2K{spinner}\n{rule}\n❯\x1b[K\n{rule}\n\x1b[?2026l"


def codex(rng: random.Random) -> str:
    """Codex scrolls lines into history through a region above its composer."""
    last = PANE_ROWS - 4
    lines = "".join(f"\n\x1b[39;49m\x1b[K\x1b[2m  │ \x1b[22m{_code(rng)}\x1b[39m\x1b[49m\x1b[0m" for _ in range(3))
    shimmer = "".join(f"\x1b[38;2;{n};{n};{n};49m{c}" for c, n in zip("Working", rng.randbytes(7), strict=True))
    return f"\x1b[?2026h\x1b[1;{last}r\x1b[{last};1H{lines}\x1b[r\x1b[{last + 2};3H{shimmer}\x1b[0m\x1b[?2026l"


def full_screen_agent(rng: random.Random) -> str:
    """OpenCode and Copilot own the screen, and paint runs of cells with both colours."""

    def run(row: int) -> str:
        colours = f"\x1b[38;2;238;238;{rng.randrange(256)}m\x1b[48;2;20;20;20m"
        return f"\x1b[{row};{rng.randint(3, 60)}H{colours}┃ {_sentence(rng, 8)}\x1b[0m"

    return "\x1b[?1049h\x1b[?2026h" + "".join(map(run, range(1, PANE_ROWS, 2))) + "\x1b[?2026l"


def gemini(rng: random.Random) -> str:
    """Gemini CLI and pi erase their last rows, and write them all again."""
    box = [f"\x1b[38;5;240m│\x1b[39m {_sentence(rng, 10):{PANE_COLS - 4}} \x1b[38;5;240m│\x1b[39m" for _ in range(10)]
    return "\x1b[2K\x1b[1A" * 11 + "\x1b[2K\x1b[G" + "\n".join([f"╭{'─' * (PANE_COLS - 2)}╮", *box, ""])


PROGRAMS: dict[str, Callable[[random.Random], str]] = {
    "compiler": compiler,
    "tests": tests,
    "grep": grep,
    "ls": listing,
    "git log": patches,
    "diff bars": diff_bars,
    "progress": progress,
    "json": json_log,
    "seq": numbers,
    "clear": clearing,
    "editor": editor,
    "htop": monitor,
    "claude": claude,
    "codex": codex,
    "opencode": full_screen_agent,
    "gemini": gemini,
}
