"""Programs that the guard does not know. Two habits give them away: running a known one, and flags such as --fix."""

import os
import re

from woodlot.hook.shell.effects import UNKNOWN, WRITE
from woodlot.hook.shell.state import State
from woodlot.hook.shell.tasks import CHECKING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Their arguments are only text, or a command for some other machine.
_NOT_HERE = (
    "echo printf print test [ [[ grep egrep fgrep rg ag ack fd locate jq cat ls head tail wc diff "
    "less stat file man info help tldr whatis apropos which whereis type hash alias complete history "
    "export logger say pgrep ps ssh mosh docker docker-compose podman nerdctl kubectl oc lxc vagrant "
    "multipass limactl adb gcloud aws fly heroku"
).split()
# What follows them is for the project's own code.
_RUN_THE_PROJECT = "pytest py.test unittest tox jest vitest mocha rspec cargo go dotnet".split()
_SCRIPTED = ("npm", "pnpm", "yarn", "bun")
_RUNNING = ("run", "exec", "x", "dlx", "proxy", "tool")
_FIXING = r"--(write|fix|fix-only|autofix|auto-fix|in-?place|apply-unsafe)(=true)?"
_INTERPRETER = r"(python|pypy|node|tsx|ts-node|ruby|php|bun|deno)[\d.]*"


def wrapped_command(name: str, words: list[str], known: "Callable[[str], bool]") -> list[str]:
    """The known command that follows a program's own options, as in `rtk git push` or `op run -- git push`."""
    if name in _NOT_HERE or name in _RUN_THE_PROJECT or (name in _SCRIPTED and words[:1] == ["run"]):
        return []
    for at, (before, word) in enumerate(zip([name, *words], words[:20], strict=False)):
        if known(word):
            return words[at:]
        if not (word.startswith("-") or word in _RUNNING or (before.startswith("-") and before != "--")):
            break
    after = words[words.index("--") + 1 :] if "--" in words and words[0] in _RUNNING else []
    return after if after and known(after[0]) else []


def note_fixes(name: str, words: list[str], state: State) -> None:
    """A formatter or a linter rewrites the paths that it is given, or else the folder that it runs in."""
    formats = words[:1] == ["fmt"] and not any(re.fullmatch(f"{CHECKING}|-n|-l|-", word) for word in words)
    fixes = any(re.fullmatch(_FIXING, word) for word in words) and not {"--help", "--dry-run"} & set(words)
    if name in _NOT_HERE or not (formats or fixes):
        return
    operands = [
        word
        for before, word in zip(["", *words], words, strict=False)
        # After another option, a word may be its value, such as a file of settings to read.
        if not word.startswith("-") and (not before.startswith("-") or re.fullmatch(f"{_FIXING}|--", before))
    ]
    scripted = re.fullmatch(_INTERPRETER, name) is not None
    operands = operands[scripted:]
    paths = [
        word for word in operands if {"/", UNKNOWN} & set(word) or os.path.exists(state.path(word) or "")
    ]
    for path in (
        () if scripted and paths else paths or ["."]
    ):  # a script may only read the paths that it is given
        state.note_path(WRITE, path)
