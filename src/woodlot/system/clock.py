"""Timestamps in the form that woodlot stores: ISO 8601, in UTC, to the second."""

from datetime import UTC, datetime
from functools import cache


def now() -> str:
    return iso(datetime.now(UTC).timestamp())


def iso(seconds: float) -> str:
    """Convert seconds since the epoch to a timestamp."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epoch(timestamp: str) -> float:
    """Convert a timestamp to seconds since the epoch."""
    return datetime.fromisoformat(timestamp).timestamp()


def seconds_since(timestamp: str) -> float:
    return datetime.now(UTC).timestamp() - epoch(timestamp)


@cache
def booted_at() -> str:
    """Return the timestamp of this machine's last boot, or "" in a sandbox that hides it."""
    import psutil  # slow to import

    try:
        return iso(psutil.boot_time())
    except OSError:
        return ""
