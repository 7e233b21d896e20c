"""Predicting what a command prints, for the few whose output becomes another's paths or process ids."""

import os

from woodlot.hook.paths import checkout_root, common_git_dir
from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import PIDS_BY_NAME, UNKNOWN
from woodlot.hook.shell.process_commands import is_limited_to_related_processes
from woodlot.hook.shell.state import State

_LINE_FILTERS = (
    "cat",
    "sort",
    "uniq",
    "head",
    "tail",
    "tee",
    "grep",
    "egrep",
)  # pass on some lines unchanged
_SEARCH_TOOLS = ("grep", "egrep", "rg")
_SEARCH_VALUED = "-e -f -g -t -m -A -B -C --glob --type --include --exclude --exclude-dir --regexp"
_PROCESS_TABLE = f"{UNKNOWN}ps"  # stands for what `ps` prints


def output_of(name: str, words: list[str], stdin: str, state: State) -> str:
    """Return what a program would print with these arguments and this input, or UNKNOWN."""
    if stdin.startswith(PIDS_BY_NAME):
        return stdin
    args = Arguments(words, _valued_options(name))

    if name in _SEARCH_TOOLS and args.has("-l --files-with-matches --files"):
        starts_with_pattern = not args.has("-e -f --regexp --files")
        roots = args.operands[1:] if starts_with_pattern else args.operands
        return files_under(roots, state)

    looks_up_pids = name in ("pgrep", "pidof") and not is_limited_to_related_processes(words)
    searches_process_table = name in ("grep", "egrep") and stdin == _PROCESS_TABLE
    if looks_up_pids or searches_process_table:
        return PIDS_BY_NAME + "".join(words).replace(" ", "")

    if name in _LINE_FILTERS:
        max_operands = 0 if name == "cat" else 1  # with more, it reads files and not its input
        return stdin if len(args.operands) <= max_operands else UNKNOWN
    return _output_from_arguments(name, words, args, state)


def files_under(roots: list[str], state: State) -> str:
    """Return a line for each root that stands for any file in it: `ROOT/UNKNOWN` for a folder, or the file itself."""
    lines = []
    for root in roots or ["."]:
        lines.append(f"{root}/{UNKNOWN}" if state.is_folder(root) else root)
    return "\n".join(lines)


def _valued_options(name: str) -> str:
    """Return the options that are taken to have a value for this program."""
    if name in _SEARCH_TOOLS:
        return _SEARCH_VALUED
    if name == "echo":
        return ""
    return "-n -p -C"


def _output_from_arguments(name: str, words: list[str], args: Arguments, state: State) -> str:
    """Return the output of a program that does not read its input, such as `echo` or `pwd`, or UNKNOWN."""
    first = args.operand(0)
    match name:
        case "ps":
            return PIDS_BY_NAME if args.has("-C") else _PROCESS_TABLE
        case "echo":
            return " ".join(args.operands)
        case "printf" if first in ("%s\\n", "%s\\0", "%s"):
            return "\n".join(args.operands[1:])
        case "pwd":
            return state.cwd
        case "dirname" if not first.endswith(UNKNOWN):
            return os.path.dirname(first.rstrip("/")) or "."
        case "basename" if len(args.operands) == 1:
            return os.path.basename(first.rstrip("/"))
        case "realpath" | "readlink":
            resolves = name == "realpath" or args.has("-f -m -e")
            if resolves and not args.has("--relative-to"):
                return state.path(first) or UNKNOWN
        case "mktemp" if not words or words == ["-d"]:
            return f"/tmp/tmp.{len(state.findings.effects)}"
        case "ls":
            names_only_files = all("/" in word and not state.is_folder(word) for word in args.operands)
            if names_only_files and not args.has("-l"):
                return "\n".join(args.operands) or f"./{UNKNOWN}"
        case "woodlot" if first == "path" and len(args.operands) == 2:
            return state.findings.worktree_of(args.operands[1]) or UNKNOWN
        case "git":
            return _git_output(args, state)
    return UNKNOWN


def _git_output(args: Arguments, state: State) -> str:
    """Return the output of the git commands that print paths, or UNKNOWN."""
    folder = state.path(os.path.join(".", *args.values("-C")))
    action = args.operand(0)
    if action == "rev-parse" and args.has("--show-toplevel") and folder:
        return checkout_root(folder, state.findings.repositories) or UNKNOWN
    if action == "rev-parse" and args.has("--git-common-dir") and folder:
        root = checkout_root(folder, state.findings.repositories)
        return common_git_dir(root) if root else UNKNOWN
    if action == "ls-files" or args.has("--name-only") or (action == "grep" and args.has("-l")):
        return f"./{UNKNOWN}"
    return UNKNOWN
