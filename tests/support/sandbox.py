"""Running a script as each kind of confined process, and taking the sandbox away."""

import shlex
from pathlib import Path

from support.project import Folder
from support.waiting import until


def break_bubblewrap(world, saying="No permissions to create new namespace"):
    """Put a bwrap on PATH that fails with this message."""
    script = f"#!/bin/sh\necho 'bwrap: {saying}' >&2; exit 1\n"
    Folder(world, world.bin).write("bwrap", script, executable=True)


def hide_bubblewrap(world):
    """Change PATH so that it has every program but bwrap."""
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
