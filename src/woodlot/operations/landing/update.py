"""`update`: bring the base's new commits into a feature, whose own work may be uncommitted.

`_plan` chooses the commit to bring in and works out the result, without touching the worktree. That plan is saved in
the feature's record before `_apply` moves the files and the branch, so the same command finishes one that was killed.
"""

from functools import partial

from woodlot.model.errors import Conflict, MergeConflict, NotFound, WoodlotError, WrongState
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need, Status, Update
from woodlot.model.landing.conflict_rules import conflict_reason
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.text import from_storable, listed, printable, storable
from woodlot.model.transitions import landings, reviews, runs
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Change, Workspace
from woodlot.operations.evidence.request import request_evidence_for_review
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.landing.merge_commit import merge_with_upstream, replay_commits
from woodlot.operations.landing.rewritten_branch import tip_before_rewrite
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.fetch import fetch_or_use_last, followed_remote
from woodlot.operations.repository.stacks import open_parent, submitted_commit
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.send import must_wait_for_slot, wake_agent
from woodlot.operations.worktree.checkpoints import is_build_output, save_checkpoint
from woodlot.operations.worktree.landed import base_with_lost_work, with_lost_landings
from woodlot.operations.worktree.submodules import follow_pointers
from woodlot.system import files
from woodlot.system.checkout import Checkout
from woodlot.system.conflict_markers import with_named_sides
from woodlot.system.git import Git, null_terminated, unmerged_paths
from woodlot.system.merge_drivers import wrongly_merged_paths
from woodlot.system.programs import Killed
from woodlot.system.snapshot import raw_diff, tree_with_entries


@operation("update")
@relayed
def update(fleet: Fleet, feature: Feature) -> Done:
    """Bring the base's new commits into a feature. An approval carries over if they merge cleanly."""
    if fleet.caller.sandboxed:
        return ask_supervisor(fleet, feature, "update")
    if fleet.caller.is_agent:
        refuse_while_asked(fleet, feature)

    with fleet.working_on(feature, Purpose.UPDATING) as feature:
        workspace = Workspace(fleet, feature)
        summary = bring_base_in(workspace, tell_agent=not fleet.caller.is_agent)
        if workspace.feature.approval:
            refresh_check_ahead(workspace)
            request_evidence_for_review(workspace)
    return Done(workspace.feature, summary)


def bring_base_in(workspace: Workspace, *, tell_agent: bool) -> str:
    """Do an update, or finish one that was killed, and return a summary. Needs the feature's lock.

    If it leaves conflicts in the worktree, it raises Conflict. With `tell_agent`, the agent is asked to resolve them.
    Without it the agent is the caller, and the error has those instructions.
    """
    lead = workspace.lead
    feature = lead.feature
    refuse_closed(feature)
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW) and not feature.blocked_by(Need.STEP):
        raise WrongState(
            f"{feature.name} is not being worked on or reviewed", hint=command("show", feature.name)
        )

    # Every repository is planned before any is touched, so that a refusal in one changes none.
    plans = {}
    for member in workspace.members:
        with member.labelling_errors():
            plan = _plan_or_resume(member)
        if plan:
            plans[member] = plan
    if not plans:
        sources = listed(dict.fromkeys(member.feature.base_branch for member in workspace.members))
        return f"{feature.name} has everything that {sources} has."

    lead.update_members((member, partial(landings.begin_update, plan=plan)) for member, plan in plans.items())
    for member, plan in plans.items():
        _apply(member, plan)

    source = listed(
        dict.fromkeys(
            _source_name(member.feature, is_others_push=plan.theirs) for member, plan in plans.items()
        )
    )
    conflicts = tuple(
        member.feature.path_prefix + path for member, plan in plans.items() for path in _conflicts_of(plan)
    )
    instructions = prompts.conflicts(feature, source, conflicts) if conflicts else ""
    with_message = queue_message(lead.files, instructions if tell_agent and feature.holder else "")
    calls_agent_back = bool(conflicts) and tell_agent
    must_wait = feature.awaits_slot or (calls_agent_back and must_wait_for_slot(lead))

    changes: list[tuple[Workspace, Change]] = [
        (member, partial(landings.finish_update, plan=plan, conflicts=_conflicts_of(plan)))
        for member, plan in plans.items()
    ]
    changes.append((lead, lambda current: with_message(runs.set_awaiting_slot(current, must_wait))))
    lead.update_members(changes, did="update", why=conflict_reason(source, conflicts) if conflicts else "")
    save_checkpoint(lead, "after an update")

    if not conflicts:
        summary = f"Brought {source} into {feature.name}."
        if lead.feature.approval:
            summary += " The approval carries over."
        return summary
    if not tell_agent:
        raise Conflict(instructions)

    wake_agent(lead)
    hint = (
        "its agent has been told"
        if feature.holder
        else f"resolve them, then `{command('ready', feature.name)}`"
    )
    raise Conflict(
        f"bringing {source} into {feature.name} has left conflicts to resolve in {listed(conflicts)}",
        hint=hint,
    )


def _plan_or_resume(workspace: Workspace) -> Update | None:
    """Return one repository's update: the one that was killed, or a new plan. None means that nothing is new."""
    workspace.require_own_branch()
    if workspace.feature.updating:
        save_checkpoint(workspace, "before the rest of an update", staged_too=True)
        return workspace.feature.updating

    _retarget_if_needed(workspace)
    plan = _plan(workspace)
    if plan is None:
        workspace.update(lambda current: landings.set_conflicting_branch(current, ""))
    return plan


def _conflicts_of(plan: Update) -> tuple[str, ...]:
    return tuple(printable(path) for path in unmerged_paths(map(from_storable, plan.unmerged)))


def _source_name(feature: Feature, *, is_others_push: bool) -> str:
    """Return the name of the branch whose commits an update brings in."""
    if is_others_push:
        return f"{feature.remote}/{feature.branch}"
    return feature.conflicting_branch or feature.base_branch


def _retarget_if_needed(workspace: Workspace) -> None:
    """Give the feature a new target if its own is gone, or a merge into another has failed."""
    name = workspace.feature.name
    target = workspace.feature.target
    places = [f"refs/heads/{target}"]
    if not _target_was_abandoned(workspace):  # what it has pushed stays on the remote, and leads nowhere
        places.append(f"refs/remotes/*/{target}")
    if not workspace.git.text("for-each-ref", *places):
        default = resolve_base(workspace.repository, "", workspace.config)
        workspace.fleet.warn(f"the branch {target} is gone, so {name} now builds on {default.name}")
        workspace.update(lambda feature: landings.retarget(feature, default.target, default.name))

    failed_on = workspace.feature.conflicting_branch
    if failed_on not in ("", workspace.feature.target) and workspace.git.tip(failed_on):
        workspace.fleet.warn(f"{name} now builds on {failed_on}, as you tried to merge it there")
        workspace.update(lambda feature: landings.retarget(feature, failed_on, failed_on))


def _target_was_abandoned(workspace: Workspace) -> bool:
    """Whether the feature's target was the branch of a feature that has been abandoned."""
    feature = workspace.feature
    return any(
        (other.git_dir, other.branch, other.status) == (feature.git_dir, feature.target, Status.ABANDONED)
        for other in workspace.fleet.registry.read().features.values()
    )


# Planning an update


def _plan(workspace: Workspace) -> Update | None:
    """Work out the files and the commit that an update leads to, and save a checkpoint. None means nothing is new."""
    feature = workspace.feature
    git = workspace.git
    checkout = Checkout(git)
    operation = checkout.operation_in_progress()
    if operation or git.text("ls-files", "--unmerged"):
        raise Conflict(
            f"{feature.name} is in the middle of a git {operation or 'merge'}",
            hint=f"resolve it, then run `{command('ready', feature.name)}`",
        )

    # Other people's commits on the feature's own branch come first. They are part of the change, so they need review.
    others_tip = _pushed_by_others(workspace)
    new_base = others_tip or _latest_base(workspace)
    if new_base is None:
        raise NotFound(
            f"the base branch {feature.target} does not exist",
            hint=f"create it again; or, once {feature.name} is approved, a person can run"
            f" `{command('merge', feature.name, '--into BRANCH')}`",
        )

    head = git.head()
    snapshot = workspace.snapshot()
    replaced_tip = tip_before_rewrite(workspace, others_tip)
    regains_work = False
    to_merge = new_base
    regained_conflicts: tuple[str, ...] = ()
    if replaced_tip:
        # From the common ancestor, what they have removed would look like this feature's own work, and stay.
        old_base = replaced_tip
        workspace.fleet.warn(
            f"someone has rewritten {feature.branch} on {feature.remote}; what they removed is removed here too"
        )
    elif others_tip:
        old_base = git.merge_base(head, others_tip) or workspace.fork_point(head)
    else:
        recorded_base = workspace.fork_point(head)
        new_base = _keeping_pulled_commits(workspace, recorded_base, new_base)
        old_base = base_with_lost_work(workspace, recorded_base, new_base)
        to_merge, regained_conflicts = with_lost_landings(workspace, old_base, new_base)
        regains_work = old_base != recorded_base or to_merge != new_base
    if regains_work:
        workspace.update(reviews.forget_reviews)  # landing it again is news
        workspace.fleet.warn(
            f"{feature.target} no longer has what {feature.name} merged earlier, so that is part of its change again"
        )
    if not (replaced_tip or regains_work) and _is_up_to_date(workspace, head, old_base, new_base):
        return None

    merged = git.merge_trees(snapshot.tree, to_merge, base=old_base)
    theirs = _source_name(feature, is_others_push=bool(others_tip))
    merged = with_named_sides(git, merged, old_base, ours="your change", theirs=theirs)
    if regained_conflicts:
        merged = merged._replace(unmerged=regained_conflicts + merged.unmerged, clean=False)
    overwritten = checkout.in_the_way(snapshot.tree, merged.tree)
    precious = [path for path in overwritten if not _is_replaceable(workspace, path)]
    if precious:
        raise Conflict(
            f"the update would overwrite {listed(precious)}", hint="move them away, then run it again"
        )

    new_head, leaves_merge_open = _new_head(workspace, head, old_base, new_base)
    _save_checkpoint_before(workspace, overwritten)

    approval = feature.approval
    is_as_approved = (
        approval is not None
        and approval.tree == snapshot.tree
        and approval.commit == head
        and not snapshot.large
    )
    wrongly_merged = wrongly_merged_paths(
        git, base=old_base, change=snapshot.tree, new_base=to_merge, merged=merged.tree
    )
    if wrongly_merged:
        workspace.fleet.warn(
            f"in {listed(wrongly_merged)}, the merge driver has kept only one side's change, or lines of the old base"
        )
    keeps_approval = is_as_approved and merged.clean and not (others_tip or wrongly_merged or regains_work)
    return Update(
        new_base,
        head,
        new_head,
        snapshot.tree,
        merged.tree,
        leaves_merge_open,
        tuple(map(storable, merged.unmerged)),
        keeps_approval,
        bool(others_tip),
    )


def _is_up_to_date(workspace: Workspace, head: str, old_base: str, new_base: str) -> bool:
    """Whether `new_base` has nothing to bring in."""
    feature = workspace.feature
    git = workspace.git
    if feature.controller and old_base != feature.base_commit and git.is_ancestor(new_base, old_base):
        return True  # on a host, it has taken in more of the target than its controller has yet sent
    if old_base == new_base:
        return True
    return git.is_ancestor(new_base, head) and feature.base_branch != feature.target


def _is_replaceable(workspace: Workspace, path: str) -> bool:
    """Whether an update may overwrite a file: it is a build's output, or a generated file that a checkpoint holds."""
    if is_build_output(workspace, path):
        return True
    return workspace.generated_files.unchanged(path) and not workspace.is_large(path)


def _save_checkpoint_before(workspace: Workspace, overwritten: list[str]) -> None:
    """Save a checkpoint, and warn of the overwritten files that are only presumed to be generated."""
    checkpoint = save_checkpoint(workspace, "before an update", staged_too=True)
    if checkpoint is None:
        return
    changed_by_set_up = [path for path in overwritten if not is_build_output(workspace, path)]
    if changed_by_set_up:
        workspace.fleet.warn(
            f"{listed(changed_by_set_up)} changed during set-up, and the base's version replaces them;"
            f" checkpoint {checkpoint.number} has them"
        )


def _new_head(workspace: Workspace, head: str, old_base: str, new_base: str) -> tuple[str, bool]:
    """Return the commit that the branch moves to, and whether a merge is left open on it."""
    feature = workspace.feature
    git = workspace.git
    if git.is_ancestor(head, old_base):
        return new_base, False  # the feature has no commits of its own

    merged = git.merge_trees(head, new_base, base=old_base)
    if git.is_ancestor(old_base, new_base):
        if not merged.clean:
            return head, True
        message = f"Merge commit '{new_base[:10]}' into {feature.branch}"
        return git.commit(merged.tree, [head, new_base], message), False

    # What the feature was built on was squashed or dropped, and must not come back through its history.
    replayed = replay_commits(git, old_base, head, new_base, merged.tree) if merged.clean else None
    if replayed:
        return replayed, False

    outcome = "are now one commit" if merged.clean else "are now uncommitted changes"
    workspace.fleet.warn(
        f"the base of {feature.name} was rewritten, and its commits conflict with the new one, so they {outcome};"
        f" `git log {old_base[:10]}..{head[:10]}` shows them as they were"
    )
    if not merged.clean:
        return new_base, False
    reviewed_message = feature.review.message if feature.review else ""
    message = reviewed_message or feature.proposed_message or feature.name
    return git.commit(merged.tree, [new_base], message), False


# Choosing the commit to bring in


def _pushed_by_others(workspace: Workspace) -> str | None:
    """Return the remote tip of the feature's branch, if others have added or removed commits there."""
    feature = workspace.feature
    remote_tip = None
    if feature.remote:
        remote_tip = fetch_or_use_last(workspace.fleet, workspace.repository, feature.remote, feature.branch)
    if tip_before_rewrite(workspace, remote_tip):
        return remote_tip

    others_tips = (remote_tip,) if remote_tip and remote_tip not in feature.pushed else feature.found_pushed
    if all(workspace.git.is_ancestor(tip, "HEAD") for tip in others_tips):
        return None
    return remote_tip


def _latest_base(workspace: Workspace) -> str | None:
    """Return the newest commit of what the feature is built on, or None if that branch does not exist."""
    feature = workspace.feature
    git = workspace.git
    if feature.controller:  # on a host, it is what the controller has pushed
        return git.resolve(feature.ref("target"))

    parent = open_parent(workspace.fleet, feature)
    if parent:
        return submitted_commit(workspace.fleet, parent) or feature.base_commit

    remote = followed_remote(git, feature)
    if remote:
        remote_tip = fetch_or_use_last(workspace.fleet, workspace.repository, remote, feature.target)
        return _with_local_commits(workspace, remote_tip)
    return git.tip(feature.target)


def _with_local_commits(workspace: Workspace, remote_tip: str | None) -> str | None:
    """Return the target's remote tip, with the local target's own commits if the feature needs those too.

    It does if a merge has failed on the local target. Without a pull request, it also does if it has some of them
    already, or started from the local target and that is up to date.
    """
    feature = workspace.feature
    git = workspace.git
    local_tip = git.tip(feature.target)
    if remote_tip is None or local_tip is None or git.is_ancestor(local_tip, remote_tip):
        return remote_tip

    only_local = set(git.commits(local_tip, without=[remote_tip]))
    if not feature.conflicting_branch:
        if feature.tracked:
            return remote_tip
        is_from_local = feature.base_branch == feature.target and git.is_ancestor(remote_tip, local_tip)
        if not is_from_local and only_local.isdisjoint(
            git.commits(feature.base_commit, without=[remote_tip])
        ):
            return remote_tip

    if git.is_ancestor(remote_tip, local_tip):
        return local_tip
    if not git.commits(local_tip, remote_tip, without=[feature.base_commit]):
        return feature.base_commit  # it has both already
    return _merge_of_both(workspace, local_tip, remote_tip, feature.base_branch)


def _keeping_pulled_commits(workspace: Workspace, old_base: str, new_base: str) -> str:
    """Return `new_base`, with any commits that the feature has pulled from the target's upstream and it lacks."""
    feature = workspace.feature
    if feature.base_branch != feature.target or not workspace.took_from_upstream(old_base, new_base):
        return new_base
    if workspace.git.is_ancestor(new_base, old_base):
        return old_base
    return _merge_of_both(workspace, new_base, old_base, "upstream")


def _merge_of_both(workspace: Workspace, local_tip: str, upstream_tip: str, upstream_name: str) -> str:
    """Return a merge commit of the local target and its upstream. A conflict between them is for a person."""
    target = workspace.feature.target
    try:
        return merge_with_upstream(workspace.landing_git, local_tip, upstream_tip, upstream_name, target)
    except MergeConflict as failure:
        hint = f"merge {upstream_name} into {target} yourself, then update again"
        raise Conflict(f"{upstream_name} cannot come in: {failure.message}", hint=hint) from None


# Applying a plan


def _apply(workspace: Workspace, plan: Update) -> None:
    """Move the worktree's files, its branch and its index as planned. Each step is safe to repeat after a kill."""
    git = workspace.git
    checkout = Checkout(git)
    in_the_way = checkout.in_the_way(plan.old_tree, plan.new_tree)
    edited = [path for path in in_the_way if not _is_replaceable(workspace, path)]
    checkout.move(plan.old_tree, plan.new_tree, keep=edited, index=False)

    if git.head() == plan.old_head:
        git.move_branch(workspace.feature.branch, old=plan.old_head, new=plan.new_head, reason="update")
    if plan.merging:
        files.write_atomically(git.path("MERGE_HEAD"), f"{plan.base}\n".encode())
    workspace.stage(_tree_to_stage(workspace, plan))
    if plan.unmerged:
        _mark_conflicts_in_index(git, plan)

    try:
        follow_pointers(workspace, git.changed_paths(plan.old_tree, plan.new_tree))
    except Killed:
        raise
    except WoodlotError as error:
        # A submodule's remote may never answer, and the feature must not wait for it.
        workspace.fleet.warn(
            f"{error.report()}\n\nThe update goes on; `git submodule update --init` tries that again"
        )

    if edited:
        workspace.fleet.warn(f"{listed(edited)} changed during the update, and lack the base's changes")


def _tree_to_stage(workspace: Workspace, plan: Update) -> str:
    """Return what the index is to hold.

    `git merge --abort` discards what is staged, so an open merge leaves uncommitted work out, or warns if it cannot.
    """
    if not plan.merging:
        return plan.new_tree
    git = workspace.git
    uncommitted = raw_diff(git, "diff-tree", "-r", plan.old_tree, plan.old_head)
    needed = {
        *git.changed_paths(plan.old_tree, plan.new_tree),
        *git.fields("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"),
    }
    at_risk = [entry.path for entry in uncommitted if entry.path in needed]
    if at_risk:
        workspace.fleet.warn(
            f"`git merge --abort` would discard the uncommitted changes to {listed(at_risk)};"
            f" `{command('checkpoints', workspace.feature.name)}` has them from before the update"
        )
    return tree_with_entries(git, plan.new_tree, [entry for entry in uncommitted if entry.path not in needed])


def _mark_conflicts_in_index(git: Git, plan: Update) -> None:
    """Leave the index as `git merge` would, so that git's own tools show the conflicts."""
    stages = [from_storable(row) for row in plan.unmerged]
    null_id = "0" * len(plan.base)
    removals = [f"0 {null_id}\t{path}" for path in unmerged_paths(stages)]
    git.run("update-index", "-z", "--index-info", stdin=null_terminated([*removals, *stages]))
