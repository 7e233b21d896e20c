"""Timestamps as they are stored."""

from datetime import UTC, datetime
from functools import cache


def now() -> str:
    return iso(datetime.now(UTC).timestamp())


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epoch(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def seconds_since(timestamp: str) -> float:
    return datetime.now(UTC).timestamp() - epoch(timestamp)


@cache
def booted_at() -> str:
    import psutil  # slow to import

    return iso(psutil.boot_time())
