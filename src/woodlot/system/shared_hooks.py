"""Keeping git's hooks and config from pointing into a worktree.

Every checkout shares them, so they would break for all when that worktree is removed.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.system import files
from woodlot.system.repository import Repository


class _Hook(NamedTuple):
    is_link: bool
    content: bytes  # the link's target, or the script's text


@contextmanager
def preserving_hooks(repository: Repository, folder: Path) -> Iterator[None]:
    """After the block, restore each existing hook and setting that has come to point into `folder`."""
    hooks_before = _read_hooks(repository)
    settings_before = _read_settings(repository)
    try:
        yield
    finally:
        for path in _hooks_pointing_into(repository, folder).keys() & hooks_before.keys():
            _write_hook(path, hooks_before[path])
        for key, value in _settings_pointing_into(repository, folder).items():
            if key in settings_before:
                _replace_setting(repository, key, value, settings_before[key])


def repoint_hooks(repository: Repository, folder: Path, *, drop: bool) -> list[str]:
    """Point the hooks and settings that lead into `folder` at the same files in another checkout.

    Return the hooks and settings for which no such file exists. With `drop`, such hooks are deleted instead.
    """
    unresolved = []
    for path, hook in _hooks_pointing_into(repository, folder).items():
        in_main_checkout = hook.content.replace(os.fsencode(folder), os.fsencode(repository.root))
        if hook.is_link and os.path.exists(in_main_checkout):
            _write_hook(path, _Hook(is_link=True, content=in_main_checkout))
        elif drop:
            path.unlink()
        else:
            unresolved.append(str(path))

    for key, value in _settings_pointing_into(repository, folder).items():
        checkout: Path | None
        if key == "core.hookspath":
            checkout = repository.root  # never another feature's worktree, whose agent could edit the hooks
        else:
            checkout = _checkout_with_same_file(repository, folder, value)
        _replace_setting(repository, key, value, value.replace(str(folder), str(checkout or repository.root)))
        if checkout is None:
            unresolved.append(key)
    return unresolved


def _hooks_pointing_into(repository: Repository, folder: Path) -> dict[Path, _Hook]:
    """Return the hooks whose link target or text names a path in `folder`."""
    prefix = os.fsencode(f"{folder}/")
    return {path: hook for path, hook in _read_hooks(repository).items() if prefix in hook.content}


def _settings_pointing_into(repository: Repository, folder: Path) -> dict[str, str]:
    """Return the settings of the shared config whose value names `folder` or a path in it."""
    config = files.read_bytes(repository.git_dir / "config") or b""
    if os.fsencode(folder) not in config:
        return {}
    names_folder = re.compile(re.escape(str(folder)) + r"(?![^/\s'\"])")
    return {key: value for key, value in _read_settings(repository).items() if names_folder.search(value)}


def _checkout_with_same_file(repository: Repository, folder: Path, value: str) -> Path | None:
    """Return another checkout that has the file which a setting's `value` names in `folder`, the main one first."""
    after_folder = value.partition(str(folder))[2]
    relative_path = re.split(r"[\s'\"]", after_folder)[0].lstrip("/")
    for worktree in repository.worktrees():
        if worktree.path != folder and (worktree.path / relative_path).exists():
            return worktree.path
    return None


def _read_settings(repository: Repository) -> dict[str, str]:
    """Return the settings of the config that all worktrees share."""
    settings = {}
    for row in repository.git.fields("config", "--local", "--list", "-z"):
        key, _, value = row.partition("\n")
        settings[key] = value
    return settings


def _replace_setting(repository: Repository, key: str, old: str, new: str) -> None:
    repository.git.run("config", "--local", "--fixed-value", "--replace-all", key, new, old)


def _read_hooks(repository: Repository) -> dict[Path, _Hook]:
    """Return the repository's git hooks by path, without git's samples."""
    hooks = {}
    for path in repository.git_dir.glob("hooks/*"):
        with suppress(OSError):
            if path.is_symlink():
                target = os.path.normpath(path.parent / path.readlink())
                hooks[path] = _Hook(is_link=True, content=os.fsencode(target))
            elif path.suffix != ".sample":
                hooks[path] = _Hook(is_link=False, content=path.read_bytes())
    return hooks


def _write_hook(path: Path, hook: _Hook) -> None:
    """Replace the git hook at `path` with a relative symlink or an executable script."""
    if hook.is_link:
        path.unlink()
        path.symlink_to(os.path.relpath(os.fsdecode(hook.content), path.parent))
    else:
        files.write_atomically(path, hook.content, mode=0o777)
