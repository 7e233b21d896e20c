"""Making a fresh checkout fit to work in."""

from pathlib import Path

from woodlot.operations.run_scripts import check_slot, run_if_present
from woodlot.operations.workspace import Workspace


def set_up(space: Workspace, folder: Path) -> None:
    if script := space.config.setup_script:
        with check_slot(space):
            run_if_present(space, "set-up", script, folder=folder)
