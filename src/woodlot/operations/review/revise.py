"""Sending a feature back from review, with the reason for its agent."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from woodlot.model.errors import BadInput, NotFound, Unreachable, WrongState
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.results import Done
from woodlot.model.review.comments import as_feedback
from woodlot.model.sessions import prompts
from woodlot.model.text import printable
from woodlot.model.transitions import creation, hosted, reviews, runs, stages
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.comments import due_comments, present_comments
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.send import must_wait_for_a_place, rouse
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.landed import base_for_more_work
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.system import clock


@operation("revise")
def revise(fleet: Fleet, feature: Feature, feedback: str = "", *, shown: str = "") -> Done:
    """`shown` is the tree that the person has read, which a newer request may have replaced."""
    prompts.check_text(feedback, "the feedback")
    if fleet.caller.sandboxed:
        return ask_supervisor(fleet, feature, "revise")
    with fleet.working_on(feature, Purpose.REOPENING) as feature:
        workspace, by_person = Workspace(fleet, feature), not fleet.caller.is_agent
        if not feature.review:
            with suppress(Unreachable):
                location_of(workspace).refresh_request()
            feature = workspace.feature
        sent_before = feature.sent_comments
        stuck = feature.blocked_by(Need.PAUSE, Need.CHECKS) and feature.phase is Phase.IMPLEMENTING
        if by_person and feature.phase is Phase.MERGED:
            _go_on_after_merge(workspace, feedback)
        elif stuck and feature.host:
            from woodlot.operations.hosts.commands import done  # most fleets do without

            return done(fleet, feature, "revise", message=feedback)
        elif by_person and stuck:
            _try_again(workspace, feedback)
        elif by_person:
            _return_with_comments(workspace, feedback, shown)
        else:  # an agent that reopens its own feature needs no telling
            refuse_while_asked(fleet, feature)
            reopen(workspace, "")
    feature = workspace.feature
    said = (
        (feedback.strip() or feature.sent_comments != sent_before)
        if feature.host
        else feature.outbox and feature.holder
    )
    told = ", and your feedback is on its way to the agent" if said else ""
    return Done(feature, f"{feature.name} is open for edits again{told}")


@operation("--from-pr")
def pull_request_comments(fleet: Fleet, feature: Feature) -> str:
    """The unresolved ones, as text for a person to read and then pass on."""
    in_own_words = command("revise", feature.name, "-m FEEDBACK")
    if feature.pr is None or not feature.tracked:
        raise NotFound(f"{feature.name} has no open pull request", hint=in_own_words)
    from woodlot.forges.catalog import forge_of  # a plain `revise` does without

    comments = forge_of(feature.pr, fleet.env).unresolved_comments(feature.pr.number)
    if not comments:
        raise NotFound(f"pull request #{feature.pr.number} has no unresolved comments", hint=in_own_words)
    places = (f"{comment.path}:{comment.line}" if comment.line else comment.path for comment in comments)
    said = (
        f"{place or 'The whole change'} ({comment.author})\n{comment.body.strip()}"
        for place, comment in zip(places, comments, strict=True)
    )
    return printable("\n\n".join(said).replace("\r\n", "\n"))


def _return_with_comments(workspace: Workspace, feedback: str, shown: str) -> None:
    comments = present_comments(workspace, due_comments(workspace)) if workspace.feature.review else []
    text = as_feedback(feedback, comments)
    prompts.check_text(text, "the feedback, with its comments,")
    reopen(workspace, prompts.feedback(text) if text else "", [comment.id for comment in comments], shown)


def _go_on_after_merge(workspace: Workspace, feedback: str) -> None:
    post = queue_message(workspace.files, prompts.feedback(feedback) if feedback.strip() else "")
    go_on_after_merge(workspace, post)
    location_of(workspace).announce_reopening(with_message=bool(feedback.strip()))


def go_on_after_merge(workspace: Workspace, along_with: Callable[[Feature], Feature]) -> None:
    base = base_for_more_work(workspace, workspace.gate_git.tip(workspace.feature.branch))
    workspace.update(
        lambda now: along_with(
            creation.go_on_after_merge(hosted.owing(now, hosted.REVISE), base, clock.now())
        ),
        did="revise",
    )


def _try_again(workspace: Workspace, feedback: str) -> None:
    """Out of a pause, or out of checks that kept failing: the agent does the same stage again."""
    if not feedback.strip():
        raise BadInput(
            "the agent needs to know what to change",
            hint=command("revise", workspace.feature.name, "-m FEEDBACK"),
        )
    frame = prompts.stage_feedback if workspace.feature.blocked_by(Need.PAUSE) else prompts.feedback
    post = queue_message(workspace.files, frame(feedback))

    workspace.update(lambda feature: stages.try_again(post(feature)), did="revise")
    rouse(workspace)


def reopen(workspace: Workspace, message: str, comments: Sequence[int] = (), shown: str = "") -> None:
    """`comments` are the numbers of those that the message holds."""
    feature = workspace.feature
    if feature.phase is Phase.IMPLEMENTING and message and feature.tracked:
        return send_back(workspace, message)
    refuse_closed(feature)
    if feature.phase is not Phase.REVIEW:
        raise WrongState(f"{feature.name} is not in review", hint=_instead_of_revising(feature, message))
    scripts.before(workspace, Phase.IMPLEMENTING)
    # Feedback is a person's answer.
    seen = (shown or feature.review.tree) if message and feature.review else feature.seen_tree
    return send_back(
        workspace, message, lambda now: reviews.comments_sent(reviews.answered(now, seen), comments)
    )


def _instead_of_revising(feature: Feature, message: str) -> str:
    if message and (feature.agent or feature.holder):
        return command("send", feature.name, "TEXT")
    if feature.phase is Phase.IMPLEMENTING and not feature.blocked_by(Need.PAUSE):
        return f"it is open for edits already; `{command('ready', feature.name)}` submits them"
    return command("show", feature.name)


def send_back(
    workspace: Workspace, message: str, along_with: Callable[[Feature], Feature] = lambda same: same
) -> None:
    """Needs the feature's lock."""
    file = AgentRequestFile(workspace.feature.worktree_path)
    if workspace.feature.review and (errand := file.read()) and errand.verb == "ready":
        file.remove()  # a late "passed" would only confuse the agent now
    enqueue = queue_message(workspace.files, message)
    if workspace.feature.phase is Phase.REVIEW:
        waits = bool(message) and must_wait_for_a_place(workspace)
        workspace.update(
            lambda now: along_with(
                enqueue(runs.awaiting_place(reviews.reopen(hosted.owing(now, hosted.REVISE)), waits))
            ),
            did="revise",
        )
        scripts.after(workspace, Phase.IMPLEMENTING)
    else:  # it is being fixed already, and this is more news
        workspace.update(
            lambda feature: along_with(enqueue(hosted.owing(feature, hosted.REVISE))), did="revise"
        )
    location_of(workspace).announce_reopening(with_message=bool(message))
