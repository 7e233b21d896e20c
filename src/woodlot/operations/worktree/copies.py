"""Giving a fresh checkout the main checkout's files that git does not carry."""

import os
import re
import shutil
import stat
from pathlib import Path

from woodlot.model.sessions.known_clients import CLIENTS
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Site, Workspace
from woodlot.store.settings import project_file
from woodlot.system import files
from woodlot.system.git import Git, linked_git_dir, null_terminated

INCLUDE_FILE = ".worktreeinclude"
_PERSONAL_INSTRUCTIONS = dict.fromkeys(name for known in CLIENTS.values() for name in known.instructions)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_SEARCHED_BYTES = 100_000
_COMPOSE_PROJECT = re.compile(
    rb"(?m)^((?:\xef\xbb\xbf)?[ \t]*(?:export +)?COMPOSE_PROJECT_NAME *= *)[^\r\n]*"
)


def personal_instructions(workspace: Workspace) -> list[str]:
    """Return the agents' instruction files that only the main checkout has, down to the feature's folder."""
    main, feature = workspace.repository.root, workspace.feature
    folders = [Path(feature.folder), *Path(feature.folder).parents]
    names = (str(folder / name) for folder in folders for name in _PERSONAL_INSTRUCTIONS)
    # Claude Code also reads those of the folders above, so from inside the checkout it would get them twice.
    found_above = ("CLAUDE.local.md", "CLAUDE.md") if feature.worktree.is_relative_to(main) else ()
    return [
        name
        for name in names
        if name not in found_above and (main / name).is_file() and not (feature.worktree / name).exists()
    ]


def has_files_to_copy(workspace: Workspace) -> bool:
    return (workspace.repository.root / INCLUDE_FILE).exists() or bool(personal_instructions(workspace))


def copy_into(workspace: Workspace, site: Site) -> list[str]:
    """Copy the main checkout's included files and personal instructions to `site`.

    Return warnings about whatever could lead from there back to the main checkout.
    """
    main = workspace.repository.root
    if workspace.repository.bare:
        return []

    personal = personal_instructions(workspace) if site == workspace.site else []
    matching, linked = _files_and_links(workspace, _matches_at(workspace, site))
    names = _ignored(workspace.repository.git.at(main), [*matching, *personal])
    # A file such as CLAUDE.local.md is personal by its name, even if git does not ignore it.
    names += [name for name in personal if len(Path(name).suffixes) > 1]
    environments = {_installed_packages(main, name) for name in names} - {""}
    copied = [
        name
        for name in names
        if not _installed_packages(main, name) and not os.path.lexists(site.folder / name)
    ]
    leading_back = [name for name in dict.fromkeys(copied) if _copy(main, name, site)]
    _complete_git_folders(site.folder, copied)
    return _copy_warnings(linked, environments, leading_back)


def _copy_warnings(linked: list[str], environments: set[str], leading_back: list[str]) -> list[str]:
    """Return warnings about the checkouts and packages that were not copied, and the copies that lead back."""
    warnings = []
    if linked:
        warnings.append(
            f"{listed(linked)} was not copied: git in the copy would change the original, whose git directory"
            " is elsewhere. Have setup_script make it"
        )
    if environments:
        warnings.append(
            f"{listed(sorted(environments))} was not copied: tests would use the main checkout's packages."
            " Have setup_script install them"
        )

    if leading_back:
        warnings.append(f"Copied from the main checkout, and still naming its path: {listed(leading_back)}")
    return warnings


def included(workspace: Workspace) -> list[str]:
    """Return the untracked files that .worktreeinclude matches, with those of any clone that it matches."""
    return _files_and_links(workspace, _matches(workspace, _patterns(workspace)))[0]


def _files_and_links(workspace: Workspace, matches: list[str]) -> tuple[list[str], list[str]]:
    """Return the files of these matches, and the checkouts among them that cannot be copied as their .git is a link."""
    main, git_dir = workspace.repository.root, workspace.repository.git_dir
    names = []
    linked = []
    for name in matches:
        if not name.endswith("/"):  # git lists a nested repository as one folder
            names.append(name)
            continue
        linked_dir = linked_git_dir(main / name)
        if linked_dir is None:
            names += _files_of_clone(main, name)
        elif not linked_dir.resolve().is_relative_to(git_dir):  # our own worktrees are never meant
            linked.append(name)
    return names, linked


def _files_of_clone(main: Path, clone: str) -> list[str]:
    """Return every file of a nested clone, with its .git folder, relative to the main checkout."""
    names = []
    for folder, subfolders, file_names in os.walk(main / clone):
        here = Path(folder)
        if here.name == ".git" and "worktrees" in subfolders:
            subfolders.remove("worktrees")  # they are the original's, and the copy must not manage them
        links = [name for name in subfolders if (here / name).is_symlink()]
        for path in (here / name for name in sorted(file_names + links)):
            if path.is_symlink() or path.is_file():  # not a socket, such as that of git's fsmonitor
                names.append(str(path.relative_to(main)))
    return names


def _complete_git_folders(root: Path, copied: list[str]) -> None:
    """Make the empty folders that git needs to recognise a copied repository, as only files were copied."""
    for path in (root / name for name in copied if name.endswith("/HEAD") and "/.git/" in name):
        if (path.parent / "config").exists():
            for name in ("refs", "objects"):
                (path.parent / name).mkdir(exist_ok=True)


def _patterns(workspace: Workspace) -> str | None:
    """Return the text of the main checkout's .worktreeinclude."""
    return project_file(workspace.repository, INCLUDE_FILE, workspace.feature.base_branch)


def _matches_at(workspace: Workspace, site: Site) -> list[str]:
    """Return the paths that .worktreeinclude matches. A fresh checkout's own version of it can only take some away."""
    patterns = _patterns(workspace)
    if not patterns:
        return []
    matches = _matches(workspace, patterns)
    own_patterns = files.read_text(workspace.own_copy_at(site, workspace.repository.root / INCLUDE_FILE))
    if own_patterns == patterns:
        return matches
    own_matches = set(_matches(workspace, own_patterns))
    return [name for name in matches if name in own_matches]


def _matches(workspace: Workspace, patterns: str | None) -> list[str]:
    """Return the main checkout's untracked paths that match these patterns."""
    if not patterns:
        return []
    import tempfile  # slow to import

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as cleaned:
        print(patterns, file=cleaned, flush=True)
        flags = ["-z", "--others", "--ignored", f"--exclude-from={cleaned.name}"]
        return workspace.repository.git.at(workspace.repository.root).fields("ls-files", *flags)


def ignored_to_copy(workspace: Workspace) -> list[str]:
    """Return the files that `copy_into` would take because of .worktreeinclude."""
    main = workspace.repository.root
    if workspace.repository.bare:
        return []
    names = _ignored(workspace.repository.git.at(main), included(workspace))
    return [name for name in names if not _installed_packages(main, name)]


def _ignored(main: Git, names: list[str]) -> list[str]:
    """Return those of the paths that git ignores."""
    if not names:
        return []
    paths = null_terminated(f"./{name}" for name in names)  # so that a leading colon is no pathspec magic
    ignored = main.run("check-ignore", "-z", "--stdin", stdin=paths, accept=(0, 1)).out.split("\0")[:-1]
    return [name.removeprefix("./") for name in ignored]


def _installed_packages(main: Path, name: str) -> str:
    """Return the node_modules or the virtual environment that has this path, if one does."""
    parts = Path(name).parts
    if "node_modules" in parts:
        return str(Path(*parts[: parts.index("node_modules") + 1]))
    folders = [*reversed(Path(name).parents[:-1]), Path(name)][:3]
    for folder in folders:
        if any(os.path.exists(main / folder / mark) for mark in _ENVIRONMENT_MARKS):
            return str(folder)
    return ""


def _copy_folders_above(main: Path, name: str, checkout: Path) -> None:
    """Make the missing folders of this path with their originals' modes, though the owner can always write."""
    for folder in reversed(Path(name).parents):
        if not (checkout / folder).is_dir():
            mode = stat.S_IMODE((main / folder).stat().st_mode) | stat.S_IRWXU
            (checkout / folder).mkdir(mode=0o700)
            (checkout / folder).chmod(mode)


def _copy(main: Path, name: str, site: Site) -> bool:
    """Copy one file to `site`, and return whether it mentions the main checkout's path.

    A dotenv file gets the site's own COMPOSE_PROJECT_NAME.
    """
    source = main / name
    copy = site.folder / name
    _copy_folders_above(main, name, site.folder)
    target = source.resolve()
    if source.is_symlink() and source.is_dir() and target.is_relative_to(main):
        copy.symlink_to(os.path.relpath(site.folder / target.relative_to(main), copy.parent))
        return False

    # Any other link to a file is copied as the file, so that an edit cannot reach the original.
    shutil.copy2(source, copy, follow_symlinks=source.is_file())
    if copy.is_symlink() or copy.stat().st_size > _SEARCHED_BYTES:
        return False

    text = copy.read_bytes()
    if site.compose_project and ".env" in copy.name and _COMPOSE_PROJECT.search(text):
        copy.chmod(copy.stat().st_mode | 0o200)
        copy.write_bytes(_COMPOSE_PROJECT.sub(rb"\g<1>" + site.compose_project.encode(), text))
    return os.fsencode(f"{main}/") in text and b"\0" not in text
