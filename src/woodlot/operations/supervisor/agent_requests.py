"""Doing what an agent has asked for, outside its shell and its sandbox."""

from collections.abc import Callable

from woodlot.model.errors import Internal, WoodlotError, as_error
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Answer, Feature, Need
from woodlot.model.guard.permissions import JOB
from woodlot.model.text import printable
from woodlot.model.transitions import reviews, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import as_message, finish_work
from woodlot.operations.review.revise import reopen
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.stages import awaits_its_prompt
from woodlot.operations.supervisor.failed_requests import answer_with_failure
from woodlot.operations.worktree.dev import serve, stop_serving
from woodlot.store.agent_requests import AgentRequest, AgentRequestFile

_STAGE_FINISHED = "That stage is finished. End your turn; what comes next will reach you as a message."
_SUBMITTED = (
    "Checks: {}. Your change now waits for a person's review. "
    "End your turn; any feedback will reach you as a message."
)


@operation(JOB)
def run_errand(fleet: Fleet, feature: Feature) -> None:
    """Whatever goes wrong, the agent gets an answer."""
    errand = AgentRequestFile(feature.worktree_path).read()
    if errand is None:
        return
    purpose = Purpose.UPDATING if errand.verb == "update" else Purpose.CHECKING
    if errand.no_cache:
        fleet.distrust_earlier_results()
    try:
        with fleet.working_on(feature, purpose) as feature, fleet.acting_for(errand.actor):
            if not (feature.answer and feature.answer.request == errand.id):
                _answer(Workspace(fleet, feature), errand)
    except (WoodlotError, OSError) as error:
        answer_with_failure(fleet, feature, errand, as_error(error))
    except Exception as error:
        log = fleet.home.supervisor_log
        answer_with_failure(fleet, feature, errand, Internal(f"woodlot failed: {error!r}", hint=f"see {log}"))
        raise


def _answer(workspace: Workspace, errand: AgentRequest) -> None:
    try:
        if errand.verb in ("revise", "update"):
            refuse_while_asked(workspace.fleet, workspace.feature)
        answer = Answer(errand.id, True, printable(_VERBS[errand.verb](workspace, errand)))
    except WoodlotError as problem:  # under the lock, so that nobody sees it idle and unanswered
        answer_with_failure(workspace.fleet, workspace.feature, errand, problem)
    else:
        workspace.update(lambda feature: runs.answer(feature, answer))


def _ready(workspace: Workspace, request: AgentRequest) -> str:
    """Agents repeat a command that seemed to hang, so a repeat must do nothing more."""
    feature = workspace.feature
    if feature.phase is Phase.IMPLEMENTING and _stage_is_finished(workspace, request):
        return _STAGE_FINISHED
    if feature.phase is Phase.REVIEW and feature.review:
        workspace.byproducts.forget(request.include)
        if not _differs_from_submitted(workspace, request):
            return _SUBMITTED.format(feature.review.summary)
        refuse_while_asked(workspace.fleet, feature)
        workspace.update(reviews.reopen)  # so that the agent can fix whatever fails
    review = finish_work(workspace, request.message, request.include)
    return _SUBMITTED.format(review.summary) if review else _STAGE_FINISHED


def _stage_is_finished(workspace: Workspace, request: AgentRequest) -> bool:
    feature = workspace.feature
    return request.stage != feature.stage or feature.blocked_by(Need.PAUSE) or awaits_its_prompt(workspace)


def _differs_from_submitted(workspace: Workspace, request: AgentRequest) -> bool:
    feature = workspace.feature
    if feature.review and feature.review.objection:
        return True
    is_reworded = as_message(request.message) not in ("", feature.proposed_message)
    if not feature.approval and (is_reworded or request.no_cache):
        return True
    return location_of(workspace).is_request_outdated()


def _revise(workspace: Workspace, _errand: AgentRequest) -> str:
    if workspace.feature.phase is not Phase.IMPLEMENTING or workspace.feature.blocked_by(Need.PAUSE):
        reopen(workspace, "")
    return f"{workspace.feature.name} is open for edits again."


_VERBS: dict[str, Callable[[Workspace, AgentRequest], str]] = {
    "ready": _ready,
    "revise": _revise,
    "update": lambda workspace, _: bring_base_in(workspace, tell_agent=False),
    "dev": lambda workspace, _: serve(workspace).summary,
    "dev --stop": lambda workspace, _: stop_serving(workspace).summary,
}
