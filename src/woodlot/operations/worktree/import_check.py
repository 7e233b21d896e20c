"""Noticing when a checkout's Python could import the main checkout's code, which makes its tests meaningless.

That happens after `pip install -e` into a Python that all checkouts share, as with conda or pyenv.
"""

import os
from pathlib import Path

from woodlot.model.checks.named_paths import outside_paths
from woodlot.model.errors import WoodlotError
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.repository import Repository

# Prints the import path, and the folder of each editable install, since not all of those are on that path.
_PROBE = """
import glob, json, os, sys, urllib.parse
for folder in filter(None, sys.path):
    if not folder.startswith(sys.base_prefix + "/lib") and not folder.endswith("-packages"):
        print(folder)
    for file in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        with open(file) as stream:
            source = json.load(stream)
        if source.get("dir_info", {}).get("editable"):
            print(urllib.parse.unquote(urllib.parse.urlparse(source["url"]).path))
"""
# A repository with none of these has nothing to install.
_PROJECT_FILES = ("*pyproject.toml", "*setup.py", "*__init__.py")


def borrowed_python_code(workspace: Workspace, site: Site) -> str:
    """Return a message if a Python that the check may run has the main checkout's code installed, or else ""."""
    repositories = [member.repository for member in workspace.members if _has_python_code(member.repository)]
    if not repositories:
        return ""

    env = feature_environment(workspace, site)
    own_folders = [folder.resolve() for _, folder in workspace.checkouts_around(site.folder)]
    for python in _pythons(workspace.validation_command, env):
        for folder in _source_folders(workspace, site, python, env):
            in_main_checkout = any(folder.is_relative_to(repository.root) for repository in repositories)
            if in_main_checkout and not any(map(folder.is_relative_to, own_folders)):
                return f"{python} imports from {folder}, so tests would use the main checkout's code"
    return ""


def _has_python_code(repository: Repository) -> bool:
    if repository.bare:
        return False
    main = repository.git.at(repository.root)
    return bool(main.fields("ls-files", "-z", "--recurse-submodules", "--", *_PROJECT_FILES))


def _pythons(command: str, env: Environment) -> list[str]:
    """Return the Pythons on PATH, and the one beside each program that the command names by its full path."""
    candidates = [programs.find("python", env), programs.find("python3", env)]
    for path in outside_paths(command, env):
        if os.path.isabs(path):
            candidates.append(os.path.join(os.path.dirname(path), "python"))
    return [python for python in dict.fromkeys(candidates) if python and os.path.isfile(python)]


def _source_folders(workspace: Workspace, site: Site, python: str, env: Environment) -> list[Path]:
    """Return the folders that a Python imports from, other than those of its own installed packages."""
    from woodlot.operations.sandbox.sandbox import for_script  # slow, and only Python projects need it

    try:
        # It needs the sandbox, as Python runs its .pth files when it starts.
        with for_script(workspace, site.folder, env) as sandbox:
            probe = [*sandbox.prefix, python, "-B", "-c", _PROBE]
            result = programs.run(probe, cwd=Path("/"), env=sandbox.env, timeout=20)
    except WoodlotError:
        return []  # the check itself will show what is wrong with that Python
    return [Path(os.path.realpath(line)) for line in result.out.splitlines() if line.startswith("/")]
