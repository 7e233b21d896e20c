"""One simple command, with its words expanded."""

import os

from woodlot.hook.shell import git_commands, process_commands
from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import UNKNOWN
from woodlot.hook.shell.file_tools import TOOLS
from woodlot.hook.shell.outputs import output_of
from woodlot.hook.shell.state import State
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
    "tmux": process_commands.tmux,
    "woodlot": process_commands.woodlot,
    "worktree-state": process_commands.worktree_state,
}


def run_program(words: list[str], stdin: str, state: State, run_script: "Callable[[str, State], str]") -> str:
    """Note its effects, and return what it prints."""
    if not words:
        return UNKNOWN
    state.findings.spend()
    name = "worktree-state" if words[0].endswith("worktree-state/cli.py") else os.path.basename(words[0])
    args = words[1:]
    if name in _SHELLS:
        return _run_shell(args, stdin, state.fork(), run_script)
    if name in _SPECIAL:
        _SPECIAL[name](args, state)
    for key, rest in ((" ".join([name, *args[:1]]), args[1:]), (name, args)):
        if key in TOOLS:
            TOOLS[key].apply(rest, state)
            break
        if key in WRAPPERS:
            inside = state.fork()
            commands = WRAPPERS[key].inner(rest, stdin, inside)
            printed = [run_program(command, stdin, inside, run_script) for command in commands]
            if name == "find":
                return UNKNOWN if printed or "-printf" in args else Find.found(args, state)
            return "\n".join(printed) or UNKNOWN
    return output_of(name, args, stdin, state)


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
