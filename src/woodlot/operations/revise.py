"""Sending a feature back from review, with the reason for its agent."""

from msgspec.structs import replace

from woodlot.model import prompts, transitions
from woodlot.model.feature import Feature, Need
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations import run_scripts
from woodlot.operations.fleet import Fleet
from woodlot.operations.requests import ask_supervisor
from woodlot.operations.send import queue_message, rouse
from woodlot.operations.workspace import Workspace
from woodlot.store.requests import RequestFile


def revise(fleet: Fleet, feature: Feature, feedback: str = "") -> Feature:
    fleet.caller.permit("revise", feature)
    prompts.check_text(feedback, "the feedback")
    if fleet.caller.sandboxed:
        ask_supervisor(fleet, feature, "revise")
        return fleet.current(feature)
    with fleet.working_on(feature, "reopening") as feature:
        space = Workspace(fleet, feature)
        if (
            feature.blocked_by(Need.PAUSE, Need.CHECKS)
            and feature.phase is Phase.IMPLEMENTING
            and not fleet.caller.is_agent
        ):
            _try_again(space, feedback)
            return space.feature
        # An agent that reopens its own feature needs no telling.
        told = feedback.strip() and not fleet.caller.is_agent
        reopen(space, prompts.feedback(feedback) if told else "")
        return space.feature


def _try_again(space: Workspace, feedback: str) -> None:
    """Out of a pause, or out of checks that kept failing: the agent does the same stage again."""
    if not feedback.strip():
        raise Problem(
            "the agent needs to know what to change",
            hint=command("revise", space.feature.name, "-m FEEDBACK"),
        )
    frame = prompts.stage_feedback if space.feature.blocked_by(Need.PAUSE) else prompts.feedback
    post = queue_message(space.files, frame(feedback))

    def told(feature: Feature) -> Feature:
        feature = post(transitions.unblock(feature))
        return replace(feature, failed_checks=0, stage_prompt=feature.outbox[-1])

    space.update(told)
    rouse(space)


def reopen(space: Workspace, message: str) -> None:
    feature = space.feature
    if feature.phase is not Phase.REVIEW or not feature.open:
        hint = command("send", feature.name, "TEXT") if feature.open else "woodlot list"
        raise Problem(f"{feature.name} is not in review", hint=hint)
    run_scripts.before(space, Phase.IMPLEMENTING)
    send_back(space, message)


def send_back(space: Workspace, message: str) -> None:
    """Needs the feature's lock."""
    file = RequestFile(space.feature.worktree_path)
    if (request := file.read()) and request.verb == "ready":
        file.remove()  # a late "passed" would only confuse the agent now
    enqueue = queue_message(space.files, message)
    space.update(lambda feature: enqueue(transitions.reopen(feature)))
    run_scripts.after(space, Phase.IMPLEMENTING)
    if message:
        rouse(space)
