"""Running a script as each kind of confined process, and taking the sandbox away."""

import shlex
from pathlib import Path

import pytest

from support.project import Folder
from support.requirements import find_or_skip
from support.waiting import until


def wrap_bubblewrap(world, script):
    """Run a shell script before each call of bwrap. It has the real one in $bwrap, and may replace it by exiting."""
    _skip_on_macos(world)
    wrapper = f'#!/bin/sh\nbwrap={find_or_skip("bwrap")}\n{script}\nexec $bwrap "$@"\n'
    Folder(world, world.bin).write("bwrap", wrapper, executable=True)


def break_bubblewrap(world, saying="No permissions to create new namespace"):
    """Put a bwrap on PATH that fails with this message."""
    wrap_bubblewrap(world, f"echo 'bwrap: {saying}' >&2; exit 1")


def forbid_nesting(world):
    """Make a bwrap inside another fail, as Ubuntu's AppArmor profile does. macOS needs no help with that."""
    if not world.is_macos:
        refuse = "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"
        wrap_bubblewrap(world, f'if [ -n "$INSIDE_BWRAP" ]; then {refuse}; fi; export INSIDE_BWRAP=1')


def _skip_on_macos(world):
    if world.is_macos:
        pytest.skip("macOS has no bubblewrap")


def hide_bubblewrap(world):
    """Change PATH so that it has every program but bwrap."""
    _skip_on_macos(world)
    other_programs = world.root / "usr-bin"
    other_programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "bwrap":
            (other_programs / program.name).symlink_to(program)
    world.env["PATH"] = f"{world.bin}:{other_programs}"


def run_as_agent(project, script, *, agent=None, name="login", **settings):
    """Return what a script prints, and its exit code on a last line, when a custom agent runs it."""
    output = project.world.scratch / f"{name}-output"
    draft = shlex.quote(f"{output}.draft")
    command = f"({script}) > {draft} 2>&1; echo exit $? >> {draft}; mv {draft} {output}; sleep 600"
    project.configure(agents={"script": {"command": ["sh", "-c", command], **(agent or {})}}, **settings)
    feature = project.spawn(name, "A task", "--agent", "script")
    until(output.exists, feature.explain, timeout=120)
    return output.read_text()
