"""The one rule for landing: the commit has passed in a fresh checkout, or a person has said --anyway."""

from typing import NamedTuple

from woodlot.model.checks.status import flaky_summary
from woodlot.model.errors import CheckError, CheckFailed, RunnerFailed, WoodlotError
from woodlot.model.features.names import command, landing_command
from woodlot.model.features.record import NO_COMMAND, FailedRun
from woodlot.operations.checks.validation import runner_failed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.merge_check import (
    Candidate,
    Diagnosis,
    check,
    checks_on,
    diagnose,
    explanation,
    record,
    required_checks,
)
from woodlot.operations.review.frozen import review_of
from woodlot.store.settings import CONFIG_FILE


class Permit(NamedTuple):
    """On what grounds a commit may land."""

    summary: str  # it names no command, as it may be published
    waived: bool = False
    flaky: bool = False


def require_pass(
    workspace: Workspace, candidate: Candidate, verb: str, *, anyway: bool, target_passes: bool = False
) -> Permit:
    """Raises Objection if the change is at fault, and a plain CheckFailed if it keeps its approval.

    `verb` is the command that is landing it.
    """
    retry = landing_command(verb, workspace.feature, candidate.target)
    if not checks_on(workspace, candidate.commit):
        return _without_a_command(workspace, retry, anyway)
    if anyway or _was_waived_at_ready(workspace, candidate):
        return _let_through(workspace, candidate, anyway)
    refuse_flaky(workspace, retry)
    diagnosis = diagnose(workspace, candidate, target_passes=target_passes)
    has_passed = diagnosis.verdict.passed and not diagnosis.verdict.flaky
    if verb == "pr" or not has_passed:  # its request stays open, and should say so
        record(workspace, candidate, diagnosis)
    if not has_passed:
        raise _refusal(workspace, candidate, diagnosis, retry)
    return Permit(diagnosis.verdict.summary)


def refuse_flaky(workspace: Workspace, retry: str) -> None:
    """No run can change this answer, so none is made. `retry` is the command that was landing it."""
    if failed := review_of(workspace.feature).flaky:
        raise _flaky(workspace, failed, retry)


def _without_a_command(workspace: Workspace, retry: str, anyway: bool) -> Permit:
    if review_of(workspace.feature).had_no_command or workspace.config.validation_command == "":
        return Permit(NO_COMMAND)
    if anyway:
        return Permit("not checked, by --anyway", waived=True)
    raise CheckFailed(
        f"{workspace.feature.name} was reviewed under a validation command that can no longer be found",
        hint=f"put {CONFIG_FILE} back, or `{retry} --anyway`",
    )


def _was_waived_at_ready(workspace: Workspace, candidate: Candidate) -> bool:
    """Whether a person has submitted these very files with --anyway, having seen this check fail."""
    review = review_of(workspace.feature)
    if workspace.feature.host or review.carried_over:  # a host's word excuses nothing
        return False
    if review.passed is not False:  # a check that could not run has shown them no failure
        return False
    commands = {checks.validation for checks in checks_on(workspace, candidate.commit)}
    if review.checks and commands != {review.checks.validation}:
        return False
    return workspace.repository.git.tree_of(candidate.commit) == review.tree


def _let_through(workspace: Workspace, candidate: Candidate, anyway: bool) -> Permit:
    """The check runs all the same, so that the record says what was let through."""
    try:
        verdict = check(workspace, candidate)
    except RunnerFailed as broken:
        if not anyway:
            raise
        verdict = runner_failed(broken)
    if verdict.failure:
        workspace.fleet.warn(verdict.failure.message)
        return Permit(f"{verdict.summary}, and let through by --anyway", waived=True)
    if failed := verdict.flaky or review_of(workspace.feature).flaky:
        workspace.fleet.warn(f"the check of {workspace.feature.name} is flaky: {flaky_summary(failed)}")
        return Permit(f"{verdict.summary}, but flaky, and let through by --anyway", waived=True, flaky=True)
    return Permit(verdict.summary)


def _refusal(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis, retry: str) -> WoodlotError:
    verdict, name = diagnosis.verdict, workspace.feature.name
    if verdict.flaky:
        return _flaky(workspace, verdict.flaky, retry)
    assert verdict.failure is not None
    why, output = explanation(workspace, candidate, diagnosis), verdict.failure.output
    waive = f"`{retry} --anyway` lands it as it is"
    if diagnosis.of_target:
        hint = f"{_how_to_fix_target(workspace, candidate.target, retry)}; {waive}"
    elif verdict.passed is None:
        send_back = command("revise", name, "-m FEEDBACK")
        hint = f"{verdict.failure.hint}\nrun `{retry}` again, or send it back with `{send_back}`; {waive}"
    elif (
        review_of(workspace.feature).passed is False
    ):  # the person approved a failing change, so this is theirs too
        hint = waive
    else:
        return CheckError(why, output=output)
    return CheckFailed(f"{why}. {name} keeps its approval", output=output, hint=hint.strip())


def _how_to_fix_target(workspace: Workspace, target: str, retry: str) -> str:
    if len(required_checks(workspace)) > 1:
        submit = command("ready", workspace.feature.name)
        return f"it was reviewed under another validation command; `{submit}` submits it under today's"
    return f"fix {target}, or the commands in {CONFIG_FILE}, then run `{retry}`"


def _flaky(workspace: Workspace, failed: FailedRun, retry: str) -> WoodlotError:
    name = workspace.feature.name
    return CheckFailed(
        f"the check of {name} is flaky: {flaky_summary(failed)}. {name} keeps its approval",
        hint=f"`{retry} --anyway` lands it, and `{command('revise', name, '-m FEEDBACK')}` sends it back",
    )
