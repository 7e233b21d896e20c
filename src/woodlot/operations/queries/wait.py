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
from woodlot.operations.core.wake import wake_for_what_waits, wake_if_needed
from woodlot.operations.queries.status import describe, glance

_LOOK_INTERVAL = 0.25


@query
def wait(
    fleet: Fleet, names: Sequence[str], states: Sequence[str] = (), timeout: float | None = None
) -> list[FeatureDetail]:
    """Until each needs a person or has finished or, with `states`, has been in one of those."""
    wanted = set(map(_spelt_plainly, states))
    valid = {_spelt_plainly(state) for state in (*State, *Phase) if state is not State.BUSY}
    if unknown := wanted - valid:
        raise BadInput(
            f"there is no state called {listed(unknown)}", hint=f"choose from: {listed(sorted(valid), 50)}"
        )
    pending = {find_work(fleet, name).id: name for name in names}
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while pending := {
        id: name for id, name in pending.items() if not _has_arrived(glance(fleet, id), name, wanted)
    }:
        if time.monotonic() >= deadline:
            raise Busy(
                f"still waiting for {listed(pending.values())} after {timeout:g} s", hint="woodlot list"
            )
        wake_if_needed(fleet)
        wake_for_what_waits(fleet)
        fleet.report.pause(_LOOK_INTERVAL)
    return [describe(fleet, name) for name in dict.fromkeys(names)]


def _spelt_plainly(state: str) -> str:
    return state.lower().replace("-", " ").replace("_", " ")


def _has_arrived(view: FeatureView | None, name: str, wanted: set[str]) -> bool:
    if view is None:
        raise NotFound(f"{name} was removed meanwhile", hint="woodlot list --all")
    feature = view.feature
    over = view.shared("status") in ("done", "abandoned")
    if not wanted:
        return view.needs_person or over
    reached = [view.state, view.shared("lifecycle")]
    if feature and feature.merged_at:
        reached.append(State.MERGED)
    if view.state.startswith("PR #"):  # a view has only that state's label
        reached.append(State.PULL_REQUEST)
    if wanted.intersection(map(_spelt_plainly, reached)):
        return True
    if feature.finished if feature else over:
        raise WrongState(
            f"{name} is {view.state}, so it will never be {listed(wanted)}", hint="woodlot list --all"
        )
    return False
