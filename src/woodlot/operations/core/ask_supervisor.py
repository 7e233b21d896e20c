"""An agent asks, through a file in its worktree, for work that its shell is too brief or too confined to do."""

import os
import time

from woodlot.model.errors import Busy, ErrorKind, ForwardedError
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.store.agent_requests import AgentRequest, AgentRequestFile, Verb

WAIT_SECONDS = 90  # agents' shells give up after two minutes

_STILL_RUNNING = "It is still running. End your turn; the result will reach you as a message."


def ask_supervisor(
    fleet: Fleet, feature: Feature, verb: Verb, message: str = "", include: tuple[str, ...] = ()
) -> Done:
    """Writes nothing outside the worktree. A repeat joins the run that is under way."""
    Workspace(fleet, feature).require_worktree()
    file = AgentRequestFile(feature.worktree_path)
    errand = file.read()
    if errand and errand.verb != verb and not (feature.answer and feature.answer.request == errand.id):
        raise Busy(f"your `woodlot {errand.verb}` is still running", hint="wait for its result")
    if errand is None or errand.verb != verb:
        no_cache = bool(fleet.results_since)
        errand = AgentRequest(
            os.urandom(8).hex(), verb, message, feature.stage, include, fleet.caller.actor, no_cache
        )
        file.write(errand)
    if not fleet.caller.sandboxed:
        wake_supervisor(fleet)
    deadline = time.monotonic() + float(fleet.env.get("WOODLOT_READY_WAIT", WAIT_SECONDS))
    while time.monotonic() < deadline:
        feature = fleet.current(feature)
        answer = feature.answer
        if answer and answer.request == errand.id:
            file.remove()
            if not answer.ok:
                raise ForwardedError(ErrorKind(answer.kind or ErrorKind.CHECKS_FAILED), answer.text)
            return Done(feature, answer.text)
        file.heartbeat()
        time.sleep(0.2)
    return Done(feature, _STILL_RUNNING)
