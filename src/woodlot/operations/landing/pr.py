"""`pr`: push exactly the approved commit, and open or update its pull request."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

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
from woodlot.model.transitions import groups, landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.request import evidence_in_repository
from woodlot.operations.landing.merge_check import Candidate, has_ever_failed, with_each_other_as_peers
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
from woodlot.operations.review.submitted import approval_of, review_of
from woodlot.operations.review.submodule_notes import is_unpushed, push_command
from woodlot.operations.worktree.landed import lacks_early_landing
from woodlot.operations.worktree.secrets import known_secrets
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.store.polling import Schedule
from woodlot.system import clock, remotes, submodules
from woodlot.system.git import Git
from woodlot.system.remotes import ForgeRepository

_TEMPLATE_PATH = re.compile(r"(\.github/|docs/)?pull_request_template\.(md|txt)", re.IGNORECASE)
_LONGEST_TITLE = 256
# Other protections of a branch also refuse with GH006. GitHub wraps its text, and git starts each line with "remote:".
_LOCKED_BY_QUEUE = re.compile(r"GH006.*queued\s+(remote:\s+)?for\s+(remote:\s+)?merging", re.DOTALL)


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
    """Push an approved feature, and open or update its pull request. The result's summary has each URL.

    `with_task` also publishes the task and the plan. `anyway` pushes a commit that does not pass its check.
    """
    if no_cache:
        fleet.distrust_earlier_results()
    with fleet.working_on(feature, Purpose.PUSHING) as feature:
        workspace = Workspace(fleet, feature)
        _move_onto_pushed_parent(workspace)
        push_and_open(workspace, draft=draft, with_task=with_task, anyway=anyway)
        opened = [member for member in workspace.members if pull_requests.awaits_merge(member.feature)]
        workspace.update_members((member, landings.comments_answered) for member in opened)
    return Done(workspace.feature, "\n".join(pull_requests.pr_of(member.feature).url for member in opened))


class _Destination(NamedTuple):
    """Where one repository's change is pushed, and what the forge has there already."""

    forge: Forge
    server: str
    remote: str
    head_repository: ForgeRepository
    pull: OpenPull | None
    target_tip: str


def push_and_open(
    workspace: Workspace, *, draft: bool = False, with_task: bool = False, anyway: bool = False
) -> None:
    """Check and push the approved commit, open or update its pull request, and start following that.

    Each repository that has a change gets a pull request, once all have passed. Needs the feature's lock.
    """
    commits = {member: approved_commit(member) for member in workspace.members}
    destinations = {}
    for member in workspace.set_up_order:
        if pull_requests.awaits_merge(member.feature) or not review_of(member.feature).is_empty:
            with member.labelling_errors():
                destinations[member] = _find_destination(member, commits[member])
        else:
            with member.labelling_errors():
                _require_pushed_base(member)
    if not destinations:
        raise WrongState(
            f"all of {workspace.feature.name} has landed", hint=command("clean", workspace.feature.name)
        )

    check_summaries = _check_commits(commits, destinations, anyway)
    if workspace.feature.group:
        workspace.update_all(groups.land_by_pull_request)
    for member, destination in destinations.items():
        with member.labelling_errors():
            _push(member, destination.remote, commits[member], destination.target_tip)
            _open_and_track(
                member, destination, check_summaries[member], draft=draft, with_task=with_task, anyway=anyway
            )
    if workspace.feature.group:
        _link_to_each_other(destinations)


def _find_destination(workspace: Workspace, commit: str) -> _Destination:
    """Ask the forge and the remote, and refuse a commit that cannot be pushed there."""
    feature = workspace.feature
    git = workspace.gate_git
    base_remote = remotes.base_remote(git)
    push_remote = remotes.push_remote(git, feature.branch)
    # The forge is asked before the push, so that nothing changes if the person is not logged in.
    forge, server = accepted_forge(workspace.fleet, workspace.repository, workspace.config)
    head_repository = catalog.repository_of_remote(git, push_remote, server)
    pull = forge.find_open_pull(head_repository, feature.branch)
    _refuse_wrong_or_merged_pull(workspace, forge, pull)

    target_tip = _fetch_target(workspace, base_remote)
    _require_pushed_submodules(workspace, commit, target_tip)
    return _Destination(forge, server, push_remote, head_repository, pull, target_tip)


def _open_and_track(
    workspace: Workspace,
    destination: _Destination,
    check_summary: str,
    *,
    draft: bool,
    with_task: bool,
    anyway: bool,
) -> None:
    """Open or update the pull request of a commit that has been pushed, and have the supervisor follow it."""
    fleet = workspace.fleet
    feature = workspace.feature
    git = workspace.gate_git
    approval = approval_of(feature)
    forge, server, _, head_repository, pull, target_tip = destination

    with_task = with_task or (feature.pr is not None and feature.pr.with_task)
    description = _description(workspace, check_summary, with_task)
    if pull is None:
        body = pull_requests.in_template(description, _template(workspace, target_tip))
        title = masked(_title(git, approval.commit), _secrets(workspace))
        forge.create_pull(head_repository, feature.branch, feature.target, title, body, draft=draft)
    # It is read again after the push, so that no earlier removal from the merge queue is laid to this commit.
    pull = forge.find_open_pull(head_repository, feature.branch) or pull
    if pull is None:
        raise External(
            f"{forge.name} does not show the new pull request yet", hint=command("pr", feature.name)
        )
    _update_pull(forge, pull, feature.target, description)
    if review_of(feature).is_empty:
        fleet.warn(f"{pull.url} no longer changes anything, so you can close it")

    workspace.files.save_environment(fleet.env, "forge")
    record = PullRequest(
        pull.number,
        pull.url,
        ci_status=CiStatus.PENDING,
        last_checked=clock.now(),
        repository=str(forge.repository),
        pushed=approval.commit,
        pushed_tree=git.tree_of(approval.commit),
        pushed_base=review_of(feature).base,
        pushed_at=time.time(),
        checked=check_summary,
        with_task=with_task,
        server=server,
        base=feature.target,
        approved_at=approval.at,
        last_removal=pull.last_removal,
    )
    workspace.update(lambda current: landings.track_pull_request(current, record), did="pr", anyway=anyway)
    Schedule(fleet.home, workspace.repository.git_dir).hurry()
    wake_supervisor(fleet)


def _link_to_each_other(destinations: Mapping[Workspace, _Destination]) -> None:
    """Write each pull request's description again, now that the addresses of all are known."""
    for member, destination in destinations.items():
        feature = member.feature
        pr = pull_requests.pr_of(feature)
        pull = destination.forge.find_open_pull(destination.head_repository, feature.branch)
        if pull:
            _update_pull(
                destination.forge, pull, feature.target, _description(member, pr.checked, pr.with_task)
            )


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


def _require_pushed_base(workspace: Workspace) -> None:
    """Refuse if a repository with nothing to push lies on what its remote lacks. The others are checked beside that."""
    feature = workspace.feature
    git = workspace.gate_git
    remote = remotes.project_remote(git)
    if remote is None:
        return
    tip = fetch(workspace.fleet, workspace.repository, remote, feature.target)
    if tip and lacks_early_landing(workspace, tip):
        update = f"`{command('update', feature.name)}` makes that part of the feature again"
        raise WrongState(
            f"{remote}/{feature.target} lacks the change of {feature.name} that landed earlier",
            hint=update if feature.follows_remote else f"push {feature.target} first",
        )
    if tip is None or _unpushed_commits_of_base(workspace, tip):
        raise WrongState(
            f"{feature.name} would be checked beside commits that {remote}/{feature.target} lacks",
            hint=f"push {feature.target} first",
        )


def _unpushed_commits_of_base(workspace: Workspace, remote_tip: str) -> set[str]:
    """Return the commits under a request that the remote's target lacks."""
    feature, git = workspace.feature, workspace.gate_git
    base = review_of(feature).base
    if not feature.early_landing:
        return set(git.commits(base, without=[remote_tip]))
    # Its own have landed, although a squash may have given them other ids.
    return set(git.commits(base, without=[remote_tip, *feature.pushed])) - workspace.commits_made()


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


def _check_commits(
    commits: Mapping[Workspace, str], destinations: Mapping[Workspace, _Destination], anyway: bool
) -> dict[Workspace, str]:
    """Require a pass of each repository's approved commit, with the others beside it. Return the checks' summaries.

    If the change is to blame for a failure, the feature is sent back to its agent.
    """
    candidates = {}
    for member, commit in commits.items():
        share_submodule_commits(member)
        base = review_of(member.feature).base
        candidates[member] = Candidate(commit, member.feature.target, base, "the approved commit")

    summaries = {}
    for member, candidate in with_each_other_as_peers(candidates).items():
        try:
            with member.labelling_errors():
                is_open = member in destinations and destinations[member].pull is not None
                summary = _summary_of_earlier_push(member, candidate.commit) if is_open else ""
                summaries[member] = summary or require_pass(member, candidate, "pr", anyway=anyway).summary
        except CheckError as failure:
            tip = destinations[member].target_tip if member in destinations else candidate.tip
            raise reject(member, failure, candidate.target, tip, is_local_target=False) from None
    return summaries


def _summary_of_earlier_push(workspace: Workspace, commit: str) -> str:
    """Return the summary of the check that this commit passed when it was pushed, or "" if it must be checked."""
    feature = workspace.feature
    if feature.pr is None or feature.pr.pushed != commit:
        return ""
    # In a group, the other repositories may have changed since.
    must_check_again = feature.group or workspace.fleet.results_since or review_of(feature).flaky
    return "" if must_check_again or has_ever_failed(workspace, commit) else feature.pr.checked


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
    except External as error:
        # `drop` never rewrites a pushed commit, and this one may have been rejected for a secret in it.
        with suppress(External):
            if fetch(workspace.fleet, workspace.repository, remote, feature.branch) == remote_tip:
                workspace.update(lambda current: landings.cancel_push(current, feature.pushed))
        if _LOCKED_BY_QUEUE.search(error.output):
            raise _in_merge_queue_error(feature) from None
        raise


def _in_merge_queue_error(feature: Feature) -> WrongState:
    where = f" at {feature.pr.url}" if feature.pr else ""
    return WrongState(
        f"the pull request of {feature.name} is in GitHub's merge queue, which locks its branch."
        " Nothing was pushed, and the approval stands",
        hint=f"remove it from the queue{where}, then run `{command('pr', feature.name)}`",
    )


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
    evidence = evidence_in_repository(workspace, review.base, review.tree)
    other_urls = [other.feature.pr.url for other in workspace.others if other.feature.pr]
    description = pull_requests.description(
        review.message,
        task=workspace.files.task() if with_task else "",
        plan=_approved_plan(workspace) if with_task else "",
        checks=check_summary,
        evidence=pull_requests.evidence_section(evidence),
        closes=closing_line(workspace.feature.issue),
        others=other_urls,
    )
    return masked(description, _secrets(workspace))


def _approved_plan(workspace: Workspace) -> str:
    """Return the text of the feature's plan as it was approved, which may not be as it is on disk, or ""."""
    plan_path = workspace.feature.artifacts.get(Stage.PLAN)
    git = workspace.gate_git
    blob = git.resolve(f"{review_of(workspace.feature).tree}:{plan_path}") if plan_path else None
    return git.text("cat-file", "blob", blob) if blob else ""


def _secrets(workspace: Workspace) -> list[str]:
    return [secret for member in workspace.members for secret in known_secrets(member)]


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
