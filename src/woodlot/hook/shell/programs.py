"""Finding the effects and the output of one simple command, whose words are already expanded."""

import os

from woodlot.hook.shell import git_commands, process_commands
from woodlot.hook.shell.arguments import Arguments, word_at
from woodlot.hook.shell.effects import UNKNOWN
from woodlot.hook.shell.file_tools import TOOLS
from woodlot.hook.shell.outputs import output_of
from woodlot.hook.shell.state import State
from woodlot.hook.shell.tasks import RUNNERS
from woodlot.hook.shell.unknown_programs import record_fixes, wrapped_command
from woodlot.hook.shell.words import BREAK
from woodlot.hook.shell.wrappers import WRAPPERS, Find

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_HANDLERS = {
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
_COMMON_WORDS = {
    *"install patch rename sort split trash truncate unlink zip unzip tar venv".split(),
    *"env exec command time timeout repeat arch kill task invoke ed ex bundle".split(),
}
_DISTINCTIVE_NAMES = {
    key.split()[0] for key in (*_SHELLS, *_HANDLERS, *TOOLS, *WRAPPERS, *RUNNERS)
} - _COMMON_WORDS


def run_program(words: list[str], stdin: str, state: State, run_script: "Callable[[str, State], str]") -> str:
    """Record the effects that a command would have, and return what it would print. Nothing is really run."""
    if not words:
        return UNKNOWN
    state.findings.spend()
    name = _program_name(words[0])
    args = words[1:]

    if name in _SHELLS:
        return _run_shell(args, stdin, state.fork(), run_script)
    if name in _HANDLERS:
        _HANDLERS[name](args, state)
    if name in _OPTIONS_BEFORE_SUBCOMMAND:
        args = _subcommand_first(args, _OPTIONS_BEFORE_SUBCOMMAND[name])

    # The tables are searched for the program with its subcommand first, and then for the program alone.
    with_subcommand = " ".join([name, *args[:1]])
    for key, rest in ((with_subcommand, args[1:]), (name, args)):
        if key in TOOLS:
            TOOLS[key].apply(rest, state)
            return output_of(name, args, stdin, state)
        if key in WRAPPERS:
            inner_state = state.fork()
            commands = WRAPPERS[key].inner_commands(rest, stdin, inner_state)
            outputs = [run_program(command, stdin, inner_state, run_script) for command in commands]
            if name == "find" and not commands and "-printf" not in args:
                return Find.matches(args, state)
            if name == "find":
                return UNKNOWN
            return "\n".join(outputs) or UNKNOWN

    is_handled = name in _HANDLERS
    if not is_handled and name in RUNNERS:
        is_handled = RUNNERS[name].apply(args, state)
    if not is_handled:
        _run_unknown_program(name, args, state, run_script)
    return output_of(name, args, stdin, state)


def _subcommand_first(words: list[str], valued: str) -> list[str]:
    """Turn `--filter web add react` into `add --filter web react`."""
    rest = Arguments(words, valued, stop=True).operands
    options = words[: len(words) - len(rest)]
    if not rest or rest[0] not in _PACKAGE_VERBS:
        return words
    return [rest[0], *options, *rest[1:]]


def _program_name(word: str) -> str:
    """Return the name that the tables have for the program which a command's first word runs."""
    if word.endswith("worktree-state/cli.py"):
        return "worktree-state"
    # zsh takes `=rm` for rm's path, and a volume may ignore case.
    name = os.path.basename(word).removeprefix("=").lower()

    # Homebrew names GNU's tools with a g in front, as in gsed.
    if name.startswith("g") and name not in TOOLS:
        plain_name = name[1:]
        if plain_name in TOOLS or plain_name in WRAPPERS or plain_name == "make":
            return plain_name
    return name


def _run_unknown_program(
    name: str, args: list[str], state: State, run_script: "Callable[[str, State], str]"
) -> None:
    """Record the effects of a program that no table has: those of a known command that it wraps, or of its fixes."""
    command = wrapped_command(name, args, _is_known)
    if not command:
        record_fixes(name, args, state)
        return

    inner_state = state.fork()
    if command[0] in _FILE_VERBS:
        # This may only be the program's own subcommand, so a relative name need not be a file.
        inner_state.cwd = UNKNOWN
    run_program(command, UNKNOWN, inner_state, run_script)


def _is_known(word: str) -> bool:
    """Whether a word among another program's arguments can be taken for a command that the guard knows."""
    return word in _FILE_VERBS or word in _DISTINCTIVE_NAMES


def set_positional(values: list[str], state: State) -> None:
    """Set the shell's $1 to $9 and $@ from `values`."""
    for number in range(1, 10):
        state.variables[str(number)] = word_at(values, number - 1)
    state.variables["@"] = BREAK.join(values)


def _run_shell(words: list[str], stdin: str, state: State, run_script: "Callable[[str, State], str]") -> str:
    """Follow the script that a nested shell gets with -c or on its input, and return what it would print."""
    args = Arguments(words, "-o -O", stop=True)
    if args.has("-n"):  # only checks the syntax
        return UNKNOWN
    if args.has("-c") and args.operands:
        set_positional(args.operands[2:], state)
        state.variables["0"] = args.operand(1)
        return run_script(args.operands[0], state)
    if args.has("-s") or not args.operands:
        set_positional(args.operands, state)
        return run_script(stdin, state)
    return UNKNOWN
