"""Telling a usage limit from other API errors, and working out when it lifts. Each client words that differently."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

_LIMIT = (
    r"(?i)usage.limit|rate.?limit|limit reached"
    r"|hit your [\w' -]*limit|quota|resource.exhausted|\b429\b|too many requests"
)
_RETRY_AFTER_DURATION = (
    r"(?i)(?:again|retry|resets?)\s+(?:in|after)\s+((?:[\d.]+\s*[dhms][a-z]*[\s,]*(?:and\s+)?)+)"
)
_RETRY_AT_CLOCK_TIME = (
    r"(?i)(?:again|resets?)(?:\s+(?:at|on))?\s+(?:(?P<month>[a-z]{3})[a-z]*\s+(?P<day>\d+)\w*,?\s+(?:\d{4},?\s+)?(?:at\s+)?)?"
    r"(?P<hour>\d\d?)(?=:|\s*[ap]m)(?::(?P<minute>\d\d))?\s*(?P<half>[ap]m)?(?:\s*\((?P<zone>[\w/+-]+)\))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_FIRST_PAUSE = 30  # seconds
_LONGEST_PAUSE = 900  # seconds
_MARGIN = 2  # seconds


def is_limit(error: str) -> bool:
    """Whether an API error's message is about a usage or rate limit."""
    return re.search(_LIMIT, error) is not None


def lifts_at(error: str, reported_at: float, times: int) -> float:
    """Return when to try again after a usage limit: at the time that the error names, or else after a pause.

    `times` is how often in a row the limit has been met. Each time doubles the pause.
    """
    named_time = 0.0
    with suppress(ValueError, KeyError, OverflowError):
        named_time = _named_time(error, reported_at)
    if named_time > reported_at:
        return named_time + _MARGIN

    pause: float = min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(times - 1, 10))
    return reported_at + pause


def _named_time(error: str, reported_at: float) -> float:
    """Return the time that an error names as a timestamp, a duration or a clock time, or 0 if it names none."""
    timestamp = re.search(r"\|(\d{10})\b", error)
    if timestamp:
        return float(timestamp[1])

    duration = re.search(_RETRY_AFTER_DURATION, error)
    if duration:
        parts = re.findall(r"([\d.]+)\s*(ms|[dhms])", duration[1].lower())
        return reported_at + sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)

    clock_time = re.search(_RETRY_AT_CLOCK_TIME, error)
    if clock_time:
        return _next_occurrence(clock_time, reported_at)
    return 0


def _next_occurrence(clock_time: re.Match[str], reported_at: float) -> float:
    """Return the moment that a clock time, with or without a date, means in an error from `reported_at`."""
    reported = datetime.fromtimestamp(reported_at, _zone(clock_time["zone"]))
    hour = int(clock_time["hour"])
    if clock_time["half"]:
        hour %= 12
        if clock_time["half"].lower() == "pm":
            hour += 12
    lifts = reported.replace(hour=hour, minute=int(clock_time["minute"] or 0), second=0, microsecond=0)

    if clock_time["month"]:
        month = _MONTHS.index(clock_time["month"].lower()) + 1
        year = reported.year + 1 if month < reported.month else reported.year
        return lifts.replace(year=year, month=month, day=int(clock_time["day"])).timestamp()

    # A time that has only just passed was rounded down, and is not tomorrow's.
    days_ahead = 1 if lifts < reported - timedelta(hours=1) else 0
    return (lifts + timedelta(days=days_ahead)).timestamp()


def _zone(name: str | None) -> tzinfo | None:
    """Return the time zone with this name, or None for local time."""
    from zoneinfo import ZoneInfo  # slow to import

    return ZoneInfo(name) if name else None
