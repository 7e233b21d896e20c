"""Merging a feature across repositories: checked together, and landed whole.

It takes an ordinary merge's steps for every member before it takes the next for any. So a conflict or a failed check
in one repository moves none. git cannot move branches in two repositories at once, so every move is recorded before
the first is made, and `finish_interrupted` makes the rest after a kill.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from woodlot.model.errors import Busy, CheckError, Conflict
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command, landing_command
from woodlot.model.features.record import EarlyLanding, Landing
from woodlot.model.text import listed
from woodlot.model.transitions import groups, landings
from woodlot.operations.checks.temporary_checkout import remove_dead_trials
from woodlot.operations.core.workspace import Change, Workspace
from woodlot.operations.landing.entry import MergeEntry
from woodlot.operations.landing.group_record import record_group_merged
from woodlot.operations.landing.merge_check import Candidate, with_each_other_as_peers
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.move_target import (
    MOST_ATTEMPTS,
    Move,
    TargetMoved,
    begin_landings,
    finish_interrupted_merges,
    move_branches_and_checkouts,
    refuse_if_target_blocked,
    settle_interrupted_move,
)
from woodlot.operations.landing.reject import reject
from woodlot.operations.landing.require_pass import refuse_flaky, require_pass
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.submitted import approval_of, review_of
from woodlot.operations.worktree.landed import has_lost_early_landing, lacks_early_landing
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.system import clock


@contextmanager
def landing_locks(workspace: Workspace) -> Iterator[None]:
    """Hold the landing lock of each of a feature's repositories, and repair what killed merges have left there."""
    fleet = workspace.fleet
    # Every command takes them in this order, so that two never wait for each other.
    members = sorted(filter(_has_repository, workspace.members), key=lambda member: member.feature.git_dir)
    with ExitStack() as held:
        for member in members:
            held.enter_context(
                fleet.lock_repository(member.repository, "landing", f"merging {member.feature.name}")
            )
        for member in members:
            finish_interrupted_merges(fleet, member.repository)
            remove_dead_trials(fleet, member.repository)
        yield


def land_group(entry: MergeEntry, into: str, *, anyway: bool) -> None:
    """Land all of a feature's repositories, each on its own target or on `into`, or raise and land none.

    Needs the feature's lock.
    """
    with landing_locks(entry.workspace):
        # The merge that had one of those locks may have changed the settings.
        workspace = entry.workspace = Workspace(entry.workspace.fleet, entry.workspace.reload())
        finish_interrupted(workspace)
        if workspace.feature.merged_at:
            return

        entries = [
            MergeEntry(member, into or member.feature.target, entry.actor) for member in workspace.members
        ]
        _prepare(entries, anyway)
        for _ in range(MOST_ATTEMPTS):
            landings_by_entry = _build_and_check(entries, anyway)
            for member in workspace.members:
                approved_commit(member)  # refuses a worktree that has changed during the checks
            if _try_landing(workspace, landings_by_entry):
                return
        raise Busy(f"the targets of {workspace.feature.name} keep moving", hint=entry.retry_command)


def _prepare(entries: list[MergeEntry], anyway: bool) -> None:
    """Refuse unless every member is approved, unchanged and not flaky, and then run their pre_merged hooks."""
    for entry in entries:
        entry.approved_commit = approved_commit(entry.workspace)
    for entry in entries:
        with entry.workspace.labelling_errors():
            tip = entry.target_tip()
            if has_lost_early_landing(entry.workspace):
                raise Conflict(
                    f"{entry.target} no longer has the change that landed there earlier",
                    hint=f"`{command('update', entry.workspace.feature.name)}` makes that part of the feature again",
                )
            if lacks_early_landing(entry.workspace, tip):
                raise Conflict(
                    f"{entry.target} lacks the change that has landed on its remote",
                    hint=f"pull {entry.target} in {entry.workspace.feature.repo}, then run `{entry.retry_command}`",
                )
            if not anyway:
                refuse_flaky(entry.workspace, entry.retry_command)
            share_submodule_commits(entry.workspace)  # the checks need them
    for entry in entries:
        if not review_of(entry.workspace.feature).is_empty:
            with entry.workspace.labelling_errors():
                location_of(entry.workspace).run_pre_merge_hook(entry.target)


def _build_and_check(entries: list[MergeEntry], anyway: bool) -> dict[MergeEntry, Landing]:
    """Merge each member onto its target, require every check to pass on all the results, and return the moves."""
    candidates = {}
    for entry in entries:
        tip = entry.target_tip()
        with _rejecting(entry, tip):
            merged = combine(entry.workspace, entry.approved_commit, entry.target, tip)
        candidates[entry.workspace] = Candidate(merged, entry.target, tip, "the merged result")
    candidates = with_each_other_as_peers(candidates)

    for entry in entries:  # so that nobody waits for a check whose pass would be of no use
        candidate = candidates[entry.workspace]
        if candidate.commit != candidate.tip:
            refuse_if_target_blocked(entry, candidate.tip, candidate.commit)

    landings_by_entry = {}
    for entry in entries:
        candidate = candidates[entry.workspace]
        with _rejecting(entry, candidate.tip):
            permit = require_pass(entry.workspace, candidate, "merge", anyway=anyway)
        landings_by_entry[entry] = Landing(
            entry.target, candidate.tip, candidate.commit, permit.summary, permit.waived, permit.flaky
        )
    return landings_by_entry


@contextmanager
def _rejecting(entry: MergeEntry, tip: str) -> Iterator[None]:
    """Send the feature back to its agent if the block finds one member's change at fault."""
    try:
        with entry.workspace.labelling_errors():
            yield
    except CheckError as failure:
        raise reject(entry.workspace, failure, entry.target, tip) from None


def _try_landing(workspace: Workspace, landings_by_entry: dict[MergeEntry, Landing]) -> bool:
    """Record the moves and make them. Return False, having made none, if a target has moved since its check."""
    for entry, landing in landings_by_entry.items():
        if entry.target_tip() != landing.before:
            return False

    begin_landings(landings_by_entry)
    try:
        _make_moves(workspace, _moving(workspace))
    except TargetMoved:
        settle_interrupted(workspace)
        return bool(workspace.feature.merged_at)
    except BaseException:
        # After an error or Ctrl-C, any number of the branches may have moved.
        moved = _have_moved(workspace)
        if not moved or moved == _moving(workspace):
            settle_interrupted(workspace)
        raise
    _record_merged(workspace)
    return True


def finish_interrupted(workspace: Workspace) -> None:
    """Make the rest of the moves of a merge that was killed, if there was one. Needs `landing_locks`.

    They passed their checks together. If a target has moved since, what is left has to be merged and checked anew.
    """
    if not _has_recorded_moves(workspace):
        return
    moved = _have_moved(workspace)
    left = [member for member in _moving(workspace) if member not in moved]
    if all(_is_where_it_was_left(member, has_moved=member in moved) for member in workspace.members):
        with suppress(TargetMoved):
            _make_moves(workspace, left)
    settle_interrupted(workspace)


def settle_interrupted(workspace: Workspace) -> None:
    """Record what has become of a merge's moves, without making any. Needs `landing_locks`."""
    if not _has_recorded_moves(workspace):
        return
    moved = _have_moved(workspace)
    if moved == _moving(workspace):
        _record_merged(workspace)
        return

    forget = groups.postpone_landing if moved else landings.forget_landing
    changes: list[tuple[Workspace, Change]] = []
    for member in workspace.members:
        changes.append((member, _landed_early(member) if member in moved else forget))
    workspace.update_members(changes)
    for member in moved:
        workspace.fleet.record(member.feature, "merge")
    if moved:
        names = listed(member.feature.member.name for member in moved)
        workspace.fleet.warn(
            f"{workspace.feature.name} has landed in {names}, and not yet in its other repositories"
        )


def _has_recorded_moves(workspace: Workspace) -> bool:
    """Read the records again, and return whether a merge has recorded its moves and not their outcome."""
    feature = workspace.reload()
    return feature.landing is not None and feature.phase is Phase.REVIEW


def _landing_of(workspace: Workspace) -> Landing:
    assert workspace.feature.landing is not None
    return workspace.feature.landing


def _moving(workspace: Workspace) -> list[Workspace]:
    """Return the members whose recorded landing changes their target. The lead is last, as it needs the others."""
    return [
        member for member in workspace.set_up_order if _landing_of(member).before != _landing_of(member).after
    ]


def _have_moved(workspace: Workspace) -> list[Workspace]:
    """Return those of them whose target has the change, having repaired their checkouts."""
    present = filter(_has_repository, _moving(workspace))
    return [member for member in present if settle_interrupted_move(workspace.fleet, member.feature)]


def _has_repository(workspace: Workspace) -> bool:
    return workspace.repository.git_dir.is_dir()


def _is_where_it_was_left(workspace: Workspace, *, has_moved: bool) -> bool:
    """Whether nobody has moved a member's target since the merge was killed."""
    landing = _landing_of(workspace)
    return workspace.repository.git.tip(landing.target) == (landing.after if has_moved else landing.before)


def _make_moves(workspace: Workspace, members: list[Workspace]) -> None:
    moves = [Move(member.repository, _landing_of(member)) for member in members]
    retry_command = landing_command("merge", workspace.feature, _landing_of(workspace).target)
    move_branches_and_checkouts(moves, workspace.feature.name, retry_command)


def _record_merged(workspace: Workspace) -> None:
    finish = partial(landings.finish_landing, now=clock.now())
    record_group_merged(workspace, dict.fromkeys(workspace.members, finish))


def _landed_early(workspace: Workspace) -> Change:
    """Return the change to the record of a member whose move was made, while others' cannot be."""
    review = review_of(workspace.feature)
    landed = EarlyLanding(review.base, review.tree, _landing_of(workspace).after)
    return partial(groups.land_early, landed=landed, own_commit=approval_of(workspace.feature).commit)
