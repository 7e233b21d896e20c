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
from woodlot.operations.review.attachments import save_attachments
from woodlot.operations.review.evidence import measure_current_change
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import as_commit_message, finish_work, include_generated_files
from woodlot.operations.review.revise import reopen
from woodlot.operations.review.submitted import checks_summary, reviews_of
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.stages import awaits_its_prompt
from woodlot.operations.supervisor.failed_requests import answer_with_failure, with_warnings
from woodlot.operations.worktree.dev import serve, stop_serving
from woodlot.store.agent_requests import AgentRequest, AgentRequestFile

_STAGE_FINISHED = "That stage is finished. End your turn; what comes next will reach you as a message."


@operation(JOB)
def run_agent_request(fleet: Fleet, feature: Feature) -> None:
    """Run the request that the feature's agent has left, if any. Whatever goes wrong, the agent gets an answer."""
    request = AgentRequestFile(feature.worktree_path).read()
    if request is None:
        return

    purpose = Purpose.UPDATING if request.verb == "update" else Purpose.CHECKING
    if request.no_cache:
        fleet.distrust_earlier_results()

    try:
        with fleet.working_on(feature, purpose) as feature, fleet.acting_for(request.actor):
            is_answered = feature.answer and feature.answer.request == request.id
            if not is_answered:
                _answer(Workspace(fleet, feature), request)
    except (WoodlotError, OSError) as error:
        answer_with_failure(fleet, feature, request, as_error(error))
    except Exception as error:
        log = fleet.home.supervisor_log
        answer_with_failure(
            fleet, feature, request, Internal(f"woodlot failed: {error!r}", hint=f"see {log}")
        )
        raise


def _answer(workspace: Workspace, request: AgentRequest) -> None:
    """Run the request, and record its result or its failure as the answer. Needs the feature's lock."""
    try:
        if request.verb in ("revise", "update"):
            refuse_while_asked(workspace.fleet, workspace.feature)
        text = _VERBS[request.verb](workspace, request)
        answer = Answer(request.id, True, printable(with_warnings(workspace.fleet, text)))
    except WoodlotError as error:  # under the lock, so that nobody sees it idle and unanswered
        answer_with_failure(workspace.fleet, workspace.feature, request, error)
    else:
        workspace.update(lambda feature: runs.record_answer(feature, answer))


def _ready(workspace: Workspace, request: AgentRequest) -> str:
    """Finish the stage or submit the change, and return the text for the agent.

    Agents repeat a command that seemed to hang, so a repeat does nothing more.
    """
    feature = workspace.feature
    if feature.phase is Phase.IMPLEMENTING and _stage_is_finished(workspace, request):
        return _STAGE_FINISHED
    if feature.phase is Phase.REVIEW and feature.review:
        if request.attach:
            save_attachments(workspace, request.attach)
        include_generated_files(workspace, request.include)
        if not _differs_from_submitted(workspace, request):
            return _submitted(workspace)
        refuse_while_asked(workspace.fleet, feature)
        workspace.update(reviews.reopen)  # so that the agent can fix whatever fails
    review = finish_work(workspace, request.message, request.include, request.attach, request.report)
    return _submitted(workspace) if review else _STAGE_FINISHED


def _submitted(workspace: Workspace) -> str:
    """Return what an agent is told of a request that is now in review."""
    what = "Your report" if workspace.feature.report else f"Checks: {checks_summary(workspace)}. Your change"
    return f"{what} now waits for a person's review. End your turn; any feedback will reach you as a message."


def _stage_is_finished(workspace: Workspace, request: AgentRequest) -> bool:
    """Whether the stage that this `ready` is about has been finished already."""
    feature = workspace.feature
    return request.stage != feature.stage or feature.blocked_by(Need.PAUSE) or awaits_its_prompt(workspace)


def _differs_from_submitted(workspace: Workspace, request: AgentRequest) -> bool:
    """Whether this `ready` must submit again, rather than being a repeat of the one under review."""
    feature = workspace.feature
    if any(review.objection for review in reviews_of(workspace)):
        return True
    if request.report not in ("", feature.report):
        return True
    is_reworded = as_commit_message(request.message) not in ("", feature.proposed_message)
    if not feature.approval and (is_reworded or request.no_cache):
        return True
    return location_of(workspace).is_request_outdated()


def _revise(workspace: Workspace, _request: AgentRequest) -> str:
    """Reopen the feature for edits, unless it is open already, and return the text for the agent."""
    if workspace.feature.phase is not Phase.IMPLEMENTING or workspace.feature.blocked_by(Need.PAUSE):
        reopen(workspace, "")
    return f"{workspace.feature.name} is open for edits again."


def _evidence(workspace: Workspace, request: AgentRequest) -> str:
    """Ask for the change to be measured. The agent's command then waits for that, without the feature's lock."""
    measure_current_change(workspace, deep=request.verb.endswith("--deep"))
    return "Your change is being measured. `woodlot evidence` shows the result."


_VERBS: dict[str, Callable[[Workspace, AgentRequest], str]] = {
    "ready": _ready,
    "revise": _revise,
    "update": lambda workspace, _: bring_base_in(workspace, tell_agent=False),
    "evidence": _evidence,
    "evidence --deep": _evidence,
    "dev": lambda workspace, _: serve(workspace).summary,
    "dev --stop": lambda workspace, _: stop_serving(workspace).summary,
}
