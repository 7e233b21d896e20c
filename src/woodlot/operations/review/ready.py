"""`ready`: the work is finished, and should be checked and put before a person."""

import os
import time
from functools import partial

from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need, Review
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.sessions.pipeline import next_stage
from woodlot.model.text import first_line, printable, shortened
from woodlot.model.transitions import landings, phases, reviews
from woodlot.model.transitions.phases import BackgroundCheck, refuse_closed, refuse_half_created
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Change, Workspace
from woodlot.operations.evidence.request import request_evidence_for_review
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.review.ahead import can_check_ahead
from woodlot.operations.review.attachments import checked_attachments, save_attachments
from woodlot.operations.review.joint_gate import freeze_all
from woodlot.operations.review.report import as_report, submit_report
from woodlot.operations.review.submitted import checks_summary
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.check_slots import stop_own_check_ahead
from woodlot.operations.worktree.checkpoints import save_checkpoint
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.system import clock
from woodlot.system.ref_files import targets_stamp


@operation("ready")
@relayed
def ready(
    fleet: Fleet,
    feature: Feature,
    message: str = "",
    *,
    anyway: bool = False,
    include: tuple[str, ...] = (),
    attach: tuple[str, ...] = (),
    report: str | None = None,
    no_cache: bool = False,
) -> Done:
    """Check the worktree and submit it for review or, before the last stage, finish the present stage.

    `include` names files that a script wrote, which would otherwise be left out. `attach` names files to show with
    the request. Both are read from the caller's folder, if that is in the worktree. `report` is submitted in place
    of a change.
    """
    prompts.check_text(message, "the message")
    report = "" if report is None else as_report(report)
    _require_submittable(feature)
    if no_cache:
        fleet.distrust_earlier_results()

    cwd = fleet.context.cwd
    folder = cwd if cwd and cwd.is_relative_to(feature.outer_folder(feature.worktree)) else feature.worktree
    include = tuple(os.path.relpath(folder / path, feature.worktree) for path in include)
    attach = checked_attachments(cwd or folder, folder, attach)
    if fleet.caller.is_agent:
        return ask_supervisor(fleet, feature, "ready", message, include, attach, report)

    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.blocked_by(Need.PAUSE):
            raise WrongState(
                f"{feature.name} is paused after {feature.stage}", hint=command("advance", feature.name)
            )
        review = finish_work(workspace, message, include, attach, report, anyway=anyway)

    if review is None:
        return Done(workspace.feature, f"The {feature.stage} stage of {feature.name} is finished.")
    return Done(
        workspace.feature,
        f"{feature.name} is ready for review. Checks: {checks_summary(workspace)}.",
        command("review", feature.name),
    )


def finish_work(
    workspace: Workspace,
    message: str,
    include: tuple[str, ...],
    attach: tuple[str, ...],
    report: str,
    *,
    anyway: bool = False,
) -> Review | None:
    """Do what `ready` does, for a person or for an agent. Needs the feature's lock.

    At the last stage this submits the change and returns its request. At an earlier one it finishes that stage.
    """
    feature = workspace.feature
    if report:
        save_attachments(workspace, attach)
        return submit_report(workspace, report)
    if next_stage(feature.mode, feature.stage):
        # Imported here for speed: it loads all the code that launches agents.
        from woodlot.operations.sessions.stages import finish_stage

        finish_stage(workspace)
        return None
    save_attachments(workspace, attach)
    include_generated_files(workspace, include)
    return submit(workspace, message, anyway=anyway)


def include_generated_files(workspace: Workspace, paths: tuple[str, ...]) -> None:
    """Have these files submitted, although a script wrote them."""
    located = [Trees(workspace).locate(path) for path in paths]
    for member in workspace.members:
        member.generated_files.forget(own_path for owner, own_path in located if owner is member)


def submit(
    workspace: Workspace, message: str = "", *, anyway: bool = False, keep_in_review: bool = False
) -> Review:
    """Run the gate, and put the feature in review with the new request. Needs the feature's lock.

    `Gate` describes the two flags. Every repository of the feature is submitted, and the lead's request is returned.
    """
    workspace = workspace.lead
    feature = workspace.feature
    _require_submittable(feature)
    message = as_commit_message(message) or _default_message(feature)
    workspace.update_all(lambda current: reviews.propose(current, message))

    for member in workspace.members:
        member.require_worktree()
    stop_own_check_ahead(workspace)  # it starts again when the feature's lock is free
    before_gate = save_checkpoint(workspace, "ready", staged_too=True)
    target_stamp = targets_stamp(member.feature for member in workspace.members)
    requests = freeze_all(workspace, message, anyway=anyway, keep_in_review=keep_in_review)
    for member in workspace.members:
        share_submodule_commits(member)  # a feature that is built on this one needs them

    wants_check_ahead = can_check_ahead(requests)
    is_entering_review = feature.phase is not Phase.REVIEW
    cannot_conflict = all(
        review.onto == review.base and member.feature.base_branch == member.feature.target
        for member, review in requests.items()
    )

    def after_submission(lead: Feature) -> Feature:
        if cannot_conflict:
            lead = landings.record_conflicts_sought(lead, lead.review, target_stamp)
        if is_entering_review:
            lead = reviews.begin_review_round(lead, time.time(), workspace.config.reviewer)
        if wants_check_ahead:
            lead = phases.request_background_check(lead, BackgroundCheck.AHEAD)
        return lead

    submissions: list[tuple[Workspace, Change]] = [
        (member, partial(reviews.submit, review=review, now=clock.now()))
        for member, review in requests.items()
    ]
    workspace.update_members([*submissions, (workspace, after_submission)], did="ready", anyway=anyway)
    if wants_check_ahead or (is_entering_review and workspace.config.reviewer):
        wake_supervisor(workspace.fleet)
    request_evidence_for_review(workspace)
    # A hook or the check may have changed files. With several repositories, `before_gate` tells only of the lead's.
    is_request_saved = before_gate is not None and before_gate.tree == requests[workspace].tree
    if workspace.others or not is_request_saved:
        save_checkpoint(workspace, "ready")
    if is_entering_review:
        for member in workspace.members:
            scripts.run_post_hook(member, Phase.REVIEW)
    return requests[workspace]


def as_commit_message(text: str) -> str:
    """Return text as a commit message: trimmed, printable, and with Unix line endings."""
    return printable(text.replace("\r\n", "\n").strip())


def _default_message(feature: Feature) -> str:
    """Return the commit message to use when none is given: the last one, the task's first line, or the name."""
    return printable(
        feature.proposed_message or shortened(first_line(feature.description), 200) or feature.name
    )


def _require_submittable(feature: Feature) -> None:
    """Refuse a feature that is closed, half created, or not yet set up."""
    refuse_closed(feature)
    refuse_half_created(feature)
    if feature.phase in PREPARING:
        advance = command("advance", feature.name)
        raise WrongState(
            f"{feature.name} is not set up yet",
            hint=f"wait for its set-up; if that has stopped, a person can run `{advance}`",
        )
