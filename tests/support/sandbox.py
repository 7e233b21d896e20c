"""Running a script as each kind of confined process, and taking the sandbox away."""

import shlex
from pathlib import Path

from support.project import Folder
from support.waiting import until


def break_bubblewrap(world, saying="No permissions to create new namespace"):
    script = f"#!/bin/sh\necho 'bwrap: {saying}' >&2; exit 1\n"
    Folder(world, world.bin).write("bwrap", script, executable=True)


def hide_bubblewrap(world):
    rest = world.root / "usr-bin"
    rest.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "bwrap":
            (rest / program.name).symlink_to(program)
    world.env["PATH"] = f"{world.bin}:{rest}"


def run_as_agent(project, script, *, agent=None, name="login", **settings):
    """Return what a script prints, and its exit code on a last line, when a custom agent runs it."""
    said = project.world.scratch / f"{name}-said"
    draft = shlex.quote(f"{said}.draft")
    command = f"({script}) > {draft} 2>&1; echo exit $? >> {draft}; mv {draft} {said}; sleep 600"
    project.configure(agents={"script": {"command": ["sh", "-c", command], **(agent or {})}}, **settings)
    feature = project.spawn(name, "A task", "--agent", "script")
    until(said.exists, feature.explain, timeout=120)
    return said.read_text()
