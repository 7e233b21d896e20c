"""Fixed paths in the fleet folder that lead to the installed woodlot.

Agents' settings name only these, so repairing them after an upgrade also fixes sessions that are running.
"""

import os
import shlex
import sys
from pathlib import Path

import msgspec

import woodlot
from woodlot.model.shared_names import HOOK_SCRIPT
from woodlot.model.supervisor.jobs import Job
from woodlot.store.home import Home
from woodlot.system import files
from woodlot.system.programs import PYTHON


def hook_command(home: Home, client: str, *, on_failure: int = 1) -> str:
    """Return the shell command with which a client runs woodlot's hook. It exits `on_failure` if the hook fails."""
    folder = home.path / "hook"
    python = shlex.join([str(folder / "python"), "-I", "-S", str(folder / HOOK_SCRIPT)])
    # Python exits 2 when its script is missing, which clients take for a denial, in every session.
    return f"{python} {client} || exit {on_failure}"


def job_command(home: Home, job: Job, *args: str) -> list[str]:
    """Return the command that runs a job. A job for a feature takes that feature's id as its first argument."""
    return [*_background_program(home), job, *args]


def _background_program(home: Home) -> list[str]:
    """Return the start of every job's command, up to the job's name."""
    return [*PYTHON, "-m", "woodlot.background", str(home.path)]


def install_launchers(home: Home) -> None:
    """Write the hook's script, its link to Python, and the `woodlot` and `worktree-state` scripts."""
    # For speed the hook starts without garbage collection or site-packages, so it is told where its code is.
    folders = dict.fromkeys(str(Path(module.__file__ or "").parents[1]) for module in (woodlot, msgspec))
    script = (
        f"import gc, sys\ngc.disable()\nsys.path += {list(folders)!a}\n"
        f"from woodlot.hook.main import main\nmain({str(home.path)!a}, {_background_program(home)!a})\n"
    )
    files.write_if_changed(home.path / "hook" / HOOK_SCRIPT, script.encode())
    _update_link(home.path / "hook" / "python", _lasting_python())

    for name, module in (("woodlot", "woodlot"), ("worktree-state", "woodlot.cli.worktree_state")):
        shim = f'#!/bin/sh\nexec {shlex.join(PYTHON)} -m {module} "$@"\n'
        files.write_if_changed(home.bin / name, os.fsencode(shim), mode=0o777)


def repair_python_link(home: Home) -> None:
    """Install the launchers again if the Python that the hook links to has been deleted."""
    link = home.path / "hook" / "python"
    if link.is_symlink() and not link.exists():
        install_launchers(home)


def _lasting_python() -> Path:
    """Return the path of this Python that is likeliest to outlast a reinstall of woodlot or an upgrade of Python."""
    # Links are followed out of the virtual environment and no further. Homebrew's opt/python@3.13 stays, while
    # the versioned folder behind it is deleted by each upgrade.
    python = Path(sys.executable)
    is_virtual = sys.prefix != sys.base_prefix
    while is_virtual and python.is_symlink() and python.is_relative_to(sys.prefix):
        python = python.parent / python.readlink()
        if ".." in python.parts:
            python = python.parent.resolve() / python.name
    return python


def _update_link(link: Path, target: Path) -> None:
    """Point a symbolic link at `target` atomically, unless it points there already."""
    if not link.is_symlink() or link.readlink() != target:
        draft = link.with_name(f".{link.name}.{os.urandom(6).hex()}")
        draft.symlink_to(target)
        draft.replace(link)
