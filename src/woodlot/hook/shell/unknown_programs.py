"""Guessing the effects of a program that the guard does not know.

There are two clues: its arguments may hold a command that is known, or a flag such as --fix.
"""

import os
import re

from woodlot.hook.shell.arguments import with_previous, word_at
from woodlot.hook.shell.effects import UNKNOWN, WRITE
from woodlot.hook.shell.state import State
from woodlot.hook.shell.tasks import CHECK_ONLY_FLAGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Their arguments are only text, or a command for some other machine.
_NO_LOCAL_EFFECT = (
    "echo printf print test [ [[ grep egrep fgrep rg ag ack fd locate jq cat ls head tail wc diff "
    "less stat file man info help tldr whatis apropos which whereis type hash alias complete history "
    "export logger say pgrep ps ssh mosh docker docker-compose podman nerdctl kubectl oc lxc vagrant "
    "multipass limactl adb gcloud aws fly heroku"
).split()
# What follows them is for the project's own code.
_RUN_THE_PROJECT = "pytest py.test unittest tox jest vitest mocha rspec cargo go dotnet".split()
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RUN_VERBS = ("run", "exec", "x", "dlx", "proxy", "tool")
_FIX_FLAGS = r"--(write|fix|fix-only|autofix|auto-fix|in-?place|apply-unsafe)(=true)?"
_INTERPRETER = r"(python|pypy|node|tsx|ts-node|ruby|php|bun|deno)[\d.]*"


def wrapped_command(name: str, words: list[str], is_known: "Callable[[str], bool]") -> list[str]:
    """Return the known command that follows a program's own options, or [] if there is none.

    Examples are `rtk git push` and `op run -- git push`.
    """
    runs_package_script = name in _PACKAGE_MANAGERS and word_at(words, 0) == "run"
    if name in _NO_LOCAL_EFFECT or name in _RUN_THE_PROJECT or runs_package_script:
        return []

    for index, (previous, word) in enumerate(with_previous(words[:20], name)):
        if is_known(word):
            return words[index:]
        may_be_option_value = previous.startswith("-") and previous != "--"
        if not (word.startswith("-") or word in _RUN_VERBS or may_be_option_value):
            break

    if "--" in words and words[0] in _RUN_VERBS:
        command = words[words.index("--") + 1 :]
        if command and is_known(command[0]):
            return command
    return []


def record_fixes(name: str, words: list[str], state: State) -> None:
    """Record the writes of a program that seems to be formatting or fixing files.

    It is taken to rewrite the paths that it is given, or else the folder that it runs in.
    """
    if name in _NO_LOCAL_EFFECT or not _asks_to_rewrite(words):
        return

    operands = _certain_operands(words)
    is_interpreter = re.fullmatch(_INTERPRETER, name) is not None
    if is_interpreter:
        operands = operands[1:]  # the first is the script
    paths = [word for word in operands if _looks_like_path(word, state)]
    if is_interpreter and paths:
        return  # a script may only be reading the paths that it is given

    for path in paths or ["."]:
        state.record_path(WRITE, path)


def _asks_to_rewrite(words: list[str]) -> bool:
    """Whether the arguments have the subcommand `fmt` or a flag such as --fix, and do not ask for a dry run."""
    if word_at(words, 0) == "fmt":
        only_checks = any(re.fullmatch(f"{CHECK_ONLY_FLAGS}|-n|-l|-", word) for word in words)
        if not only_checks:
            return True
    has_fix_flag = any(re.fullmatch(_FIX_FLAGS, word) for word in words)
    return has_fix_flag and "--help" not in words and "--dry-run" not in words


def _certain_operands(words: list[str]) -> list[str]:
    """Return the words that are neither an option nor possibly an option's value."""
    operands = []
    for previous, word in with_previous(words):
        # After another option, a word may be its value, such as a file of settings to read.
        may_be_option_value = previous.startswith("-") and not re.fullmatch(f"{_FIX_FLAGS}|--", previous)
        if not word.startswith("-") and not may_be_option_value:
            operands.append(word)
    return operands


def _looks_like_path(word: str, state: State) -> bool:
    return "/" in word or UNKNOWN in word or os.path.exists(state.path(word) or "")
