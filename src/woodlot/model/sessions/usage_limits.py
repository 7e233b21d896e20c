"""Telling a usage limit from other API errors, and when it will lift. Each client says that in words of its own."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

_LIMIT = (
    r"(?i)usage.limit|rate.?limit|limit reached"
    r"|hit your [\w' -]*limit|quota|resource.exhausted|\b429\b|too many requests"
)
_IN = r"(?i)(?:again|retry|resets?)\s+(?:in|after)\s+((?:[\d.]+\s*[dhms][a-z]*[\s,]*(?:and\s+)?)+)"
_AT = (
    r"(?i)(?:again|resets?)(?:\s+(?:at|on))?\s+(?:(?P<month>[a-z]{3})[a-z]*\s+(?P<day>\d+)\w*,?\s+(?:\d{4},?\s+)?(?:at\s+)?)?"
    r"(?P<hour>\d\d?)(?=:|\s*[ap]m)(?::(?P<minute>\d\d))?\s*(?P<half>[ap]m)?(?:\s*\((?P<zone>[\w/+-]+)\))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_FIRST_TRY, _LONGEST_PAUSE = 30, 900  # seconds
_MARGIN = 2  # seconds


def is_limit(error: str) -> bool:
    return re.search(_LIMIT, error) is not None


def lifts_at(error: str, said_at: float, times: int) -> float:
    """`times` is how often in a row it has been said; each doubles a pause that it does not name."""
    backoff: float = min(_LONGEST_PAUSE, _FIRST_TRY * 2 ** min(times - 1, 10))
    named = 0.0
    with suppress(ValueError, KeyError, OverflowError):
        named = _named_time(error, said_at)
    return named + _MARGIN if named > said_at else said_at + backoff


def _named_time(error: str, said_at: float) -> float:
    if stamp := re.search(r"\|(\d{10})\b", error):
        return float(stamp[1])
    if span := re.search(_IN, error):
        parts = re.findall(r"([\d.]+)\s*(ms|[dhms])", span[1].lower())
        return said_at + sum(float(amount) * _UNITS.get(unit, 0.001) for amount, unit in parts)
    if not (at := re.search(_AT, error)):
        return 0
    then = datetime.fromtimestamp(said_at, _zone(at["zone"]))
    hour = int(at["hour"]) % 12 + 12 * (at["half"].lower() == "pm") if at["half"] else int(at["hour"])
    lifts = then.replace(hour=hour, minute=int(at["minute"] or 0), second=0, microsecond=0)
    if at["month"]:
        month = _MONTHS.index(at["month"].lower()) + 1
        return lifts.replace(
            year=then.year + (month < then.month), month=month, day=int(at["day"])
        ).timestamp()
    # One that has only just passed was rounded down, and is not tomorrow's.
    return (lifts + timedelta(days=lifts < then - timedelta(hours=1))).timestamp()


def _zone(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo  # slow to import

    return ZoneInfo(name) if name else None
