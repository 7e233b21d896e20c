"""Checking the commit that would land. A merge, a push and a check ahead all run this same check."""

from typing import NamedTuple

from woodlot.model.checks.digest import digest
from woodlot.model.features.record import Checks, MergeCheck
from woodlot.model.text import listed, printable
from woodlot.model.transitions import reviews
from woodlot.operations.checks.history import History, change_history
from woodlot.operations.checks.trial import run_trial
from woodlot.operations.checks.validation import CheckResult, excerpt
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import review_of
from woodlot.operations.review.location.interface import location_of
from woodlot.system import clock
from woodlot.system.git import Git


class Candidate(NamedTuple):
    """A commit that is meant to land."""

    commit: str
    target: str  # the branch
    tip: str  # the commit of the target that it lies on
    label: str  # what to call it, such as "the merged result"


class Diagnosis(NamedTuple):
    verdict: CheckResult  # of the candidate
    of_target: CheckResult | None = None  # of the target alone, if that does not pass either


def required_checks(workspace: Workspace) -> list[Checks]:
    """Return the commands that the feature was reviewed under, and today's, so that no new setting lets more in."""
    by_command = {}
    reviewed = review_of(workspace.feature).checks
    if reviewed and reviewed.validation:
        by_command[reviewed.validation] = reviewed
    today = workspace.checks
    if today.validation and (today.setup or today.validation not in by_command):
        by_command[today.validation] = today
    return list(by_command.values())


def checks_on(workspace: Workspace, commit: str) -> list[Checks]:
    """Return the required checks and, if the commit brings other tests for woodlot to detect, those too."""
    required = required_checks(workspace)
    brought = workspace.checks_detected_in(commit)
    if brought and all(brought.validation != checks.validation for checks in required):
        return [*required, brought]
    return required


def check(workspace: Workspace, candidate: Candidate) -> CheckResult:
    """Run each required check on the candidate, and return the worst verdict."""
    verdicts = []
    for checks in checks_on(workspace, candidate.commit):
        verdict = _check_by(workspace, candidate, checks)
        if not verdict.passed:
            return verdict
        verdicts.append(verdict)
    return next((verdict for verdict in verdicts if verdict.flaky), verdicts[-1])


def _check_by(workspace: Workspace, candidate: Candidate, checks: Checks) -> CheckResult:
    git, what = workspace.repository.git, f"validation of {candidate.label}"
    history = History(workspace, git.tree_of(candidate.commit), checks)
    # A script can read the branch and the target from its variables.
    key = history.key(_identity(git, candidate), workspace.feature.branch, candidate.target)
    with history.turn(key):
        saved = history.saved(key)
        if saved and saved.passed:
            verdict = history.reuse(what, saved)
        else:
            verdict = run_trial(workspace, what, candidate.commit, checks, candidate.target)
            history.save(key, verdict)
    if verdict.passed:  # once it has landed, this is the target's own result, and the next feature's baseline
        history.save(history.key(candidate.commit, candidate.target), verdict)
        history.save(history.key(candidate.commit), verdict)
    return verdict


def _identity(git: Git, candidate: Candidate) -> str:
    """Digest each new commit's tree, parents, author, committer and message: all but its dates and signature."""
    rows = git.fields(
        "log",
        "-z",
        "--topo-order",
        "--reverse",
        "--no-show-signature",
        "--format=%H%n%P%n%T%n%an <%ae>%n%cn <%ce>%n%B",
        candidate.commit,
        f"^{candidate.tip}",
        "--",
    )
    identities: dict[str, str] = {}
    for row in rows:
        commit, parents, contents = row.split("\n", 2)
        identities[commit] = digest([identities.get(parent, parent) for parent in parents.split()], contents)
    return identities.get(candidate.commit, candidate.commit)


def diagnose(workspace: Workspace, candidate: Candidate, *, target_passes: bool = False) -> Diagnosis:
    """Check the candidate and, if it does not pass, find out why. `target_passes` says that this is known."""
    verdict = check(workspace, candidate)
    if verdict.passed:
        return Diagnosis(verdict)
    of_target = None if target_passes else _check_target(workspace, candidate)
    brings_the_check = of_target is not None and of_target.lacks_script and not verdict.lacks_script
    if of_target and not brings_the_check:
        return Diagnosis(verdict, of_target)
    if verdict.passed is False and verdict.earlier_failure is None:
        # This run cannot let it land, since the failure is on record. It tells a flaky check from a broken change.
        workspace.fleet.report.step("That failed. Running it again, to see whether it is flaky")
        again = check(workspace, candidate)
        return Diagnosis(verdict if again.passed is None else again)
    return Diagnosis(verdict)


def _check_target(workspace: Workspace, candidate: Candidate) -> CheckResult | None:
    """Return the verdict on the target alone, if it does not pass now. An earlier command's result is too old."""
    tip, target = candidate.tip, candidate.target
    what = f"validation of {target} alone"
    for checks in required_checks(workspace):
        history = History(workspace, workspace.repository.git.tree_of(tip), checks)
        key = history.key(tip, target)
        if saved := history.saved(key, since=workspace.fleet.began):
            verdict = history.reuse(what, saved)
        else:
            verdict = run_trial(workspace, what, tip, checks, target)
            history.save(key, verdict)
        if not verdict.passed:
            return verdict
    return None


def has_failed(workspace: Workspace, commit: str) -> bool:
    """Whether a required check has ever failed on that commit's files."""
    tree = workspace.repository.git.tree_of(commit)
    return any(History(workspace, tree, checks).last_failure() for checks in checks_on(workspace, commit))


def explanation(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis) -> str:
    """Say why a candidate that did not pass cannot land."""
    verdict, of_target = diagnosis
    assert verdict.failure is not None
    parts = [verdict.failure.message]
    if of_target:
        parts.append(
            f"{candidate.target} alone does not pass in a fresh checkout either ({of_target.summary})"
        )
    if ignored := location_of(workspace).ignored_work():
        parts.append(f"a fresh checkout lacks what git ignores in the worktree: {listed(ignored)}")
    return "; ".join(parts)


def record(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis) -> None:
    """Put the result on the feature's request, unless that has been replaced meanwhile."""
    review, verdict = review_of(workspace.feature), diagnosis.verdict
    if verdict.flaky:
        # The change is flaky, whatever it is merged with next and however often it is submitted.
        for checks in required_checks(workspace):
            change_history(workspace, review.base, review.tree, checks).add_failure(verdict.flaky)
    result = MergeCheck(
        passed=verdict.passed,
        summary=verdict.summary,
        target=candidate.target,
        onto=candidate.tip,
        at=clock.iso(verdict.at),
        reason=printable(explanation(workspace, candidate, diagnosis)) if verdict.failure else "",
        output=excerpt(verdict.failure),
    )
    workspace.update(lambda feature: reviews.merge_checked(feature, review, result, verdict.flaky))
