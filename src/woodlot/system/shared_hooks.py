"""git's hooks and config are shared by every checkout, so they must not lead into a worktree that will go."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.system import files
from woodlot.system.repository import Repository

_Hook = tuple[bool, bytes]  # whether it is a link, and its target or its text


@contextmanager
def kept(repository: Repository, folder: Path) -> Iterator[None]:
    """Put back each hook and setting that something in `folder` replaces with one of its own."""
    before, settings = _hooks(repository), _settings(repository)
    try:
        yield
    finally:
        for path in _leading_into(repository, folder).keys() & before.keys():
            _write(path, before[path])
        for key, value in _settings_naming(repository, folder).items():
            if key in settings:
                _change(repository, key, value, settings[key])


def release(repository: Repository, folder: Path, *, drop: bool) -> list[str]:
    """Lead the hooks to the main checkout's copies instead. Returns those that have none, unless it may `drop` them."""
    stranded = []
    for path, (is_link, content) in _leading_into(repository, folder).items():
        moved = content.replace(os.fsencode(folder), os.fsencode(repository.root))
        if is_link and os.path.exists(moved):
            _write(path, (True, moved))
        elif drop:
            path.unlink()
        else:
            stranded.append(str(path))
    for key, value in _settings_naming(repository, folder).items():
        hooks = key == "core.hookspath"  # never another feature's, whose agent could edit them
        other = repository.root if hooks else _checkout_with_the_same(repository, folder, value)
        _change(repository, key, value, value.replace(str(folder), str(other or repository.root)))
        stranded += [key] * (other is None)
    return stranded


def _leading_into(repository: Repository, folder: Path) -> dict[Path, _Hook]:
    return {path: hook for path, hook in _hooks(repository).items() if os.fsencode(f"{folder}/") in hook[1]}


def _settings(repository: Repository) -> dict[str, str]:
    rows = repository.git.fields("config", "--local", "--list", "-z")
    return dict(row.partition("\n")[::2] for row in rows)


def _settings_naming(repository: Repository, folder: Path) -> dict[str, str]:
    if os.fsencode(folder) not in (files.read_bytes(repository.git_dir / "config") or b""):
        return {}
    inside = re.compile(re.escape(str(folder)) + r"(?![^/\s'\"])")
    return {key: value for key, value in _settings(repository).items() if inside.search(value)}


def _checkout_with_the_same(repository: Repository, folder: Path, value: str) -> Path | None:
    """The main one if it can be."""
    path = re.split(r"[\s'\"]", value.partition(str(folder))[2])[0].lstrip("/")
    others = (worktree.path for worktree in repository.worktrees() if worktree.path != folder)
    return next((other for other in others if (other / path).exists()), None)


def _change(repository: Repository, key: str, old: str, new: str) -> None:
    repository.git.run("config", "--local", "--fixed-value", "--replace-all", key, new, old)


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
