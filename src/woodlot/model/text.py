"""Turning other people's text into something safe and short enough to show."""

import re
import unicodedata
from collections.abc import Iterable

from woodlot.model.errors import BadInput

# Control codes, direction overrides, line separators, and bytes that were not UTF-8.
_INVISIBLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])")


def printable(text: str) -> str:
    """Spell out every character that could move the cursor, or hide or reorder text."""
    if text.isprintable():
        return text  # the pattern is slow to compile
    return re.sub(_INVISIBLE, lambda found: found[0].encode("unicode_escape").decode(), text)


def revealed(code: str) -> str:
    """For a diff: also the joiners, tags and other characters of no width that ordinary text may need."""
    shown = printable(code)
    if shown.isascii():
        return shown
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) == "Cf" else char
        for char in shown
    )


def plain(output: str) -> str:
    """A program's output without its colours and redrawn lines."""
    lines = _TERMINAL_CODE.sub("", output).split("\n")
    return printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(items: Iterable[str], limit: int = 8) -> str:
    """`a, b, c and 4 more`"""
    names = [printable(item).replace("\n", "\\n") for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def sized(size: int) -> str:
    unit, name = (10**9, "GB") if size >= 10**9 else (10**6, "MB") if size >= 10**6 else (1000, "kB")
    return f"{size / unit:.1f} {name}"


def age(seconds: float) -> str:
    size, unit = next(
        (pair for pair in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= pair[0]), (1, "s")
    )
    return f"{max(0, int(seconds)) // size}{unit}"


def require_utf8(text: str, what: str) -> None:
    """For what goes into the registry as it is."""
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise BadInput(f"{what} is not valid UTF-8: {printable(text)}", hint="rename it in UTF-8")


def storable(name: str) -> str:
    """A file's name, with each byte that is not UTF-8 as a NUL, which no name has, and two hex digits."""
    return re.sub("[\udc80-\udcff]", lambda found: f"\0{ord(found[0]) & 0xFF:x}", name)


def from_storable(stored: str) -> str:
    return re.sub("\0(..)", lambda found: chr(0xDC00 + int(found[1], 16)), stored)
