"""Running a repository's set-up, checks and hooks for a feature."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from woodlot.model.errors import Objection, Problem
from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.text import first_line, printable, shortened
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sandbox.refused_writes import describe_refusal, note_refused_writes
from woodlot.operations.sandbox.sandbox import Sandbox, for_script
from woodlot.operations.sandbox.watcher import watching_script
from woodlot.operations.worktree.checkpoints import save_any_work
from woodlot.operations.worktree.generated_files import noting_byproducts
from woodlot.operations.worktree.variables import feature_environment
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import folders
from woodlot.system.environment import Environment
from woodlot.system.scripts import Outcome, run_script

_NOT_FOUND = 127
# A whole command that is, or starts with, the path of a script.
_SCRIPT_PATH = re.compile(r"(?:(?:ba|z)?sh +)?([\w.-]*(?:/[\w.-]+)+|[\w.-]+\.sh)(?: [^;&|\n]*)?")


class ScriptFailed(Objection):
    def __init__(self, what: str, outcome: Outcome, space: Workspace) -> None:
        how = f"failed with exit code {outcome.code}"
        if outcome.code is None:
            how = f"was stopped after {space.config.script_timeout:g} s (script_timeout)"
        hint = f"its output is in {space.files.log}"
        if outcome.code == _NOT_FOUND:
            how += ", as a program was not found"
            take = command("advance", space.feature.name, "--take-env")
            hint = (
                f"install the program that was not found, or set another command in {CONFIG_FILE};"
                f" a person can give the feature their shell's PATH with `{take}`"
            )
        elif outcome.refused_write:
            hint = f"{_explain_refusal(space, outcome.refused_write)}; {hint}"
        super().__init__(f"{what} {how}", output=outcome.tail(), hint=hint)
        self.outcome = outcome


def _explain_refusal(space: Workspace, path: str) -> str:
    refusal = describe_refusal(space, path)
    text = f"it is confined, and could not write {refusal.path}. Have it write in its own checkout"
    if refusal.allow:
        text += f", or have a person put `{refusal.allow}` in {refusal.allow_in}"
    return printable(text)


def run(
    space: Workspace,
    what: str,
    script: str,
    *,
    site: Site | None = None,
    variables: Environment | None = None,
    lingers: bool = False,
    stop_at_failure: bool = False,
    confined: bool = True,
) -> Outcome:
    """Run in the worktree, unless `site` is given. Raises ScriptFailed unless it exits 0.

    What it starts ends with it or, if it `lingers`, with the feature. Turn `confined` off only for a script that
    can run no code of an agent's. One in the main checkout is never confined.
    """
    site = site or space.site
    require_trust(space.fleet, space.repository, space.settings)
    space.keep_settings()
    if site.folder == space.feature.worktree:
        space.require_worktree()
        save_any_work(space, f"before {what.partition(' (')[0]}")
    env = feature_environment(space, site) | dict(variables or {})
    confined = confined and site.folder != space.repository.root
    with ExitStack() as during:
        sandbox = Sandbox([], env)
        if confined:
            sandbox = during.enter_context(for_script(space, site.folder, env))
        if confined and sandbox.policy is None:
            during.enter_context(watching_script(space))
        outcome = run_script(
            script,
            cwd=site.folder,
            env=sandbox.env,
            caller_env=space.fleet.env,
            log=space.files.log,
            timeout=space.config.script_timeout,
            progress=during.enter_context(space.fleet.report.running(f"Running {what}")),
            lingers=lingers,
            stop_at_failure=stop_at_failure,
            prefix=sandbox.prefix,
        )
    if sandbox.policy:
        refused = note_refused_writes(space, sandbox.policy, outcome.output, site.folder)
        outcome = outcome._replace(refused_write=refused[0] if refused else "")
    elif lingers and site.folder == space.feature.worktree:
        # Through a hard link to a package store or another checkout, the agent's edit would change that too.
        folders.copy_files_linked_outside(site.folder)
    if outcome.code != 0:
        raise ScriptFailed(what, outcome, space)
    return outcome


def starts_from_persons_commit(feature: Feature) -> bool:
    """Whether a new worktree of this feature holds nothing that an agent may have written and nobody landed."""
    return feature.own_branch and not feature.parent and not feature.adopted


def in_main_checkout(space: Workspace) -> Site:
    return space.site._replace(folder=space.repository.root)


def labelled(what: str, script: str) -> str:
    return f"{what} (`{shortened(first_line(script), 80)}`)"


def missing_script(script: str, folder: Path) -> str | None:
    """The script that a command names, if it is not in `folder`. A missing program is a failure instead."""
    named = _SCRIPT_PATH.fullmatch(script.strip())
    return named[1] if named and not (folder / named[1]).exists() else None


def run_if_present(
    space: Workspace,
    label: str,
    script: str,
    *,
    site: Site | None = None,
    variables: Environment | None = None,
    lingers: bool = False,
    confined: bool = True,
) -> None:
    if script and not skips(space, label, script, site or space.site):
        what = labelled(label, script)
        run(space, what, script, site=site, variables=variables, lingers=lingers, confined=confined)


def skips(space: Workspace, label: str, script: str, site: Site) -> bool:
    """Whether the command's script is missing, which is said."""
    if path := missing_script(script, site.folder):
        elsewhere = (space.repository.root / path).exists() or (space.feature.worktree / path).exists()
        uncommitted = elsewhere and not space.repository.git.resolve(
            f"{space.feature.base_commit}:{os.path.normpath(path)}"
        )
        where = "is not committed, so this checkout lacks it" if uncommitted else "does not exist"
        space.warn_once(f"{label} was skipped: {path} {where}")
    return path is not None


def before(space: Workspace, phase: Phase, **variables: str) -> None:
    _run_hook(space, "pre", phase, variables)


def after(space: Workspace, phase: Phase, **variables: str) -> None:
    """The phase has changed by now, so a failure is only a warning."""
    try:
        _run_hook(space, "post", phase, variables)
    except Problem as problem:
        space.fleet.warn(problem.report())


def _run_hook(
    space: Workspace, when: Literal["pre", "post"], phase: Phase, variables: dict[str, str]
) -> None:
    if not (script := space.config.hook(when, phase)) or not space.repository.git_dir.is_dir():
        return
    if space.feature.host:
        return  # its host runs it
    label, sets_up = f"the {when}_{phase} hook", phase in (*PREPARING, Phase.IMPLEMENTING)
    if not space.exists:  # before it is created, and once it is cleaned
        run_if_present(
            space, label, script, site=in_main_checkout(space), variables=variables, lingers=sets_up
        )
        return
    feature = space.feature
    is_first_set_up = sets_up and not feature.submitted_at and starts_from_persons_commit(feature)
    confined = not is_first_set_up and feature.phase is not Phase.MERGED
    with noting_byproducts(space):
        run_if_present(space, label, script, variables=variables, lingers=sets_up, confined=confined)
