"""Noticing when a checkout's Python would import the main checkout's code, which makes its tests meaningless."""

import os
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import WoodlotError
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.sandbox.sandbox import for_script
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import programs

# Finds the packages without running them. The current folder is dropped, as it is under plain `pytest`.
_PROBE = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
for name in sys.argv[1:]:
    print(getattr(importlib.util.find_spec(name), "origin", ""))
"""


class _Misdirected(NamedTuple):
    """A package that some Python would import from the main checkout."""

    python: str
    package: Path  # as the checkout has it
    found_at: Path  # where Python would import it from


def misdirected_imports(workspace: Workspace) -> str | None:
    """Return a warning if the agent's own runs of Python would import the main checkout's code."""
    for python, package, found_at in _misdirected(workspace, workspace.site):
        return (
            f"{python} imports {package.name} from {found_at}, not from this worktree, so tests that are run by"
            " hand may pass on the wrong code. Have setup_script make a .venv and install the project there"
        )
    return None


def own_import_path(workspace: Workspace, site: Site) -> dict[str, str]:
    """Return a PYTHONPATH that leads a check to its own checkout's packages, if it needs one."""
    folders = [str(entry.package.parent) for entry in _misdirected(workspace, site)]
    if not folders:
        return {}
    inherited = feature_environment(workspace, site).get("PYTHONPATH")
    return {"PYTHONPATH": os.pathsep.join([*folders, inherited] if inherited else folders)}


def _misdirected(workspace: Workspace, site: Site) -> list[_Misdirected]:
    """Return the packages at `site` that `python` or `python3` would import from the main checkout instead."""
    marks = [*site.folder.glob("*/__init__.py"), *site.folder.glob("src/*/__init__.py")]
    packages = [mark.parent for mark in marks if mark.parent.name.isidentifier()]
    if not packages:
        return []

    env = feature_environment(workspace, site)
    misdirected = []
    for python in dict.fromkeys(filter(None, (programs.find(name, env) for name in ("python", "python3")))):
        probe = [python, "-c", _PROBE, *(package.name for package in packages)]
        try:
            # It needs the sandbox, as Python runs its .pth files when it starts.
            with for_script(workspace, site.folder, env) as sandbox:
                result = programs.run([*sandbox.prefix, *probe], cwd=site.folder, env=sandbox.env, timeout=20)
        except WoodlotError:
            continue  # the check itself will show what is wrong with that Python
        for package, origin in zip(packages, result.out.splitlines()[-len(packages) :], strict=False):
            found_at = Path(origin).resolve().parent
            in_main = origin.startswith("/") and found_at.is_relative_to(workspace.repository.root)
            if in_main and not found_at.is_relative_to(site.folder):
                misdirected.append(_Misdirected(python, package, found_at))
    return misdirected
