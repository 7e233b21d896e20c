"""Records `woodlot demo` as an animated SVG, which GitHub plays in a README: `record_demo.py > docs/demo.svg`"""

import os
import pty
import sys
import tempfile
import time
from contextlib import suppress
from html import escape
from pathlib import Path

from rich.ansi import AnsiDecoder
from rich.console import Console
from rich.terminal_theme import MONOKAI

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.world import VENV_BIN, World

COLUMNS, ROWS = 110, 26
CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 8.45, 19, 14  # in pixels
SECONDS_TO_READ_A_LINE = 0.25
LONGEST_PAUSE = 2.5  # seconds; a longer wait for the agents is cut to this
LAST_PAUSE = 6


def record(world):
    """Run the demo on a terminal, and yield each line of its output with the seconds since the one before."""
    screen, terminal = pty.openpty()
    demo = world.start("woodlot", "demo", stdout=terminal, stderr=terminal)
    os.close(terminal)

    last = time.monotonic()
    # On Linux, reading a terminal whose program has ended is an error.
    with open(screen, encoding="utf-8") as output, suppress(OSError):
        for line in output:
            now = time.monotonic()
            yield without_local_paths(world, line.rstrip("\n")), now - last
            last = now
    assert demo.wait() == 0


def without_local_paths(world, line):
    """Shorten the paths that only this machine has."""
    return line.replace(f"{VENV_BIN}/", "").replace(str(world.scratch), "/tmp")


def timed_rows(recording):
    """Return the screen's rows as rich texts, each with the second at which it appears."""
    console, decoder = Console(width=COLUMNS), AnsiDecoder()
    rows, second = [], 0.0
    for line, pause in recording:
        second += min(pause, LONGEST_PAUSE)
        for row in decoder.decode_line(line).wrap(console, COLUMNS):
            second += SECONDS_TO_READ_A_LINE
            rows.append((row, second))
    return rows


def as_spans(row):
    """Return a row's text as SVG spans, in its colours."""
    spans = []
    for text, style, _ in row.render(Console()):
        attributes = ""
        if style and style.color:
            attributes += f' fill="{style.color.get_truecolor(MONOKAI).hex}"'
        if style and style.bold:
            attributes += ' font-weight="bold" fill-opacity="1"'
        spans.append(f"<tspan{attributes}>{escape(text)}</tspan>")
    return "".join(spans)


def as_svg(rows):
    """Return a picture in which the rows appear one by one, and scroll up once the screen is full."""
    duration = rows[-1][1] + LAST_PAUSE
    width, height = round(COLUMNS * CHARACTER_WIDTH) + 2 * MARGIN, ROWS * LINE_HEIGHT + 2 * MARGIN

    # All the rows are there from the start. A cover hides those that have not appeared yet.
    scroll, reveal = ["0%{transform:translateY(0)}"], ["0%{transform:translateY(0)}"]
    texts = []
    for count, (row, second) in enumerate(rows, start=1):
        moment = f"{100 * second / duration:.2f}%"
        scroll.append(f"{moment}{{transform:translateY({-max(0, count - ROWS) * LINE_HEIGHT}px)}}")
        reveal.append(f"{moment}{{transform:translateY({min(count, ROWS) * LINE_HEIGHT}px)}}")
        texts.append(f'<text y="{count * LINE_HEIGHT - 5}">{as_spans(row)}</text>')
    for frames in (scroll, reveal):
        frames.append("100%" + frames[-1].partition("%")[2])

    lines = "\n".join(texts)
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">
<title>A recording of woodlot demo</title>
<style>
text {{ font: 14px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; white-space: pre; }}
#rows {{ fill: #fff; fill-opacity: 0.8; animation: scroll {duration:.1f}s step-end infinite; }}
#cover {{ animation: reveal {duration:.1f}s step-end infinite; }}
@keyframes scroll {{ {"".join(scroll)} }}
@keyframes reveal {{ {"".join(reveal)} }}
</style>
<rect width="100%" height="100%" rx="8" fill="#161b22"/>
<svg x="{MARGIN}" y="{MARGIN}" width="{width - 2 * MARGIN}" height="{ROWS * LINE_HEIGHT}">
<g id="rows">
{lines}
</g>
<rect id="cover" width="100%" height="100%" fill="#161b22"/>
</svg>
</svg>"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            print(as_svg(timed_rows(record(world))))
        finally:
            world.close()


if __name__ == "__main__":
    main()
