"""git's hooks are shared by every checkout, so none may be left leading into a worktree that will go."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.system import files
from woodlot.system.repository import Repository

_Hook = tuple[bool, bytes]  # whether it is a link, and its target or its text
_PATH_SETTING = "core.hooksPath"


@contextmanager
def kept(repository: Repository, folder: Path) -> Iterator[None]:
    """Put back each hook that something in `folder` replaces with one of its own."""
    before, setting = _hooks(repository), repository.git.setting(_PATH_SETTING)
    try:
        yield
    finally:
        for path in leading_into(repository, folder).keys() & before.keys():
            _write(path, before[path])
        if setting and _setting_leads_into(repository, folder):
            repository.git.run("config", _PATH_SETTING, setting)


def release(repository: Repository, folder: Path, *, drop: bool) -> list[str]:
    """Lead the hooks to the main checkout's copies instead. Returns those that have none, unless it may `drop` them."""
    stranded = []
    for path, (is_link, content) in leading_into(repository, folder).items():
        moved = content.replace(os.fsencode(folder), os.fsencode(repository.root))
        if is_link and os.path.exists(moved):
            _write(path, (True, moved))
        elif drop:
            path.unlink()
        else:
            stranded.append(str(path))
    if setting := _setting_leads_into(repository, folder):
        repository.git.run("config", _PATH_SETTING, setting.replace(str(folder), str(repository.root)))
    return stranded


def leading_into(repository: Repository, folder: Path) -> dict[Path, _Hook]:
    return {path: hook for path, hook in _hooks(repository).items() if os.fsencode(f"{folder}/") in hook[1]}


def _setting_leads_into(repository: Repository, folder: Path) -> str:
    mentioned = os.fsencode(folder) in (files.read_bytes(repository.git_dir / "config") or b"")
    setting = repository.git.setting(_PATH_SETTING) if mentioned else ""
    return setting if Path(setting).is_relative_to(folder) else ""


def _hooks(repository: Repository) -> dict[Path, _Hook]:
    found: dict[Path, _Hook] = {}
    for path in repository.git_dir.glob("hooks/*"):
        with suppress(OSError):
            if path.is_symlink():
                found[path] = True, os.fsencode(os.path.normpath(path.parent / path.readlink()))
            elif path.suffix != ".sample":
                found[path] = False, path.read_bytes()
    return found


def _write(path: Path, hook: _Hook) -> None:
    is_link, content = hook
    if is_link:
        path.unlink()
        path.symlink_to(os.path.relpath(os.fsdecode(content), path.parent))
    else:
        files.write_atomically(path, content, mode=0o777)
