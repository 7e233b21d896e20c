"""`wait`: for scripts, and for an agent that coordinates others."""

import time
from collections.abc import Sequence

from woodlot.model.errors import BadInput, Busy, NotFound, WrongState
from woodlot.model.features.display_state import State
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.view import FeatureDetail, FeatureView
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find_work
from woodlot.operations.core.operation import query
from woodlot.operations.core.wake import wake_if_needed, wake_if_work_waits
from woodlot.operations.queries.status import describe, quick_view

_POLL_INTERVAL = 0.25  # seconds


@query
def wait(
    fleet: Fleet, names: Sequence[str], states: Sequence[str] = (), timeout: float | None = None
) -> list[FeatureDetail]:
    """Wait until each named feature needs a person or has finished or, with `states`, has reached one of those."""
    wanted = {_normalized(state) for state in states}
    valid = {_normalized(state) for state in (*State, *Phase) if state is not State.BUSY}
    unknown = wanted - valid
    if unknown:
        raise BadInput(
            f"there is no state called {listed(unknown)}", hint=f"choose from: {listed(sorted(valid), 50)}"
        )

    pending = {find_work(fleet, name).id: name for name in names}
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        for work_id, name in list(pending.items()):
            if _is_wait_over(quick_view(fleet, work_id), name, wanted):
                del pending[work_id]
        if not pending:
            return [describe(fleet, name) for name in dict.fromkeys(names)]

        if time.monotonic() >= deadline:
            raise Busy(
                f"still waiting for {listed(pending.values())} after {timeout:g} s", hint="woodlot list"
            )
        wake_if_needed(fleet)
        wake_if_work_waits(fleet)
        fleet.report.pause(_POLL_INTERVAL)


def _normalized(state: str) -> str:
    """Return a state's name in lower case, with spaces between its words."""
    return state.lower().replace("-", " ").replace("_", " ")


def _is_wait_over(view: FeatureView | None, name: str, wanted: set[str]) -> bool:
    """Whether a feature has reached a `wanted` state or, with none wanted, needs a person or has ended.

    Raise if it never can.
    """
    if view is None:
        raise NotFound(f"{name} was removed meanwhile", hint="woodlot list --all")
    feature = view.feature
    has_ended = view.stored_text("status") in ("done", "abandoned")
    if not wanted:
        return view.needs_person or has_ended

    reached = [view.state, view.stored_text("lifecycle")]
    if feature and feature.merged_at:
        reached.append(State.MERGED)
    if view.state.startswith("PR #"):  # a view has only that state's label
        reached.append(State.PULL_REQUEST)
    if any(_normalized(state) in wanted for state in reached):
        return True

    is_final = feature.finished if feature else has_ended
    if is_final:
        raise WrongState(
            f"{name} is {view.state}, so it will never be {listed(wanted)}", hint="woodlot list --all"
        )
    return False
