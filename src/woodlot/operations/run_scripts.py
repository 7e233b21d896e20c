"""Running a repository's set-up, checks and hooks for a feature."""

import re
from pathlib import Path

from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.model.text import first_line, shortened
from woodlot.operations.feature_environment import feature_environment
from woodlot.operations.trust import require_trust
from woodlot.operations.workspace import Workspace
from woodlot.store.settings import CONFIG_FILE
from woodlot.system.environment import Environment
from woodlot.system.scripts import Outcome, run_script

_NOT_FOUND = 127
# A whole command that is, or starts with, the path of a script.
_SCRIPT_PATH = re.compile(r"(?:(?:ba|z)?sh +)?([\w.-]*(?:/[\w.-]+)+|[\w.-]+\.sh)(?: [^;&|\n]*)?")


class CheckFailed(Problem):
    """The work did not pass. Unlike other problems, it can be put right in the worktree, or waived."""


class ScriptFailed(CheckFailed):
    def __init__(self, what: str, outcome: Outcome, space: Workspace) -> None:
        how = f"failed with exit code {outcome.code}"
        if outcome.code is None:
            how = f"was stopped after {space.config.script_timeout:g} s (script_timeout)"
        hint = f"its whole output is in {space.files.log}"
        if outcome.code == _NOT_FOUND:
            hint = f"install the program that was not found, or set another command in {CONFIG_FILE}"
        super().__init__(f"{what} {how}", output=outcome.tail(), hint=hint)
        self.outcome = outcome


def run(
    space: Workspace,
    what: str,
    script: str,
    *,
    folder: Path | None = None,
    variables: Environment | None = None,
) -> Outcome:
    """Run in the worktree, unless `folder` is given. Raises ScriptFailed unless it exits 0."""
    if folder is None:
        space.require_worktree()
    folder = folder or space.feature.worktree
    require_trust(space.fleet, space.repository, space.settings)
    env = feature_environment(space, folder) | dict(variables or {})
    with space.fleet.report.running(f"Running {what}") as progress:
        timeout = space.config.script_timeout
        outcome = run_script(
            script, cwd=folder, env=env, log=space.files.log, timeout=timeout, progress=progress
        )
    if outcome.code != 0:
        raise ScriptFailed(what, outcome, space)
    return outcome


def missing_script(script: str, folder: Path) -> str | None:
    """The script that a command names, if it is not in `folder`. A missing program is a failure instead."""
    named = _SCRIPT_PATH.fullmatch(script.strip())
    return named[1] if named and not (folder / named[1]).exists() else None


def run_if_present(
    space: Workspace,
    label: str,
    script: str,
    *,
    folder: Path | None = None,
    variables: Environment | None = None,
) -> Outcome | None:
    if not script:
        return None
    if path := missing_script(script, folder or space.feature.worktree):
        where = (
            "is not committed, so the worktree lacks it"
            if (space.repository.root / path).exists()
            else "does not exist"
        )
        space.warn_once(f"{label} was skipped: {path} {where}")
        return None
    return run(
        space, f"{label} (`{shortened(first_line(script), 80)}`)", script, folder=folder, variables=variables
    )


def before(space: Workspace, phase: Phase, **variables: str) -> None:
    _run_hook(space, f"pre_{phase}", space.config.hook("pre", phase), variables)


def after(space: Workspace, phase: Phase, **variables: str) -> None:
    """The phase has changed by now, so a failure is only a warning."""
    try:
        _run_hook(space, f"post_{phase}", space.config.hook("post", phase), variables)
    except Problem as problem:
        space.fleet.report.warn(problem.report())


def _run_hook(space: Workspace, key: str, script: str, variables: dict[str, str]) -> None:
    if not script:
        return
    if not space.exists:  # before it is created, and once it is cleaned
        run_if_present(space, f"the {key} hook", script, folder=space.repository.root, variables=variables)
        return
    with space.noting_byproducts():
        run_if_present(space, f"the {key} hook", script, variables=variables)
