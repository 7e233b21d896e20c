"""Following pull requests: their checks, their failures, and their end."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from woodlot.forges.catalog import forge_of
from woodlot.forges.forge import Forge, Refused
from woodlot.forges.gitea import Gitea
from woodlot.forges.gitea_workflows import invalid_workflows
from woodlot.model.errors import External, WoodlotError
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.landing import pull_requests
from woodlot.model.landing.ci import Check, failed_step_tail
from woodlot.model.landing.pull_requests import PullRequestStatus, pr_of
from woodlot.model.sessions import prompts
from woodlot.model.text import plain, printable
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.move_target import record_merged
from woodlot.operations.landing.stacks import restack
from woodlot.operations.repository.fetch import fetch
from woodlot.operations.review.from_forge import import_pull_request_comments
from woodlot.operations.review.revise import send_back
from woodlot.store.polling import Schedule
from woodlot.system import clock, remotes

_CHECKS_APPEAR_WITHIN = 120  # seconds of a push
_LOGS_PER_MESSAGE = 4


@operation(JOB)
def poll(fleet: Fleet, feature: Feature) -> None:
    """Look at every pull request of this feature's repository."""
    batch = [
        other
        for other in fleet.registry.read().unfinished()
        if other.tracked and other.git_dir == feature.git_dir
    ]
    schedule = Schedule(fleet.home, Path(feature.git_dir))
    schedule.back_off(failed=False)  # first, so that a look that dies is not repeated at once
    changed = failed = False
    for place in {(pr_of(other).server, pr_of(other).repository) for other in batch}:
        members = [other for other in batch if (pr_of(other).server, pr_of(other).repository) == place]
        # Parents first: a child that went into a merged parent's branch has not landed.
        members.sort(key=lambda member: member.started_at)
        forge = forge_of(pr_of(members[0]), fleet.env)
        try:
            sightings = forge.sight(pr_of(member).number for member in members)
            trouble = f"{forge.name} no longer has it"
        except WoodlotError as problem:
            sightings, trouble, failed = {}, problem.message, True
        for member in members:
            try:
                after = _follow(fleet, member, forge, sightings.get(pr_of(member).number), trouble)
                changed |= pr_of(after).ci_status != pr_of(member).ci_status
            except WoodlotError as problem:
                fleet.warn(f"{member.name}: {problem.message}")
    if failed:
        schedule.back_off(failed=True)
    elif changed:
        schedule.hurry()


def _follow(
    fleet: Fleet, feature: Feature, forge: Forge, seen: PullRequestStatus | None, trouble: str
) -> Feature:
    def if_unchanged(change: Callable[[Feature], Feature]) -> Callable[[Feature], Feature]:
        # After a push in the meantime, what was seen is about another commit.
        return lambda now: (
            change(now) if now.open and now.pr and now.pr.pushed == pr_of(feature).pushed else now
        )

    if seen is None:
        return fleet.update(feature, if_unchanged(lambda now: landings.lose_sight(now, printable(trouble))))
    present = fleet.registry.read().current(feature)  # its parent may have been merged in this look
    if pr_of(present).pushed != pr_of(feature).pushed:
        return present
    feature = present
    if feature.open and seen.state == "OPEN" and pull_requests.is_left_behind(feature):
        before, feature = pr_of(feature), restack(fleet, feature, forge, seen)
        if pr_of(feature).base != before.base:
            return feature
    with suppress(External):  # comments wait for the next look, and must not hold up the checks
        feature = import_pull_request_comments(Workspace(fleet, feature), forge, seen)
    seen = _with_invalid_workflows(Workspace(fleet, feature), forge, seen)
    just_pushed = time.time() - pr_of(feature).pushed_at < _CHECKS_APPEAR_WITHIN
    feature = fleet.update(
        feature,
        if_unchanged(lambda now: pull_requests.sighted(now, seen, clock.now(), just_pushed=just_pushed)),
    )
    if pull_requests.has_landed(feature, seen):
        with fleet.working_on(feature, Purpose.MERGING) as feature:
            return _merged(Workspace(fleet, feature), seen.head) if feature.open else feature
    if pull_requests.unreported_failures(feature, seen):
        with fleet.working_on(feature, Purpose.REOPENING) as feature:
            if feature.open and (failures := pull_requests.unreported_failures(feature, seen)):
                logs = _logs(forge, failures[:_LOGS_PER_MESSAGE])
                message = prompts.ci_failure(seen.head, [check.name for check in failures], logs)
                send_back(
                    Workspace(fleet, feature),
                    message,
                    along_with=lambda now: pull_requests.reported(now, failures),
                )
    return feature


def _with_invalid_workflows(workspace: Workspace, forge: Forge, seen: PullRequestStatus) -> PullRequestStatus:
    """Add a failed check for each workflow file that Gitea passes over. GitHub reports those itself."""
    if not isinstance(forge, Gitea) or seen.state != "OPEN":
        return seen
    feature, git, head = workspace.feature, workspace.repository.git, f"{seen.head}^{{commit}}"
    if git.resolve(head) is None:  # someone else pushed it
        with suppress(WoodlotError):
            fetch(workspace.fleet, workspace.repository, feature.remote, feature.branch)
    if git.resolve(head) is None:
        return seen._replace(hidden=f"{seen.head[:10]} could not be fetched, so its workflows are not known")
    return seen._replace(checks=[*seen.checks, *invalid_workflows(git, seen.head)])


def _logs(forge: Forge, failures: list[Check]) -> dict[str, str]:
    """What each check printed, by its name. Checks that share a name share an entry."""
    logs: dict[str, list[str]] = {}
    for check in failures:
        logs.setdefault(check.name, []).append(_evidence(forge, check))
    return {name: "\n\n".join(parts) for name, parts in logs.items()}


def _evidence(forge: Forge, check: Check) -> str:
    with suppress(Refused):  # the log has expired. After a passing fault, the next look tries again instead
        if check.has_log:
            return failed_step_tail(forge.job_log(check))
    return plain(f"{check.summary[-4000:]}\n{check.url}").strip() or "(it gave no details)"


def _merged(workspace: Workspace, head: str) -> Feature:
    feature, git, notes = workspace.feature, workspace.repository.git, []
    number = pr_of(feature).number
    if head not in feature.pushed:
        notes.append(f"pull request #{number} was merged at {head[:10]}, which nobody approved in woodlot")
    tree = pr_of(feature).pushed_tree
    if workspace.exists and workspace.changed_since(tree):
        notes.append("the worktree has changes that were not in the pull request")
    with suppress(WoodlotError):  # so that the next feature, and any built on this one, start from the result
        fetch(workspace.fleet, workspace.repository, remotes.base_remote(git), feature.target)

    return record_merged(
        workspace.fleet, feature, lambda now: landings.merge_elsewhere(now, tree, clock.now(), tuple(notes))
    )
