"""Expanding words as the shell does: quotes, variables, substitutions, braces, `~` and globs."""

import re
from itertools import islice

from woodlot.hook.shell.effects import UNKNOWN
from woodlot.hook.shell.state import State
from woodlot.hook.shell.syntax import text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node

BREAK = "\ue100"  # between the items of an array: it splits a word even inside quotes
_MAX_WORDS = 200
_MAX_LENGTH = 200_000
_MAX_PATH_LENGTH = 4096
_MAX_BRACE_GROUPS = 8
_MAX_GLOB_DEPTH = 3  # the parts of a path that may have wildcards

# A backslash and the character that it escapes.
_UNQUOTED_ESCAPE = r"\\(.)"
_DOUBLE_QUOTED_ESCAPE = r'\\([$`"\\\n])'

# While a word is expanded, quoted characters are moved to a private range, where they mean nothing.
_HIDE = {ord(char): 0xE000 + ord(char) for char in " \t\n{},*?[~"}
_SHOW = {hidden: char for char, hidden in _HIDE.items()}


class Expander:
    """Expands the words of a command, with the variables and the current folder of one `State`."""

    def __init__(self, state: State, substitute: "Callable[[Node], str]") -> None:
        """`substitute` runs a `$(...)` and returns what it prints."""
        self.state = state
        self.substitute = substitute

    def fields(self, nodes: "list[Node]") -> list[str]:
        """Return the arguments that these words become once they are expanded, split and globbed."""
        fields = []
        for node in nodes:
            expanded = self._expand(node)
            for word in _expand_braces(expanded):
                parts = [part for item in word.split(BREAK) for part in item.split()]
                for part in parts[:_MAX_WORDS]:
                    fields += self._glob(self._expand_tilde(part))
            if not expanded and node.type in ("string", "raw_string"):
                fields.append("")  # an empty string in quotes is still an argument
        return fields

    def value(self, node: "Node") -> str:
        """Expand a word as an assignment does: to one string, neither split nor globbed."""
        if node.type == "array":
            return BREAK.join(self.fields(node.named_children))
        return self._expand_tilde(self._expand(node)).translate(_SHOW)

    def _expand(self, node: "Node") -> str:
        """Expand a word's quotes, variables and substitutions. Its quoted characters are left hidden."""
        kind = node.type
        if kind in ("word", "number", "brace_expression", "regex", "variable_name") or not node.is_named:
            return _unescape(text(node), _UNQUOTED_ESCAPE)
        if kind == "raw_string":
            return text(node)[1:-1].translate(_HIDE)
        if kind == "ansi_c_string":
            return UNKNOWN if "\\" in text(node) else text(node)[2:-1].translate(_HIDE)
        if kind == "string":
            return self._expand_double_quoted(node)[:_MAX_LENGTH].translate(_HIDE)
        if kind in ("concatenation", "command_name"):
            return "".join(map(self._expand, node.children))[:_MAX_LENGTH]
        if kind == "simple_expansion":
            return self.state.variable(text(node).lstrip()[1:])
        if kind == "expansion":
            return self._expand_parameter(node)
        if kind == "command_substitution":
            return self.substitute(node)
        if kind == "process_substitution":
            self.substitute(node)
        return UNKNOWN

    def _expand_double_quoted(self, node: "Node") -> str:
        """Return the content of a string in double quotes, with its variables and substitutions expanded."""
        # The text between expansions is taken from the source, as the tree leaves out its line ends.
        source = node.text or b""
        position = 1  # after the opening quote
        result = ""
        for child in node.named_children:
            if child.type == "string_content":
                continue
            end = child.end_byte - node.start_byte
            start = end - len((child.text or b"").lstrip())
            result += _unescape(source[position:start].decode(), _DOUBLE_QUOTED_ESCAPE)
            result += self._expand(child)
            position = end
        return result + _unescape(source[position:-1].decode(), _DOUBLE_QUOTED_ESCAPE)

    def _expand_parameter(self, node: "Node") -> str:
        """Return the value of `${NAME...}`. It is UNKNOWN for any operation but a default or a trim."""
        inner = text(node).strip()[2:-1]
        operation = re.sub(r"^(\w+|@)", "", inner)
        name = inner[: len(inner) - len(operation)]
        value = self.state.variable(name)

        matters_only_if_unset = operation.startswith((":-", ":?", ":=", "-", "?"))
        if operation in ("", "[@]") or (value and matters_only_if_unset):
            return value
        if operation.startswith(":-") and len(node.named_children) == 2:
            return self._expand(node.named_children[1])
        if UNKNOWN in value or "$" in operation or operation[0] not in "%#":
            return UNKNOWN
        return _trimmed(value, operation)

    def _expand_tilde(self, word: str) -> str:
        if word == "~" or word.startswith("~/"):
            return self.state.variable("HOME") + word[1:]
        return word

    def _glob(self, word: str) -> list[str]:
        """Return the paths that a word's wildcards match, or the word itself if none do or they are too costly."""
        literal = word.translate(_SHOW)
        if len(word) > _MAX_PATH_LENGTH or UNKNOWN in word or UNKNOWN in self.state.cwd:
            return [literal]
        wildcard_parts = [part for part in word.split("/") if "*" in part or "?" in part or "[" in part]
        if not 0 < len(wildcard_parts) <= _MAX_GLOB_DEPTH:
            return [literal]
        import glob  # slow to import, and few commands need it

        pattern = ""
        for char in word:
            was_quoted = ord(char) in _SHOW
            pattern += glob.escape(char.translate(_SHOW)) if was_quoted else char
        matches = islice(glob.iglob(pattern, root_dir=self.state.cwd), _MAX_WORDS)
        return sorted(matches) or [literal]


def _unescape(source: str, escape: str) -> str:
    """Replace each backslash escape that matches `escape` with its character, hidden. An escaped newline is
    dropped.
    """
    if "\\" not in source:
        return source
    return re.sub(escape, lambda match: match[1].strip("\n").translate(_HIDE), source, flags=re.DOTALL)


def _expand_braces(word: str) -> list[str]:
    """Return the words that brace groups expand to, such as `ab` and `ac` for `a{b,c}`."""
    words = [word]
    if "{" not in word or "," not in word or len(word) >= _MAX_PATH_LENGTH:
        return words
    for _ in range(_MAX_BRACE_GROUPS):
        expanded = []
        for partly_expanded in words:
            expanded += _expand_one_brace_group(partly_expanded)
        words = expanded[:_MAX_WORDS]
    return words


def _expand_one_brace_group(word: str) -> list[str]:
    """Return a word for each choice of the first innermost brace group, or the word itself if it has none."""
    group = re.search(r"\{([^{},]*,[^{}]*)\}", word)
    if not group:
        return [word]
    return [word[: group.start()] + choice + word[group.end() :] for choice in group[1].split(",")]


def _trimmed(value: str, operation: str) -> str:
    """Return `value` without the suffix (`%PATTERN`) or prefix (`#PATTERN`) that `operation` matches.

    The shortest match is removed, or the longest if the operator is doubled.
    """
    from fnmatch import fnmatchcase  # few commands need it, so the others do not import it

    operator = operation[0]
    sizes = range(min(len(value), _MAX_PATH_LENGTH) + 1)
    if operation[1:2] == operator:
        pattern = operation[2:]
        sizes = sizes[::-1]
    else:
        pattern = operation[1:]

    for size in sizes:
        if operator == "%":
            cut = len(value) - size
            if fnmatchcase(value[cut:], pattern):
                return value[:cut]
        elif fnmatchcase(value[:size], pattern):
            return value[size:]
    return value
