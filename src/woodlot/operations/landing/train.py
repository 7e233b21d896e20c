"""A merge train: several features are stacked, each as its own commit, and checked in one run.

Only a pass is shared. A feature that fails, conflicts or is unusual in any way is landed or refused alone.
"""

from contextlib import suppress
from typing import NamedTuple

from woodlot.model.errors import Busy, CheckError, Conflict, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Landing
from woodlot.model.review.red_flags import named_by
from woodlot.model.text import listed
from woodlot.operations.checks.inputs import outside_files, settings_digest
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.entry import MergeEntry
from woodlot.operations.landing.merge_check import Candidate, check, has_failed, required_checks
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.move_target import TargetMoved, publish, refuse_obstacles
from woodlot.operations.landing.require_pass import Permit, refuse_flaky, require_pass
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.frozen import review_of
from woodlot.store.merge_queue import MergeQueue
from woodlot.store.settings import CONFIG_FILE
from woodlot.system.detection import detect_commands
from woodlot.system.programs import Killed

_ATTEMPTS = 5  # at a target that something other than woodlot keeps moving


class _Stacked(NamedTuple):
    entry: MergeEntry
    before: str
    after: str


def may_share_a_run(workspace: Workspace) -> bool:
    """Whether the repository's settings allow a train. Merge hooks must run between one landing and the next."""
    config = workspace.config
    has_hooks = config.hook("pre", Phase.MERGED) or config.hook("post", Phase.MERGED)
    return bool(workspace.validation_command) and not has_hooks


def land_next(entries: list[MergeEntry], queue: MergeQueue, *, anyway: bool) -> None:
    """Land or refuse the first entry, and as many after it as can share its run. Needs the landing lock."""
    train = _stack(entries) if len(entries) > 1 else []
    if len(train) < 2:
        _land_alone(entries[0], anyway=anyway)
        return
    try:
        _land_train(train, queue)
    except Killed:
        raise
    except (WoodlotError, TargetMoved):
        if entries[0].is_pending:  # alone, it finds out whether it is the cause
            _land_alone(entries[0], anyway=anyway)


def _stack(entries: list[MergeEntry]) -> list[_Stacked]:
    """Merge each entry onto the one before, up to the first that has to go alone."""
    train: list[_Stacked] = []
    for entry in entries:
        try:
            stacked = _stack_one(entry, train)
        except Killed:
            raise
        except WoodlotError:
            break
        if stacked is None:
            break
        train.append(stacked)
    return train


def _stack_one(entry: MergeEntry, train: list[_Stacked]) -> _Stacked | None:
    workspace = entry.workspace
    if not _has_only_passed(workspace) or (
        train and not _is_checked_alike(workspace, train[0].entry.workspace)
    ):
        return None
    tip = entry.target_tip()
    before = train[-1].after if train else tip
    after = combine(workspace, entry.approved, entry.target, before)
    if after == before or has_failed(workspace, after) or _changes_the_checks(workspace, before, after):
        return None
    refuse_obstacles(entry, tip, after)
    return _Stacked(entry, before, after)


def _has_only_passed(workspace: Workspace) -> bool:
    review, merge_check = review_of(workspace.feature), workspace.feature.merge_check
    if merge_check and not merge_check.passed:
        return False
    return review.passed is not False and not (review.waived or review.flaky)


def _is_checked_alike(workspace: Workspace, other: Workspace) -> bool:
    return required_checks(workspace) == required_checks(other) and settings_digest(
        workspace
    ) == settings_digest(other)


def _changes_the_checks(workspace: Workspace, before: str, after: str) -> bool:
    """Whether landing this would change how the features before or after it are merged or checked."""
    git, root = workspace.repository.git, workspace.repository.root
    changed = git.changed_paths(before, after)
    read_from_main = [root / CONFIG_FILE, *outside_files(workspace, workspace.checks)]
    if any((root / path).is_relative_to(file) for path in changed for file in read_from_main):
        return True
    if any(path.endswith(".gitattributes") for path in changed):
        return True
    if named_by(f"{workspace.setup_script}\n{workspace.validation_command}", changed):
        return True
    uses_detection = None in (workspace.config.setup_script, workspace.config.validation_command)
    return uses_detection and detect_commands(git, before) != detect_commands(git, after)


def _land_train(train: list[_Stacked], queue: MergeQueue) -> None:
    passing, summary = _longest_passing(train)
    if passing and not _publish(train[:passing], Permit(summary), queue):
        return
    if passing == len(train):
        return
    culprit, *others = (stacked.entry for stacked in train[passing:])
    if culprit.ours:
        # The others' run is needed anyway. If they pass without it, the target is not to blame.
        target_passes = passing > 0 or _passes_together(others)
        _land_alone(culprit, anyway=False, target_passes=target_passes)


def _longest_passing(train: list[_Stacked]) -> tuple[int, str]:
    """Bisect for how many from the front pass together. Returns that number, and what their check said."""
    passing, failing, summary = 0, len(train) + 1, ""
    length = len(train)
    while failing - passing > 1:
        if passed := _passing_summary(train[:length]):
            passing, summary = length, passed
        else:
            failing = length
        length = (passing + failing) // 2
    return passing, summary


def _passes_together(entries: list[MergeEntry]) -> bool:
    train = _stack(entries)
    return len(train) == len(entries) and bool(_passing_summary(train))


def _passing_summary(train: list[_Stacked]) -> str | None:
    """Check the last commit, and return what the check said if that lets it land."""
    last = train[-1]
    names = listed(stacked.entry.workspace.feature.name for stacked in train)
    candidate = Candidate(last.after, last.entry.target, train[0].before, f"{names}, merged")
    verdict = check(last.entry.workspace, candidate)
    if not verdict.passed or verdict.flaky:
        return None
    if len(train) == 1:
        return verdict.summary
    return f"{verdict.summary}, in one run for {names}, at {last.after[:10]}"


def _publish(train: list[_Stacked], permit: Permit, queue: MergeQueue) -> bool:
    """Move the target once, for all of them. Returns False, with nothing moved, if one has changed meanwhile."""
    waiting = {merge.feature for merge in queue.waiting()}
    for entry, _, _ in train:
        if not entry.ours and entry.workspace.feature.id not in waiting:
            return False  # its command has given up
        with entry.catching_problems():
            _require_still_approved(entry)
        if entry.problem:
            return False
    whole = (train[0].before, train[-1].after)
    publish({entry: Landing(entry.target, before, after, *permit, whole) for entry, before, after in train})
    return True


def _require_still_approved(entry: MergeEntry) -> None:
    """In the queue or during the check, its worktree may have changed, or a check ahead found it flaky."""
    entry.workspace.reload()
    if approved_commit(entry.workspace) != entry.approved:
        raise Conflict(f"{entry.workspace.feature.name} changed in the queue", hint=entry.retry_command)
    refuse_flaky(entry.workspace, entry.retry_command)


def _land_alone(entry: MergeEntry, *, anyway: bool, target_passes: bool = False) -> None:
    with entry.catching_problems():
        for _ in range(_ATTEMPTS):
            landing = _checked_landing(entry, anyway, target_passes)
            approved_commit(
                entry.workspace
            )  # in the queue or during the check, the worktree may have changed
            with suppress(TargetMoved):
                publish({entry: landing})
                return
            target_passes = False  # that was known of its earlier tip
        raise Busy(f"{entry.target} keeps moving", hint=entry.retry_command)


def _checked_landing(entry: MergeEntry, anyway: bool, target_passes: bool) -> Landing:
    workspace, target, tip = entry.workspace, entry.target, entry.target_tip()
    try:
        merged = combine(workspace, entry.approved, target, tip)
        if merged == tip:
            return Landing(target, tip, merged, f"not run: {target} had the change already")
        if required_checks(workspace):  # so that nobody waits for a check whose pass would be of no use
            refuse_obstacles(entry, tip, merged)
        candidate = Candidate(merged, target, tip, "the merged result")
        permit = require_pass(workspace, candidate, "merge", anyway=anyway, target_passes=target_passes)
    except CheckError as failure:
        from woodlot.operations.landing.reject import reject  # it loads all that talks to agents

        raise reject(workspace, failure, target, tip) from None
    return Landing(target, tip, merged, *permit)
