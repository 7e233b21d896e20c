"""The rule for landing: the commit has passed its check in a fresh checkout, or a person has said --anyway.

`require_pass` takes the first of these cases that applies:

| Case | Outcome |
|---|---|
| There is no validation command | It lands, unless it was reviewed under one that has since been lost |
| --anyway, now or at `ready` for this very failure | It lands, whatever the check says |
| The same files have both failed and passed (flaky) | Refused; the approval stays |
| The check passes | It lands |
| The target fails too, the check could not run, or a failing change was approved | Refused; the approval stays |
| The check fails | Refused with a `CheckError`, on which the caller sends the feature back |
"""

from typing import NamedTuple

from woodlot.model.checks.status import flaky_summary
from woodlot.model.errors import CheckError, CheckFailed, RunnerFailed, WoodlotError
from woodlot.model.features.names import command, landing_command
from woodlot.model.features.record import NO_COMMAND, FailedRun
from woodlot.operations.checks.peers import has_submitted_trees
from woodlot.operations.checks.validation import runner_failed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.merge_check import (
    Candidate,
    Diagnosis,
    checks_for_commit,
    diagnose,
    explain_failure,
    record_result,
    required_checks,
    run_checks,
)
from woodlot.operations.review.submitted import review_of
from woodlot.store.settings import CONFIG_FILE


class Permit(NamedTuple):
    """The grounds on which a commit may land, for the feature's record."""

    summary: str  # what the check said; it names no command, as it may be published
    waived: bool = False  # it lands only because of --anyway
    flaky: bool = False  # what was waived is a flaky check


def require_pass(
    workspace: Workspace, candidate: Candidate, verb: str, *, anyway: bool, target_passes: bool = False
) -> Permit:
    """Check a commit, and return the grounds on which it may land.

    Raise CheckError if the change is at fault, and a plain CheckFailed if the feature keeps its approval.
    `verb` is the command that is landing it, and `target_passes` says that the target alone is known to pass.
    """
    retry_command = landing_command(verb, workspace.feature, candidate.target)
    if not checks_for_commit(workspace, candidate.commit):
        return _permit_without_check(workspace, retry_command, anyway)
    if anyway or _was_waived_at_ready(workspace, candidate):
        return _permit_despite_failure(workspace, candidate, anyway)

    refuse_flaky(workspace, retry_command)
    diagnosis = diagnose(workspace, candidate, target_passes=target_passes)
    has_passed = diagnosis.result.passed and not diagnosis.result.flaky
    if verb == "pr" or not has_passed:  # the request stays open, and should show the result
        record_result(workspace, candidate, diagnosis, review_of(workspace.feature))
    if not has_passed:
        raise _refusal(workspace, candidate, diagnosis, retry_command)
    return Permit(diagnosis.result.summary)


def refuse_flaky(workspace: Workspace, retry_command: str) -> None:
    """Refuse a request whose check is known to be flaky. No run can change that, so none is made."""
    failed_run = review_of(workspace.feature).flaky
    if failed_run:
        raise _flaky_error(workspace, failed_run, retry_command)


def _permit_without_check(workspace: Workspace, retry_command: str, anyway: bool) -> Permit:
    """Decide for a commit that has no validation command. It is refused only if a command was lost since review."""
    if review_of(workspace.feature).had_no_command:
        return Permit(NO_COMMAND)
    if workspace.config.validation_command == "":  # the settings have switched the check off
        return Permit(NO_COMMAND)
    if anyway:
        return Permit("not checked, by --anyway", waived=True)
    raise CheckFailed(
        f"{workspace.feature.name} was reviewed under a validation command that can no longer be found",
        hint=f"put {CONFIG_FILE} back, or `{retry_command} --anyway`",
    )


def _was_waived_at_ready(workspace: Workspace, candidate: Candidate) -> bool:
    """Whether a person has submitted these very files with --anyway, having seen this same check fail."""
    review = review_of(workspace.feature)
    if workspace.feature.host:  # a host's word excuses nothing
        return False
    if review.carried_over:  # its result is from before an update
        return False
    if review.passed is not False:  # a check that could not run has shown them no failure
        return False

    commands = {checks.validation for checks in checks_for_commit(workspace, candidate.commit)}
    if review.checks and commands != {review.checks.validation}:
        return False
    return workspace.repository.git.tree_of(candidate.commit) == review.tree and has_submitted_trees(
        candidate.peers
    )


def _permit_despite_failure(workspace: Workspace, candidate: Candidate, anyway: bool) -> Permit:
    """Let a commit land whatever its check says. The check still runs, so that the record shows what was waived."""
    try:
        result = run_checks(workspace, candidate)
    except RunnerFailed as error:
        if not anyway:  # a waiver at `ready` does not cover a runner's outage
            raise
        result = runner_failed(error)

    if result.failure:
        workspace.fleet.warn(result.failure.message)
        return Permit(f"{result.summary}, and let through by --anyway", waived=True)

    failed_run = result.flaky or review_of(workspace.feature).flaky
    if failed_run:
        workspace.fleet.warn(f"the check of {workspace.feature.name} is flaky: {flaky_summary(failed_run)}")
        return Permit(f"{result.summary}, but flaky, and let through by --anyway", waived=True, flaky=True)
    return Permit(result.summary)


def _refusal(
    workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis, retry_command: str
) -> WoodlotError:
    """Return the error for a commit that has not passed: a CheckError only if its agent should fix it."""
    result = diagnosis.result
    name = workspace.feature.name
    if result.flaky:
        return _flaky_error(workspace, result.flaky, retry_command)

    assert result.failure is not None
    reason = explain_failure(workspace, candidate, diagnosis)
    waive = f"`{retry_command} --anyway` lands it as it is"
    if diagnosis.target_result:  # the target does not pass without the change either
        hint = f"{_how_to_fix_target(workspace, candidate.target, retry_command)}; {waive}"
    elif result.passed is None:  # the check could not run
        send_back = command("revise", name, "-m FEEDBACK")
        hint = (
            f"{result.failure.hint}\nrun `{retry_command}` again, or send it back with `{send_back}`; {waive}"
        )
    elif review_of(workspace.feature).passed is False:
        hint = waive  # the person approved a failing change, so this failure is theirs to judge too
    else:
        return CheckError(reason, output=result.failure.output)
    return CheckFailed(
        f"{reason}. {name} keeps its approval", output=result.failure.output, hint=hint.strip()
    )


def _how_to_fix_target(workspace: Workspace, target: str, retry_command: str) -> str:
    """Return the hint for a target that does not pass by itself."""
    if len(required_checks(workspace)) > 1:
        submit = command("ready", workspace.feature.name)
        return f"it was reviewed under another validation command; `{submit}` submits it under today's"
    if workspace.feature.group:  # any repository's target may be what breaks this one's check
        target = "the target branches"
    return f"fix {target}, or the commands in {CONFIG_FILE}, then run `{retry_command}`"


def _flaky_error(workspace: Workspace, failed_run: FailedRun, retry_command: str) -> WoodlotError:
    name = workspace.feature.name
    send_back = command("revise", name, "-m FEEDBACK")
    return CheckFailed(
        f"the check of {name} is flaky: {flaky_summary(failed_run)}. {name} keeps its approval",
        hint=f"`{retry_command} --anyway` lands it, and `{send_back}` sends it back",
    )
