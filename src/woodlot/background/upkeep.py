"""What a command leaves to be done after it has returned."""

from pathlib import Path

from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.gc import sweep_new_and_expired
from woodlot.operations.features.spares import warm


def sweep_trash(fleet: Fleet) -> None:
    sweep_new_and_expired(fleet)


def make_spares(fleet: Fleet, git_dir: str) -> None:
    warm(fleet, fleet.repository_at(Path(git_dir)))
