"""Handing an agent's command to the supervisor, through a request file in the worktree.

An agent's shell may time out too soon, or be too confined, to do the work itself.
"""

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

STILL_RUNNING = "It is still running. End your turn; the result will reach you as a message."


def ask_supervisor(
    fleet: Fleet,
    feature: Feature,
    verb: Verb,
    message: str = "",
    include: tuple[str, ...] = (),
    attach: tuple[str, ...] = (),
    report: str = "",
) -> Done:
    """Ask the supervisor to run `verb`, and wait a limited time for its answer.

    Nothing is written outside the worktree. A repeat of the request joins the run that is under way.
    """
    Workspace(fleet, feature).require_worktree()
    file = AgentRequestFile(feature.worktree_path)
    request = file.read()
    if request and request.verb != verb:
        is_answered = feature.answer and feature.answer.request == request.id
        if not is_answered:
            raise Busy(f"your `woodlot {request.verb}` is still running", hint="wait for its result")

    if request is None or request.verb != verb:
        no_cache = bool(fleet.results_since)
        request = AgentRequest(
            os.urandom(8).hex(),
            verb,
            message,
            feature.stage,
            include,
            fleet.caller.actor,
            no_cache,
            attach,
            report,
        )
        file.write(request)
    if not fleet.caller.sandboxed:
        wake_supervisor(fleet)

    deadline = time.monotonic() + seconds_to_wait(fleet)
    while time.monotonic() < deadline:
        feature = fleet.current(feature)
        answer = feature.answer
        if answer and answer.request == request.id:
            file.remove()
            if not answer.ok:
                raise ForwardedError(ErrorKind(answer.kind or ErrorKind.CHECKS_FAILED), answer.text)
            return Done(feature, answer.text)
        file.heartbeat()
        time.sleep(0.2)
    return Done(feature, STILL_RUNNING)


def seconds_to_wait(fleet: Fleet) -> float:
    """Return how long an agent's command may wait for a result."""
    return float(fleet.env.get("WOODLOT_READY_WAIT", WAIT_SECONDS))
