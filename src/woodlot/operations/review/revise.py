"""`revise`: sending a feature back from review, with feedback for its agent."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from woodlot.model.errors import BadInput, NotFound, Unreachable, WrongState
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.landing.pull_requests import pr_of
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
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Change, Workspace
from woodlot.operations.review.comments import current_comments, unsent_comments
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.send import must_wait_for_slot, wake_agent
from woodlot.operations.sessions.slots import back_to_work
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.landed import base_for_more_work
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.system import clock


@operation("revise")
def revise(fleet: Fleet, feature: Feature, feedback: str = "", *, shown: str = "") -> Done:
    """Open a feature for edits again. A person's feedback and chosen comments go to its agent.

    `shown` is the tree that the person has read, which a newer request may have replaced.
    """
    prompts.check_text(feedback, "the feedback")
    if fleet.caller.sandboxed:
        return ask_supervisor(fleet, feature, "revise")

    with fleet.working_on(feature, Purpose.REOPENING) as feature:
        workspace = Workspace(fleet, feature)
        by_person = not fleet.caller.is_agent
        if not feature.review:
            with suppress(Unreachable):
                location_of(workspace).refresh_request()
            feature = workspace.feature

        is_stuck = feature.blocked_by(Need.PAUSE, Need.CHECKS) and feature.phase is Phase.IMPLEMENTING
        if by_person and feature.phase is Phase.MERGED:
            _revise_merged(workspace, feedback)
        elif is_stuck and feature.host:
            # Imported here to keep the hosts subsystem out of commands on local features.
            from woodlot.operations.hosts.commands import run_on_host_with_summary

            return run_on_host_with_summary(fleet, feature, "revise", message=feedback)
        elif by_person and is_stuck:
            _repeat_stage(workspace, feedback)
        elif by_person:
            _reopen_with_comments(workspace, feedback, shown)
        else:  # an agent that reopens its own feature needs no message
            refuse_while_asked(fleet, feature)
            reopen(workspace, "")

    summary = f"{workspace.feature.name} is open for edits again"
    if _is_feedback_on_its_way(feature, workspace.feature, feedback):
        summary += ", and your feedback is on its way to the agent"
    return Done(workspace.feature, summary)


def _is_feedback_on_its_way(before: Feature, after: Feature, feedback: str) -> bool:
    """Whether `revise` has sent the agent anything, judged by the records before and after it."""
    if after.host:  # its outbox empties as soon as the host has been told
        return bool(feedback.strip()) or after.sent_comments != before.sent_comments
    return bool(after.outbox and after.holder)


@operation("--from-pr")
def pull_request_comments(fleet: Fleet, feature: Feature) -> str:
    """Return the unresolved comments on the feature's pull request, as text for a person to read and pass on."""
    hint = command("revise", feature.name, "-m FEEDBACK")
    members = [member for member in fleet.members(feature) if member.tracked]
    if not members:
        raise NotFound(f"{feature.name} has no open pull request", hint=hint)

    from woodlot.forges.catalog import forge_of  # a merge or a plain `revise` needs no forge

    paragraphs = []
    for member in members:
        pr = pr_of(member)
        for comment in forge_of(pr, fleet.env).unresolved_comments(pr.number):
            place = member.path_prefix + comment.path if comment.path else member.labelled("The whole change")
            if comment.line:
                place += f":{comment.line}"
            paragraphs.append(f"{place} ({comment.author})\n{comment.body.strip()}")
    if not paragraphs:
        numbers = " or ".join(f"#{pr_of(member).number}" for member in members)
        raise NotFound(f"pull request {numbers} has no unresolved comments", hint=hint)
    return printable("\n\n".join(paragraphs).replace("\r\n", "\n"))


def _reopen_with_comments(workspace: Workspace, feedback: str, shown: str) -> None:
    """Reopen the feature with one message that holds the feedback and the unsent comments."""
    comments = current_comments(workspace, unsent_comments(workspace)) if workspace.feature.review else []
    text = as_feedback(feedback, comments)
    prompts.check_text(text, "the feedback, with its comments,")
    message = prompts.feedback(workspace.feature, text, has_comments=bool(comments)) if text else ""
    why = feedback.strip() or "; ".join(comment.text for comment in comments)
    reopen(workspace, message, [comment.id for comment in comments], shown, why=why)


def _revise_merged(workspace: Workspace, feedback: str) -> None:
    """Reopen a merged feature for more work, and pass on any feedback."""
    has_feedback = bool(feedback.strip())
    message = prompts.feedback(workspace.feature, feedback) if has_feedback else ""
    reopen_after_merge(workspace, queue_message(workspace.files, message))
    location_of(workspace).announce_reopening(with_message=has_feedback)


def reopen_after_merge(workspace: Workspace, along_with: Change) -> None:
    """Open a merged feature for more work. `along_with` is another change to its record, for the same write."""

    def reopened(feature: Feature, base: str) -> Feature:
        feature = hosted.add_pending_decision(feature, hosted.REVISE)
        return creation.reopen_after_merge(feature, base, clock.now())

    changes: list[tuple[Workspace, Change]] = []
    for member in workspace.members:
        base = base_for_more_work(member, member.gate_git.tip(member.feature.branch))
        changes.append((member, partial(reopened, base=base)))
    workspace.update_members([*changes, (workspace, along_with)], did="revise")


def _repeat_stage(workspace: Workspace, feedback: str) -> None:
    """Have the agent do its stage again, after a pause or after checks that kept failing."""
    if not feedback.strip():
        raise BadInput(
            "the agent needs to know what to change",
            hint=command("revise", workspace.feature.name, "-m FEEDBACK"),
        )

    if workspace.feature.blocked_by(Need.PAUSE):
        message = prompts.stage_feedback(feedback)
    else:
        message = prompts.feedback(workspace.feature, feedback)
    with_message = queue_message(workspace.files, message)
    workspace.feature = back_to_work(
        workspace.fleet,
        workspace.feature,
        lambda feature: stages.repeat_stage(with_message(feature)),
        did="revise",
    )
    wake_agent(workspace)


def reopen(
    workspace: Workspace, message: str, comments: Sequence[int] = (), shown: str = "", *, why: str = ""
) -> None:
    """Take a feature out of review if its pre_implementing hook allows that, and send its agent any message.

    `comments` are the numbers of the comments that the message holds, and `shown` is the tree that the person read.
    `why` is for the history.
    """
    feature = workspace.feature
    has_pull_request = any(member.feature.tracked for member in workspace.members)
    if feature.phase is Phase.IMPLEMENTING and message and has_pull_request:
        send_back(workspace, message, why=why)  # its pull request is being fixed already
        return

    refuse_closed(feature)
    if feature.phase is not Phase.REVIEW:
        raise WrongState(f"{feature.name} is not in review", hint=_hint_outside_review(feature, message))
    for member in workspace.members:
        scripts.run_pre_hook(member, Phase.IMPLEMENTING)

    changes: list[tuple[Workspace, Change]] = [(workspace, partial(reviews.comments_sent, numbers=comments))]
    for member, shown_tree in Trees(workspace).each(shown):
        # Feedback answers the request that the person has read, which need not be the latest.
        answered_tree = shown_tree or member.feature.opened_tree
        if message and answered_tree:
            changes.append((member, partial(reviews.record_answered, tree=answered_tree)))
    send_back(workspace, message, changes, why=why)


def _hint_outside_review(feature: Feature, message: str) -> str:
    """Return what to do in place of `revise`, for a feature that is not in review."""
    if message and (feature.agent or feature.holder):
        return command("send", feature.name, "TEXT")
    if feature.phase is Phase.IMPLEMENTING and not feature.blocked_by(Need.PAUSE):
        return f"it is open for edits already; `{command('ready', feature.name)}` submits them"
    return command("show", feature.name)


def send_back(
    workspace: Workspace, message: str, along_with: Sequence[tuple[Workspace, Change]] = (), *, why: str = ""
) -> None:
    """Return a feature to its agent with a message, which may be empty. Needs the feature's lock.

    One that is being fixed already only gets the message. `along_with` are changes to its members for the same write,
    and `why` is for the history.
    """
    lead = workspace.lead
    _discard_ready_request(lead)
    with_message = queue_message(lead.files, message)
    is_in_review = lead.feature.phase is Phase.REVIEW
    must_wait = is_in_review and bool(message) and must_wait_for_slot(lead)

    def sent_back(feature: Feature) -> Feature:
        feature = hosted.add_pending_decision(feature, hosted.REVISE)
        if is_in_review:
            feature = reviews.reopen(feature)
            feature = runs.set_awaiting_slot(feature, must_wait)
        return with_message(feature)

    lead.update_members([(lead, sent_back), *along_with], did="revise", why=why)
    if is_in_review:
        for member in lead.members:
            scripts.run_post_hook(member, Phase.IMPLEMENTING)
    location_of(lead).announce_reopening(with_message=bool(message))


def _discard_ready_request(workspace: Workspace) -> None:
    """Forget the agent's own `ready` for the request that is being sent back. A late "passed" would confuse it."""
    if not workspace.feature.review:
        return
    file = AgentRequestFile(workspace.feature.worktree_path)
    agent_request = file.read()
    if agent_request and agent_request.verb == "ready":
        file.remove()
