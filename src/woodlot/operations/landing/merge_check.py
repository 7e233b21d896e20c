"""Checking the commit that would land, in a fresh checkout, and finding out what is to blame if it fails.

A merge, a push and a check ahead all run this same check, and reuse each other's passes.
"""

from collections.abc import Mapping
from typing import NamedTuple

from woodlot.model.checks.digest import digest
from woodlot.model.features.record import Checks, MergeCheck, Review
from woodlot.model.text import listed, printable
from woodlot.model.transitions import reviews
from woodlot.operations.checks.history import History, change_history
from woodlot.operations.checks.peers import Peer, Peers, without_changes
from woodlot.operations.checks.trial import run_trial
from woodlot.operations.checks.validation import CheckResult, failure_excerpt
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.submitted import review_of
from woodlot.system import clock
from woodlot.system.git import Git


class Candidate(NamedTuple):
    """A commit that is meant to land."""

    commit: str
    target: str  # the branch that it would land on
    tip: str  # the target's commit that it is built on
    label: str  # what messages call it, such as "the merged result"
    peers: Peers = ()  # what would land in the feature's other repositories


def with_each_other_as_peers(candidates: Mapping[Workspace, Candidate]) -> dict[Workspace, Candidate]:
    """Return the candidates of a feature's repositories, each to be checked with all the others beside it."""
    peers = {
        member: Peer(member, candidate.commit, candidate.tip) for member, candidate in candidates.items()
    }
    return {
        member: candidate._replace(peers=tuple(peers[other] for other in member.others))
        for member, candidate in candidates.items()
    }


class Diagnosis(NamedTuple):
    """The result of a candidate's check and, if the target is to blame for a failure, the target's own."""

    result: CheckResult
    target_result: CheckResult | None = None  # set only if the target alone does not pass either


def required_checks(workspace: Workspace) -> list[Checks]:
    """Return the checks that a feature must pass: the one that it was reviewed under, and today's if that differs.

    Both count, so that a change of the settings cannot let more in.
    """
    by_command = {}
    reviewed = review_of(workspace.feature).checks
    if reviewed and reviewed.validation:
        by_command[reviewed.validation] = reviewed

    # For the same validation command, today's set-up script is used if there is one.
    today = workspace.checks
    if today.validation and (today.setup or today.validation not in by_command):
        by_command[today.validation] = today
    return list(by_command.values())


def checks_for_commit(workspace: Workspace, commit: str) -> list[Checks]:
    """Return the required checks, and the commands that will apply once the commit has landed."""
    required = required_checks(workspace)
    detected = workspace.checks_once_landed(commit)
    if detected is None or detected in required:
        return required

    others = [checks for checks in required if checks.validation != detected.validation]
    return [*others, detected]


def run_checks(workspace: Workspace, candidate: Candidate) -> CheckResult:
    """Run each of a candidate's checks, and return the worst result: one that did not pass, or else a flaky one."""
    passes = []
    for checks in checks_for_commit(workspace, candidate.commit):
        result = _run_or_reuse(workspace, candidate, checks)
        if not result.passed:
            return result
        passes.append(result)

    flaky = [result for result in passes if result.flaky]
    return flaky[0] if flaky else passes[-1]


def _run_or_reuse(workspace: Workspace, candidate: Candidate, checks: Checks) -> CheckResult:
    """Run one check on a candidate in a fresh checkout, unless an equivalent commit has a saved pass."""
    git = workspace.repository.git
    label = f"validation of {candidate.label}"
    history = History(workspace, git.tree_of(candidate.commit), checks, candidate.peers)
    # The branch and the target are in the key, since a script can read them from its variables.
    content = _content_digest(git, candidate.commit, candidate.tip)
    of_peers = [
        _content_digest(peer.workspace.repository.git, peer.commit, peer.base) for peer in candidate.peers
    ]
    key = history.key(content, workspace.feature.branch, candidate.target, *of_peers)

    with history.exclusive_run(key):
        saved = history.saved(key)
        if saved and saved.passed:
            result = history.reuse(label, saved)
        else:
            result = run_trial(workspace, label, candidate.commit, checks, candidate.peers, candidate.target)
            history.save(key, result)

    if result.passed:  # once it has landed, this is the target's own result, and the next feature's baseline
        history.save(history.key(candidate.commit, candidate.target), result)
        history.save(history.key(candidate.commit), result)
    return result


def _content_digest(git: Git, head: str, tip: str) -> str:
    """Return a digest of the commits that `head` adds to `tip`, which leaves out their dates and signatures.

    It covers each one's tree, parents, author, committer and message. The unsigned commit that a check ahead builds
    therefore has the same digest as the one that the merge builds later.
    """
    rows = git.fields(
        "log",
        "-z",
        "--topo-order",
        "--reverse",
        "--no-show-signature",
        "--format=%H%n%P%n%T%n%an <%ae>%n%cn <%ce>%n%B",
        head,
        f"^{tip}",
        "--",
    )
    digests: dict[str, str] = {}
    for row in rows:
        commit, parents, contents = row.split("\n", 2)
        parent_digests = [digests.get(parent, parent) for parent in parents.split()]
        digests[commit] = digest(parent_digests, contents)
    return digests.get(head, head)


def diagnose(workspace: Workspace, candidate: Candidate, *, target_passes: bool = False) -> Diagnosis:
    """Check a candidate. If it does not pass, find out whether the target fails too, or the check is flaky.

    `target_passes` says that the target alone is known to pass, which saves checking it.
    """
    result = run_checks(workspace, candidate)
    if result.passed:
        return Diagnosis(result)

    target_result = None if target_passes else _target_failure(workspace, candidate)
    if target_result:
        # A target that only lacks the check's script is not to blame, if the change is what adds that script.
        change_adds_the_script = target_result.lacks_script and not result.lacks_script
        if not change_adds_the_script:
            return Diagnosis(result, target_result)

    is_first_failure = result.passed is False and result.earlier_failure is None
    if is_first_failure:
        # A second run cannot let it land, since the failure is on record. It tells a flaky check from a broken change.
        workspace.fleet.report.step("That failed. Running it again, to see whether it is flaky")
        second_result = run_checks(workspace, candidate)
        if second_result.passed is not None:
            return Diagnosis(second_result)
    return Diagnosis(result)


def _target_failure(workspace: Workspace, candidate: Candidate) -> CheckResult | None:
    """Check the target without the feature. Return the result if it does not pass, and None if it does."""
    label = f"validation of {candidate.target} alone"
    peers = without_changes(candidate.peers)
    for checks in checks_for_commit(workspace, candidate.tip):
        history = History(workspace, workspace.repository.git.tree_of(candidate.tip), checks, peers)
        key = history.key(candidate.tip, candidate.target)
        saved = history.saved(key, since=workspace.fleet.began)  # an earlier command's result is too old
        if saved:
            result = history.reuse(label, saved)
        else:
            result = run_trial(workspace, label, candidate.tip, checks, peers, candidate.target)
            history.save(key, result)
        if not result.passed:
            return result
    return None


def has_ever_failed(workspace: Workspace, commit: str) -> bool:
    """Whether one of a commit's checks has ever failed on the same files. The feature has one repository."""
    tree = workspace.repository.git.tree_of(commit)
    histories = (
        History(workspace, tree, checks, peers=()) for checks in checks_for_commit(workspace, commit)
    )
    return any(history.last_failure() for history in histories)


def explain_failure(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis) -> str:
    """Say why a candidate that did not pass cannot land."""
    assert diagnosis.result.failure is not None
    parts = [diagnosis.result.failure.message]
    if diagnosis.target_result:
        summary = diagnosis.target_result.summary
        parts.append(f"{candidate.target} alone does not pass in a fresh checkout either ({summary})")

    ignored = [
        member.feature.path_prefix + path
        for member in workspace.members
        for path in location_of(member).ignored_work()
    ]
    if ignored:
        parts.append(f"a fresh checkout lacks what git ignores in the worktree: {listed(ignored)}")
    return "; ".join(parts)


def record_result(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis, review: Review) -> None:
    """Put a candidate's result on the request that it was built from, unless that has been replaced meanwhile."""
    result = diagnosis.result
    if result.flaky:
        # The change is flaky, whatever it is merged with next and however often it is submitted.
        for checks in required_checks(workspace):
            change_history(workspace, review.base, review.tree, checks, candidate.peers).add_failure(
                result.flaky
            )

    merge_check = MergeCheck(
        passed=result.passed,
        summary=result.summary,
        target=candidate.target,
        onto=candidate.tip,
        at=clock.iso(result.at),
        reason=printable(explain_failure(workspace, candidate, diagnosis)) if result.failure else "",
        output=failure_excerpt(result.failure),
    )
    workspace.update(lambda feature: reviews.record_merge_check(feature, review, merge_check, result.flaky))
