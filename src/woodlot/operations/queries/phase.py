"""`worktree-state show`: where a worktree is in the lifecycle."""

from msgspec import field

from woodlot.model.features.lifecycle import Phase, next_phase
from woodlot.model.features.record import Feature
from woodlot.model.features.status_values import StatusValues, status_values
from woodlot.model.results import Result
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query


class PhaseState(Result, frozen=True, rename=None):
    """A worktree's phase, and the values of its status file if it is a feature's."""

    name: str | None  # its feature's key in the registry
    current_phase: Phase | None  # null before it is created
    next_phase: Phase | None  # the only phase that it can go to
    values: StatusValues | None = field(name="*values")


@query
def phase_state(_fleet: Fleet, feature: Feature | None) -> PhaseState:
    """Return a feature's phase and its next one. None stands for a worktree that is not a feature yet."""
    if feature is None:
        return PhaseState(None, None, next_phase(None), None)
    return PhaseState(feature.key, feature.phase, next_phase(feature.phase), status_values(feature))
