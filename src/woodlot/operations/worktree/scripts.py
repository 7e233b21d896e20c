"""Running a repository's set-up, checks and hooks for a feature."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from woodlot.model.errors import CheckError, WoodlotError
from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.names import command
from woodlot.model.text import first_line, printable, shortened
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.worktree.generated_files import noting_generated_files
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import folders
from woodlot.system.environment import Environment
from woodlot.system.scripts import Outcome, run_script

_NOT_FOUND = 127
_HOOKS_WITHOUT_WORKTREE = (("pre", Phase.CREATED), ("post", Phase.CLEANED))
# A whole command that is, or starts with, the path of a script.
_SCRIPT_PATH = re.compile(r"(?:(?:ba|z)?sh +)?([\w.-]*(?:/[\w.-]+)+|[\w.-]+\.sh)(?: [^;&|\n]*)?")


class ScriptFailed(CheckError):
    """A script that did not exit 0, with a hint that fits how it ended."""

    def __init__(self, what: str, outcome: Outcome, workspace: Workspace) -> None:
        how = f"failed with exit code {outcome.code}"
        if outcome.code is None:
            how = f"was stopped after {workspace.config.script_timeout:g} s (script_timeout)"

        hint = f"its output is in {workspace.log}"
        if outcome.code == _NOT_FOUND:
            how += ", as a program was not found"
            take = command("advance", workspace.feature.name, "--take-env")
            hint = (
                f"install the program that was not found, or set another command in {CONFIG_FILE};"
                f" a person can give the feature their shell's PATH with `{take}`"
            )
        elif outcome.refused_write:
            hint = f"{_explain_refusal(workspace, outcome.refused_write)}; {hint}"
        super().__init__(f"{what} {how}", output=outcome.tail(), hint=hint)
        self.outcome = outcome


def _explain_refusal(workspace: Workspace, path: str) -> str:
    """Return advice for a script whose sandbox kept it from writing this path."""
    # Imported here for speed: many commands have no script to run.
    from woodlot.operations.sandbox.refused_writes import describe_refusal

    refusal = describe_refusal(workspace, path)
    text = f"it is confined, and could not write {refusal.path}. Have it write in its own checkout"
    if refusal.allow:
        text += f", or have a person {refusal.steps}"
    return printable(text)


def run(
    workspace: Workspace,
    what: str,
    script: str,
    *,
    site: Site | None = None,
    variables: Environment | None = None,
    lingers: bool = False,
    stop_at_failure: bool = False,
    confined: bool = True,
) -> Outcome:
    """Run a script in the worktree, or at `site`, and return its outcome. Raise ScriptFailed unless it exits 0.

    What it starts ends with it or, if it `lingers`, with the feature. Turn `confined` off only for a script that
    can run no code of an agent's. One in the main checkout is never confined.
    """
    # Imported here for speed: many commands have no script to run.
    from woodlot.operations.sandbox.refused_writes import note_refused_writes
    from woodlot.operations.sandbox.sandbox import Sandbox, for_script
    from woodlot.operations.sandbox.watcher import watching_script
    from woodlot.operations.worktree.checkpoints import save_any_work
    from woodlot.operations.worktree.variables import feature_environment

    site = site or workspace.site
    require_trust(workspace.fleet, workspace.repository, workspace.settings)
    workspace.keep_settings()
    if site.folder == workspace.feature.worktree:
        workspace.require_worktree()
        save_any_work(workspace, f"before {what.partition(' (')[0]}")

    env = feature_environment(workspace, site) | dict(variables or {})
    confined = confined and site.folder != workspace.repository.root
    with ExitStack() as during:
        sandbox = Sandbox([], env)
        if confined:
            sandbox = during.enter_context(for_script(workspace, site.folder, env))
        if confined and sandbox.policy is None:
            during.enter_context(watching_script(workspace))
        outcome = run_script(
            script,
            cwd=site.folder,
            env=sandbox.env,
            caller_env=workspace.fleet.env,
            log=workspace.log,
            timeout=workspace.config.script_timeout,
            progress=during.enter_context(
                workspace.fleet.report.running(f"Running {what}{_in_repository(workspace)}")
            ),
            lingers=lingers,
            stop_at_failure=stop_at_failure,
            prefix=sandbox.prefix,
        )

    if sandbox.policy:
        refused = note_refused_writes(workspace, sandbox.policy, outcome.output, site.folder)
        outcome = outcome._replace(refused_write=refused[0] if refused else "")
    elif lingers and site.folder == workspace.feature.worktree:
        # Through a hard link to a package store or another checkout, the agent's edit would change that too.
        for _, folder in workspace.checkouts_around(site.folder):
            folders.copy_files_linked_outside(folder)
    if outcome.code != 0:
        raise ScriptFailed(what, outcome, workspace)
    return outcome


def _in_repository(workspace: Workspace) -> str:
    feature = workspace.feature
    return f" in {feature.member.name}" if feature.group else ""


def starts_from_persons_commit(workspace: Workspace) -> bool:
    """Whether the feature's new worktrees hold nothing that an agent may have written and nobody landed."""
    records = [member.feature for member in workspace.members]
    if not all(feature.own_branch and not feature.parent and not feature.adopted for feature in records):
        return False
    feature_branches = {(other.git_dir, other.branch) for other in workspace.fleet.local_features()}
    if any((feature.git_dir, feature.target) in feature_branches for feature in records):
        return False
    return all(_base_is_on_other_ref(member, feature_branches) for member in workspace.members)


def _base_is_on_other_ref(workspace: Workspace, feature_branches: set[tuple[str, str]]) -> bool:
    """Whether a branch or tag that is no feature's has the base. `--base` can name an agent's commit by its id."""
    feature, git = workspace.feature, workspace.repository.git
    if git.tip(feature.target) == feature.base_commit:
        return True
    kinds = ["refs/heads", "refs/tags", "refs/remotes"]
    refs = git.text("for-each-ref", "--format=%(refname)", f"--contains={feature.base_commit}", *kinds)
    names = [ref.removeprefix("refs/heads/") for ref in refs.splitlines()]
    return any((feature.git_dir, name) not in feature_branches for name in names)


def in_main_checkout(workspace: Workspace) -> Site:
    """Return a site in the main checkout, with the feature's ports and process tag."""
    return workspace.site._replace(folder=workspace.repository.root)


def labelled(what: str, script: str) -> str:
    """Return `what` followed by the start of its command, for messages."""
    return f"{what} (`{shortened(first_line(script), 80)}`)"


def missing_script(script: str, folder: Path) -> str | None:
    """Return the path of the script that a command runs, if `folder` lacks it. A missing program does not count."""
    named = _SCRIPT_PATH.fullmatch(script.strip())
    return named[1] if named and not (folder / named[1]).exists() else None


def run_if_present(
    workspace: Workspace,
    label: str,
    script: str,
    *,
    site: Site | None = None,
    variables: Environment | None = None,
    lingers: bool = False,
    stop_at_failure: bool = False,
    confined: bool = True,
) -> None:
    """Run the command as `run` does, unless it is empty or its script is missing."""
    if script and not skips(workspace, label, script, site or workspace.site):
        what = labelled(label, script)
        run(
            workspace,
            what,
            script,
            site=site,
            variables=variables,
            lingers=lingers,
            stop_at_failure=stop_at_failure,
            confined=confined,
        )


def skips(workspace: Workspace, label: str, script: str, site: Site) -> bool:
    """Whether the command must be skipped because its script is missing. If so, warn once."""
    path = missing_script(script, site.folder)
    if path is None:
        return False

    repository, feature = workspace.repository, workspace.feature
    exists_elsewhere = (repository.root / path).exists() or (feature.worktree / path).exists()
    in_base = f"{feature.base_commit}:{os.path.normpath(path)}"
    if exists_elsewhere and not repository.git.resolve(in_base):
        reason = "is not committed, so this checkout lacks it"
    else:
        reason = "does not exist"
    workspace.warn_once(f"{label} was skipped: {path} {reason}")
    return True


def run_pre_hook(workspace: Workspace, phase: Phase, **variables: str) -> None:
    """Run the repository's hook before this phase. Raise if it fails."""
    _run_hook(workspace, "pre", phase, variables)


def run_post_hook(workspace: Workspace, phase: Phase, **variables: str) -> None:
    """Run the repository's hook after this phase. The phase has changed by now, so a failure is only a warning."""
    try:
        _run_hook(workspace, "post", phase, variables)
    except WoodlotError as error:
        workspace.fleet.warn(error.report())


def _run_hook(
    workspace: Workspace, when: Literal["pre", "post"], phase: Phase, variables: dict[str, str]
) -> None:
    """Run a phase's hook, if it is set: in the worktree or, before and after that exists, in the main checkout."""
    script = workspace.config.hook(when, phase)
    if not script or not workspace.repository.git_dir.is_dir():
        return
    if workspace.feature.host:
        return  # its host runs it

    label = f"the {when}_{phase} hook"
    sets_up = phase in (*PREPARING, Phase.IMPLEMENTING)
    if not workspace.exists and (when, phase) in _HOOKS_WITHOUT_WORKTREE:
        run_if_present(
            workspace, label, script, site=in_main_checkout(workspace), variables=variables, lingers=sets_up
        )
        return
    if not workspace.exists and phase is Phase.CLEANED:
        workspace.fleet.warn(f"{label} was skipped, as the worktree is gone")
        return

    workspace.require_worktree()
    is_first_set_up = (
        sets_up and not workspace.lead.feature.submitted_at and starts_from_persons_commit(workspace)
    )
    with noting_generated_files(workspace):
        run_if_present(
            workspace, label, script, variables=variables, lingers=sets_up, confined=not is_first_set_up
        )
