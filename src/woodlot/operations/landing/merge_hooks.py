"""The hooks around a merge. They expect the change's files, which for a feature on a host takes a checkout here."""

from typing import Literal

from woodlot.model.errors import Objection, Problem
from woodlot.model.features.lifecycle import Phase
from woodlot.operations.checks.temporary_checkout import clean_up_after, scratch_worktree
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.set_up import set_up
from woodlot.system import worktrees


def before_merge(space: Workspace, target: str) -> None:
    if space.feature.host:
        _in_a_checkout(space, "pre", target)
    else:
        scripts.before(space, Phase.MERGED, MERGE_TARGET=target)


def after_merge(space: Workspace, target: str) -> None:
    if not space.feature.host:
        return scripts.after(space, Phase.MERGED, MERGE_TARGET=target)
    try:
        return _in_a_checkout(space, "post", target)
    except Problem as problem:
        return space.fleet.warn(problem.report())


def _in_a_checkout(space: Workspace, when: Literal["pre", "post"], target: str) -> None:
    approval = space.feature.approval
    if not (approval and (script := space.config.hook(when, Phase.MERGED))):
        return
    with scratch_worktree(space, approval.commit) as site:
        worktrees.check_out(space.repository, site.folder, whole=True)
        try:
            _set_up_if_possible(space, site)
            label = f"the {when}_{Phase.MERGED} hook"
            variables = {"MERGE_TARGET": target}
            scripts.run_if_present(
                space, label, script, site=site, variables=variables, confined=when == "pre"
            )
        finally:
            if space.setup_script:
                clean_up_after(space, site)


def _set_up_if_possible(space: Workspace, site: Site) -> None:
    """The toolchain may be only on the host. A hook that needs it then fails by itself."""
    try:
        set_up(space, site, space.setup_script, confined=True)
    except Objection as failure:
        space.fleet.warn(f"{failure.message}, so the hook runs without it")
