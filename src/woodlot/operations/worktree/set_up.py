"""Making a fresh checkout fit to work in."""

import os

from woodlot.model.checks.runner_job import stops_at_failure
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.check_slots import check_slot
from woodlot.operations.worktree.copies import copy_into, has_files_to_copy
from woodlot.operations.worktree.git_hooks import git_hook, run_git_hook
from woodlot.operations.worktree.import_check import borrowed_python_code
from woodlot.operations.worktree.scripts import run_if_present
from woodlot.operations.worktree.submodules import initialize_submodules
from woodlot.operations.worktree.variables import as_own_root
from woodlot.system import shared_hooks

_PACKAGE_FOLDERS = ("node_modules", "*/node_modules", ".venv", "*/.venv", "venv")


def needs_setting_up(workspace: Workspace) -> bool:
    """Whether a fresh checkout needs anything: a set-up script, submodules, copied files or a git hook."""
    has_submodules = (workspace.feature.worktree / ".gitmodules").exists()
    return bool(
        workspace.setup_script
        or has_submodules
        or has_files_to_copy(workspace)
        or git_hook(workspace, "post-checkout")
    )


def set_up(workspace: Workspace, site: Site, script: str, *, confined: bool, fresh: bool = True) -> list[str]:
    """Copy files in, initialize submodules, run the post-checkout hook and `script`, and return any warnings.

    `fresh` is false for a worktree made by hand, for which git has run its own hook.
    """
    warnings = copy_into(workspace, site)
    for warning in warnings:
        workspace.warn_once(warning)

    initialize_submodules(workspace, site, confined=confined)
    with shared_hooks.preserving_hooks(workspace.repository, site.folder):
        hook = git_hook(workspace, "post-checkout") if fresh else None
        if hook:
            head = workspace.repository.git.at(site.folder).head()
            own_hook = workspace.own_copy_at(site, hook)
            if own_hook == hook or os.access(own_hook, os.X_OK):
                run_git_hook(workspace, own_hook, "0" * len(head), head, "1", site=site, confined=confined)
        if script:
            with check_slot(workspace):
                run_if_present(
                    workspace,
                    "set-up",
                    script,
                    site=site,
                    variables=as_own_root(script, site) if workspace.config.setup_script is None else None,
                    lingers=True,
                    stop_at_failure=stops_at_failure(script),
                    confined=confined,
                )
    return warnings


def borrowed_packages(workspace: Workspace, site: Site) -> str:
    """Return a message if tests at `site` would use the main checkout's packages or code, or else ""."""
    checkout = site.folder.resolve()
    for pattern in _PACKAGE_FOLDERS:
        for folder in checkout.glob(pattern):
            real = folder.resolve()
            if real.is_relative_to(workspace.repository.root) and not real.is_relative_to(checkout):
                name = folder.relative_to(checkout)
                return f"{name} is a link to {real}, so tests would use the main checkout's packages"
    return borrowed_python_code(workspace, site)
