"""Deciding whether a command certainly only reads, or runs only allowed programs.

Unlike the rest of this package, this module takes anything unclear to be unsafe.
"""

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
_READING_SUBCOMMANDS = {
    "git": set(
        (
            "blame cat-file describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status"
        ).split()
    ),
    "woodlot": {"diff", "events", "history", "list", "path", "show"},
}
_WRITING_OPTIONS = r"--(output|open-files|ext-diff).*|-O.*"
_BRANCH_LISTING = {"-a", "-r", "-v", "-vv", "--all", "--list", "--show-current"}
_JOINING_NODES = ("program", "list", "pipeline", "redirected_statement", "subshell")
_LITERAL_NODES = ("word", "number", "string", "string_content", "raw_string", "concatenation", "command_name")
# Discarding output, joining two descriptors, or reading from a plainly named file.
_HARMLESS_REDIRECT = r"(\d|&)?>>?\s*/dev/null|\d?>&\d|<\s*[\w./-]+"
_SED_PRINTS_LINES = r"([\d$]+(,[\d$]+)?p;?)+"


def only_reads(script: str) -> bool:
    """Whether every command of a script is known to change nothing."""
    return _every_command(script, lambda words: _program_reads(*words))


def only_runs(script: str, prefixes: list[str]) -> bool:
    """Whether every command of a script starts with the words of one of `prefixes`."""
    allowed_starts = [prefix.split() for prefix in prefixes]

    def is_allowed(words: list[str]) -> bool:
        return any(words[: len(start)] == start for start in allowed_starts if start)

    return _every_command(script, is_allowed)


def _every_command(script: str, accepts: "Callable[[list[str]], bool]") -> bool:
    """Whether a script parses, holds only plain commands, and `accepts` is true of the words of each."""
    source = script.encode(errors="replace")
    if len(source) > MAX_COMMAND_BYTES:
        return False
    root = root_of(source)
    return not root.has_error and _node_is_accepted(root, accepts)


def _node_is_accepted(node: "Node", accepts: "Callable[[list[str]], bool]") -> bool:
    """Whether a syntax node holds only literal commands that `accepts`, harmless redirections and comments."""
    if node.type in _JOINING_NODES:
        return all(_node_is_accepted(child, accepts) for child in node.named_children)
    if node.type == "file_redirect":
        return re.fullmatch(_HARMLESS_REDIRECT, text(node)) is not None
    if node.type == "command":
        words = [re.sub(r"""['"\\]""", "", text(child)) for child in node.named_children]
        return all(map(_is_literal, node.named_children)) and accepts(words)
    return node.type == "comment"


def _is_literal(node: "Node") -> bool:
    """Whether a word has no variable, substitution or braces in it for the shell to expand."""
    expands = node.type == "word" and "{" in text(node)
    return node.type in _LITERAL_NODES and not expands and all(map(_is_literal, node.named_children))


def _program_reads(name: str, *args: str) -> bool:
    """Whether a program is known to change nothing when it is given these arguments."""
    if name in _READERS:
        unsafe_pattern = _READERS[name]
        return not unsafe_pattern or not _any_matches(unsafe_pattern, args)
    if name == "sed":
        return _sed_only_prints(args)

    if name == "git":
        while args and args[0] in ("-C", "--no-pager"):
            args = args[2:] if args[0] == "-C" else args[1:]
        if args and args[0] == "branch":
            return _BRANCH_LISTING.issuperset(args[1:])

    if not args or args[0] not in _READING_SUBCOMMANDS.get(name, ()):
        return False
    return not _any_matches(_WRITING_OPTIONS, args)


def _sed_only_prints(args: tuple[str, ...]) -> bool:
    """Whether sed's arguments have the form `-n 10,20p FILE...`, with which agents print some lines."""
    if len(args) < 2 or args[0] != "-n" or not re.fullmatch(_SED_PRINTS_LINES, args[1]):
        return False
    return not any(arg.startswith("-") for arg in args[2:])


def _any_matches(pattern: str, args: tuple[str, ...]) -> bool:
    return any(re.fullmatch(pattern, arg, re.DOTALL) for arg in args)
