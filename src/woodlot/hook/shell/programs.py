"""One simple command, with its words expanded."""

import os

from woodlot.hook.shell import git_commands, process_commands
from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import UNKNOWN
from woodlot.hook.shell.file_tools import TOOLS
from woodlot.hook.shell.outputs import output_of
from woodlot.hook.shell.state import State
from woodlot.hook.shell.tasks import RUNNERS
from woodlot.hook.shell.unknown_programs import note_fixes, wrapped_command
from woodlot.hook.shell.words import BREAK
from woodlot.hook.shell.wrappers import WRAPPERS, Find

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SPECIAL = {
    "git": git_commands.git,
    "gh": git_commands.gh,
    "kill": process_commands.kill,
    "killall": process_commands.kill_by_name,
    "pkill": process_commands.pkill,
    "ssh": process_commands.ssh,
    "tmux": process_commands.tmux,
    "woodlot": process_commands.woodlot,
    "worktree-state": process_commands.worktree_state,
}

# The package managers that take options before their subcommand, and those options that take a value.
_OPTIONS_BEFORE_SUBCOMMAND = {
    "npm": "-w --workspace --prefix",
    "pnpm": "-F --filter -C --dir",
    "yarn": "--cwd",
    "bun": "-F --filter --cwd",
    "uv": "--directory --project",
}
_PACKAGE_VERBS = ("add", "remove", "install", "i", "ci", "uninstall", "sync")

_FILE_VERBS = {"rm", "rmdir", "mv", "cp", "ln", "mkdir", "touch", "tee"}
# Many programs have a subcommand of one of these names.
_PLAIN_WORDS = {
    *"install patch rename sort split trash truncate unlink zip unzip tar venv".split(),
    *"env exec command time timeout repeat arch kill task invoke ed ex bundle".split(),
}
_DISTINCTIVE = {key.split()[0] for key in (*_SHELLS, *_SPECIAL, *TOOLS, *WRAPPERS, *RUNNERS)} - _PLAIN_WORDS


def run_program(words: list[str], stdin: str, state: State, run_script: "Callable[[str, State], str]") -> str:
    """Note its effects, and return what it prints."""
    if not words:
        return UNKNOWN
    state.findings.spend()
    name, args = _name_of(words[0]), words[1:]
    if name in _SHELLS:
        return _run_shell(args, stdin, state.fork(), run_script)
    if name in _SPECIAL:
        _SPECIAL[name](args, state)
    if name in _OPTIONS_BEFORE_SUBCOMMAND:
        args = _subcommand_first(args, _OPTIONS_BEFORE_SUBCOMMAND[name])
    for key, rest in ((" ".join([name, *args[:1]]), args[1:]), (name, args)):
        if key in TOOLS:
            TOOLS[key].apply(rest, state)
            return output_of(name, args, stdin, state)
        if key in WRAPPERS:
            inside = state.fork()
            commands = WRAPPERS[key].inner(rest, stdin, inside)
            printed = [run_program(command, stdin, inside, run_script) for command in commands]
            if name == "find":
                return UNKNOWN if printed or "-printf" in args else Find.found(args, state)
            return "\n".join(printed) or UNKNOWN
    if name not in _SPECIAL and not (name in RUNNERS and RUNNERS[name].apply(args, state)):
        _run_stranger(name, args, state, run_script)
    return output_of(name, args, stdin, state)


def _subcommand_first(words: list[str], valued: str) -> list[str]:
    """Turn `--filter web add react` into `add --filter web react`."""
    rest = Arguments(words, valued, stop=True).operands
    options = words[: len(words) - len(rest)]
    if not rest or rest[0] not in _PACKAGE_VERBS:
        return words
    return [rest[0], *options, *rest[1:]]


def _name_of(word: str) -> str:
    if word.endswith("worktree-state/cli.py"):
        return "worktree-state"
    # zsh takes `=rm` for rm's path, and a volume may ignore case.
    name = os.path.basename(word).removeprefix("=").lower()
    is_gnu = name[:1] == "g" and (name[1:] in TOOLS or name[1:] in WRAPPERS or name == "gmake")
    return name[1:] if is_gnu and name not in TOOLS else name  # as Homebrew names GNU's tools


def _run_stranger(
    name: str, args: list[str], state: State, run_script: "Callable[[str, State], str]"
) -> None:
    if not (command := wrapped_command(name, args, _is_known)):
        note_fixes(name, args, state)
        return
    inside = state.fork()
    if command[0] in _FILE_VERBS:  # perhaps only its own subcommand, so a bare name need be no file
        inside.cwd = UNKNOWN
    run_program(command, UNKNOWN, inside, run_script)


def _is_known(word: str) -> bool:
    return word in _FILE_VERBS or word in _DISTINCTIVE


def set_positional(values: list[str], state: State) -> None:
    """`values` starts at $1."""
    state.variables |= {str(number): "".join(values[number - 1 : number]) for number in range(1, 10)}
    state.variables["@"] = BREAK.join(values)


def _run_shell(words: list[str], stdin: str, state: State, run_script: "Callable[[str, State], str]") -> str:
    args = Arguments(words, "-o -O", stop=True)
    if args.has("-n"):  # only checks the syntax
        return UNKNOWN
    if args.has("-c") and args.operands:
        set_positional(args.operands[2:], state)
        state.variables["0"] = "".join(args.operands[1:2])
        return run_script(args.operands[0], state)
    if args.has("-s") or not args.operands:
        set_positional(args.operands, state)
        return run_script(stdin, state)
    return UNKNOWN
