"""Making a fresh checkout fit to work in."""

import os
import shutil
from pathlib import Path

from woodlot.operations.check_slots import check_slot
from woodlot.operations.git_hooks import git_hook, run_git_hook
from woodlot.operations.run_scripts import run_if_present
from woodlot.operations.submodules import initialize_submodules
from woodlot.operations.workspace import Workspace
from woodlot.store.settings import project_file
from woodlot.system.git import Git, null_terminated

INCLUDE_FILE = ".worktreeinclude"


def needs_setting_up(space: Workspace) -> bool:
    inputs = (space.repository.root / INCLUDE_FILE, space.feature.worktree / ".gitmodules")
    return bool(space.setup_script or any(map(Path.exists, inputs)) or git_hook(space, "post-checkout"))


def set_up(space: Workspace, folder: Path, *, fresh: bool = True) -> None:
    """`fresh` is false for a worktree that someone made by hand, for which git ran its own hook."""
    _copy_included(space, folder)
    initialize_submodules(space, folder)
    if fresh and (hook := git_hook(space, "post-checkout")):
        head = Git.at(folder).head()
        run_git_hook(space, hook, "0" * len(head), head, "1", folder=folder)
    if space.setup_script:
        with check_slot(space):
            run_if_present(space, "set-up", space.setup_script, folder=folder)


def _copy_included(space: Workspace, folder: Path) -> None:
    main = space.repository.root
    patterns = project_file(space.repository, INCLUDE_FILE, space.feature.base_branch)
    if not patterns or space.repository.bare:
        return
    import tempfile  # slow to import

    git = Git.at(main)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as cleaned:
        print(patterns, file=cleaned, flush=True)
        matching = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={cleaned.name}")
    # A name that ends in / is a repository or a worktree. ./ keeps a leading colon from being pathspec magic.
    names = null_terminated(f"./{name}" for name in matching if not name.endswith("/"))
    ignored = git.run("check-ignore", "-z", "--stdin", stdin=names, accept=(0, 1)).out.split("\0")[:-1]
    for name in ignored:
        source, copy = main / name, folder / name
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            # A link to a file is copied as the file, so that an edit cannot reach the original.
            shutil.copy2(source, copy, follow_symlinks=source.is_file())
