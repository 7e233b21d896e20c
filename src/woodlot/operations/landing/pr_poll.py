"""Following pull requests on their forge: importing comments, passing on CI failures, and noticing a merge."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from woodlot.forges.catalog import forge_of
from woodlot.forges.forge import Forge, Refused
from woodlot.forges.gitea import Gitea
from woodlot.forges.gitea_workflows import invalid_workflows
from woodlot.model.errors import External, WoodlotError
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import EarlyLanding, Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.landing import pull_requests
from woodlot.model.landing.ci import Check, failed_step_tail
from woodlot.model.landing.pull_requests import PullRequestStatus, pr_of
from woodlot.model.sessions import prompts
from woodlot.model.text import listed, plain, printable
from woodlot.model.transitions import landings, reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.group_record import record_member_merged
from woodlot.operations.landing.move_target import record_merged
from woodlot.operations.landing.stacks import retarget_pull_request
from woodlot.operations.repository.fetch import fetch
from woodlot.operations.review.from_forge import import_pull_request_comments
from woodlot.operations.review.revise import send_back
from woodlot.operations.worktree.landed import commit_that_brought
from woodlot.store.polling import Schedule
from woodlot.system import clock, remotes

_CHECKS_APPEAR_WITHIN = 120  # seconds after a push
_MOST_LOGS_PER_MESSAGE = 4


@operation(JOB)
def poll(fleet: Fleet, feature: Feature) -> None:
    """Ask the forge about every tracked pull request of this feature's repository, and act on what it says."""
    schedule = Schedule(fleet.home, Path(feature.git_dir))
    groups = _tracked_features_by_forge(fleet, feature.git_dir)
    schedule.back_off(failed=False)  # first, so that a poll that dies is not repeated at once

    ci_has_changed = False
    forge_has_failed = False
    for features in groups:
        forge = forge_of(pr_of(features[0]), fleet.env)
        try:
            statuses = forge.pull_statuses(pr_of(tracked).number for tracked in features)
            why_missing = f"{forge.name} no longer has it"
        except WoodlotError as error:
            statuses = {}
            why_missing = error.message
            forge_has_failed = True

        for tracked in features:
            try:
                status = statuses.get(pr_of(tracked).number)
                if status is None:
                    updated = _record_missing(fleet, tracked, why_missing)
                else:
                    updated = _act_on_status(fleet, tracked, forge, status)
                if pr_of(updated).ci_status != pr_of(tracked).ci_status:
                    ci_has_changed = True
            except WoodlotError as error:
                fleet.warn(f"{tracked.name}: {error.message}")

    if forge_has_failed:
        schedule.back_off(failed=True)
    elif ci_has_changed:
        schedule.hurry()


def _tracked_features_by_forge(fleet: Fleet, git_dir: str) -> list[list[Feature]]:
    """Return a repository's features that have a tracked pull request, in one group for each repository on a forge."""
    groups: dict[tuple[str, str], list[Feature]] = {}
    for feature in fleet.registry.read().unfinished():
        if feature.tracked and feature.git_dir == git_dir:
            pr = pr_of(feature)
            groups.setdefault((pr.server, pr.repository), []).append(feature)

    # Parents come first: a child that went into a merged parent's branch has not landed.
    return [sorted(features, key=lambda feature: feature.started_at) for features in groups.values()]


def _update_unless_pushed_again(
    fleet: Fleet, feature: Feature, change: Callable[[Feature], Feature]
) -> Feature:
    """Change an open feature's record, unless a push since the poll has made the status one of another commit."""

    def changed(current: Feature) -> Feature:
        if current.open and current.pr and current.pr.pushed == pr_of(feature).pushed:
            return change(current)
        return current

    return fleet.update(feature, changed)


def _record_missing(fleet: Fleet, feature: Feature, reason: str) -> Feature:
    """Record that the forge gave no status for the feature's pull request."""
    return _update_unless_pushed_again(
        fleet, feature, lambda current: landings.record_poll_error(current, printable(reason))
    )


def _act_on_status(fleet: Fleet, feature: Feature, forge: Forge, status: PullRequestStatus) -> Feature:
    """Record a pull request's status and act on it, and return the feature's record."""
    latest = fleet.registry.read().current(feature)  # its parent may have been merged in this same poll
    if pr_of(latest).pushed != pr_of(feature).pushed:
        return latest
    feature = latest

    if feature.open and status.state == "OPEN" and pull_requests.needs_retargeting(feature):
        old_base = pr_of(feature).base
        feature = retarget_pull_request(fleet, feature, forge, status)
        if pr_of(feature).base != old_base:
            return feature

    with suppress(External):  # comments can wait for the next poll, and must not hold up the checks
        feature = import_pull_request_comments(Workspace(fleet, feature), forge, status)

    status = _with_invalid_workflows(Workspace(fleet, feature), forge, status)
    just_pushed = time.time() - pr_of(feature).pushed_at < _CHECKS_APPEAR_WITHIN

    def with_status(current: Feature) -> Feature:
        return pull_requests.record_poll(current, status, clock.now(), just_pushed=just_pushed)

    feature = _update_unless_pushed_again(fleet, feature, with_status)

    if pull_requests.has_landed(feature, status):
        with fleet.working_on(feature, Purpose.MERGING) as feature:
            if feature.tracked:
                return _record_merged_on_forge(Workspace(fleet, feature), status.head)
    elif pull_requests.unreported_failures(feature, status):
        with fleet.working_on(feature, Purpose.REOPENING) as feature:
            if feature.open:
                _send_back_ci_failures(Workspace(fleet, feature), forge, status)
    return feature


def _with_invalid_workflows(
    workspace: Workspace, forge: Forge, status: PullRequestStatus
) -> PullRequestStatus:
    """Add a failed check for each workflow file that Gitea skips as invalid. GitHub reports those itself."""
    if not isinstance(forge, Gitea) or status.state != "OPEN":
        return status

    feature = workspace.feature
    git = workspace.repository.git
    head = f"{status.head}^{{commit}}"
    if git.resolve(head) is None:  # someone else pushed it
        with suppress(WoodlotError):
            fetch(workspace.fleet, workspace.repository, feature.remote, feature.branch)
    if git.resolve(head) is None:
        return status._replace(
            hidden=f"{status.head[:10]} could not be fetched, so its workflows are not known"
        )
    return status._replace(checks=[*status.checks, *invalid_workflows(git, status.head)])


def _send_back_ci_failures(workspace: Workspace, forge: Forge, status: PullRequestStatus) -> None:
    """Give the agent the failed checks that it has not been told of, with their logs. Needs the feature's lock."""
    failures = pull_requests.unreported_failures(workspace.feature, status)
    if not failures:
        return
    logs = _logs_by_name(forge, failures[:_MOST_LOGS_PER_MESSAGE])
    names = [check.name for check in failures]
    in_queue = status.removal is not None and any(check in status.removal.failures for check in failures)
    message = prompts.ci_failure(workspace.feature, status.head, names, logs, in_queue=in_queue)
    send_back(
        workspace,
        message,
        along_with=[(workspace, partial(pull_requests.record_reported_failures, failures=failures))],
        why=workspace.feature.labelled(f"CI failed: {listed(names)}"),
    )


def _logs_by_name(forge: Forge, failures: list[Check]) -> dict[str, str]:
    """Return what each check printed, by its name. Checks that share a name share an entry."""
    logs: dict[str, list[str]] = {}
    for check in failures:
        logs.setdefault(check.name, []).append(_failure_details(forge, check))
    return {name: "\n\n".join(parts) for name, parts in logs.items()}


def _failure_details(forge: Forge, check: Check) -> str:
    """Return the end of a failed check's log or, if it has none, its summary and URL."""
    if check.has_log:
        # Refused means that the log has expired. Any other error is raised, so that the next poll tries again.
        with suppress(Refused):
            return failed_step_tail(forge.job_log(check))
    return plain(f"{check.summary[-4000:]}\n{check.url}").strip() or "(it gave no details)"


def _record_merged_on_forge(workspace: Workspace, head: str) -> Feature:
    """Record that the pull request was merged at `head`, with notes on anything that differs from the approval."""
    feature = workspace.feature
    pr = pr_of(feature)
    notes = []
    pushed, tree = pr.pushed, pr.pushed_tree
    if head != pushed and head in feature.pushed:  # someone has put the branch back to an earlier round
        pushed, tree = head, workspace.repository.git.tree_of(head)
    if head not in feature.pushed:
        notes.append(f"pull request #{pr.number} was merged at {head[:10]}, which nobody approved in woodlot")
    if workspace.exists and workspace.changed_since(tree):
        notes.append(pull_requests.UNPUSHED_CHANGES)

    # It is fetched so that the next feature, and any built on this one, start from the result.
    with suppress(WoodlotError):
        remote = remotes.base_remote(workspace.repository.git)
        fetch(workspace.fleet, workspace.repository, remote, feature.target)

    # An update since the push may have given the feature another base.
    pushed_base = pr.pushed_base if pushed == pr.pushed else ""
    base = pushed_base or reviews.base_of(feature, tree) or feature.base_commit
    commit = ""
    with suppress(WoodlotError):
        commit = commit_that_brought(workspace, base, tree)

    if feature.group:
        record_member_merged(workspace, EarlyLanding(base, tree, commit), pushed, notes)
        return workspace.feature

    def mark_merged(current: Feature) -> Feature:
        return landings.merge_elsewhere(
            landings.follow_remote(current),
            tree,
            clock.now(),
            base=base,
            commit=commit,
            flags=tuple(notes),
        )

    return record_merged(workspace.fleet, feature, mark_merged)
