"""`merge`: landing approved features on their target branches.

The features are merged in rounds. Each round takes the first feature that is left, and any others that may share its
run of the check:

1. `_lock_feature` takes each one's lock, and finds out whether it was merged before.
2. `_prepare` confirms that its approval still holds.
3. `_queue_and_land` waits for the repository's landing lock, and hands the entries to `train.land_next`.
4. `_finish` runs what follows a merge, and makes each one's result.

For a feature across repositories, `group_merge` takes the place of steps 2 and 3.

This module also keeps `merge --all` from landing two attempts at the same task.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from woodlot.model.errors import Conflict, WoodlotError, WrongState, as_error
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.text import listed, require_utf8
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.checks.temporary_checkout import remove_dead_trials
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.entry import MergeEntry
from woodlot.operations.landing.move_target import finish_interrupted_merges
from woodlot.operations.landing.require_pass import refuse_flaky
from woodlot.operations.landing.train import allows_trains, land_next
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.submitted import review_of
from woodlot.operations.worktree.landed import has_left_target, unlanded
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.store.merge_queue import MergeQueue, QueuedMerge
from woodlot.system import git_recovery, locks, processes
from woodlot.system.programs import Killed

_LONGEST_TRAIN = 32


@operation("merge")
def merge(fleet: Fleet, feature: Feature, into: str = "", *, anyway: bool = False) -> Done:
    """Merge one approved feature into its target, or the branch `into`. Raise if it does not land."""
    [(_, outcome)] = merge_all(fleet, [feature], into, anyway=anyway)
    if isinstance(outcome, WoodlotError):
        raise outcome
    return outcome


@operation("merge")
def merge_all(
    fleet: Fleet, features: list[Feature], into: str = "", *, anyway: bool = False, no_cache: bool = False
) -> Iterator[tuple[Feature, Done | WoodlotError]]:
    """Merge features in order, and yield each with its result or its error.

    `anyway` lands a feature even if its check does not pass. `no_cache` reuses no earlier pass.
    """
    require_utf8(into, "the branch")
    if no_cache:
        fleet.distrust_earlier_results()
    return _merge_in_rounds(fleet, features, into, anyway)


def _merge_in_rounds(
    fleet: Fleet, features: list[Feature], into: str, anyway: bool
) -> Iterator[tuple[Feature, Done | WoodlotError]]:
    """Run rounds until every feature has an outcome. Each reads the records and settings afresh, like a new command."""
    remaining = {feature.id: feature for feature in features}
    while remaining:
        entries = _entries_for_next_round(fleet, list(remaining.values()), into, anyway)
        for feature, outcome in _run_round(fleet, entries, into, anyway):
            del remaining[feature.id]
            yield feature, outcome


def _entries_for_next_round(
    fleet: Fleet, remaining: list[Feature], into: str, anyway: bool
) -> list[MergeEntry]:
    """Choose the first remaining feature and, if it may lead a train, the others that have the same target."""
    # The records are read again, as a feature that is built on another gets its target when that one has landed.
    records = {feature.id: feature for feature in fleet.registry.read().features.values()}
    first, *others = [records.get(feature.id, feature) for feature in remaining]

    entries = [MergeEntry(Workspace(fleet, first), into, fleet.caller.actor)]
    if not others or not _may_lead_train(entries[0], anyway):
        return entries

    for feature in others:
        has_same_target = (into or feature.target) == (into or first.target)
        if feature.git_dir == first.git_dir and has_same_target and not feature.group:
            entries.append(MergeEntry(Workspace(fleet, feature), into, fleet.caller.actor))
    return entries[:_LONGEST_TRAIN]


def _may_lead_train(entry: MergeEntry, anyway: bool) -> bool:
    """Whether other features may share this entry's run of the check."""
    try:
        return not anyway and not entry.workspace.feature.group and allows_trains(entry.workspace)
    except (WoodlotError, OSError):  # the merge itself will say what is wrong with the settings
        return False


def _run_round(
    fleet: Fleet, entries: list[MergeEntry], into: str, anyway: bool
) -> list[tuple[Feature, Done | WoodlotError]]:
    """Try to land the entries, and return the outcomes of those that are decided. The rest wait for the next round."""
    started_at = time.time()
    with ExitStack() as feature_locks:
        try:
            # Locks are always taken in the same order, so that two commands never wait for each other.
            for entry in sorted(entries, key=lambda entry: entry.workspace.feature.key):
                with entry.collecting_errors():
                    _lock_feature(entry, feature_locks)

            unmerged = [entry for entry in entries if entry.error is None and not entry.was_merged_already]
            if unmerged and unmerged[0].workspace.feature.group:
                _land_group(unmerged[0], into, anyway)
            else:
                _prepare_and_land(fleet, unmerged, anyway)
        except (WoodlotError, OSError) as error:  # it is no single feature's error, so it stops them all
            _clear_locks_if_killed(entries[0].workspace, error, started_at)
            for entry in entries:
                if entry.is_pending:
                    entry.error = as_error(error)

        return [(entry.workspace.feature, _finish(entry)) for entry in entries if not entry.is_pending]


def _clear_locks_if_killed(workspace: Workspace, error: Exception, since: float) -> None:
    """If the error is that of a git which was killed, remove the lock files that it has left."""
    if isinstance(error, Killed):
        for member in workspace.members:
            git_recovery.clear_locks(member.repository, since)


def _land_group(entry: MergeEntry, into: str, anyway: bool) -> None:
    """Land a feature across repositories, which always has a round to itself."""
    from woodlot.operations.landing.group_merge import land_group  # most features have one repository

    with entry.collecting_errors():
        for member in entry.workspace.members:
            _refuse_wrongly_bare(member)
        _warn_of_landed_attempts(entry.workspace)
        land_group(entry, into, anyway=anyway)


def _prepare_and_land(fleet: Fleet, entries: list[MergeEntry], anyway: bool) -> None:
    # What needs no landing lock is done before taking it, so that it holds nobody up.
    for entry in entries:
        with entry.collecting_errors():
            _prepare(entry, anyway)

    pending = [entry for entry in entries if entry.is_pending]
    if pending:
        _queue_and_land(fleet, pending, anyway)


def _lock_feature(entry: MergeEntry, feature_locks: ExitStack) -> None:
    """Take the feature's lock, settle its target, and find out whether an earlier command has merged it."""
    workspace = entry.workspace
    fleet = workspace.fleet
    if workspace.feature.phase in PREPARING:
        review_of(workspace.feature)  # refuses now, and not after a wait for its set-up

    last_merge_was_killed = (
        locks.interrupted_purpose(fleet.home.feature_lock(workspace.feature.key)) == Purpose.MERGING
    )
    workspace.feature = feature_locks.enter_context(fleet.working_on(workspace.feature, Purpose.MERGING))
    feature = workspace.feature
    requested_target = entry.target
    entry.target = requested_target or feature.target

    # A merge that was killed in its post_merged hook has recorded the feature as merged, but has yet to finish.
    must_finish_merge = last_merge_was_killed and not feature.finished
    entry.was_merged_already = bool(feature.merged_at) and not must_finish_merge
    if entry.was_merged_already:
        for member in workspace.members:
            with member.labelling_errors():
                _require_still_merged(member, requested_target)


def _require_still_merged(workspace: Workspace, requested_target: str) -> None:
    """Refuse to call a merged feature done if it went elsewhere, has left its target, or has new work."""
    feature = workspace.feature
    reopen_hint = f"`{reopening_command(feature)}` opens it again, for `ready`, your review and another merge"
    if requested_target not in ("", feature.target):
        raise WrongState(
            f"{feature.name} was merged into {feature.target}, not {requested_target}",
            hint=f"use git to take it to {requested_target}",
        )
    if has_left_target(workspace):
        raise WrongState(
            f"{feature.name} was merged, but {feature.target} no longer has it", hint=reopen_hint
        )

    new_work = [] if feature.finished else unlanded(workspace)
    if new_work:
        raise WrongState(
            f"{feature.name} was merged, but has work since that has not landed: {listed(new_work)}",
            hint=reopen_hint,
        )


def _prepare(entry: MergeEntry, anyway: bool) -> None:
    """Finish any killed merge of the feature, and refuse it unless it is approved, unchanged and not flaky."""
    workspace = entry.workspace
    fleet = workspace.fleet
    _refuse_wrongly_bare(workspace)

    if workspace.feature.landing:
        with fleet.lock_repository(workspace.repository, "landing", f"merging {workspace.feature.name}"):
            finish_interrupted_merges(fleet, workspace.repository)
    if workspace.reload().merged_at:
        return

    entry.approved_commit = approved_commit(workspace)
    if not anyway:
        refuse_flaky(workspace, entry.retry_command)

    _warn_of_landed_attempts(workspace)
    share_submodule_commits(workspace)  # the check needs them


def _warn_of_landed_attempts(workspace: Workspace) -> None:
    landed = _landed_attempts(workspace.fleet, workspace.feature)
    if landed:
        workspace.fleet.warn(
            f"{workspace.feature.name} is an attempt at the same task as {listed(landed)}, which has landed"
        )


def _refuse_wrongly_bare(workspace: Workspace) -> None:
    """Refuse a repository that is configured as bare although it has a checkout."""
    if workspace.repository.is_wrongly_bare():
        raise WrongState(
            f"core.bare is true in {workspace.repository.root}, which has a checkout that a merge would leave behind",
            hint="woodlot doctor --fix",
        )


def _queue_and_land(fleet: Fleet, entries: list[MergeEntry], anyway: bool) -> None:
    """Wait for the repository's landing lock, then land or refuse the first entry and any that share its train."""
    repository = entries[0].workspace.repository
    queue = MergeQueue(fleet.home, repository.git_dir)
    names = listed(entry.workspace.feature.name for entry in entries)

    with ExitStack() as cleanup:
        # The command that has the lock may take queued features into its own train. It would not land a failure, as
        # --anyway asks, and it might reuse an earlier pass, which --no-cache rules out.
        others_may_land_these = not anyway and not fleet.results_since
        if others_may_land_these:
            for entry in entries:
                feature_id = entry.workspace.feature.id
                queue.add(QueuedMerge(feature_id, processes.myself(), entry.actor, entry.target, time.time()))
                cleanup.callback(queue.remove, feature_id)

        cleanup.enter_context(fleet.lock_repository(repository, "landing", f"merging {names}"))
        finish_interrupted_merges(fleet, repository)
        remove_dead_trials(fleet, repository)  # a killed merge may have left one

        for entry in entries:
            entry.workspace.reload()
        if not all(entry.is_pending for entry in entries):
            return  # the command ahead has landed some of them; the next round takes the rest

        first = entries[0]
        first.workspace = Workspace(
            fleet, first.workspace.feature
        )  # that command may have changed the settings
        _run_pre_merge_hook(first)
        if first.is_pending:
            land_next(_train_candidates(entries, queue, anyway), queue, anyway=anyway)


def _run_pre_merge_hook(entry: MergeEntry) -> None:
    """Run the pre_merged hook, if there is one. Its failure becomes the entry's error."""
    with entry.collecting_errors():
        if entry.workspace.config.hook("pre", Phase.MERGED):
            entry.target_tip()  # refuses a bad target first, as the hook must not run for a merge that is refused
            location_of(entry.workspace).run_pre_merge_hook(entry.target)


def _train_candidates(entries: list[MergeEntry], queue: MergeQueue, anyway: bool) -> list[MergeEntry]:
    """Return the entries that may land together: this command's, then those that others have queued for the target."""
    first, *rest = entries
    fleet = first.workspace.fleet
    own_ids = {entry.workspace.feature.id for entry in entries}
    queued_by_others = [
        queued
        for queued in queue.waiting()
        if queued.target == first.target and queued.feature not in own_ids
    ]
    if not (rest or queued_by_others) or not _may_lead_train(first, anyway):
        return [first]

    for entry in rest:
        entry.workspace = Workspace(fleet, entry.workspace.feature)  # so that it reads the settings again

    candidates = list(entries)
    for queued in queued_by_others[: _LONGEST_TRAIN - len(entries)]:
        feature = by_id(fleet, queued.feature)
        if feature is None:
            continue
        entry = MergeEntry(Workspace(fleet, feature), queued.target, queued.actor, is_own=False)
        with entry.collecting_errors():  # one whose approval no longer holds is left to its own command
            entry.approved_commit = approved_commit(entry.workspace)
            candidates.append(entry)
    return candidates


def _finish(entry: MergeEntry) -> Done | WoodlotError:
    """Return the outcome of an entry that is decided, having run what follows a merge if it has just landed."""
    workspace = entry.workspace
    feature = workspace.feature
    if entry.error:
        return entry.error
    if feature.report:
        return Done(feature, f"{feature.name} is done, and its report has nothing to land")
    if entry.was_merged_already:
        return Done(feature, f"{feature.name} is in {entry.target} already")

    started_at = time.time()
    try:
        _after_landing(workspace)
    except (WoodlotError, OSError) as error:  # it has landed, whatever happens now
        _clear_locks_if_killed(workspace, error, started_at)
        workspace.fleet.warn(as_error(error).report())
    warnings = entry.warnings + workspace.fleet.take_warnings()
    return Done(feature, f"Merged {feature.name} into {_where_it_landed(workspace)}").with_warnings(warnings)


def _where_it_landed(workspace: Workspace) -> str:
    """Return the feature's target or, if it has several repositories, that of each which has gained a change."""
    if not workspace.feature.group:
        return workspace.feature.target
    records = [member.feature for member in workspace.members]
    landed = [record for record in records if not record.landed_nothing] or records
    return listed((f"{record.target} of {record.member.name}" for record in landed), len(landed))


def _after_landing(workspace: Workspace) -> None:
    """Hand over any new submodule, run the post_merged hook, and tell the feature's host that it has landed."""
    for member in workspace.members:
        if member.exists:
            share_submodule_commits(member)  # one that is new may now go where git looks for it
        if not member.feature.landed_nothing:
            location_of(member).run_post_merge_hook(member.feature.target)
    if workspace.feature.pending_decision:
        # Imported here to keep the hosts subsystem out of commands on local features.
        from woodlot.operations.hosts.notices import tell_host_if_reachable

        tell_host_if_reachable(workspace)


@operation("merge")
def refuse_interrupted_revert(_fleet: Fleet, feature: Feature) -> None:
    """Refuse to land, along with others, a revert that its own command did not land. A person may have stopped it."""
    if feature.reverts:
        raise WrongState(
            f"{feature.name} is a revert that was interrupted",
            hint=f"`{command('merge', feature.name)}` lands it, and `{command('abandon', feature.name)}` gives it up",
        )


@operation("merge")
def refuse_competing_attempt(fleet: Fleet, feature: Feature) -> None:
    """Refuse one of several attempts at a task if another has landed, or is approved too.

    Only one of them is meant to land, and `merge --all` leaves that choice to a person.
    """
    by_name = f"`{command('merge', feature.name)}` lands it all the same"
    landed = _landed_attempts(fleet, feature)
    if landed:
        raise Conflict(
            f"{feature.name} is an attempt at the same task as {listed(landed)}, which has landed",
            hint=f"`{command('abandon', feature.name)}` gives it up, and {by_name}",
        )

    approved = [other.name for other in _other_attempts(fleet, feature) if other.open and other.approval]
    if approved:
        raise Conflict(
            f"{feature.name} is an attempt at the same task as {listed(approved)}, which is approved too",
            hint=f"`{command('pick', feature.name)}` abandons the others, and {by_name}",
        )


def _other_attempts(fleet: Fleet, feature: Feature) -> list[Feature]:
    """Return the other features that are attempts at this feature's task."""
    features = fleet.registry.read().features.values()
    return [other for other in features if other.id != feature.id and feature.is_rival_of(other)]


def _landed_attempts(fleet: Fleet, feature: Feature) -> list[str]:
    """Return the names of the other attempts that have landed. An earlier group of the same name does not count."""
    return [other.name for other in _other_attempts(fleet, feature) if other.merged_at >= feature.started_at]
