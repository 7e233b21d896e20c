"""A trial: validating a commit in a fresh checkout, whose set-up has run from nothing."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from woodlot.model.errors import CheckError
from woodlot.model.features.record import Checks
from woodlot.model.text import listed
from woodlot.operations.checks.history import History
from woodlot.operations.checks.peers import Peers
from woodlot.operations.checks.temporary_checkout import clean_up_after, temporary_checkouts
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
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import tracked_files
from woodlot.system.git import Git
from woodlot.system.submodules import declared_submodules

FRESH_CHECKOUT = "a fresh checkout"


def run_trial(
    workspace: Workspace, what: str, commit: str, checks: Checks, peers: Peers, target: str = ""
) -> CheckResult:
    """Run one trial, and add it to the history. `target` is the branch that the commit would land on, if any."""
    if workspace.config.check_runner:
        from woodlot.operations.checks.runner import run_trial_on_runner  # slow, and rarely set

        result = run_trial_on_runner(workspace, what, commit, checks, target)
    else:
        result = _run_here(workspace, what, commit, checks, peers, target).ended_in(FRESH_CHECKOUT)
    return History(workspace, workspace.repository.git.tree_of(commit), checks, peers).add(result)


def _run_here(
    workspace: Workspace, what: str, commit: str, checks: Checks, peers: Peers, target: str
) -> CheckResult:
    """Check a commit on this machine. If set-up rewrites tracked files, it must pass with those and with its own."""
    run_once = partial(_run_once, workspace, what, commit, checks, peers, target)
    result, regenerated = run_once(keep_regenerated=True)
    if result.passed and regenerated:
        # This gets a checkout of its own, so that nothing which the first run has left can sway it.
        result, _ = run_once(keep_regenerated=False)
    return result


def _run_once(
    workspace: Workspace,
    what: str,
    commit: str,
    checks: Checks,
    peers: Peers,
    target: str,
    *,
    keep_regenerated: bool,
) -> tuple[CheckResult, list[str]]:
    """Run set-up, the check and the clean-up in a temporary checkout.

    Return the result, and the tracked files that set-up rewrote.
    """
    with fresh_checkouts(workspace, commit, checks, peers) as checkouts:
        try:
            checkouts.set_up()
        except CheckError as failure:
            return failed_set_up_result(what, failure), []

        changed_by_set_up = checkouts.changed_files()
        regenerated = sorted(changed_by_set_up)
        if regenerated and keep_regenerated:
            what += f", with {listed(regenerated)} as set-up wrote it"
        elif changed_by_set_up:
            changed_by_set_up = checkouts.restore_files()

        variables = {"MERGE_TARGET": target} if target else {}
        result = validate(workspace, what, checks.validation, checkouts.site, variables)
        if result.lacks_script:
            return missing_script_result(what), regenerated
        if result.passed:
            rewritten = checkouts.changed_files() - changed_by_set_up
            if rewritten:
                result = rewritten_files_result(what, sorted(rewritten))
        return result, regenerated


class _Checkout(NamedTuple):
    """One repository's fresh checkout."""

    workspace: Workspace
    site: Site
    commit: str
    setup_script: str

    @property
    def git(self) -> Git:
        return self.workspace.repository.git.at(self.site.folder)


class FreshCheckouts:
    """The checkouts of a trial: that of the commit, whose check runs at `site`, and those of its peers."""

    def __init__(self, site: Site, checkouts: list[_Checkout], afterwards: ExitStack) -> None:
        self.site = site
        self._checkouts = checkouts
        self._afterwards = afterwards

    def set_up(self) -> None:
        """Run each checkout's set-up, and have its clean-up run in the end. Raise CheckError if one fails."""
        for workspace, site, commit, script in self._checkouts:
            if script:
                self._afterwards.callback(clean_up_after, workspace, site)
            with workspace.labelling_errors():
                _set_up_from_nothing(workspace, site, commit, script)

    def changed_files(self) -> set[str]:
        """Return the tracked files that are no longer as their commits have them."""
        paths: set[str] = set()
        for checkout in self._checkouts:
            prefix = checkout.workspace.feature.path_prefix
            paths.update(prefix + path for path in tracked_files.changed(checkout.git, checkout.commit))
        return paths

    def restore_files(self) -> set[str]:
        """Put the tracked files back as their commits have them, and return those that still differ."""
        paths: set[str] = set()
        for checkout in self._checkouts:
            prefix = checkout.workspace.feature.path_prefix
            submodules = declared_submodules(checkout.git).values()
            differing = tracked_files.restore_tracked(checkout.git, checkout.commit, submodules)
            paths.update(prefix + path for path in differing)
        return paths


@contextmanager
def fresh_checkouts(
    workspace: Workspace, commit: str, checks: Checks, peers: Peers
) -> Iterator[FreshCheckouts]:
    """Check out a commit and its peers for the length of the block. They are not set up yet."""
    commits_and_scripts = {peer.workspace: (peer.commit, peer.setup_script) for peer in peers}
    commits_and_scripts[workspace] = (commit, checks.setup)
    with temporary_checkouts(workspace, commit, peers) as sites, ExitStack() as afterwards:
        checkouts = [
            _Checkout(member, sites[member], *commits_and_scripts[member])
            for member in workspace.set_up_order
        ]
        yield FreshCheckouts(sites[workspace], checkouts, afterwards)


def _set_up_from_nothing(workspace: Workspace, site: Site, commit: str, script: str) -> None:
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
