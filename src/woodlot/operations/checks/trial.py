"""A trial: validating a commit in a fresh checkout, whose set-up has run from nothing."""

import os
from contextlib import ExitStack

from woodlot.model.errors import CheckError
from woodlot.model.features.record import Checks
from woodlot.model.text import listed
from woodlot.operations.checks.history import History
from woodlot.operations.checks.temporary_checkout import clean_up_after, temporary_checkout
from woodlot.operations.checks.validation import (
    CheckResult,
    failed_set_up_result,
    missing_script_result,
    rewritten_files_result,
    validate,
)
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import missing_script
from woodlot.operations.worktree.set_up import borrowed_packages, set_up
from woodlot.operations.worktree.submodules import declared_submodules
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import tracked_files

FRESH_CHECKOUT = "a fresh checkout"


def run_trial(workspace: Workspace, what: str, commit: str, checks: Checks, target: str = "") -> CheckResult:
    """Run one trial, and add it to the history. `target` is the branch that the commit would land on, if any."""
    if workspace.config.check_runner:
        from woodlot.operations.checks.runner import run_trial_on_runner  # slow, and rarely set

        result = run_trial_on_runner(workspace, what, commit, checks, target)
    else:
        result = _run_here(workspace, what, commit, checks, target).ended_in(FRESH_CHECKOUT)
    return History(workspace, workspace.repository.git.tree_of(commit), checks).add(result)


def _run_here(workspace: Workspace, what: str, commit: str, checks: Checks, target: str) -> CheckResult:
    """Check a commit on this machine. If set-up rewrites tracked files, it must pass with those and with its own."""
    result, regenerated = _run_once(workspace, what, commit, checks, target, keep_regenerated=True)
    if result.passed and regenerated:
        # This gets a checkout of its own, so that nothing which the first run has left can sway it.
        result, _ = _run_once(workspace, what, commit, checks, target, keep_regenerated=False)
    return result


def _run_once(
    workspace: Workspace, what: str, commit: str, checks: Checks, target: str, *, keep_regenerated: bool
) -> tuple[CheckResult, list[str]]:
    """Run set-up, the check and the clean-up in a temporary checkout.

    Return the result, and the tracked files that set-up rewrote.
    """
    with temporary_checkout(workspace, commit) as site, ExitStack() as afterwards:
        if checks.setup:
            afterwards.callback(clean_up_after, workspace, site)
        try:
            set_up_from_nothing(workspace, site, commit, checks.setup)
        except CheckError as failure:
            return failed_set_up_result(what, failure), []

        git = workspace.repository.git.at(site.folder)
        changed_by_set_up = tracked_files.changed(git, commit)
        regenerated = sorted(changed_by_set_up)
        if regenerated and keep_regenerated:
            what += f", with {listed(regenerated)} as set-up wrote it"
        elif changed_by_set_up:
            changed_by_set_up = tracked_files.restore_tracked(git, commit, declared_submodules(git).values())

        variables = {"MERGE_TARGET": target} if target else {}
        result = validate(workspace, what, checks.validation, site, variables)
        if result.lacks_script:
            return missing_script_result(what), regenerated
        if result.passed:
            rewritten = tracked_files.changed(git, commit) - changed_by_set_up
            if rewritten:
                result = rewritten_files_result(what, sorted(rewritten))
        return result, regenerated


def set_up_from_nothing(workspace: Workspace, site: Site, commit: str, script: str) -> None:
    """Run set-up in a fresh checkout. Raise if its script is gone, or it would use the main checkout's packages."""
    missing = missing_script(script, site.folder)
    # A script that the project never had is only skipped, and so is one that the settings have since given up.
    if missing and script == workspace.setup_script and _was_committed(workspace, commit, missing):
        raise CheckError(
            f"the set-up script {missing} is gone from this commit",
            hint=f"put it back, or change setup_script in {CONFIG_FILE} first",
        )

    set_up(workspace, site, script, confined=True)
    borrowed = borrowed_packages(workspace, site)
    if borrowed:
        raise CheckError(
            borrowed, hint=f"have setup_script in {CONFIG_FILE} give each checkout its own, as in a .venv"
        )


def _was_committed(workspace: Workspace, commit: str, path: str) -> bool:
    """Whether a commit's history has ever had this file."""
    path = os.path.normpath(path)
    if path.startswith(("/", "../")):
        return False
    return bool(workspace.repository.git.text("--literal-pathspecs", "rev-list", "-1", commit, "--", path))
