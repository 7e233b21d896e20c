"""Landing approved features on their target branches."""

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
from woodlot.operations.landing.move_target import finish_interrupted
from woodlot.operations.landing.require_pass import refuse_flaky
from woodlot.operations.landing.train import land_next, may_share_a_run
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.frozen import review_of
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.worktree.landed import has_left_target, unlanded
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.store.merge_queue import MergeQueue, QueuedMerge
from woodlot.system import git_recovery, locks, processes
from woodlot.system.programs import Killed

_LONGEST_TRAIN = 32


@operation("merge")
def merge(fleet: Fleet, feature: Feature, into: str = "", *, anyway: bool = False) -> Done:
    [(_, outcome)] = merge_all(fleet, [feature], into, anyway=anyway)
    if isinstance(outcome, WoodlotError):
        raise outcome
    return outcome


@operation("merge")
def merge_all(
    fleet: Fleet, features: list[Feature], into: str = "", *, anyway: bool = False, no_cache: bool = False
) -> Iterator[tuple[Feature, Done | WoodlotError]]:
    """Merge them in order, and yield each one's outcome. `anyway` lands one even if it has not passed."""
    require_utf8(into, "the branch")
    if no_cache:
        fleet.distrust_earlier_results()
    return _merge_in_order(fleet, features, into, anyway)


def _merge_in_order(
    fleet: Fleet, features: list[Feature], into: str, anyway: bool
) -> Iterator[tuple[Feature, Done | WoodlotError]]:
    """Each turn reads the records and the settings afresh, as the next `merge` command would."""
    pending = {feature.id: feature for feature in features}
    while pending:
        entries = _next_entries(fleet, list(pending.values()), into, anyway)
        for feature, outcome in _merge_entries(fleet, entries, anyway):
            del pending[feature.id]
            yield feature, outcome


def _next_entries(fleet: Fleet, pending: list[Feature], into: str, anyway: bool) -> list[MergeEntry]:
    """Choose the first feature, and those for the same target if they may share its run."""
    # A feature that is built on another gets its target only when that one has landed.
    current = {feature.id: feature for feature in fleet.registry.read().features.values()}
    features = [current.get(feature.id, feature) for feature in pending]
    first = MergeEntry(Workspace(fleet, features[0]), into, fleet.caller.actor)
    if len(features) == 1 or not _may_share(first, anyway):
        return [first]
    destination = (features[0].git_dir, into or features[0].target)
    others = [feature for feature in features[1:] if (feature.git_dir, into or feature.target) == destination]
    entries = [MergeEntry(Workspace(fleet, feature), into, first.actor) for feature in others]
    return [first, *entries][:_LONGEST_TRAIN]


def _may_share(entry: MergeEntry, anyway: bool) -> bool:
    try:
        return not anyway and may_share_a_run(entry.workspace)
    except (WoodlotError, OSError):  # the merge itself says what is wrong with the settings
        return False


def _merge_entries(
    fleet: Fleet, entries: list[MergeEntry], anyway: bool
) -> list[tuple[Feature, Done | WoodlotError]]:
    """Take one turn at landing. Returns the outcomes so far; any other entry waits for the next turn."""
    began = time.time()
    with ExitStack() as feature_locks:
        try:
            # Locks are taken in one order, so that two commands never wait for each other.
            for entry in sorted(entries, key=lambda entry: entry.workspace.feature.key):
                with entry.catching_problems():
                    _lock(entry, feature_locks)
            # What needs no turn in the queue is done before it, so that it holds nobody up.
            for entry in entries:
                if not (entry.problem or entry.was_merged):
                    with entry.catching_problems():
                        _prepare(entry, anyway)
            if pending := [entry for entry in entries if entry.is_pending]:
                _take_turn(fleet, pending, anyway)
        except (WoodlotError, OSError) as error:
            if isinstance(error, Killed):  # a git that was killed leaves its lock files
                git_recovery.clear_locks(entries[0].workspace.repository, began)
            for entry in entries:
                if entry.is_pending:
                    entry.problem = as_error(error)
        return [(entry.workspace.feature, _finish(entry)) for entry in entries if not entry.is_pending]


def _lock(entry: MergeEntry, feature_locks: ExitStack) -> None:
    """Take the feature's lock, and find out whether an earlier command has merged it."""
    workspace, fleet = entry.workspace, entry.workspace.fleet
    if workspace.feature.phase in PREPARING:  # refuses now, and not after a wait for its set-up
        review_of(workspace.feature)
    # The kill may have come in its post hook, when the record already says merged.
    cut_short = locks.killed_while(fleet.home.feature_lock(workspace.feature.key)) == Purpose.MERGING
    workspace.feature = feature_locks.enter_context(fleet.working_on(workspace.feature, Purpose.MERGING))
    into = entry.target
    entry.target = into or workspace.feature.target
    entry.was_merged = bool(workspace.feature.merged_at) and (workspace.feature.finished or not cut_short)
    if entry.was_merged:
        _require_still_merged(workspace, into)


def _prepare(entry: MergeEntry, anyway: bool) -> None:
    workspace = entry.workspace
    _refuse_wrongly_bare(workspace)
    if workspace.feature.landing:
        with workspace.fleet.lock_repository(
            workspace.repository, "landing", f"merging {workspace.feature.name}"
        ):
            finish_interrupted(workspace.fleet, workspace.repository)
    if workspace.reload().merged_at:
        return
    entry.approved = approved_commit(workspace)
    if not anyway:
        refuse_flaky(workspace, entry.retry_command)
    if landed := landed_rivals(workspace.fleet, workspace.feature):
        workspace.fleet.warn(
            f"{workspace.feature.name} is an attempt at the same task as {listed(landed)}, which has landed"
        )
    share_submodule_commits(workspace)  # the check needs them


def _take_turn(fleet: Fleet, entries: list[MergeEntry], anyway: bool) -> None:
    repository = entries[0].workspace.repository
    queue = MergeQueue(fleet.home, repository.git_dir)
    names = listed(entry.workspace.feature.name for entry in entries)
    with ExitStack() as held:
        # In the queue, another command may land them, perhaps on an earlier result, which --no-cache rules out.
        if not (anyway or fleet.results_since):
            for entry in entries:
                feature_id = entry.workspace.feature.id
                queue.add(QueuedMerge(feature_id, processes.myself(), entry.actor, entry.target, time.time()))
                held.callback(queue.remove, feature_id)
        held.enter_context(fleet.lock_repository(repository, "landing", f"merging {names}"))
        finish_interrupted(fleet, repository)
        remove_dead_trials(fleet, repository)  # a killed merge may have left one
        for entry in entries:
            entry.workspace.reload()  # the command ahead may have landed it
        if not all(entry.is_pending for entry in entries):
            return
        first = entries[0]
        first.workspace = Workspace(fleet, first.workspace.feature)  # it may have changed the settings, too
        _run_pre_merge_hook(first)
        if first.is_pending:
            land_next(_train_for(entries, queue, anyway), queue, anyway=anyway)


def _run_pre_merge_hook(entry: MergeEntry) -> None:
    with entry.catching_problems():
        if entry.workspace.config.hook("pre", Phase.MERGED):
            entry.target_tip()  # the hook must not run for a merge that will be refused
            location_of(entry.workspace).run_pre_merge_hook(entry.target)


def _train_for(entries: list[MergeEntry], queue: MergeQueue, anyway: bool) -> list[MergeEntry]:
    """Return our entries and, behind them, those of the commands that are waiting for the same target."""
    first, *rest = entries
    fleet, ours = first.workspace.fleet, {entry.workspace.feature.id for entry in entries}
    queued = [
        merge for merge in queue.waiting() if merge.target == first.target and merge.feature not in ours
    ]
    if not (rest or queued) or not _may_share(first, anyway):
        return [first]
    for entry in rest:
        entry.workspace = Workspace(fleet, entry.workspace.feature)
    train = list(entries)
    for merge in queued[: _LONGEST_TRAIN - len(entries)]:
        feature = by_id(fleet, merge.feature)
        if feature is None:
            continue
        entry = MergeEntry(Workspace(fleet, feature), merge.target, merge.actor, ours=False)
        with entry.catching_problems():
            entry.approved = approved_commit(entry.workspace)
            train.append(entry)
    return train


def _finish(entry: MergeEntry) -> Done | WoodlotError:
    """Run what follows a merge, and return its outcome."""
    feature = entry.workspace.feature
    if entry.problem:
        return entry.problem
    if entry.was_merged:
        return Done(feature, f"{feature.name} is in {entry.target} already")
    try:
        _after_landing(entry.workspace)
    except (WoodlotError, OSError) as error:  # it has landed, whatever happens now
        entry.workspace.fleet.warn(as_error(error).report())
    warnings = entry.warnings + entry.workspace.fleet.take_warnings()
    return Done(feature, f"Merged {feature.name} into {feature.target}").warned_of(warnings)


def _after_landing(workspace: Workspace) -> None:
    location_of(workspace).run_post_merge_hook(workspace.feature.target)
    if workspace.feature.owed:
        from woodlot.operations.hosts.notices import tell_host_if_there  # most fleets do without

        tell_host_if_there(workspace)


def _require_still_merged(workspace: Workspace, into: str) -> None:
    feature = workspace.feature
    again = f"`{reopening_command(feature)}` opens it again, for `ready`, your review and another merge"
    if into not in ("", feature.target):
        raise WrongState(
            f"{feature.name} was merged into {feature.target}, not {into}",
            hint=f"use git to take it to {into}",
        )
    if has_left_target(workspace):
        raise WrongState(f"{feature.name} was merged, but {feature.target} no longer has it", hint=again)
    if not feature.finished and (work := unlanded(workspace)):
        raise WrongState(
            f"{feature.name} was merged, but has work since that has not landed: {listed(work)}", hint=again
        )


def _refuse_wrongly_bare(workspace: Workspace) -> None:
    if workspace.repository.wrongly_bare():
        raise WrongState(
            f"core.bare is true in {workspace.repository.root}, which has a checkout that a merge would leave behind",
            hint="woodlot doctor --fix",
        )


# FOLDED IN: Of several attempts at one task, only one is meant to land.


def _rivals(fleet: Fleet, feature: Feature) -> list[Feature]:
    features = fleet.registry.read().features.values()
    return [other for other in features if other.id != feature.id and feature.is_rival_of(other)]


def landed_rivals(fleet: Fleet, feature: Feature) -> list[str]:
    """Name the other attempts that have landed. An earlier group of the same name does not count."""
    return [other.name for other in _rivals(fleet, feature) if other.merged_at >= feature.started_at]


@operation("merge")
def refuse_to_choose(fleet: Fleet, feature: Feature) -> None:
    """For `merge --all`: refuse an attempt if another has landed, or is approved too."""
    by_name = f"`{command('merge', feature.name)}` lands it all the same"
    if landed := landed_rivals(fleet, feature):
        raise Conflict(
            f"{feature.name} is an attempt at the same task as {listed(landed)}, which has landed",
            hint=f"`{command('abandon', feature.name)}` gives it up, and {by_name}",
        )
    if approved := [other.name for other in _rivals(fleet, feature) if other.open and other.approval]:
        raise Conflict(
            f"{feature.name} is an attempt at the same task as {listed(approved)}, which is approved too",
            hint=f"`{command('pick', feature.name)}` abandons the others, and {by_name}",
        )
