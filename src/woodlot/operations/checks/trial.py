"""A trial: validating a commit in a fresh checkout, whose set-up has run from nothing."""

import os

from woodlot.model.checks.toolchains import declares_dependencies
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
    """Run set-up, the check and the clean-up in a temporary checkout on this machine."""
    with temporary_checkout(workspace, commit) as site:
        try:
            _set_up_from_nothing(workspace, site, checks.setup)
        except CheckError as failure:
            return failed_set_up_result(what, failure)
        else:
            return _validate_commit(workspace, site, what, commit, checks.validation, target)
        finally:
            if checks.setup:
                clean_up_after(workspace, site)


def _set_up_from_nothing(workspace: Workspace, site: Site, script: str) -> None:
    """Run set-up in a fresh checkout. Raise if its script is gone, or it links to the main checkout's packages."""
    missing = missing_script(script, site.folder)
    if missing and workspace.repository.git.resolve(
        f"{workspace.feature.base_commit}:{os.path.normpath(missing)}"
    ):
        raise CheckError(
            f"the set-up script {missing} is gone from this commit",
            hint=f"put it back, or change setup_script in {CONFIG_FILE} first",
        )

    set_up(workspace, site, script, confined=True)
    borrowed = borrowed_packages(workspace, site)
    if borrowed:
        raise CheckError(borrowed, hint=f"have setup_script in {CONFIG_FILE} install them instead")


def _validate_commit(
    workspace: Workspace, site: Site, what: str, commit: str, command: str, target: str
) -> CheckResult:
    """Run the check on any tracked files as set-up rewrote them, then on the commit's own. Both must pass."""
    git = workspace.repository.git.at(site.folder)
    variables = {"MERGE_TARGET": target} if target else {}
    # A plain clone runs the check on what set-up left. Installs often touch a lock file, which no test reads.
    regenerated = [path for path in tracked_files.changed(git, commit) if not declares_dependencies(path)]
    if regenerated:
        as_set_up = validate(
            workspace,
            f"{what}, with {listed(sorted(regenerated))} as set-up wrote it",
            command,
            site,
            variables,
        )
        if as_set_up.passed is False:
            return as_set_up

    changed_before = tracked_files.restore_tracked(git, commit, declared_submodules(git).values())
    result = validate(workspace, what, command, site, variables)
    if result.lacks_script:
        return missing_script_result(what)
    if not result.passed:
        return result
    rewritten = tracked_files.changed(git, commit) - changed_before
    return rewritten_files_result(what, sorted(rewritten)) if rewritten else result
