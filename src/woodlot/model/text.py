"""Formatting text for people: making untrusted text safe to show, shortening it, and wording numbers."""

import re
import unicodedata
from collections.abc import Iterable

from woodlot.model.errors import BadInput

# Control codes, direction overrides, line separators, and bytes that were not UTF-8.
_INVISIBLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])")


def printable(text: str) -> str:
    """Escape every character that could move the cursor, or hide or reorder text."""
    if text.isprintable():
        return text  # the pattern is slow to compile
    return re.sub(_INVISIBLE, lambda match: match[0].encode("unicode_escape").decode(), text)


def printable_code(code: str) -> str:
    """Escape a line of code for a diff, so that nothing in it is invisible.

    Unlike `printable`, this also escapes joiners, tags and other zero-width characters that ordinary text may need.
    """
    escaped = printable(code)
    if escaped.isascii():
        return escaped
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) == "Cf" else char
        for char in escaped
    )


def plain(output: str) -> str:
    """Return a program's output without its colour codes and redrawn lines."""
    lines = _TERMINAL_CODE.sub("", output).split("\n")
    # A carriage return redraws the line, so only what follows the last one stays visible.
    visible_lines = [line.rstrip("\r").rpartition("\r")[2] for line in lines]
    return printable("\n".join(visible_lines))


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def shortened(text: str, limit: int) -> str:
    """Cut the text to at most `limit` characters, with an ellipsis at the end if it was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(items: Iterable[str], limit: int = 8) -> str:
    """Join up to `limit` items on one printable line, as in `a, b, c and 4 more`."""
    names = [printable(item).replace("\n", "\\n") for item in items]
    text = ", ".join(names[:limit])
    if len(names) > limit:
        text += f" and {len(names) - limit} more"
    return text


def counted(number: int, noun: str) -> str:
    """Return the number followed by the noun, as in `1 file` or `2 files`."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"


def format_size(size: int) -> str:
    """Format a number of bytes in kB, MB or GB."""
    if size >= 10**9:
        return f"{size / 10**9:.1f} GB"
    if size >= 10**6:
        return f"{size / 10**6:.1f} MB"
    return f"{size / 1000:.1f} kB"


def format_count(number: int) -> str:
    """Format a number in a few characters, as in `720`, `15k` or `2.1M`."""
    if number >= 999_500:
        return f"{number / 10**6:.1f}M"
    return f"{number / 1000:.0f}k" if number >= 1000 else str(number)


def format_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.005 else "under $0.01"


def age(seconds: float) -> str:
    """Format a duration in its largest whole unit, as in `45s`, `3m`, `2h` or `5d`."""
    whole_seconds = max(0, int(seconds))
    for unit_seconds, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if whole_seconds >= unit_seconds:
            return f"{whole_seconds // unit_seconds}{unit}"
    return f"{whole_seconds}s"


def require_utf8(text: str, what: str) -> None:
    """Raise BadInput unless the text is valid UTF-8, as the registry needs. `what` names the text in the error."""
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise BadInput(f"{what} is not valid UTF-8: {printable(text)}", hint="rename it in UTF-8")


def storable(name: str) -> str:
    """Encode a file name so that it can be stored as UTF-8.

    Each byte that is not UTF-8 becomes a NUL, which no file name contains, followed by two hex digits.
    """
    return re.sub("[\udc80-\udcff]", lambda match: f"\0{ord(match[0]) & 0xFF:x}", name)


def from_storable(stored: str) -> str:
    """Decode a file name that `storable` has encoded."""
    return re.sub("\0(..)", lambda match: chr(0xDC00 + int(match[1], 16)), stored)
