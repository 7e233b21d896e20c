"""Splitting a script into plain commands, and deciding whether they certainly only read.

Unlike the rest of this package, this module takes anything unclear to be unsafe.
"""

import re

from woodlot.hook.shell.syntax import MAX_COMMAND_BYTES, root_of, text

TYPE_CHECKING = False
if TYPE_CHECKING:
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
    "woodlot": {"diff", "events", "history", "list", "path", "show", "status"},
}
_WRITING_OPTIONS = r"--(output|open-files|ext-diff).*|-O.*"
_BRANCH_LISTING = {"-a", "-r", "-v", "-vv", "--all", "--list", "--show-current"}
_JOINING_NODES = ("program", "list", "pipeline", "redirected_statement", "subshell")
_LITERAL_NODES = (
    *("word", "number", "string", "string_content", "raw_string", "concatenation"),
    *("command_name", "variable_assignment", "variable_name"),
)
_HARMLESS_REDIRECT = r"(\d|&)?>>?\s*/dev/null|\d?>&\d"  # discarding output, or joining two descriptors
_INPUT_REDIRECT = r"<\s*[\w./-]+"
_SED_PRINTS_LINES = r"([\d$]+(,[\d$]+)?p;?)+"


def only_reads(script: str) -> bool:
    """Whether every command of a script is known to change nothing."""
    commands = plain_commands(script)
    return commands is not None and all(program_reads(*words) for words in commands)


def plain_commands(script: str, *, may_read_files: bool = True) -> list[list[str]] | None:
    """Return the words of each command of a script, or None if it is more than literal commands joined together.

    Output may be discarded, but not sent to a file. Without `may_read_files`, input may not come from one either.
    """
    source = script.encode(errors="replace")
    if len(source) > MAX_COMMAND_BYTES:
        return None
    root = root_of(source)
    if root.has_error:
        return None

    commands = []
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in _JOINING_NODES:
            pending += reversed(node.named_children)
        elif node.type == "command" and all(map(_is_literal, node.named_children)):
            commands.append([re.sub(r"""['"\\]""", "", text(child)) for child in node.named_children])
        elif node.type == "file_redirect":
            is_input = may_read_files and re.fullmatch(_INPUT_REDIRECT, text(node))
            if not (is_input or re.fullmatch(_HARMLESS_REDIRECT, text(node))):
                return None
        elif node.type != "comment":
            return None
    return commands


def _is_literal(node: "Node") -> bool:
    """Whether a word has no variable, substitution or braces in it for the shell to expand."""
    expands = node.type == "word" and "{" in text(node)
    return node.type in _LITERAL_NODES and not expands and all(map(_is_literal, node.named_children))


def program_reads(name: str, *args: str) -> bool:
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
