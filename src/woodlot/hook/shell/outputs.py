"""What a command prints, for the few whose output becomes another's paths or process ids."""

import os

from woodlot.hook.paths import checkout_root, common_git_dir
from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import PIDS_BY_NAME, UNKNOWN
from woodlot.hook.shell.process_commands import narrowed
from woodlot.hook.shell.state import State

_SELECTORS = ("cat", "sort", "uniq", "head", "tail", "tee", "grep", "egrep")  # pass on some lines unchanged
_SEARCH_VALUED = "-e -f -g -t -m -A -B -C --glob --type --include --exclude --exclude-dir --regexp"


def output_of(name: str, words: list[str], stdin: str, state: State) -> str:
    if stdin.startswith(PIDS_BY_NAME):
        return stdin
    args = Arguments(
        words, _SEARCH_VALUED if name in ("grep", "egrep", "rg") else "-n -p -C" * (name != "echo")
    )
    first = "".join(args.operands[:1])
    if name in ("grep", "egrep", "rg") and args.has("-l --files-with-matches --files"):
        return files_under(args.operands[0 if args.has("-e -f --regexp --files") else 1 :], state)
    if name in ("pgrep", "pidof") and not narrowed(words):
        return PIDS_BY_NAME + "".join(words).replace(" ", "")
    if name in ("grep", "egrep") and stdin == _PROCESS_TABLE:
        return PIDS_BY_NAME + "".join(words).replace(" ", "")
    if name in _SELECTORS:
        return stdin if len(args.operands) <= (name != "cat") else UNKNOWN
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
        case "realpath" | "readlink" if not args.has("--relative-to") and (
            name == "realpath" or args.has("-f -m -e")
        ):
            return state.path(first) or UNKNOWN
        case "mktemp" if not words or words == ["-d"]:
            return f"/tmp/tmp.{len(state.findings.effects)}"
        case "ls" if all(
            "/" in word and not state.is_folder(word) for word in args.operands
        ) and not args.has("-l"):
            return "\n".join(args.operands) or f"./{UNKNOWN}"
        case "woodlot" if first == "path" and len(args.operands) == 2:
            return state.findings.worktree_of(args.operands[1]) or UNKNOWN
        case "git":
            return _git_output(args, state)
    return UNKNOWN


_PROCESS_TABLE = f"{UNKNOWN}ps"


def files_under(roots: list[str], state: State) -> str:
    return "\n".join(f"{root}/{UNKNOWN}" if state.is_folder(root) else root for root in roots or ["."])


def _git_output(args: Arguments, state: State) -> str:
    folder = state.path(os.path.join(".", *args.values("-C")))
    action = "".join(args.operands[:1])
    if action == "rev-parse" and args.has("--show-toplevel") and folder:
        return checkout_root(folder, state.findings.repositories) or UNKNOWN
    if action == "rev-parse" and args.has("--git-common-dir") and folder:
        root = checkout_root(folder, state.findings.repositories)
        return common_git_dir(root) if root else UNKNOWN
    if action == "ls-files" or args.has("--name-only") or (action == "grep" and args.has("-l")):
        return f"./{UNKNOWN}"
    return UNKNOWN
