"""Noticing when a checkout's Python would import the main checkout's code, which makes its tests meaningless."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from woodlot.model.errors import WoodlotError
from woodlot.model.review.patch import with_folders
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import programs
from woodlot.system.environment import Environment

# Prints where each module would come from. The current folder is dropped, as it is under plain `pytest`.
_PROBE = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
for name in sys.stdin.read().split():
    try:
        spec = importlib.util.find_spec(name)
        for place in spec.submodule_search_locations or [spec.origin]:
            print(place)
    except Exception:
        pass
"""
# A project with none of these cannot have been installed.
_PROJECT_FILES = ("pyproject.toml", "setup.py", "__init__.py")


class _Misdirected(NamedTuple):
    """A package or module that some Python would import from the main checkout."""

    python: str
    path: PurePath  # from the top of the checkout


def misdirected_imports(workspace: Workspace) -> str | None:
    """Return a warning if the agent's own runs of Python would import the main checkout's code."""
    for python, path in _misdirected(workspace, workspace.site):
        return (
            f"{python} imports {path.stem} from {workspace.repository.root / path}, not from this worktree, so tests"
            " that are run by hand may pass on the wrong code. Have setup_script make a .venv and install the project"
            " there"
        )
    return None


def own_import_path(workspace: Workspace, site: Site) -> dict[str, str]:
    """Return a PYTHONPATH that leads a check to its own checkout's packages, if it needs one."""
    parents = dict.fromkeys(entry.path.parent for entry in _misdirected(workspace, site))
    if not parents:
        return {}
    folders = [str(site.folder / parent) for parent in parents]
    inherited = feature_environment(workspace, site).get("PYTHONPATH")
    return {"PYTHONPATH": os.pathsep.join([*folders, inherited] if inherited else folders)}


def still_imported(workspace: Workspace, site: Site, commit: str) -> str:
    """Return a message if Python would find, in the main checkout, a module that this commit has removed, or else "".

    PYTHONPATH cannot prevent that.
    """
    git = workspace.repository.git
    options = ["-r", "-z", "--name-only", "--no-renames", "--diff-filter=D"]
    removed = git.fields("diff-tree", *options, workspace.feature.base_commit, commit, "--", "*.py")
    if not removed:
        return ""

    names = [name for path in removed for name in _module_names(PurePath(path))]
    variables = own_import_path(workspace, site)
    for python, path in _found_in_main_checkout(workspace, site, names, removed, variables):
        if not (site.folder / path).exists():
            return (
                f"{python} would still import {workspace.repository.root / path}, which this commit removes"
            )
    return ""


def _module_names(path: PurePath) -> Iterator[str]:
    """Yield each name that a file could be imported by: `a.b.c`, `b.c` and `c` for a/b/c.py."""
    parts = path.parent.parts if path.name == "__init__.py" else path.with_suffix("").parts
    for start in range(len(parts)):
        yield ".".join(parts[start:])


def _misdirected(workspace: Workspace, site: Site) -> list[_Misdirected]:
    """Return the top-level packages and modules that `python` or `python3` would import from the main checkout."""
    repository = workspace.repository
    if repository.bare:
        return []
    files = repository.git.at(repository.root).fields("ls-files", "-z", "--", "*.py", "*pyproject.toml")
    if not any(os.path.basename(path) in _PROJECT_FILES for path in files):
        return []
    names = {PurePath(path).stem for path in with_folders(set(files))}
    return _found_in_main_checkout(workspace, site, filter(str.isidentifier, sorted(names)), files, {})


def _found_in_main_checkout(
    workspace: Workspace, site: Site, names: Iterable[str], files: list[str], variables: Environment
) -> list[_Misdirected]:
    """Ask each Python for these modules, and return those that are the main checkout's `files` or their folders."""
    from woodlot.operations.sandbox.sandbox import for_script  # slow, and only Python projects need it

    root = workspace.repository.root
    paths = {root / path: PurePath(path) for path in with_folders(set(files))}
    env = feature_environment(workspace, site) | dict(variables)
    stdin = "\n".join(names)
    pythons = filter(None, (programs.find(name, env) for name in ("python", "python3")))

    found = []
    for python in dict.fromkeys(pythons):
        try:
            # It needs the sandbox, as Python runs its .pth files when it starts.
            with for_script(workspace, site.folder, env) as sandbox:
                probe = [*sandbox.prefix, python, "-B", "-c", _PROBE]
                result = programs.run(probe, cwd=site.folder, env=sandbox.env, stdin=stdin, timeout=20)
        except WoodlotError:
            continue  # the check itself will show what is wrong with that Python
        places = [Path(os.path.realpath(line)) for line in result.out.splitlines() if line.startswith("/")]
        found += [_Misdirected(python, paths[place]) for place in places if place in paths]
    return found
