"""The effects of task runners such as make and npm. What a task does cannot be seen, so it is guessed from its
name.
"""

import re

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import INSTALL, WRITE
from woodlot.hook.shell.state import State

# Words in a task's name that say what it does.
_REWRITING = {"fmt", "format", "fix", "autofix", "tidy", "prettify", "generate", "codegen"}
_BUILDING = {"build", "rebuild", "compile", "bundle"}
_READ_ONLY = set("check checks verify diff dry list help test docker image print show".split())
CHECK_ONLY_FLAGS = r"--?(check|diff|dry-?run|list|help|version|stdout|verify|no-write)([=-].*)?|-h"


class Runner:
    """Describes the command line of a program that runs a project's named tasks."""

    def __init__(
        self, valued: str = "", *, folder: str = "", unless: str = "", several: bool = False
    ) -> None:
        """`folder` lists the options that say where it runs. With `several`, each operand is a task."""
        self.valued = f"{valued} {folder}"
        self.folder = folder
        self.unless = unless  # with one of these options it runs nothing
        self.several = several

    def apply(self, words: list[str], state: State) -> bool:
        """Record the effects of the tasks that these arguments name. Return whether the arguments were understood."""
        args = Arguments(words, self.valued)
        passed_on = words[words.index("--") :] if "--" in words else []
        task_only_checks = "-c" in passed_on or "-l" in passed_on
        if args.has(self.unless) or task_only_checks:
            return True
        if any(re.fullmatch(CHECK_ONLY_FLAGS, word) for word in words):
            return True

        tasks = [
            word for word in args.operands if word not in ("run", "run-script", "task") and "=" not in word
        ]
        if not self.several:
            tasks = tasks[:1]
        kinds = set(filter(None, map(_effect_of, tasks)))

        state = state.fork_into(args.values(self.folder))
        for kind in kinds:
            state.record_path(kind, ".")
        return bool(kinds)


def _effect_of(task: str) -> str:
    """Return the kind of effect that a task's name suggests, or "" if it suggests none."""
    parts = set(re.split(r"[:_-]", task.lower()))
    if parts & _READ_ONLY:
        return ""
    if parts & _REWRITING:
        return WRITE
    if parts & _BUILDING:
        return INSTALL  # a build writes what git ignores, like an install
    return ""


RUNNERS = {
    "npm": Runner("-w --workspace", folder="--prefix"),
    "pnpm": Runner("-F --filter", folder="-C --dir"),
    "yarn": Runner(folder="--cwd"),
    "bun": Runner("-F --filter", folder="--cwd"),
    "deno": Runner("-c --config", folder="--cwd"),
    "mise": Runner("-E --env", folder="-C --cd", unless="-n"),
    "make": Runner("-f -I", folder="-C --directory", unless="-n -q --just-print", several=True),
    "just": Runner("-f --justfile", folder="-d --working-directory", unless="-n -l -s --show"),
    "task": Runner("-t --taskfile", folder="-d --dir", unless="-n -l --dry --summary", several=True),
    "turbo": Runner("-F --filter", folder="--cwd", unless="--dry", several=True),
    "composer": Runner(folder="-d --working-dir"),
    **dict.fromkeys(["poe", "pdm", "hatch", "pixi", "rake", "invoke", "nx"], Runner()),
}
