"""The seven phases that every feature passes through in order, and the purposes for which its lock is held."""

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


class Purpose(StrEnum):
    """Why a feature's lock is held.

    The values are written to lock files, where other releases read them, and `list` shows them.
    """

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


PREPARING = (Phase.CREATED, Phase.INITIALIZED, Phase.VALIDATED)

_NEXT: dict[Phase | None, Phase] = dict(zip([None, *Phase], Phase, strict=False))


def next_phase(phase: Phase | None) -> Phase | None:
    return _NEXT.get(phase)


def check_step(current: Phase | None, wanted: Phase, name: str = "") -> None:
    """Raise WrongState unless `wanted` is the phase right after `current`.

    `name` is the feature to name in the hint. Without it, the hint is about the caller's own worktree.
    """
    following = next_phase(current)
    if wanted is following:
        return
    if following is None:
        raise WrongState(f"cannot go to {wanted}: cleaned is the last phase", hint="woodlot new NAME")

    hint = f"worktree-state transition {following}"
    if name:
        hint += f" --name {shlex.quote(name)}"
    raise WrongState(
        f"cannot go from {current or 'nothing'} to {wanted}: the next phase is {following}", hint=hint
    )
