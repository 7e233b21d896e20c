"""Doing what an agent has asked for, outside its shell and its sandbox."""

from collections.abc import Callable

from woodlot.model.errors import Internal, WoodlotError, as_error
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Answer, Feature, Need
from woodlot.model.sessions.pipeline import next_stage
from woodlot.model.text import printable
from woodlot.model.transitions import reviews, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.review.frozen import is_outdated
from woodlot.operations.review.ready import as_message, submit
from woodlot.operations.review.revise import reopen
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.stages import awaits_its_prompt, finish_stage
from woodlot.operations.supervisor.failed_requests import answer_with_failure
from woodlot.operations.worktree.dev import serve, stop_serving
from woodlot.store.agent_requests import AgentRequest, AgentRequestFile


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


def _ready(workspace: Workspace, errand: AgentRequest) -> str:
    feature = workspace.feature
    repeat = errand.stage != feature.stage or feature.blocked_by(Need.PAUSE) or awaits_its_prompt(workspace)
    if feature.phase is Phase.IMPLEMENTING and (repeat or next_stage(feature.mode, feature.stage)):
        if not repeat:
            finish_stage(workspace)
        return "That stage is finished. End your turn; what comes next will reach you as a message."
    workspace.byproducts.forget(errand.include)
    if feature.phase is Phase.REVIEW:
        reworded = not feature.approval and as_message(errand.message) not in ("", feature.proposed_message)
        failing = feature.review is not None and bool(feature.review.objection)
        if reworded or failing or (errand.no_cache and not feature.approval) or is_outdated(workspace):
            refuse_while_asked(workspace.fleet, feature)
            workspace.update(reviews.reopen)  # so that it can fix whatever fails
    in_review = workspace.feature.review if workspace.feature.phase is Phase.REVIEW else None
    review = in_review or submit(workspace, errand.message)
    return (
        f"Checks: {review.summary}. Your change now waits for a person's review. "
        "End your turn; any feedback will reach you as a message."
    )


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
