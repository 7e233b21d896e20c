"""Which of the jobs that serve the whole fleet keep dying. Each has an empty file, so none can be damaged."""

from contextlib import suppress
from pathlib import Path

from woodlot.store.home import Home


def is_dying(home: Home, job: str) -> bool:
    return _file(home, job).exists()


def mark_dying(home: Home, job: str) -> bool:
    """Return False if it was marked already."""
    try:
        _file(home, job).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def mark_recovered(home: Home, job: str) -> None:
    with suppress(OSError):
        _file(home, job).unlink()


def _file(home: Home, job: str) -> Path:
    return home.path / f"dying-{job}"
