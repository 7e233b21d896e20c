"""Leading a script's git to a private copy of the git directory, where the sandbox cannot mount one.

The copy is laid out as a repository with one worktree, and a `git` program on PATH chooses it. This only keeps
ordinary work going: a program that finds the real git directory by itself meets a read-only one.
"""

import os
import shlex
import shutil
from pathlib import Path

from woodlot.system import files, programs
from woodlot.system.environment import Environment

# These are parts of the checkout's own git directory.
_COPIED = ("HEAD", "MERGE_HEAD", "MERGE_MSG", "config.worktree", "gitdir")
_LINKED = ("index", "sharedindex.*", "info", "modules", "reftable", "git-crypt")

_WRAPPER = """\
#!/bin/sh
# Print the git directory that git would use with these arguments, if it has to search for one.
found_git_dir() {{
  while [ $# -gt 0 ]; do
    case $1 in
    -C) cd -P -- "${{2:-.}}" || return; shift ;;
    -c | --config-env | --namespace) shift ;;
    --git-dir* | --work-tree* | --bare | init | clone) return ;;
    -*) ;;
    *) break ;;
    esac
    shift
  done
  {git} rev-parse --absolute-git-dir
}}

if [ "$(found_git_dir "$@" 2>/dev/null)" -ef {admin_dir} ]; then
  [ -n "$GIT_WORK_TREE" ] || GIT_WORK_TREE={checkout}
  GIT_DIR={private_admin_dir}
  export GIT_DIR GIT_WORK_TREE
fi
exec {git} "$@"
"""


def redirect_git(
    copy: Path, shared: list[Path], checkout: Path, admin_dir: Path, env: Environment
) -> dict[str, str]:
    """Complete `copy` with links to the `shared` parts of the git directory. Return a PATH whose git uses it."""
    for path in shared:
        if path.name != "worktrees":
            (copy / path.name).symlink_to(path)

    private_admin_dir = copy / "worktrees" / admin_dir.name
    _copy_admin_dir(admin_dir, private_admin_dir)

    wrapper = _WRAPPER.format(
        git=shlex.quote(programs.find("git", env) or "git"),
        admin_dir=shlex.quote(str(admin_dir)),
        private_admin_dir=shlex.quote(str(private_admin_dir)),
        checkout=shlex.quote(str(checkout)),
    )
    folder = copy / "woodlot-bin"
    files.write_if_changed(folder / "git", os.fsencode(wrapper), mode=0o777)
    return {"PATH": os.pathsep.join([str(folder), *os.get_exec_path(env)])}


def _copy_admin_dir(admin_dir: Path, private: Path) -> None:
    """Make `private` a git directory for the same checkout and index, that belongs to the folder two levels up."""
    private.mkdir(parents=True)
    (private / "commondir").write_text("../..\n", encoding="utf-8")
    for name in _COPIED:
        if (admin_dir / name).exists():
            shutil.copyfile(admin_dir / name, private / name)
    # git follows a link before it locks and replaces a file, so what a hook stages reaches the real index.
    for pattern in _LINKED:
        for path in admin_dir.glob(pattern):
            (private / path.name).symlink_to(path)
