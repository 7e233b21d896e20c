"""`update`: bring the base's new commits into a feature, whose own work may be uncommitted."""

from woodlot.model.errors import Conflict, MergeConflict, NotFound, WoodlotError, WrongState
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Update
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.text import from_storable, listed, printable, storable
from woodlot.model.transitions import landings, runs
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.ask_supervisor import ask_supervisor
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.landing.merge_commit import join, replay
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.fetch import fetched, followed_remote
from woodlot.operations.repository.stacks import open_parent, submitted_commit
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.sessions.ask import refuse_while_asked
from woodlot.operations.sessions.send import must_wait_for_a_place, rouse
from woodlot.operations.worktree.checkpoints import is_build, save_checkpoint
from woodlot.operations.worktree.submodules import follow_pointers
from woodlot.system import files
from woodlot.system.checkout import Checkout
from woodlot.system.git import null_terminated, unmerged_paths
from woodlot.system.programs import Killed


@operation("update")
@relayed
def update(fleet: Fleet, feature: Feature) -> Done:
    if fleet.caller.sandboxed:
        return ask_supervisor(fleet, feature, "update")
    if fleet.caller.is_agent:
        refuse_while_asked(fleet, feature)
    with fleet.working_on(feature, Purpose.UPDATING) as feature:
        workspace = Workspace(fleet, feature)
        summary = bring_base_in(workspace, tell_agent=not fleet.caller.is_agent)
        if workspace.feature.approval:
            refresh_check_ahead(workspace)
    return Done(workspace.feature, summary)


def bring_base_in(workspace: Workspace, *, tell_agent: bool) -> str:
    feature = workspace.feature
    refuse_closed(feature)
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        raise WrongState(
            f"{feature.name} is not being worked on or reviewed", hint=command("show", feature.name)
        )
    workspace.require_own_branch()
    if not feature.updating:
        feature = _retargeted(workspace)
    plan = feature.updating or _plan(workspace)
    if plan is None:
        workspace.update(lambda feature: landings.clashed(feature, ""))
        return f"{feature.name} has everything that {feature.base_branch} has."
    workspace.update(lambda feature: landings.begin_update(feature, plan))
    _carry_out(workspace, plan)
    source = (
        f"{feature.remote}/{feature.branch}" if plan.theirs else feature.clashed_with or feature.base_branch
    )
    conflicts = tuple(map(printable, unmerged_paths(map(from_storable, plan.unmerged))))
    told = prompts.conflicts(source, conflicts) if conflicts else ""
    post = queue_message(workspace.files, told if tell_agent and feature.holder else "")
    waits = feature.awaits_place or (bool(conflicts) and tell_agent and must_wait_for_a_place(workspace))
    workspace.update(
        lambda now: post(runs.awaiting_place(landings.finish_update(now, plan, conflicts), waits)),
        did="update",
    )
    save_checkpoint(workspace, "after an update")
    if not conflicts:
        kept = " The approval carries over." if workspace.feature.approval else ""
        return f"Brought {source} into {feature.name}.{kept}"
    if not tell_agent:
        raise Conflict(told)
    rouse(workspace)
    raise Conflict(
        f"{feature.name} now has {source}, with conflicts to resolve in {listed(conflicts)}",
        hint="its agent has been told"
        if feature.holder
        else f"resolve them, then `{command('ready', feature.name)}`",
    )


def _retargeted(workspace: Workspace) -> Feature:
    """If its target is gone, or a merge into another branch has failed."""
    name, target = workspace.feature.name, workspace.feature.target
    if not workspace.git.text("for-each-ref", f"refs/heads/{target}", f"refs/remotes/*/{target}"):
        usual = resolve_base(workspace.repository, "", workspace.config)
        workspace.fleet.warn(f"the branch {target} is gone, so {name} now builds on {usual.name}")
        workspace.update(lambda now: landings.retarget(now, usual.target, usual.name))
    tried = workspace.feature.clashed_with
    if tried not in ("", workspace.feature.target) and workspace.git.tip(tried):
        workspace.fleet.warn(f"{name} now builds on {tried}, as you tried to merge it there")
        workspace.update(lambda now: landings.retarget(now, tried, tried))
    return workspace.feature


def _plan(workspace: Workspace) -> Update | None:
    feature, git, checkout = workspace.feature, workspace.git, Checkout(workspace.git)
    if (operation := checkout.operation_in_progress()) or git.text("ls-files", "--unmerged"):
        raise Conflict(
            f"{feature.name} is in the middle of a {operation or 'merge'}",
            hint=f"resolve it, then run `{command('ready', feature.name)}`",
        )
    pushed = pushed_by_others(workspace)
    base = pushed or latest_base(workspace)
    if base is None:
        raise NotFound(
            f"the base branch {feature.target} does not exist",
            hint=f"create it again; or, once {feature.name} is approved, a person can run"
            f" `{command('merge', feature.name, '--into BRANCH')}`",
        )
    head, (tree, _, large, _) = git.head(), workspace.snapshot()
    fork = (pushed and git.merge_base(head, pushed)) or workspace.fork_point(head)
    if not pushed and feature.base_branch == feature.target and workspace.took_from_upstream(fork, base):
        base = fork if git.is_ancestor(base, fork) else joined(workspace, base, fork, "upstream")
    if feature.desk and fork != feature.base_commit and git.is_ancestor(base, fork):
        return None  # it has taken in more of the target than its desk has yet given it
    if fork == base or (git.is_ancestor(base, head) and feature.base_branch != feature.target):
        return None
    work = git.merge_trees(tree, base, base=fork)
    in_the_way = checkout.in_the_way(tree, work.tree)
    if obstacles := [path for path in in_the_way if not _is_replaceable(workspace, path)]:
        raise Conflict(
            f"the update would overwrite {listed(obstacles)}", hint="move them away, then run it again"
        )
    new_head, merging = _new_head(workspace, head, fork, base)
    saved = save_checkpoint(workspace, "before an update", staged_too=True)
    if saved and (guessed := [path for path in in_the_way if not is_build(workspace, path)]):
        workspace.fleet.warn(
            f"{listed(guessed)} changed during set-up, and the base's version replaces them;"
            f" checkpoint {saved.number} has them"
        )
    approval = feature.approval
    approved = approval is not None and (approval.tree, approval.commit) == (tree, head) and not large
    return Update(
        base,
        head,
        new_head,
        tree,
        work.tree,
        merging,
        tuple(map(storable, work.unmerged)),
        approved and work.clean and not pushed,
        bool(pushed),
    )


def _is_replaceable(workspace: Workspace, path: str) -> bool:
    """A by-product, which the checkpoint before the update holds."""
    return is_build(workspace, path) or (
        workspace.byproducts.unchanged(path) and not workspace.is_large(path)
    )


def _new_head(workspace: Workspace, head: str, fork: str, base: str) -> tuple[str, bool]:
    """Where the branch goes, and whether a merge is left open on it."""
    feature, git = workspace.feature, workspace.git
    if git.is_ancestor(head, fork):
        return base, False  # it has no commits of its own
    committed = git.merge_trees(head, base, base=fork)
    if not git.is_ancestor(fork, base):
        # What it was built on was squashed or dropped, and must not come back through its history.
        if feature.parent and committed.clean and (replayed := replay(git, fork, head, base, committed.tree)):
            return replayed, False
        message = (feature.review and feature.review.message) or feature.proposed_message or feature.name
        return git.commit(committed.tree, [base], message) if committed.clean else base, False
    if not committed.clean:
        return head, True
    message = f"Merge commit '{base[:10]}' into {feature.branch}"
    return git.commit(committed.tree, [head, base], message), False


def _carry_out(workspace: Workspace, plan: Update) -> None:
    git, checkout = workspace.git, Checkout(workspace.git)
    edited = [
        path
        for path in checkout.in_the_way(plan.old_tree, plan.new_tree)
        if not _is_replaceable(workspace, path)
    ]
    checkout.move(plan.old_tree, plan.new_tree, keep=edited, index=False)
    if git.head() == plan.old_head:
        git.move_branch(workspace.feature.branch, old=plan.old_head, new=plan.new_head, reason="update")
    if plan.merging:
        files.write_atomically(git.path("MERGE_HEAD"), f"{plan.base}\n".encode())
    workspace.stage(plan.new_tree)
    if unmerged := list(map(from_storable, plan.unmerged)):
        # As after `git merge`, so that git's own tools show the conflicts.
        gone = [f"0 {'0' * len(plan.base)}\t{path}" for path in unmerged_paths(unmerged)]
        git.run("update-index", "-z", "--index-info", stdin=null_terminated([*gone, *unmerged]))
    try:
        follow_pointers(workspace, git.changed_paths(plan.old_tree, plan.new_tree))
    except Killed:
        raise
    except WoodlotError as problem:  # the remote may never answer, and the feature must not wait for it
        workspace.fleet.warn(
            f"{problem.report()}\n\nThe update goes on; `git submodule update --init` tries that again"
        )
    if edited:
        workspace.fleet.warn(f"{listed(edited)} changed during the update, and lack the base's changes")


# FOLDED IN: Which commit an `update` brings in.


def pushed_by_others(workspace: Workspace) -> str | None:
    """Their commits on the feature's own branch come first. They are part of the change, so they need review."""
    feature = workspace.feature
    there = (
        fetched(workspace.fleet, workspace.repository, feature.remote, feature.branch)
        if feature.remote
        else None
    )
    theirs = [there] if there and there not in feature.pushed else feature.found_pushed
    return there if any(not workspace.git.is_ancestor(tip, "HEAD") for tip in theirs) else None


def latest_base(workspace: Workspace) -> str | None:
    feature, git = workspace.feature, workspace.git
    if feature.desk:
        return git.resolve(feature.ref("target"))
    if parent := open_parent(workspace.fleet, feature):
        return submitted_commit(workspace.fleet, parent) or feature.base_commit
    if remote := followed_remote(git, feature):
        return _with_local(workspace, fetched(workspace.fleet, workspace.repository, remote, feature.target))
    return git.tip(feature.target)


def _with_local(workspace: Workspace, theirs: str | None) -> str | None:
    """The local target comes in too if a merge has failed on it, or if it came in before."""
    feature, git = workspace.feature, workspace.git
    local = git.tip(feature.target)
    if theirs is None or local is None or git.is_ancestor(local, theirs):
        return theirs
    only_local = set(git.commits(local, without=[theirs]))
    if not feature.clashed_with and (
        feature.tracked or only_local.isdisjoint(git.commits(feature.base_commit, without=[theirs]))
    ):
        return theirs
    if git.is_ancestor(theirs, local):
        return local
    if not git.commits(local, theirs, without=[feature.base_commit]):
        return feature.base_commit
    return joined(workspace, local, theirs, feature.base_branch)


def joined(workspace: Workspace, local: str, theirs: str, source: str) -> str:
    target = workspace.feature.target
    try:
        return join(workspace.landing_git, local, theirs, source, target)
    except MergeConflict as failure:
        hint = f"merge {source} into {target} yourself, then update again"
        raise Conflict(f"{source} cannot come in: {failure.message}", hint=hint) from None
