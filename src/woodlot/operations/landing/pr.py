"""`pr`: push exactly the approved commit, and open or update its pull request."""

import re
import time
from contextlib import suppress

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
from woodlot.operations.evidence.request import evidence_so_far
from woodlot.operations.landing.merge_check import Candidate, has_ever_failed
from woodlot.operations.landing.pre_push import before_push
from woodlot.operations.landing.reject import reject
from woodlot.operations.landing.require_pass import require_pass
from woodlot.operations.landing.rewritten_branch import tip_before_rewrite
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.landing.verify_approved import require_only_approved
from woodlot.operations.repository.fetch import fetch
from woodlot.operations.repository.forge import accepted_forge
from woodlot.operations.repository.stacks import open_parent
from woodlot.operations.review.approved import approved_commit
from woodlot.operations.review.submitted import review_of
from woodlot.operations.review.submodule_notes import is_unpushed, push_command
from woodlot.operations.worktree.secrets import known_secrets
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.store.polling import Schedule
from woodlot.system import clock, remotes, submodules
from woodlot.system.git import Git

_TEMPLATE_PATH = re.compile(r"(\.github/|docs/)?pull_request_template\.(md|txt)", re.IGNORECASE)
_LONGEST_TITLE = 256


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
    """Push an approved feature, and open or update its pull request. The result's summary is its URL.

    `with_task` also publishes the task and the plan. `anyway` pushes a commit that does not pass its check.
    """
    if no_cache:
        fleet.distrust_earlier_results()
    with fleet.working_on(feature, Purpose.PUSHING) as feature:
        workspace = Workspace(fleet, feature)
        _move_onto_pushed_parent(workspace)
        push_and_open(workspace, draft=draft, with_task=with_task, anyway=anyway)
        workspace.update(landings.comments_answered)
    return Done(workspace.feature, pull_requests.pr_of(workspace.feature).url)


def push_and_open(
    workspace: Workspace, *, draft: bool = False, with_task: bool = False, anyway: bool = False
) -> None:
    """Check and push the approved commit, open or update its pull request, and start following that.

    Needs the feature's lock.
    """
    fleet = workspace.fleet
    feature = workspace.feature
    git = workspace.gate_git
    commit = approved_commit(workspace)
    assert feature.approval is not None

    base_remote = remotes.base_remote(git)
    push_remote = remotes.push_remote(git, feature.branch)
    # The forge is asked before the push, so that nothing changes if the person is not logged in.
    forge, server = accepted_forge(fleet, workspace.repository, workspace.config)
    head_repository = catalog.repository_of_remote(git, push_remote, server)
    pull = forge.find_open_pull(head_repository, feature.branch)
    _refuse_wrong_or_merged_pull(workspace, forge, pull)

    target_tip = _fetch_target(workspace, base_remote)
    _require_pushed_submodules(workspace, commit, target_tip)
    check_summary = _check_commit(workspace, commit, target_tip, anyway)
    _push(workspace, push_remote, commit, target_tip)

    with_task = with_task or (feature.pr is not None and feature.pr.with_task)
    secrets = known_secrets(workspace)
    description = masked(_description(workspace, check_summary, with_task), secrets)
    if pull is None:
        body = pull_requests.in_template(description, _template(workspace, target_tip))
        title = masked(_title(git, commit), secrets)
        forge.create_pull(head_repository, feature.branch, feature.target, title, body, draft=draft)
        pull = forge.find_open_pull(head_repository, feature.branch)
    if pull is None:
        raise External(
            f"{forge.name} does not show the new pull request yet", hint=command("pr", feature.name)
        )
    _update_pull(forge, pull, feature.target, description)

    workspace.files.save_environment(fleet.env, "forge")
    record = PullRequest(
        pull.number,
        pull.url,
        ci_status=CiStatus.PENDING,
        last_checked=clock.now(),
        repository=str(forge.repository),
        pushed=commit,
        pushed_tree=git.tree_of(commit),
        pushed_at=time.time(),
        checked=check_summary,
        with_task=with_task,
        server=server,
        base=feature.target,
        approved_at=feature.approval.at,
    )
    workspace.update(lambda current: landings.track_pull_request(current, record), did="pr", anyway=anyway)
    Schedule(fleet.home, workspace.repository.git_dir).hurry()
    wake_supervisor(fleet)


def _move_onto_pushed_parent(workspace: Workspace) -> None:
    """Update a stacked feature onto its parent's pushed commit. Refuse if the parent has not been pushed.

    Until then it may lie on a placeholder for that commit, which no remote will ever have.
    """
    feature = workspace.feature
    if not (feature.parent and feature.approval):
        return

    parent = open_parent(workspace.fleet, feature)
    if parent and not pull_requests.is_pushed(parent):
        raise WrongState(
            f"{feature.name} is built on {parent.name}, whose latest request has no pull request yet",
            hint=f"approve {parent.name}, then run `{command('pr', parent.name)}`",
        )

    base_is_on_a_remote = workspace.repository.git.text(
        "branch", "--remotes", "--contains", feature.base_commit
    )
    if not base_is_on_a_remote:
        bring_base_in(workspace, tell_agent=True)


def _refuse_wrong_or_merged_pull(workspace: Workspace, forge: Forge, pull: OpenPull | None) -> None:
    """Refuse if the branch's open pull request goes into another branch, or the feature's own has been merged."""
    feature = workspace.feature
    if pull:
        recorded_base = feature.pr.base if feature.pr else None
        if pull.base not in (feature.target, recorded_base):
            raise Conflict(
                f"{pull.url} is for this branch, but goes into {pull.base}, not {feature.target}",
                hint=f"change its base on {forge.name}, or close it",
            )
    elif feature.pr and feature.tracked:
        status = forge.pull_statuses([feature.pr.number]).get(feature.pr.number)
        if status and pull_requests.has_landed(feature, status):
            raise WrongState(f"{feature.pr.url} has been merged", hint="woodlot sync")


def _fetch_target(workspace: Workspace, remote: str) -> str:
    """Fetch the target from the remote, and return its tip there. Refuse if it lacks the request's base.

    The commits that only lie under the feature were not reviewed, so they must be on the remote already.
    """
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


def _require_pushed_submodules(workspace: Workspace, commit: str, target_tip: str) -> None:
    """Refuse a submodule pointer that nobody else could check out, in any commit that the push would publish."""
    git = workspace.repository.git
    for row in git.text("rev-list", "--parents", commit, f"^{target_tip}", "--").splitlines():
        child, *parents = row.split()
        if not parents:
            continue
        for move in filter(is_unpushed, submodules.pointer_changes(git, parents[0], child)):
            # A merge of the target brings pointers that are not this feature's to publish.
            is_from_target = submodules.pointer_at(git, target_tip, move.path) == move.new
            if not is_from_target and not submodules.is_at_origin(move.copies, move.new):
                raise WrongState(
                    f"no remote of the submodule {listed([move.path])} is known to have {move.new[:10]},"
                    " so nobody else could check the pull request out",
                    hint=f"push it with `{push_command(workspace, move)}`,"
                    f" then run `{command('pr', workspace.feature.name)}`",
                )


def _check_commit(workspace: Workspace, commit: str, target_tip: str, anyway: bool) -> str:
    """Require a pass of the commit, unless it was checked for an earlier push, and return the check's summary.

    If the change is to blame for a failure, the feature is sent back to its agent.
    """
    feature = workspace.feature
    must_check_again = workspace.fleet.results_since or review_of(feature).flaky
    earlier_summary = feature.pr.checked if feature.pr and feature.pr.pushed == commit else ""
    if earlier_summary and not must_check_again and not has_ever_failed(workspace, commit):
        return earlier_summary

    share_submodule_commits(workspace)
    candidate = Candidate(commit, feature.target, review_of(feature).base, "the approved commit")
    try:
        return require_pass(workspace, candidate, "pr", anyway=anyway).summary
    except CheckError as failure:
        raise reject(workspace, failure, feature.target, target_tip, is_local_target=False) from None


def _push(workspace: Workspace, remote: str, commit: str, target_tip: str) -> None:
    """Push the commit to the feature's branch, if it holds only what was approved and overwrites nobody's work."""
    feature = workspace.feature
    git = workspace.gate_git
    fork_point = git.merge_base(commit, target_tip) or target_tip
    require_only_approved(git, feature, tip=target_tip, before=fork_point, after=commit)

    remote_tip = fetch(workspace.fleet, workspace.repository, remote, feature.branch)
    workspace.update(lambda current: landings.push_to(current, remote))

    if tip_before_rewrite(workspace, remote_tip):
        raise _others_have_pushed_error(feature, remote)

    # woodlot may replace its own commits, but every tip that it has found there and did not push must stay.
    tips = list(feature.found_pushed)
    if remote_tip and remote_tip not in feature.pushed:
        tips.append(remote_tip)
    pushed_by_others = tuple(dict.fromkeys(tips))
    for tip in pushed_by_others:
        if remote_tip and git.is_ancestor(tip, remote_tip) and not git.is_ancestor(tip, commit):
            raise _others_have_pushed_error(feature, remote)

    if remote_tip != commit:
        before_push(workspace, remote, commit, remote_tip)
    # Recorded before the push, so that after a kill the commit is still known as woodlot's own.
    workspace.update(lambda current: landings.begin_push(current, commit, pushed_by_others))
    if remote_tip == commit:
        return

    workspace.fleet.report.step(f"Pushing {commit[:10]} to {remote}")
    try:
        remotes.push(git, remote, commit, feature.branch, expected=remote_tip)
    except External:
        # `drop` never rewrites a pushed commit, and this one may have been rejected for a secret in it.
        with suppress(External):
            if fetch(workspace.fleet, workspace.repository, remote, feature.branch) == remote_tip:
                workspace.update(lambda current: landings.cancel_push(current, feature.pushed))
        raise


def _others_have_pushed_error(feature: Feature, remote: str) -> Conflict:
    if feature.host:
        hint = f"merge or close the pull request on the forge, as {feature.host} cannot take their commits in"
    else:
        hint = f"bring their commits in with `{command('update', feature.name)}`, then review again"
    return Conflict(f"someone else has pushed to {feature.branch} on {remote}", hint=hint)


def _update_pull(forge: Forge, pull: OpenPull, target: str, description: str) -> None:
    """Point a pull request at the target, and bring woodlot's part of its body up to date."""
    if pull.base != target:
        forge.retarget_pull(pull.number, target)
    body = pull_requests.refreshed_description(pull.body, description)
    if body != pull.body:
        forge.edit_pull(pull, body)


def _description(workspace: Workspace, check_summary: str, with_task: bool) -> str:
    """Return woodlot's part of the pull request's body.

    It names no command, since one may hold a secret. It has the task only on request, as nobody approved those words.
    """
    review = review_of(workspace.feature)
    git = workspace.gate_git
    closes_issue = closing_line(workspace.feature.issue)
    evidence = pull_requests.evidence_section(evidence_so_far(workspace, review.base, review.tree))
    if not with_task:
        return pull_requests.description(review.message, "", "", check_summary, evidence, closes_issue)

    plan = ""
    plan_path = workspace.feature.artifacts.get(Stage.PLAN)
    if plan_path:
        blob = git.resolve(f"{review.tree}:{plan_path}")  # as it was approved, not as it may be on disk
        if blob:
            plan = git.text("cat-file", "blob", blob)
    return pull_requests.description(
        review.message, workspace.files.task(), plan, check_summary, evidence, closes_issue
    )


def _template(workspace: Workspace, commit: str) -> str:
    """Return the repository's pull request template at that commit, or "" if it has none."""
    git = workspace.gate_git
    for path in git.fields("ls-tree", "-z", "--name-only", commit, "--", ".", ".github/", "docs/"):
        if _TEMPLATE_PATH.fullmatch(path):
            return git.read_text_blob(f"{commit}:{path}")
    return ""


def _title(git: Git, commit: str) -> str:
    """Return the pull request's title: the subject of the branch's last commit that is not a merge."""
    flags = ["-1", "--no-merges", "--first-parent", "--no-show-signature", "--encoding=UTF-8", "--format=%s"]
    return first_line(git.text("log", *flags, commit))[:_LONGEST_TITLE]
