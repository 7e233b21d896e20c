"""The seven phases that every feature passes through, in order."""

import shlex
from enum import StrEnum

from woodlot.model.errors import WrongState


class Phase(StrEnum):
    CREATED = "created"
    INITIALIZED = "initialized"
    VALIDATED = "validated"
    IMPLEMENTING = "implementing"
    REVIEW = "human-manual-review"
    MERGED = "merged"
    CLEANED = "cleaned"


PREPARING = (Phase.CREATED, Phase.INITIALIZED, Phase.VALIDATED)

_NEXT: dict[Phase | None, Phase] = dict(zip([None, *Phase], Phase, strict=False))


def next_phase(phase: Phase | None) -> Phase | None:
    return _NEXT.get(phase)


def check_step(current: Phase | None, wanted: Phase, name: str = "") -> None:
    """Refuse a skip, a repeat or a step back. Without `name`, the hint is about the caller's own worktree."""
    following = next_phase(current)
    if wanted is following:
        return
    if following is None:
        raise WrongState(f"cannot go to {wanted}: cleaned is the last phase", hint="woodlot new NAME")
    raise WrongState(
        f"cannot go from {current or 'nothing'} to {wanted}: the next phase is {following}",
        hint=f"worktree-state transition {following}" + (f" --name {shlex.quote(name)}" if name else ""),
    )


# FOLDED IN: Why a feature's lock is held.


class Purpose(StrEnum):
    """The values are left in lock files, where other releases read them, and `list` shows them."""

    ADOPTING = "adopting"
    APPROVING = "approving"
    CHECKING = "checking"
    CREATING = "creating"
    MENDING = "mending"
    MERGING = "merging"
    PUSHING = "pushing"
    QUEUED = "queued"
    REMOVING = "removing"
    REOPENING = "reopening"
    RESTORING = "restoring"
    SETTING_UP = "setting up"
    STARTING = "starting"
    UPDATING = "updating"
