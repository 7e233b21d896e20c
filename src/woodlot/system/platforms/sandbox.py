"""This system's sandbox: starting a command in it, and checking that it works before it is trusted."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from woodlot.model.sandbox.policy import Policy
from woodlot.model.text import first_line
from woodlot.system import environment, programs
from woodlot.system.environment import Environment
from woodlot.system.platforms import bubblewrap, seatbelt
from woodlot.system.platforms.current import IS_MACOS

# Whether the sandbox can show one path in place of another, and a hidden folder as an empty one.
HAS_MOUNTS = not IS_MACOS

# It opens each file for writing, and writes nothing. So it changes no file, and needs no room on the disk.
_TRY_WRITES = 'for file; do if (: >>"$file") 2>/dev/null; then echo written; else echo refused; fi; done'


class _BackEnd(Protocol):
    """What the module for each system's sandbox offers."""

    PROGRAM: str
    HOW_TO_INSTALL: str

    def is_installed(self, env: Environment) -> bool: ...

    def command_prefix(self, policy: Policy, env: Environment, *, is_script: bool = False) -> list[str]: ...

    def start(
        self, prefix: list[str], args: list[str], cwd: Path, env: Environment
    ) -> tuple[subprocess.Popen[bytes], int]: ...

    def advice_for(self, error_output: str) -> str: ...


def _choose_back_end() -> _BackEnd:
    if IS_MACOS:
        return seatbelt
    return bubblewrap


_BACK_END = _choose_back_end()
command_prefix = _BACK_END.command_prefix
start = _BACK_END.start
NAME = os.path.basename(_BACK_END.PROGRAM)


class Obstacle(NamedTuple):
    """The reason that a sandbox cannot be trusted on this machine, and what the user can do about it."""

    why: str
    remedy: str = ""  # empty if there is none


def is_installed(env: Environment) -> bool:
    return _BACK_END.is_installed(env)


def find_obstacle(env: Environment) -> Obstacle | None:
    """Try a small policy that has each kind of rule. Return why no sandbox works here, or None if one does."""
    if not is_installed(env):
        return Obstacle(f"{NAME} is not installed", _BACK_END.HOW_TO_INSTALL)

    with tempfile.TemporaryDirectory(prefix="woodlot-sandbox-") as name:
        folder = Path(name).resolve()
        allowed, forbidden, hidden = folder / "allowed", folder / "forbidden", folder / "hidden"
        allowed.touch()
        forbidden.touch()
        hidden.mkdir()

        policy = Policy()
        policy.allow([folder])
        policy.protect([forbidden])
        policy.hide([hidden])
        return try_writes(command_prefix(policy, env), env, allowed=[allowed], forbidden=[forbidden])


def try_writes(
    prefix: list[str], env: Environment, *, allowed: Sequence[Path], forbidden: Sequence[Path]
) -> Obstacle | None:
    """Try to write these files under `prefix`. Return what went wrong, or None if just the allowed ones could be.

    Each file must exist, and be writable outside the sandbox.
    """
    paths = [*allowed, *forbidden]
    result = _run([*prefix, "/bin/sh", "-c", _TRY_WRITES, "sh", *map(str, paths)], env)
    outcomes = result.out.split()
    if result.code != 0 or len(outcomes) != len(paths):
        cause = first_line(result.err) or f"exit code {result.code}"
        return Obstacle(f"{NAME} cannot run here ({cause})", _BACK_END.advice_for(result.err))

    for path, outcome in zip(paths, outcomes, strict=True):
        if path in forbidden and outcome == "written":
            return Obstacle(f"{NAME} did not stop a forbidden write, to {path}")
        if path in allowed and outcome == "refused":
            return Obstacle(f"{NAME} stopped an allowed write, to {path}")
    return None


def can_nest(env: Environment) -> bool:
    """Whether a second sandbox starts inside the first. None does on macOS, or under Ubuntu's AppArmor profile."""
    if not HAS_MOUNTS:
        return False  # trying could mislead, as macOS accepts the very profile that a process already has
    prefix = command_prefix(Policy(), env)
    return _run([*prefix, *prefix, "/bin/sh", "-c", ":"], env).code == 0


def _run(args: list[str], env: Environment) -> programs.Result:
    # A time-out or a kill raises, since it says nothing about the sandbox.
    return programs.run(
        args, cwd=Path("/"), env=environment.minimal(env), accept=programs.ANY_EXIT, timeout=20
    )
