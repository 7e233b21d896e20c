"""Giving toolchain detection access to the files of a commit.

It reads a commit and not a worktree, because an agent can edit its worktree.
"""

from woodlot.model.checks.toolchains import Commands, Folder, detect, may_be_project
from woodlot.system import files, programs
from woodlot.system.git import Git

_PYTHON_FILES = ("*.py", "*.toml", "*.ini", "*.cfg", "*requirements*.txt")


def detect_commands(git: Git, commit: str, *, own_check: bool = False) -> Commands:
    """Detect a project's commands from the top folder of a commit and the folders directly in it."""
    top_names = []
    names_by_folder: dict[str, list[str]] = {}
    for row in git.list_tree(commit):
        details, name = row.split("\t", 1)
        top_names.append(name)
        if " tree " in details and may_be_project(name):
            names_by_folder[name] = []

    if names_by_folder:
        for row in git.list_tree(commit, *names_by_folder):
            _, path = row.split("\t", 1)
            folder, _, name = path.partition("/")
            names_by_folder[folder].append(name)

    top_folder = _folder(git, commit, "", top_names, own_check)
    subfolders = [_folder(git, commit, path, names, own_check) for path, names in names_by_folder.items()]
    return detect(top_folder, subfolders)


def _folder(git: Git, commit: str, path: str, names: list[str], own_check: bool) -> Folder:
    """Return a `Folder` that reads its files from `path` in the commit."""
    tree = f"{commit}:{path}"
    prefix = f"{tree}/" if path else tree

    def mentions(word: str) -> bool:
        grep = ["grep", "--no-recurse-submodules", "-qF", word, tree, "--", *_PYTHON_FILES]
        return git.run(*grep, accept=(0, 1)).code == 0

    return Folder(
        path,
        names,
        read=lambda name: _read_manifest(git, prefix + name),
        has=lambda name: git.resolve(prefix + name) is not None,
        mentions=mentions,
        installed=lambda program: programs.find(program, git.env) is not None,
        own_check=own_check,
    )


def _read_manifest(git: Git, blob: str) -> str:
    """Return the text of a file such as package.json, or "" if it is too large to be a manifest."""
    if int(git.text("cat-file", "-s", blob)) > files.LONGEST_TEXT:
        return ""
    return git.text("cat-file", "blob", blob)
