"""Building, checking and landing merges while the landing lock is held: one feature alone, or several as a train.

`_land_alone` is the ordinary merge. A train only saves runs of the check. Each of its features is merged onto the one
before, as its own commit, and only the last commit is checked. If that fails, bisection finds how many from the front
pass, and those land. Only a pass is shared: a feature that fails, conflicts or is unusual in any way goes alone.
"""

from typing import NamedTuple

from woodlot.model.errors import Busy, CheckError, Conflict, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Landing
from woodlot.model.review.red_flags import paths_named_by
from woodlot.model.text import listed
from woodlot.operations.checks.inputs import outside_files, settings_digest
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.entry import MergeEntry
from woodlot.operations.landing.merge_check import Candidate, has_ever_failed, required_checks, run_checks
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.move_target import (
    MOST_ATTEMPTS,
    TargetMoved,
    move_target,
    refuse_if_target_blocked,
)
from woodlot.operations.landing.require_pass import refuse_flaky, require_pass
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.submitted import review_of
from woodlot.store.merge_queue import MergeQueue
from woodlot.store.settings import CONFIG_FILE
from woodlot.system.detection import detect_commands
from woodlot.system.programs import Killed


class _StackedMerge(NamedTuple):
    """One feature's merge in a train."""

    entry: MergeEntry
    before: str  # the commit that it was merged onto: the target's tip, or the previous feature's `after`
    after: str  # the merged commit


def allows_trains(workspace: Workspace) -> bool:
    """Whether the repository's settings let several features share one run of the check."""
    config = workspace.config
    # A merge hook must run between one landing and the next.
    has_merge_hooks = config.hook("pre", Phase.MERGED) or config.hook("post", Phase.MERGED)
    return bool(workspace.validation_command) and not has_merge_hooks


def land_next(entries: list[MergeEntry], queue: MergeQueue, *, anyway: bool) -> None:
    """Land or refuse the first entry, and as many after it as can share its run. Needs the landing lock."""
    train = _build_train(entries) if len(entries) > 1 else []
    if len(train) < 2:
        _land_alone(entries[0], anyway=anyway)
        return

    try:
        _land_train(train, queue)
    except Killed:
        raise
    except (WoodlotError, TargetMoved):
        if entries[0].is_pending:  # trying it alone shows whether it is the cause
            _land_alone(entries[0], anyway=anyway)


# One feature alone


def _land_alone(entry: MergeEntry, *, anyway: bool, target_passes: bool = False) -> None:
    """Merge one feature, check the result and move the target to it. A refusal becomes the entry's error.

    `target_passes` says that the target is known to pass without the feature, which saves a run after a failure.
    """
    with entry.collecting_errors():
        for _ in range(MOST_ATTEMPTS):
            landing = _build_and_check(entry, anyway, target_passes)
            # This refuses a worktree that has changed in the queue or during the check.
            approved_commit(entry.workspace)
            try:
                move_target({entry: landing})
            except TargetMoved:
                target_passes = False  # that was known only of its earlier tip
            else:
                return
        raise Busy(f"{entry.target} keeps moving", hint=entry.retry_command)


def _build_and_check(entry: MergeEntry, anyway: bool, target_passes: bool) -> Landing:
    """Merge the feature onto the target's tip, require a pass of the result, and return the move to make.

    If the merge conflicts, or the change is to blame for a failure, the feature is sent back to its agent.
    """
    workspace = entry.workspace
    target = entry.target
    tip = entry.target_tip()
    try:
        merged = combine(workspace, entry.approved_commit, target, tip)
        if merged == tip:
            return Landing(target, tip, merged, f"not run: {target} had the change already")

        if required_checks(workspace):  # so that nobody waits for a check whose pass would be of no use
            refuse_if_target_blocked(entry, tip, merged)
        candidate = Candidate(merged, target, tip, "the merged result")
        permit = require_pass(workspace, candidate, "merge", anyway=anyway, target_passes=target_passes)
    except CheckError as failure:
        # Imported here, as it loads all the code that talks to agents, which a good merge does not need.
        from woodlot.operations.landing.reject import reject

        raise reject(workspace, failure, target, tip) from None
    return Landing(target, tip, merged, permit.summary, permit.waived, permit.flaky)


# Building a train


def _build_train(entries: list[MergeEntry]) -> list[_StackedMerge]:
    """Merge each entry onto the one before, and stop at the first that has to go alone."""
    train: list[_StackedMerge] = []
    for entry in entries:
        try:
            stacked = _merge_onto_train(entry, train)
        except Killed:
            raise
        except WoodlotError:  # it meets the same error when it goes alone, and is refused then
            break
        if stacked is None:
            break
        train.append(stacked)
    return train


def _merge_onto_train(entry: MergeEntry, train: list[_StackedMerge]) -> _StackedMerge | None:
    """Merge an entry onto the end of a train, which may be empty. Return None if it has to go alone."""
    workspace = entry.workspace
    if not _has_clean_record(workspace):
        return None
    if train and not _has_same_checks(workspace, train[0].entry.workspace):
        return None

    tip = entry.target_tip()
    before = train[-1].after if train else tip
    after = combine(workspace, entry.approved_commit, entry.target, before)
    if (
        after == before
        or has_ever_failed(workspace, after)
        or _affects_other_merges(workspace, before, after)
    ):
        return None

    refuse_if_target_blocked(entry, tip, after)
    return _StackedMerge(entry, before, after)


def _has_clean_record(workspace: Workspace) -> bool:
    """Whether the request has not failed, been waived or been flaky, and any check ahead of it has passed."""
    review = review_of(workspace.feature)
    merge_check = workspace.feature.merge_check
    if merge_check and not merge_check.passed:
        return False
    return review.passed is not False and not review.waived and not review.flaky


def _has_same_checks(workspace: Workspace, other: Workspace) -> bool:
    """Whether two features are checked by the same commands, under the same settings."""
    if required_checks(workspace) != required_checks(other):
        return False
    return settings_digest(workspace) == settings_digest(other)


def _affects_other_merges(workspace: Workspace, before: str, after: str) -> bool:
    """Whether the change from `before` to `after` alters how the other features in a train are merged or checked."""
    git = workspace.repository.git
    root = workspace.repository.root
    changed = git.changed_paths(before, after)

    read_from_main_checkout = [root / CONFIG_FILE, *outside_files(workspace, workspace.checks)]
    if any((root / path).is_relative_to(file) for path in changed for file in read_from_main_checkout):
        return True
    if any(path.endswith(".gitattributes") for path in changed):
        return True
    if paths_named_by(f"{workspace.setup_script}\n{workspace.validation_command}", changed):
        return True

    uses_detected_commands = (
        workspace.config.setup_script is None or workspace.config.validation_command is None
    )
    return uses_detected_commands and detect_commands(git, before) != detect_commands(git, after)


# Checking and landing a train


def _land_train(train: list[_StackedMerge], queue: MergeQueue) -> None:
    """Land the longest front part of a train that passes, then try the feature that broke the rest alone."""
    passing_count, summary = _longest_passing_prefix(train)
    if passing_count > 0:
        has_landed = _land_together(train[:passing_count], summary, queue)
        if not has_landed:
            return
    if passing_count == len(train):
        return

    suspect, *behind_it = [stacked.entry for stacked in train[passing_count:]]
    if suspect.is_own:
        # Those behind it need a run in any case. If they pass without the suspect, the target is not to blame.
        target_passes = passing_count > 0 or _pass_together(behind_it)
        _land_alone(suspect, anyway=False, target_passes=target_passes)


def _longest_passing_prefix(train: list[_StackedMerge]) -> tuple[int, str]:
    """Bisect for how many features from the front pass together. Return that number, and their check's summary."""
    longest_passing = 0
    shortest_failing = len(train) + 1
    passing_summary = ""
    length = len(train)  # the whole train is tried first, as it usually passes
    while shortest_failing - longest_passing > 1:
        summary = _check_train(train[:length])
        if summary:
            longest_passing = length
            passing_summary = summary
        else:
            shortest_failing = length
        length = (longest_passing + shortest_failing) // 2
    return longest_passing, passing_summary


def _pass_together(entries: list[MergeEntry]) -> bool:
    """Whether all these entries make one train on the target, and that train passes."""
    train = _build_train(entries)
    return len(train) == len(entries) and bool(_check_train(train))


def _check_train(train: list[_StackedMerge]) -> str | None:
    """Check a train's last commit. Return the summary of its pass, or None if it does not pass or is flaky."""
    last = train[-1]
    names = listed(stacked.entry.workspace.feature.name for stacked in train)
    candidate = Candidate(last.after, last.entry.target, train[0].before, f"{names}, merged")
    result = run_checks(last.entry.workspace, candidate)
    if not result.passed or result.flaky:
        return None
    if len(train) == 1:
        return result.summary
    return f"{result.summary}, in one run for {names}, at {last.after[:10]}"


def _land_together(train: list[_StackedMerge], summary: str, queue: MergeQueue) -> bool:
    """Move the target once, for a train that has passed. If a feature can no longer land, only return False."""
    queued_ids = {queued.feature for queued in queue.waiting()}
    for stacked in train:
        entry = stacked.entry
        if not entry.is_own and entry.workspace.feature.id not in queued_ids:
            return False  # the command that queued it has given up
        with entry.collecting_errors():
            _require_still_approved(entry)
        if entry.error:
            return False

    whole_move = (train[0].before, train[-1].after)
    landings = {
        entry: Landing(entry.target, before, after, summary, train=whole_move)
        for entry, before, after in train
    }
    move_target(landings)
    return True


def _require_still_approved(entry: MergeEntry) -> None:
    """Refuse a feature that has changed, or that a check ahead has found flaky, in the queue or during the check."""
    entry.workspace.reload()
    if approved_commit(entry.workspace) != entry.approved_commit:
        raise Conflict(f"{entry.workspace.feature.name} changed in the queue", hint=entry.retry_command)
    refuse_flaky(entry.workspace, entry.retry_command)
