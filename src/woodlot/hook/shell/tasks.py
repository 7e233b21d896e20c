"""Task runners. What a task does cannot be seen, so its name is taken at its word."""

import re

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import INSTALL, WRITE
from woodlot.hook.shell.state import State

_REWRITING = {"fmt", "format", "fix", "autofix", "tidy", "prettify", "generate", "codegen"}
_BUILDING = {"build", "rebuild", "compile", "bundle"}
_ONLY_LOOKING = set("check checks verify diff dry list help test docker image print show".split())
CHECKING = r"--?(check|diff|dry-?run|list|help|version|stdout|verify|no-write)([=-].*)?|-h"


class Runner:
    def __init__(
        self, valued: str = "", *, folder: str = "", unless: str = "", several: bool = False
    ) -> None:
        """`folder` lists the options that say where it runs. With `several`, each operand is a task."""
        self.valued, self.folder, self.unless, self.several = f"{valued} {folder}", folder, unless, several

    def apply(self, words: list[str], state: State) -> bool:
        """Returns whether it knew what to make of them."""
        args = Arguments(words, self.valued)
        passed_on = words[words.index("--") :] if "--" in words else []
        if (
            args.has(self.unless)
            or {"-c", "-l"} & set(passed_on)
            or any(re.fullmatch(CHECKING, word) for word in words)
        ):
            return True
        tasks = [
            word for word in args.operands if word not in ("run", "run-script", "task") and "=" not in word
        ]
        kinds = set(filter(None, map(_effect_of, tasks if self.several else tasks[:1])))
        state = state.fork()
        for folder in args.values(self.folder):
            state.change_folder(folder)
        for kind in kinds:
            state.note_path(kind, ".")
        return bool(kinds)


def _effect_of(task: str) -> str:
    parts = set(re.split(r"[:_-]", task.lower()))
    if parts & _ONLY_LOOKING:
        return ""
    # A build writes what git ignores, like an install.
    return WRITE if parts & _REWRITING else INSTALL if parts & _BUILDING else ""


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
