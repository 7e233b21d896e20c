"""Noticing when a worktree's Python would import the main checkout's code, which makes its tests meaningless."""

from contextlib import suppress
from pathlib import Path

from woodlot.model.problem import Problem
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import programs

# Finds the packages without running them. The current folder is dropped, as it is under plain `pytest`.
_PROBE = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
for name in sys.argv[1:]:
    print(getattr(importlib.util.find_spec(name), "origin", ""))
"""


def misdirected_imports(space: Workspace) -> str | None:
    """A warning, if there is cause for one."""
    worktree = space.feature.worktree
    marks = [*worktree.glob("*/__init__.py"), *worktree.glob("src/*/__init__.py")]
    packages = [mark.parent.name for mark in marks if mark.parent.name.isidentifier()]
    if not packages:
        return None
    env = feature_environment(space, space.site)
    pythons = dict.fromkeys(filter(None, (programs.find(name, env) for name in ("python", "python3"))))
    for python in pythons:
        with suppress(Problem):
            found = programs.run([python, "-c", _PROBE, *packages], cwd=worktree, env=env, timeout=20).out
            for origin in (Path(line).resolve() for line in found.splitlines() if line.startswith("/")):
                if origin.is_relative_to(space.repository.root) and not origin.is_relative_to(worktree):
                    return (
                        f"{python} imports {origin.parent.name} from {origin.parent}, not from this worktree, so tests"
                        " may pass on the wrong code. Have setup_script make a .venv and install the project there"
                    )
    return None
