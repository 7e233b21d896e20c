"""`pr`: push exactly the approved commit, and open or update its pull request."""

import re
import time

from woodlot.forges import catalog
from woodlot.forges.forge import Forge, OpenPull
from woodlot.model.errors import CheckError, Conflict, External, NotFound, WrongState
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, PullRequest
from woodlot.model.landing import pull_requests
from woodlot.model.landing.ci import CiStatus
from woodlot.model.results import Done
from woodlot.model.sandbox.secrets import masked
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.spawning.issues import closing_line
from woodlot.model.text import first_line, listed
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.last_check import admit
from woodlot.operations.landing.merge_check import Candidate
from woodlot.operations.landing.pre_push import before_push
from woodlot.operations.landing.reject import reject
from woodlot.operations.landing.require_pass import require_pass
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.repository.fetch import fetch
from woodlot.operations.repository.forge import accepted_forge
from woodlot.operations.repository.stacks import open_parent
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.frozen import review_of
from woodlot.operations.review.submodule_notes import is_unpushed, push_command
from woodlot.operations.worktree.secrets import known_secrets
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.store.polling import Schedule
from woodlot.system import clock, remotes, submodules
from woodlot.system.git import Git

_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template\.(md|txt)", re.IGNORECASE)


@operation("pr")
def open_pull_request(
    fleet: Fleet,
    feature: Feature,
    *,
    draft: bool = False,
    with_task: bool = False,
    anyway: bool = False,
    no_cache: bool = False,
) -> Done:
    """`with_task` also publishes the task and the plan. `anyway` pushes a commit that does not pass."""
    if no_cache:
        fleet.distrust_earlier_results()
    with fleet.working_on(feature, Purpose.PUSHING) as feature:
        workspace = Workspace(fleet, feature)
        _leave_stand_in(workspace)
        publish(workspace, draft=draft, with_task=with_task, anyway=anyway)
        workspace.update(landings.comments_answered)
    return Done(workspace.feature, pull_requests.pr_of(workspace.feature).url)


def publish(
    workspace: Workspace, *, draft: bool = False, with_task: bool = False, anyway: bool = False
) -> None:
    fleet, feature, git, commit = (
        workspace.fleet,
        workspace.feature,
        workspace.gate_git,
        approved_commit(workspace),
    )
    assert feature.approval is not None
    theirs, ours = remotes.base_remote(git), remotes.push_remote(git, feature.branch)
    # Before the push, so that without a login nothing changes.
    forge, server = accepted_forge(fleet, workspace.repository, workspace.config)
    fork = catalog.hosted(git, ours, server)
    pull = forge.open_pull(fork, feature.branch)
    _refuse_stale(workspace, forge, pull)
    base = _require_base(workspace, theirs)
    _require_pushed_submodules(workspace, commit, base)
    checked = _checked(workspace, commit, base, anyway)
    _push(workspace, ours, commit, base)
    with_task = with_task or (feature.pr is not None and feature.pr.with_task)
    secrets = known_secrets(workspace)
    ours_text = masked(_description(workspace, checked, with_task), secrets)
    if pull is None:
        body = pull_requests.in_template(ours_text, _template(workspace, base))
        title = masked(_title(git, commit), secrets)
        forge.create_pull(fork, feature.branch, feature.target, title, body, draft=draft)
        pull = forge.open_pull(fork, feature.branch)
    if pull is None:
        raise External(
            f"{forge.name} does not show the new pull request yet", hint=command("pr", feature.name)
        )
    if pull.base != feature.target:
        forge.move_pull(pull.number, feature.target)
    if (body := pull_requests.refreshed(pull.body, ours_text)) != pull.body:
        forge.edit_pull(pull, body)
    workspace.files.save_environment(fleet.env, "forge")
    opened = PullRequest(
        pull.number,
        pull.url,
        ci_status=CiStatus.PENDING,
        last_checked=clock.now(),
        repository=str(forge.repository),
        pushed=commit,
        pushed_tree=git.tree_of(commit),
        pushed_at=time.time(),
        checked=checked,
        with_task=with_task,
        server=server,
        base=feature.target,
        approved_at=feature.approval.at,
    )
    workspace.update(lambda now: landings.track(now, opened), did="pr", anyway=anyway)
    Schedule(fleet.home, workspace.repository.git_dir).hurry()
    wake_supervisor(fleet)


def _leave_stand_in(workspace: Workspace) -> None:
    """A stacked feature may lie on a stand-in for its parent's commit, which no remote will ever have."""
    feature, git = workspace.feature, workspace.repository.git
    if not (feature.parent and feature.approval):
        return
    if (parent := open_parent(workspace.fleet, feature)) and not pull_requests.is_pushed(parent):
        raise WrongState(
            f"{feature.name} is built on {parent.name}, whose latest request has no pull request yet",
            hint=f"approve {parent.name}, then run `{command('pr', parent.name)}`",
        )
    if not git.text("branch", "--remotes", "--contains", feature.base_commit):
        bring_base_in(workspace, tell_agent=True)


def _refuse_stale(workspace: Workspace, forge: Forge, pull: OpenPull | None) -> None:
    feature = workspace.feature
    if pull and pull.base not in (feature.target, feature.pr and feature.pr.base):
        raise Conflict(
            f"{pull.url} is for this branch, but goes into {pull.base}, not {feature.target}",
            hint=f"change its base on {forge.name}, or close it",
        )
    if pull is None and feature.pr and feature.tracked:
        seen = forge.sight([feature.pr.number]).get(feature.pr.number)
        if seen and pull_requests.has_landed(feature, seen):
            raise WrongState(f"{feature.pr.url} has been merged", hint="woodlot sync")


def _require_base(workspace: Workspace, remote: str) -> str:
    """Commits that only lie under the feature were not reviewed, so they must be on the remote already."""
    feature = workspace.feature
    tip = fetch(workspace.fleet, workspace.repository, remote, feature.target)
    if tip is None:
        raise NotFound(
            f"{remote} has no branch {feature.target} to merge into",
            hint="push that branch, or open its pull request, first",
        )
    if not workspace.gate_git.is_ancestor(review_of(feature).base, tip):
        raise WrongState(
            f"{feature.name} lies on commits that {remote}/{feature.target} lacks, and they would be pushed too",
            hint=f"push {feature.target} first, or `{command('update', feature.name)}` if it is behind;"
            ' with `land = "pr"`, features start from the remote',
        )
    return tip


def _require_pushed_submodules(workspace: Workspace, commit: str, tip: str) -> None:
    """Refuse a pointer that nobody else could check out, in any commit that the push would publish."""
    git = workspace.repository.git
    for row in git.text("rev-list", "--parents", commit, f"^{tip}", "--").splitlines():
        child, *parents = row.split()
        moves = submodules.moves(git, parents[0], child) if parents else []
        for move in filter(is_unpushed, moves):
            # A merge of the target brings pointers that are not this feature's to publish.
            is_the_targets = submodules.pointer_at(git, tip, move.path) == move.new
            if not is_the_targets and not submodules.is_at_origin(move.copies, move.new):
                raise WrongState(
                    f"no remote of the submodule {listed([move.path])} is known to have {move.new[:10]},"
                    " so nobody else could check the pull request out",
                    hint=f"push it with `{push_command(workspace, move)}`,"
                    f" then run `{command('pr', workspace.feature.name)}`",
                )


def _checked(workspace: Workspace, commit: str, tip: str, anyway: bool) -> str:
    """`tip` is the target's, on the remote."""
    feature = workspace.feature
    must_check_again = workspace.fleet.results_since or review_of(feature).flaky
    if feature.pr and feature.pr.pushed == commit and feature.pr.checked and not must_check_again:
        return feature.pr.checked
    share_submodule_commits(workspace)
    candidate = Candidate(commit, feature.target, review_of(feature).base, "the approved commit")
    try:
        return require_pass(workspace, candidate, "pr", anyway=anyway).summary
    except CheckError as failure:
        raise reject(workspace, failure, feature.target, tip, local=False) from None


def _push(workspace: Workspace, remote: str, commit: str, tip: str) -> None:
    feature, git = workspace.feature, workspace.gate_git
    admit(git, feature, tip=tip, before=git.merge_base(commit, tip) or tip, after=commit)
    there = fetch(workspace.fleet, workspace.repository, remote, feature.branch)
    workspace.update(lambda now: landings.push_to(now, remote))
    # woodlot may replace its own commits, but every tip that it has found there and did not push must stay.
    theirs = tuple(
        dict.fromkeys([*feature.found_pushed, *([there] if there and there not in feature.pushed else [])])
    )
    if there and any(
        git.is_ancestor(found, there) and not git.is_ancestor(found, commit) for found in theirs
    ):
        raise Conflict(
            f"someone else has pushed to {feature.branch} on {remote}",
            hint=f"merge or close the pull request on the forge, as {feature.host} cannot take their commits in"
            if feature.host
            else f"bring their commits in with `{command('update', feature.name)}`, then review again",
        )
    # Recorded first, so that after a kill the commit is still known as ours.
    workspace.update(lambda now: landings.begin_push(now, commit, theirs))
    if there != commit:
        before_push(workspace, remote, commit, there)
        workspace.fleet.report.step(f"Pushing {commit[:10]} to {remote}")
        remotes.push(git, remote, commit, feature.branch, expected=there)


def _description(workspace: Workspace, checked: str, with_task: bool) -> str:
    """Never a command, which may hold a secret, and the task only by choice, as nobody approved its words."""
    review, git, closes = (
        review_of(workspace.feature),
        workspace.gate_git,
        closing_line(workspace.feature.issue),
    )
    if not with_task:
        return pull_requests.description(review.message, "", "", checked, closes)
    path = workspace.feature.artifacts.get(Stage.PLAN)
    plan = git.resolve(f"{review.tree}:{path}") if path else None  # as approved, not as it may be on disk
    return pull_requests.description(
        review.message,
        workspace.files.task(),
        git.text("cat-file", "blob", plan) if plan else "",
        checked,
        closes,
    )


def _template(workspace: Workspace, commit: str) -> str:
    names = workspace.gate_git.fields("ls-tree", "-z", "--name-only", commit, "--", ".", ".github/", "docs/")
    name = next(filter(_TEMPLATE.fullmatch, names), None)
    return workspace.gate_git.written_text(f"{commit}:{name}") if name else ""


def _title(git: Git, commit: str) -> str:
    flags = ["-1", "--no-merges", "--first-parent", "--no-show-signature", "--encoding=UTF-8", "--format=%s"]
    return first_line(git.text("log", *flags, commit))[:256]
