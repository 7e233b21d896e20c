"""Sending a feature back from review, with the reason for its agent."""

from collections.abc import Callable

from msgspec.structs import replace

from woodlot.model import prompts, transitions
from woodlot.model.feature import Feature, Need
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.text import printable
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.send import queue_message, rouse
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.landed import base_for_more_work
from woodlot.store.requests import RequestFile
from woodlot.system import clock
from woodlot.system.github import GitHub
from woodlot.system.remotes import Hosted


def revise(fleet: Fleet, feature: Feature, feedback: str = "") -> Feature:
    fleet.caller.permit("revise", feature)
    prompts.check_text(feedback, "the feedback")
    if fleet.caller.sandboxed:
        ask_supervisor(fleet, feature, "revise")
        return fleet.current(feature)
    with fleet.working_on(feature, "reopening") as feature:
        space = Workspace(fleet, feature)
        if feature.phase is Phase.MERGED and not fleet.caller.is_agent:
            _go_on_after_merge(space, feedback)
            return space.feature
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


def pull_request_comments(fleet: Fleet, feature: Feature) -> str:
    """The unresolved ones, as text for a person to read and then pass on."""
    fleet.caller.permit("--from-pr")
    if feature.pr is None or not feature.tracked:
        raise Problem(f"{feature.name} has no open pull request", hint=command("pr", feature.name))
    comments = GitHub(Hosted.parse(feature.pr.repository)).unresolved_comments(feature.pr.number)
    if not comments:
        raise Problem(
            f"pull request #{feature.pr.number} has no unresolved comments",
            hint=command("revise", feature.name, "-m FEEDBACK"),
        )
    places = (f"{comment.path}:{comment.line}" if comment.line else comment.path for comment in comments)
    said = (
        f"{place} ({comment.author})\n{comment.body.strip()}"
        for place, comment in zip(places, comments, strict=True)
    )
    return printable("\n\n".join(said).replace("\r\n", "\n"))


def _go_on_after_merge(space: Workspace, feedback: str) -> None:
    base = base_for_more_work(space, space.git.tip(space.feature.branch))
    post = queue_message(space.files, prompts.feedback(feedback) if feedback.strip() else "")
    space.update(lambda now: post(replace(transitions.go_on_after_merge(now, clock.now()), base_commit=base)))
    if feedback.strip():
        rouse(space)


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
    if feature.phase is Phase.IMPLEMENTING and message and feature.tracked:
        return send_back(space, message)
    if feature.phase is not Phase.REVIEW or not feature.open:
        hint = command("send", feature.name, "TEXT") if feature.open else "woodlot list"
        raise Problem(f"{feature.name} is not in review", hint=hint)
    scripts.before(space, Phase.IMPLEMENTING)
    # Feedback is a person's answer.
    seen = feature.review.tree if message and feature.review else feature.seen_tree
    return send_back(space, message, lambda now: replace(now, seen_tree=seen))


def send_back(
    space: Workspace, message: str, along_with: Callable[[Feature], Feature] = lambda same: same
) -> None:
    """Needs the feature's lock."""
    file = RequestFile(space.feature.worktree_path)
    if space.feature.review and (request := file.read()) and request.verb == "ready":
        file.remove()  # a late "passed" would only confuse the agent now
    enqueue = queue_message(space.files, message)
    if space.feature.phase is Phase.REVIEW:
        space.update(lambda feature: along_with(enqueue(transitions.reopen(feature))))
        scripts.after(space, Phase.IMPLEMENTING)
    else:  # it is being fixed already, and this is more news
        space.update(lambda feature: along_with(enqueue(feature)))
    if message:
        rouse(space)
