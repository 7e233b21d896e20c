"""Whether a command plainly only reads, or is one that is allowed. Unlike the guard, this takes unclear for no."""

import re

from woodlot.hook.shell.syntax import MAX_COMMAND_BYTES, root_of, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node

# Program -> a pattern for the arguments with which it would write, or run another.
_READERS = {
    **dict.fromkeys(
        "basename cat cd cmp column cut diff dirname du echo egrep fgrep grep head jq ls nl".split(),
        "",
    ),
    **dict.fromkeys(
        "printf pwd readlink realpath stat tac tail test tr true type wc which".split(),
        "",
    ),
    "fd": r"-\w*[xX].*|--exec.*",
    "file": r"-\w*C.*|--compile",
    "find": r"-(exec|ok|delete|fprint|fls).*",
    "rg": r"--(pre|hostname-bin).*",
    "sort": r"-\w*o.*|--(o|compress).*",
    "tree": r"-\w*[oR].*",
    "uniq": r"[^-].*",
}
_SUBCOMMANDS = {
    "git": set(
        (
            "blame cat-file describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status"
        ).split()
    ),
    "woodlot": {"diff", "events", "history", "list", "path", "show"},
}
_GIT_WRITES = r"--(output|open-files|ext-diff).*|-O.*"
_BRANCH_LISTING = {"-a", "-r", "-v", "-vv", "--all", "--list", "--show-current"}
_JOINING = ("program", "list", "pipeline", "redirected_statement", "subshell")
_LITERAL = ("word", "number", "string", "string_content", "raw_string", "concatenation", "command_name")


def only_reads(script: str) -> bool:
    return _only(script, lambda words: _program_reads(*words))


def only_runs(script: str, prefixes: list[str]) -> bool:
    starts = [prefix.split() for prefix in prefixes]
    return _only(script, lambda words: any(words[: len(start)] == start for start in starts if start))


def _only(script: str, accepts: "Callable[[list[str]], bool]") -> bool:
    source = script.encode(errors="replace")
    return (
        len(source) <= MAX_COMMAND_BYTES
        and not (root := root_of(source)).has_error
        and _all_of(root, accepts)
    )


def _all_of(node: "Node", accepts: "Callable[[list[str]], bool]") -> bool:
    if node.type in _JOINING:
        return all(_all_of(child, accepts) for child in node.named_children)
    if node.type == "file_redirect":
        return re.fullmatch(r"(\d|&)?>>?\s*/dev/null|\d?>&\d|<\s*[\w./-]+", text(node)) is not None
    if node.type == "command":
        words = [re.sub(r"""['"\\]""", "", text(child)) for child in node.named_children]
        return all(map(_is_literal, node.named_children)) and accepts(words)
    return node.type == "comment"


def _is_literal(node: "Node") -> bool:
    expands = node.type == "word" and "{" in text(node)
    return node.type in _LITERAL and not expands and all(map(_is_literal, node.named_children))


def _program_reads(name: str, *args: str) -> bool:
    if name in _READERS:
        return not (_READERS[name] and any(re.fullmatch(_READERS[name], arg, re.DOTALL) for arg in args))
    if name == "sed":  # as agents use it, to print some lines
        printing = (
            args[:1] == ("-n",) and re.fullmatch(r"([\d$]+(,[\d$]+)?p;?)+", "".join(args[1:2])) is not None
        )
        return printing and not any(arg.startswith("-") for arg in args[2:])
    while name == "git" and args[:1] in (("-C",), ("--no-pager",)):
        args = args[2:] if args[0] == "-C" else args[1:]
    if name == "git" and args[:1] == ("branch",):
        return _BRANCH_LISTING.issuperset(args[1:])
    known = bool(args) and args[0] in _SUBCOMMANDS.get(name, ())
    return known and not any(re.fullmatch(_GIT_WRITES, arg, re.DOTALL) for arg in args)
