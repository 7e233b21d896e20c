"""The hooks around a merge. They expect the change's files, which for a feature on a host takes a checkout here."""

from typing import Literal

from woodlot.model.errors import CheckError, WoodlotError
from woodlot.model.features.lifecycle import Phase
from woodlot.operations.checks.temporary_checkout import clean_up_after, temporary_checkout
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.set_up import set_up


def before_merge(workspace: Workspace, target: str) -> None:
    if workspace.feature.host:
        _in_a_checkout(workspace, "pre", target)
    else:
        scripts.before(workspace, Phase.MERGED, MERGE_TARGET=target)


def after_merge(workspace: Workspace, target: str) -> None:
    if not workspace.feature.host:
        return scripts.after(workspace, Phase.MERGED, MERGE_TARGET=target)
    try:
        return _in_a_checkout(workspace, "post", target)
    except WoodlotError as problem:
        return workspace.fleet.warn(problem.report())


def _in_a_checkout(workspace: Workspace, when: Literal["pre", "post"], target: str) -> None:
    approval = workspace.feature.approval
    if not (approval and (script := workspace.config.hook(when, Phase.MERGED))):
        return
    with temporary_checkout(workspace, approval.commit) as site:
        try:
            _set_up_if_possible(workspace, site)
            label = f"the {when}_{Phase.MERGED} hook"
            variables = {"MERGE_TARGET": target}
            scripts.run_if_present(
                workspace, label, script, site=site, variables=variables, confined=when == "pre"
            )
        finally:
            if workspace.setup_script:
                clean_up_after(workspace, site)


def _set_up_if_possible(workspace: Workspace, site: Site) -> None:
    """The toolchain may be only on the host. A hook that needs it then fails by itself."""
    try:
        set_up(workspace, site, workspace.setup_script, confined=True)
    except CheckError as failure:
        workspace.fleet.warn(f"{failure.message}, so the hook runs without it")
