"""`ready`: the work is finished, and should be checked and put before a person."""

import os
import time

from msgspec.structs import replace

from woodlot.model import prompts, transitions
from woodlot.model.feature import Answer, Feature, Need, Review
from woodlot.model.lifecycle import PREPARING, Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.text import first_line, printable, shortened
from woodlot.operations import run_scripts
from woodlot.operations.fleet import Fleet
from woodlot.operations.gate import Gate
from woodlot.operations.run_scripts import CheckFailed
from woodlot.operations.wake import wake_supervisor
from woodlot.operations.workspace import Workspace
from woodlot.store.ready_requests import Request, RequestFile
from woodlot.system import clock

WAIT_SECONDS = 90  # agents' shells give up after two minutes

_IN_REVIEW = "It now waits for a person's review. End your turn; any feedback will reach you as a message."
_STILL_RUNNING = "The checks are still running. End your turn; their result will reach you as a message."


def ready(fleet: Fleet, feature: Feature, message: str = "", *, anyway: bool = False) -> str:
    """Returns what to tell the caller."""
    fleet.caller.permit("ready", feature, anyway=anyway)
    prompts.check_text(message, "the message")
    _require_submittable(feature)
    if fleet.caller.is_agent:
        return _ask_supervisor(fleet, feature, message)
    with fleet.working_on(feature, "checking") as feature:
        space = Workspace(fleet, feature)
        review = submit(space, message, anyway=anyway)
    return f"{feature.name} is ready for review. Checks: {review.summary}."


def submit(space: Workspace, message: str = "", *, anyway: bool = False) -> Review:
    """Run the gate, and enter review or renew it. Needs the feature's lock."""
    feature = space.feature
    _require_submittable(feature)
    default = feature.proposed_message or shortened(first_line(feature.description), 200) or feature.name
    message = printable(message.replace("\r\n", "\n").strip() or default)
    space.update(lambda feature: replace(feature, proposed_message=message))
    review = Gate(space, anyway=anyway).freeze(message)
    space.update(lambda feature: transitions.submit(feature, review, clock.now()))
    if feature.phase is not Phase.REVIEW:
        run_scripts.after(space, Phase.REVIEW)
    return review


def answer_request(fleet: Fleet, feature: Feature) -> None:
    """The other half of an agent's `ready`, run outside its shell and its sandbox."""
    with fleet.working_on(feature, "checking") as feature:
        request = RequestFile(feature.worktree_path).read()
        if request is None or (feature.answer and feature.answer.request == request.id):
            return
        space = Workspace(fleet, feature)
        try:
            in_review = feature.review if feature.phase is Phase.REVIEW else None
            review = in_review or submit(space, request.message)
        except Problem as problem:
            failure = problem
            space.update(lambda feature: _after_failure(feature, request, failure))
        else:
            answer = Answer(request.id, True, f"Checks: {review.summary}. {_IN_REVIEW}")
            space.update(lambda feature: replace(feature, answer=answer))


def _after_failure(feature: Feature, request: Request, problem: Problem) -> Feature:
    reason = printable(problem.message)
    if isinstance(problem, CheckFailed):
        feature = transitions.fail_check(feature, reason, clock.now())
    else:  # not the agent's fault, and not its to fix
        feature = transitions.block(feature, Need.CHECKS, f"{reason}; {printable(problem.hint)}", clock.now())
    advice = (
        "A person has been called. End your turn."
        if feature.block
        else "Fix that, then run `woodlot ready` again."
    )
    text = "\n\n".join(filter(None, [problem.report(), problem.hint and f"({problem.hint})", advice]))
    return replace(feature, answer=Answer(request.id, False, printable(text)))


def _require_submittable(feature: Feature) -> None:
    if not feature.open:
        raise Problem(f"{feature.name} is {feature.status} already", hint="woodlot list")
    if feature.phase is None or feature.phase in PREPARING:
        raise Problem(f"{feature.name} is not set up yet", hint=command("advance", feature.name))


def _ask_supervisor(fleet: Fleet, feature: Feature, message: str) -> str:
    """Writes nothing outside the worktree. A repeat joins the run that is under way."""
    Workspace(fleet, feature).require_worktree()
    file = RequestFile(feature.worktree_path)
    request = file.read()
    if request is None:
        if feature.phase is Phase.REVIEW:
            return f"This change was submitted already. {_IN_REVIEW}"
        file.write(request := Request(os.urandom(8).hex(), message))
    if not fleet.caller.sandboxed:
        wake_supervisor(fleet.home)
    deadline = time.monotonic() + float(os.environ.get("WOODLOT_READY_WAIT", WAIT_SECONDS))
    while time.monotonic() < deadline:
        answer = fleet.current(feature).answer
        if answer and answer.request == request.id:
            file.remove()
            if not answer.ok:
                raise Problem(answer.text)
            return answer.text
        file.heartbeat()
        time.sleep(0.2)
    return _STILL_RUNNING
